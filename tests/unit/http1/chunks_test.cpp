#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "http1/parser.hpp"

namespace herdgate::http1 {
namespace {

// The body, its trailers and what follows them, when `first` bytes arrive and then `stride` at a time.
std::string dechunk(std::string_view wire, std::size_t first, std::size_t stride) {
  ChunkDecoder decoder;
  std::string body;
  std::size_t used = 0;
  for (std::size_t arrived = first;;) {
    const auto step = decoder.decode(wire.substr(used, arrived - used));
    if (step.is_broken) return "broken";
    body += wire.substr(used + step.framing, step.data);
    used += step.framing + step.data;
    if (step.is_end) {
      if (const http::Head* trailers = decoder.get_trailers()) trailers->write_fields(body);
      return body.append("|").append(wire.substr(used));
    }
    if (step.framing + step.data > 0) continue;
    if (arrived >= wire.size()) return "unfinished";
    arrived += stride;
  }
}

}  // namespace

TEST_CASE("a chunked body decodes alike wherever it is split") {
  const std::vector<std::pair<std::string, std::string>> rows{
      {"0\r\n\r\nNEXT", "|NEXT"},
      {"2\r\nab\r\n00A\r\n0123456789\r\n0\r\n\r\nNEXT", "ab0123456789|NEXT"},
      {"5\r\n0\r\n\r\n\r\n0\r\n\r\n", "0\r\n\r\n|"},
      {"1;a=b;c=\"d;e\"\r\nx\r\n0;f\r\n\r\nNEXT", "x|NEXT"},
      {"1\r\nx\r\n0\r\nA: b\r\nC: d\r\n\r\nNEXT", "xA: b\r\nC: d\r\n|NEXT"},
      {"0\r\nA: b\r\n\r\nNEXT", "A: b\r\n|NEXT"},
      {"0;a\r\nContent-Length :1\r\n\r\nNEXT", "Content-Length: 1\r\n|NEXT"},
      {"0\r\nA: b\nC: d\r\n\r\n", "broken"},
      {"0\r\nA: b\r\n c: d\r\n\r\n", "broken"},
      {"0\r\nA\r\n\r\n", "broken"},
      {"0\r\n: b\r\n\r\n", "broken"},
      {"1\r\nx\r\n", "unfinished"},
      {"1\r\nx\r\n0\r\n", "unfinished"},
      {"1\r\nxy\r\n0\r\n\r\n", "broken"},
      {"1\r\nxyz0\r\n\r\n", "broken"},
      {"1\nx\r\n0\r\n\r\n", "broken"},
      {"1;a=\"\n\"\r\nx\r\n0\r\n\r\n", "broken"},
      {"-1\r\nx\r\n0\r\n\r\n", "broken"},
      {"0x1\r\nx\r\n0\r\n\r\n", "broken"},
      {"\r\n0\r\n\r\n", "broken"},
      {"10000000000000001\r\nx\r\n0\r\n\r\n", "broken"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    for (std::size_t first = 0; first <= row.first.size(); ++first) {
      CAPTURE(first);
      CHECK(dechunk(row.first, first, row.first.size()) == row.second);
    }
    CHECK(dechunk(row.first, 0, 1) == row.second);
  }
}

}  // namespace herdgate::http1

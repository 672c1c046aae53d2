// All that a scenario test includes.
#pragma once

#include <doctest/doctest.h>

#include <ostream>
#include <string>
#include <vector>

#include "support/fault_proxy.hpp"
#include "support/fleet.hpp"
#include "support/proxy.hpp"
#include "support/wait.hpp"

namespace herdgate::test {

// `CHECK(text == Containing{"part"})` prints both sides when it fails.
struct Containing {
  std::string substring;

  friend bool operator==(const std::string& text, const Containing& expected) {
    return text.contains(expected.substring);
  }
  friend std::ostream& operator<<(std::ostream& out, const Containing& expected) {
    return out << "containing \"" << expected.substring << '"';
  }
};

// Checks an error that herdgate made itself.
inline void check_problem(const Response& response, int status, const std::string& cause = "") {
  CHECK(response.status == status);
  CHECK(response.headers["Content-Type"] == "application/problem+json");
  CHECK(response.headers["Proxy-Status"] == Containing{"herdgate; error=" + cause});
  CHECK(response.body != Containing{"127.0.0."});
}

}  // namespace herdgate::test

template <>
struct doctest::StringMaker<herdgate::test::ResponseCounts> {
  static String convert(const herdgate::test::ResponseCounts& counts) {
    std::string text;
    for (const auto& [summary, count] : counts) {
      text.append("{").append(summary, 0, 200).append(" x").append(std::to_string(count)).append("}");
    }
    return text.c_str();
  }
};

#include "policy/key.hpp"

#include <array>

#include "base/text.hpp"
#include "http/conditional.hpp"
#include "policy/forwarding.hpp"

namespace herdgate::policy {

using http::Name;

void Key::assign(const Route& route, const http::Head& request) {
  const auto host = route.settings.origin.preserve_host ? request.get(Name::host) : std::string_view{};
  text.clear();
  append_all(text, route.fingerprint, request.target, "\n"sv, host, "\n"sv);
  // A one-letter prefix identifies each line's header. Default values are omitted to keep keys short.
  const auto add_line = [&](char letter, std::string_view value) { (text += letter).append(value) += '\n'; };
  const auto add_header = [&](char letter, Name name) {
    if (request.has(name)) add_line(letter, request.get_joined(name));
  };
  if (request.get_single(Name::x_forwarded_host) != host) add_header('h', Name::x_forwarded_host);
  if (request.get_single(Name::x_forwarded_proto) != "http") add_header('s', Name::x_forwarded_proto);
  add_header('p', Name::x_forwarded_port);
  add_header('x', Name::x_forwarded_prefix);
  if (request.has(Name::forwarded)) {
    if (const auto site = get_forwarded_site(request); !site.empty()) add_line('f', site);
  }
  if (!http::has_byte_range(request)) add_header('r', Name::range);
  hash = quick_hash(text);
}

void Key::add_body(const http::Head& request, std::string_view body) {
  append_all(text, "m"sv, request.method, "\nt"sv, request.get_joined(Name::content_type), "\ne"sv,
             request.get_joined(Name::content_encoding), "\nb"sv, as_bytes(sha256(body)));
  hash = quick_hash(text);
}

KeyUrl::KeyUrl(std::string_view key) {
  key.remove_prefix(fingerprint_size);
  target = take_until(key, '\n');
  host = take_until(key, '\n');
  while (!key.empty() && key.front() != 'm') {
    const char letter = key.front();
    const auto first = split_once(take_until(key, '\n').substr(1), ',').first;
    if (letter == 'h') forwarded_host = first;
    if (letter == 'x' && first.starts_with('/')) prefix = first.substr(0, first.find_last_not_of('/') + 1);
    if (letter != 'f' || !forwarded_host.empty()) continue;
    http::for_each_member(
        first,
        [&](std::string_view pair) {
          if (istarts_with(pair, "host=")) forwarded_host = http::unquote(split_once(pair, '=').second);
        },
        ';');
  }
}

http::Head parse_key_headers(std::string_view key) {
  constexpr std::string_view letters = "hspxfr";  // As in Key::assign.
  constexpr std::array names{Name::x_forwarded_host,   Name::x_forwarded_proto, Name::x_forwarded_port,
                             Name::x_forwarded_prefix, Name::forwarded,         Name::range};
  http::Head head;
  key.remove_prefix(fingerprint_size);
  take_until(key, '\n');
  if (const auto host = take_until(key, '\n'); !host.empty()) head.add(Name::host, host);
  while (!key.empty() && letters.contains(key.substr(0, 1))) {
    const auto line = take_until(key, '\n');
    head.add(names.at(letters.find(line.front())), line.substr(1));
  }
  return head;
}

}  // namespace herdgate::policy

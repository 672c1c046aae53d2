#include "admin/explain_request.hpp"

#include <boost/json/parse.hpp>

#include "base/text.hpp"
#include "http/target.hpp"

namespace herdgate::admin {
namespace {

// These functions return an error message, which is empty on success.
std::string_view parse_request_headers(http::Head& head, const boost::json::value& lines) {
  if (!lines.is_array()) return "headers must be a list of strings";
  for (const auto& item : lines.get_array()) {
    const std::string_view line = item.is_string() ? std::string_view{item.get_string()} : "";
    const auto [name, value] = split_once(line, ':');
    if (!line.contains(':') || !http::is_token(name) ||
        escape_control_characters(trim(value)) != trim(value)) {
      return "each header must be one line of the form 'Name: value'";
    }
    if (!iequals(name, "content-length")) head.add(name, trim(value));
  }
  return {};
}

std::string_view parse_request_member(ExplainRequest& input, std::string_view key,
                                      const boost::json::value& value) {
  if (key == "headers") return parse_request_headers(input.head, value);
  std::string* text = nullptr;
  if (key == "url") text = &input.head.target;
  if (key == "method") text = &input.head.method;
  if (key == "body") text = &input.body;
  if (text == nullptr) return "unknown key; the keys are url, method, headers and body";
  if (!value.is_string()) return "url, method and body must be strings";
  *text = std::string_view{value.get_string()};
  return {};
}

// Splits the URL in `head.target`. As with curl, a Host header overrides the URL's host.
std::string_view resolve_request_url(http::Head& head) {
  using http::Name;
  if (!http::is_token(head.method)) return "method must be one word, such as GET";
  if (head.target.contains(' ') || escape_control_characters(head.target) != head.target) {
    return "url has white space or a control character; percent-encode it";
  }
  const auto url = http::split_url(head.target);
  if (!url) return "url must be a path that starts with /, or an http or https URL without a user part";
  const bool is_secure = istarts_with(head.target, "https:");
  if (is_secure && !head.has(Name::x_forwarded_proto)) head.add(Name::x_forwarded_proto, "https");
  std::string_view host = url->authority;
  if (host.ends_with(is_secure ? ":443" : ":80")) host = http::strip_default_port(host);
  if (!head.has(Name::host)) head.add(Name::host, host);
  head.target = url->target;
  return {};
}

}  // namespace

std::expected<ExplainRequest, http::Problem> parse_explain_request(std::string_view text) {
  const auto fail = [](std::string_view cause) { return std::unexpected{http::Problem::bad_request(cause)}; };
  boost::system::error_code error;
  const auto document = boost::json::parse(text, error);
  if (!document.is_object()) return fail("the body must be a JSON object");
  ExplainRequest input;
  input.head.method = "GET";
  for (const auto& member : document.get_object()) {
    const auto cause = parse_request_member(input, member.key(), member.value());
    if (!cause.empty()) return fail(cause);
  }
  if (const auto cause = resolve_request_url(input.head); !cause.empty()) return fail(cause);
  if (const auto problem = http::normalise_target(input.head)) return fail(problem->detail);
  if (input.head.get(http::Name::host).empty()) input.head.remove(http::Name::host);
  return input;
}

}  // namespace herdgate::admin

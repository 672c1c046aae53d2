#include "support/purge.hpp"

#include <utility>

namespace herdgate::test {

std::string make_url_purge(const std::string& url) {
  return R"({"url": ")" + url + R"("})";
}

std::string make_prefix_purge(const std::string& prefix) {
  return R"({"prefix": ")" + prefix + R"("})";
}

std::string make_tag_purge(const std::string& tag) {
  return R"({"tags": [")" + tag + R"("]})";
}

std::string make_soft(const std::string& json) {
  return R"({"soft": true, )" + json.substr(1);
}

Request make_purge_request(const std::string& json, Headers headers) {
  if (!headers.has("Host")) headers.add("Host: localhost");
  if (!headers.has("Content-Type")) headers.add("Content-Type: application/json");
  return {"POST", "/purge", std::move(headers), json};
}

Response send_purge(const Proxy& proxy, const std::string& json, const Headers& headers) {
  return Client{proxy.admin_address()}.get_response(make_purge_request(json, headers));
}

long get_purge_count(const Proxy& proxy) {
  return proxy.get_metric("herdgate_purges_total");
}

Handler respond_with_version(const std::atomic<int>& version) {
  return [&version](Fetch& fetch) {
    fetch.respond({200, make_cacheable_headers(), "v" + std::to_string(version)});
  };
}

}  // namespace herdgate::test

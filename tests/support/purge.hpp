// Calls to `POST /purge`, and an origin whose responses show how old they are.
#pragma once

#include <atomic>
#include <string>

#include "support/proxy.hpp"

namespace herdgate::test {

// `{"url": "/a"}`, and likewise for a prefix and for one tag.
std::string make_url_purge(const std::string& url);
std::string make_prefix_purge(const std::string& prefix);
std::string make_tag_purge(const std::string& tag);
inline constexpr const char* purge_all = R"({"all": true})";
std::string make_soft(const std::string& json);

// Adds a loopback Host and JSON's Content-Type where they are missing.
Request make_purge_request(const std::string& json, Headers headers = {});
Response send_purge(const Proxy& proxy, const std::string& json, const Headers& headers = {});
long get_purge_count(const Proxy& proxy);

// Responds with `v1`, fresh for a minute, while the version is 1.
Handler respond_with_version(const std::atomic<int>& version);

}  // namespace herdgate::test

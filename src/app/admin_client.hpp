// How a command calls the admin API of a running herdgate.
#pragma once

#include <string>
#include <string_view>

#include "base/time.hpp"
#include "config/settings.hpp"

namespace herdgate::app {

struct AdminRequest {
  std::string method;
  std::string target;
  std::string json;        // The body, if there is one.
  Duration timeout = 10s;  // For the whole call.
};

struct AdminReply {
  unsigned status = 0;
  std::string body;

  // A string at the top of a JSON body, or nothing.
  std::string get_member(std::string_view key) const;
  // The status and its cause, for an unexpected response.
  std::string describe_error() const;
};

// Throws std::runtime_error, naming the cause, if no complete response arrives.
AdminReply call_admin(const config::AdminSettings& admin, const AdminRequest& request);

}  // namespace herdgate::app

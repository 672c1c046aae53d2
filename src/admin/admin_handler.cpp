#include "admin/admin_handler.hpp"

#include "admin/access.hpp"
#include "http/target.hpp"

namespace herdgate::admin {

struct Endpoint {
  enum class Access { open, guarded };

  std::string_view method;  // GET also allows HEAD.
  std::string_view path;
  Access access;
  void (*serve)(const AdminCall&);
};

namespace {

constexpr auto endpoint_table = std::to_array<Endpoint>({
    {"GET", "/healthz", Endpoint::Access::open, serve_health},
    {"GET", "/readyz", Endpoint::Access::open, serve_readiness},
    {"GET", "/metrics", Endpoint::Access::open, serve_metrics},
    {"GET", "/", Endpoint::Access::open, serve_page},
    {"GET", "/status.js", Endpoint::Access::open, serve_page_script},
    {"GET", "/status.css", Endpoint::Access::open, serve_page_style},
    {"GET", "/status", Endpoint::Access::guarded, serve_status},
    {"POST", "/purge", Endpoint::Access::guarded, serve_purge},
    {"POST", "/explain", Endpoint::Access::guarded, serve_explain},
});

constexpr std::size_t max_body_size = 64 * config::kib;
constexpr auto body_too_large = http::Problem::bad_request("the body is larger than 64 KiB", 413);

}  // namespace

void AdminHandler::start(http::ClientStream& stream, http::RequestBody& body, TimePoint /*now*/) {
  responder_.attach(stream);
  body_source_ = &body;
  endpoint_ = std::ranges::find(endpoint_table, http::get_path(head_.target), &Endpoint::path);
  if (endpoint_ == endpoint_table.end()) {
    return responder_.send(http::Problem::bad_request("the admin API has no such path", 404));
  }
  const bool takes_get = endpoint_->method == "GET";
  if (head_.method != endpoint_->method && !(takes_get && head_.method == "HEAD")) {
    return responder_.send(
        http::Problem::bad_request(takes_get ? "this path takes GET" : "this path takes POST", 405),
        {.extra_fields = {{"Allow", takes_get ? "GET, HEAD" : "POST"}}});
  }
  if (endpoint_->access == Endpoint::Access::guarded) {
    const auto& token = daemon_.config->settings.admin.token;
    if (const auto denial = check_access(head_, token, daemon_.is_admin_local)) {
      http::ResponseHead head;
      if (denial->status == 401)
        head.extra_fields.emplace_back("WWW-Authenticate", R"(Bearer realm="herdgate")");
      return responder_.send(*denial, std::move(head));
    }
  }
  if (body.get_content_length() > max_body_size) return responder_.send(body_too_large);
  if (head_.has_member(http::Name::expect, "100-continue")) responder_.send_continue();
}

void AdminHandler::advance(TimePoint /*now*/) {
  const AdminCall call{daemon_, head_, body_, responder_, resume_, notifier_.signal()};
  if (resume_) return resume_(call);
  switch (http::buffer_body(*body_source_, body_, max_body_size)) {
    case http::BufferingStatus::pending: return;
    case http::BufferingStatus::too_large: return responder_.send(body_too_large);
    case http::BufferingStatus::failed: return responder_.send(http::incomplete_request_body);
    case http::BufferingStatus::complete: break;
  }
  endpoint_->serve(call);
  if (resume_) resume_(call);
}

void AdminHandler::reject(http::ClientStream& stream, const http::Problem& problem) {
  responder_.attach(stream);
  responder_.send(problem);
}

void AdminHandler::reset() {
  responder_.detach();
  body_.clear();
  resume_ = nullptr;
}

}  // namespace herdgate::admin

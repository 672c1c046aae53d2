#pragma once

#include "admin/endpoints.hpp"
#include "http/request_handler.hpp"

namespace herdgate::admin {

struct Endpoint;

// Handles a request to the admin listener: finds the endpoint, checks access, buffers the body and calls it.
class AdminHandler final : public http::RequestHandler {
 public:
  AdminHandler(const DaemonView& daemon, Mailbox& mailbox)
      : daemon_{daemon}, notifier_{mailbox, responder_} {}

  http::Head& get_request_head() override { return head_; }
  void start(http::ClientStream& stream, http::RequestBody& body, TimePoint now) override;
  void advance(TimePoint now) override;
  void reject(http::ClientStream& stream, const http::Problem& problem) override;
  void reset() override;

 private:
  const DaemonView& daemon_;
  http::Responder responder_;
  Notifier notifier_;
  http::Head head_;
  const Endpoint* endpoint_ = nullptr;
  http::RequestBody* body_source_ = nullptr;
  std::string body_;
  Resume resume_;
};

}  // namespace herdgate::admin

#include "http/responder.hpp"

#include <format>

namespace herdgate::http {

void Responder::send_continue() const {
  Head head;
  head.status = 100;
  head.reason = "Continue";
  stream_->send_informational(head);
}

void Responder::send(const ResponseHead& head, std::string body) {
  body_ = std::move(body);
  body_source_ = BufferBody{body_};
  send(head, body_.size(), body_source_);
}

void Responder::send(const Problem& problem, ResponseHead head) {
  const auto proxy_status = std::format("herdgate; error={}", problem.error);
  head.status = problem.status;
  head.reason = get_reason_phrase(problem.status);
  head.extra_fields.insert(head.extra_fields.begin(), {{"Content-Type", "application/problem+json"},
                                                       {"Cache-Control", "no-store"},
                                                       {"Proxy-Status", proxy_status}});
  send(head, std::format(R"({{"title":"{}","status":{},"detail":"{}"}})"
                         "\n",
                         head.reason, problem.status, problem.detail));
}

}  // namespace herdgate::http

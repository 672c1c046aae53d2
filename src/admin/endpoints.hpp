#pragma once

#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <functional>
#include <string>
#include <string_view>

#include "admin/daemon_view.hpp"
#include "http/responder.hpp"

namespace herdgate::admin {

struct AdminCall;
using Resume = std::function<void(const AdminCall&)>;

// An authorised request with its complete body, as an endpoint receives it.
struct AdminCall {
  const DaemonView& daemon;
  const http::Head& head;
  const std::string& body;
  http::Responder& response;
  Resume& resume;  // Set by an endpoint that has not responded yet. Called at each wake-up until it responds.
  SignalPtr signal;  // Raise it to have `resume` called.

  void respond(std::string_view type, std::string content) const {
    response.send({.status = 200,
                   .reason = "OK",
                   .extra_fields = {{"Content-Type", type}, {"Cache-Control", "no-store"}}},
                  std::move(content));
  }
  void respond_json(const boost::json::object& document) const {
    respond("application/json", boost::json::serialize(document) + '\n');
  }
};

void serve_health(const AdminCall& call);
void serve_readiness(const AdminCall& call);
void serve_metrics(const AdminCall& call);  // In Prometheus's text format.
void serve_status(const AdminCall& call);   // The status page's data, as JSON.
void serve_purge(const AdminCall& call);    // Responds once this replica has applied the purge.
void serve_explain(const AdminCall& call);  // Describes how a request would be handled, without side effects.

// The status page's files. They hold no data, so they need no token.
void serve_page(const AdminCall& call);
void serve_page_script(const AdminCall& call);
void serve_page_style(const AdminCall& call);

}  // namespace herdgate::admin

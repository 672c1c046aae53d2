#include "app/admin_client.hpp"

#include <boost/json/parse.hpp>
#include <stdexcept>

#include "base/units.hpp"
#include "observe/log.hpp"
#include "origin/fetch.hpp"

namespace herdgate::app {
namespace {

constexpr std::size_t max_reply_size = 16 * config::mib;

Address get_admin_address(const config::AdminSettings& admin) {
  if (!admin.listen) throw std::runtime_error{"admin.listen is off; name the admin API with --admin ADDR"};
  Address address = admin.listen->address;
  if (address.is_unix()) return address;
  if (address.port == 0) {
    throw std::runtime_error{"admin.listen has port 0; give the address in herdgate's log with --admin ADDR"};
  }
  if (address.host.empty() || address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (parse_ip(address.host) == IpAddress{}) address.host = "::1";
  return address;
}

class AdminClient final : private Waker {
 public:
  AdminClient(const Address& address, const origin::OriginRequest& origin_request, Duration timeout)
      : timeout_{timeout},
        settings_{.address = address, .response_timeout = 2 * timeout},
        pool_{loop_, settings_, std::make_shared<origin::OriginGroup>(settings_), config::Limits{},
              counters_},
        fetch_{pool_, *this, origin_request, Clock::now()} {}

  AdminReply run() {
    timer_.set(Clock::now() + timeout_);
    notifier_.notify();
    loop_.run();
    if (failure_.empty()) return std::move(reply_);
    throw std::runtime_error{
        fmt::format("no response from the admin API at {}: {}", settings_.address.to_string(), failure_)};
  }

 private:
  void wake() override {
    is_done_ = is_done_ || advance();
    if (is_done_) loop_.stop();
  }

  // These return whether the call has ended.
  bool advance() {
    using enum origin::Fetch::Status;
    if (timer_.has_expired()) return fail("timed out after " + format_duration(timeout_));
    auto status = fetch_.poll();
    while (status == informational) status = fetch_.poll();
    if (status == pending) return false;
    if (status == responded) return read_body();
    // The problem's detail refers to an origin's settings, but its error type applies to any server.
    std::string cause{fetch_.problem().error};
    std::ranges::replace(cause, '_', ' ');
    return fail(std::move(cause));
  }

  bool read_body() {
    reply_.status = fetch_.head().status;
    const auto status = http::buffer_body(fetch_, reply_.body, max_reply_size);
    if (status == http::BufferingStatus::failed) return fail("the body is malformed or incomplete");
    if (status == http::BufferingStatus::too_large)
      return fail("the body is larger than " + format_size(max_reply_size));
    return status == http::BufferingStatus::complete;
  }

  bool fail(std::string cause) {
    failure_ = std::move(cause);
    return true;
  }

  Duration timeout_;
  net::Loop loop_;
  Notifier notifier_{loop_.mailbox(), *this};
  net::Timer timer_{loop_, *this};
  observe::Counters counters_;
  policy::OriginSettings settings_;
  origin::ConnectionPool pool_;
  origin::Fetch fetch_;
  AdminReply reply_;
  std::string failure_;
  bool is_done_ = false;
};

}  // namespace

std::string AdminReply::get_member(std::string_view key) const {
  boost::system::error_code error;
  const auto document = boost::json::parse(body, error);
  const auto* value = document.is_object() ? document.get_object().if_contains(key) : nullptr;
  return value != nullptr && value->is_string() ? value->get_string().c_str() : "";
}

std::string AdminReply::describe_error() const {
  const auto detail = get_member("detail");
  return fmt::format("the admin API returned {}: {}", status,
                     detail.empty() ? "is that address herdgate's admin.listen?" : detail);
}

AdminReply call_admin(const config::AdminSettings& admin, const AdminRequest& request) {
  const observe::Log silent{{config::LogLevel::off}};
  const Address address = get_admin_address(admin);
  http::Head head;
  head.target = request.target;
  head.add(http::Name::host, address.is_unix() ? "localhost" : address.to_string());
  if (!admin.token.empty()) head.add(http::Name::authorization, "Bearer " + admin.token);
  origin::OriginRequest origin_request{.head = &head, .method = request.method};
  if (!request.json.empty()) {
    head.add(http::Name::content_type, "application/json");
    origin_request.body = request.json;
  }
  return AdminClient{address, origin_request, request.timeout}.run();
}

}  // namespace herdgate::app

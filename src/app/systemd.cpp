#include "app/systemd.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <system_error>

#include "base/text.hpp"

namespace herdgate::app {
namespace {

constexpr int first_passed_descriptor = 3;

// To a path, or to an abstract name that begins with `@`.
std::error_code send_datagram(const std::string& name, std::string_view text) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (name.size() > sizeof address.sun_path) return std::make_error_code(std::errc::filename_too_long);
  name.copy(address.sun_path, name.size());
  if (name.starts_with('@')) address.sun_path[0] = '\0';
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());

  const int descriptor = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (descriptor < 0) return {errno, std::generic_category()};
  const timeval timeout{.tv_sec = 5, .tv_usec = 0};
  ::setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  const auto sent = TEMP_FAILURE_RETRY(
      ::sendto(descriptor, text.data(), text.size(), 0, reinterpret_cast<const sockaddr*>(&address), size));
  const std::error_code error{sent < 0 ? errno : 0, std::generic_category()};
  ::close(descriptor);
  return error;
}

}  // namespace

Systemd::Systemd(const config::Variables& variables) {
  const auto get_variable = [&](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? std::string{} : found->second;
  };
  notify_socket_ = get_variable("NOTIFY_SOCKET");

  // The variables may have been inherited from an ancestor process.
  const auto self = std::to_string(::getpid());
  if (get_variable("LISTEN_PID") == self) {
    const auto count = parse_number<std::uint16_t>(get_variable("LISTEN_FDS"));
    if (!count) throw std::runtime_error{"LISTEN_FDS is not a number of sockets"};
    for (int index = 0; index < *count; ++index) sockets_.push_back(first_passed_descriptor + index);
  }
  const auto microseconds = parse_number<std::uint64_t>(get_variable("WATCHDOG_USEC")).value_or(0);
  if (microseconds > 0 && (get_variable("WATCHDOG_PID").empty() || get_variable("WATCHDOG_PID") == self)) {
    constexpr std::uint64_t hour = 3'600'000'000;
    watchdog_timeout_ = std::chrono::microseconds{std::min(microseconds, hour)};
  }
}

void Systemd::notify_ready(std::string_view status) {
  if (!is_stopping_) notify(fmt::format("READY=1\nSTATUS={}", status));
}

void Systemd::notify_reloading() {
  // Type=notify-reload requires the time of CLOCK_MONOTONIC, which this clock reads.
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  if (!is_stopping_) notify(fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now / 1us));
}

void Systemd::notify_stopping(Duration within) {
  is_stopping_ = true;
  notify(fmt::format("STOPPING=1\nSTATUS=Draining\nEXTEND_TIMEOUT_USEC={}", within / 1us));
}

void Systemd::notify(std::string_view state) {
  if (notify_socket_.empty()) return;
  if (const auto error = send_datagram(notify_socket_, state)) {
    log_(observe::Level::warn, "cannot notify systemd at {}: {}", notify_socket_, error.message());
  }
}

}  // namespace herdgate::app

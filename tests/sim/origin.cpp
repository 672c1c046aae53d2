#include "sim/origin.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

#include "base/text.hpp"

namespace herdgate::sim {

std::string_view get_field(std::string_view head, std::string_view name) {
  const auto start = head.find(fmt::format("\n{}: ", name));
  return start == std::string_view::npos ? "" : split_once(head.substr(start + name.size() + 3), '\r').first;
}

std::string get_variant(const Resource& resource, std::string_view request) {
  switch (resource.audience) {
    case Resource::Audience::all: return "";
    case Resource::Audience::same_language: return std::string{get_field(request, "Accept-Language")};
    case Resource::Audience::same_user: return std::string{get_field(request, "Cookie")};
    case Resource::Audience::none: break;
  }
  return std::string{get_field(request, "X-Request-Id")};
}

Origin::Origin() {
  world().servers[origin_port] = [this](const SocketEndPtr& end) {
    end->on_event = [this, descriptor = end->descriptor] {
      const SocketEndPtr& self = world().get_end(descriptor);
      if (self->input.ends_with("\r\n\r\n")) respond(self, std::exchange(self->input, {}));
    };
    return true;
  };
}

std::string Origin::make_body(std::size_t resource, std::uint64_t version, std::string_view variant) {
  const auto line = fmt::format("{} {} {}\n", version, resources.at(resource).path, variant);
  std::string body;
  while (body.size() < resources.at(resource).min_body_size) body += line;
  return body;
}

void Origin::respond(const SocketEndPtr& end, std::string_view request) {
  const auto [method, remainder] = split_once(request, ' ');
  const auto* resource =
      std::ranges::find(resources, split_once(split_once(remainder, ' ').first, '?').first, &Resource::path);
  const auto index = static_cast<std::size_t>(resource - resources.begin());
  world().trace(
      fmt::format("origin {} {} for {}", method, resource->path, get_field(request, "X-Request-Id")));
  if (method == "PUT") {
    return deliver(end,
                   fmt::format("HTTP/1.1 204 No Content\r\nX-Version: {}\r\n\r\n", ++versions.at(index)));
  }

  const auto variant = get_variant(*resource, request);
  fetches.push_back({index, variant, world().now()});
  const auto body = make_body(index, versions.at(index), variant);
  const auto tag = fmt::format("\"{}-{}\"", versions.at(index), variant);
  const auto fields = fmt::format("{}ETag: {}\r\nSurrogate-Key: of{}\r\nX-Made: {}\r\n", resource->fields,
                                  tag, resource->path, world().now().time_since_epoch().count());
  if (get_field(request, "If-None-Match") == tag) {
    deliver(end, fmt::format("HTTP/1.1 304 Not Modified\r\n{}\r\n", fields));
  } else if (world().is_one_in(3)) {
    deliver(end, fmt::format("HTTP/1.1 200 OK\r\n{}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                             fields, body.size(), body));
  } else {
    deliver(end, fmt::format("HTTP/1.1 200 OK\r\n{}Content-Length: {}\r\n\r\n{}", fields, body.size(), body));
  }
}

// Sends the response in two parts, of which the second is often empty.
void Origin::deliver(const SocketEndPtr& end, std::string response) const {
  enum class Fault { error, client_error, reset, late_headers, late_body, none };
  const auto fault = static_cast<Fault>(is_failing ? world().pick_index(10) : 5);
  if (fault == Fault::error) response = "HTTP/1.1 503 Unavailable\r\nContent-Length: 0\r\n\r\n";
  if (fault == Fault::client_error) response = "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n";
  const bool is_split = fault == Fault::reset || fault == Fault::late_body || world().is_one_in(3);
  const auto split = is_split ? world().pick_index(response.size()) : response.size();
  const auto first = world().pick_duration(fault == Fault::late_headers ? 3s : max_delay);
  const auto second = first + world().pick_duration(fault == Fault::late_body ? 3s : max_delay / 3);
  if (split > 0)
    world().run_after(first, [end, part = response.substr(0, split)] { world().send(*end, part); });
  if (fault == Fault::reset) {
    world().run_after(second, [end] { world().close(*end, SocketEnd::State::reset); });
  } else if (is_split) {
    world().run_after(second, [end, part = response.substr(split)] { world().send(*end, part); });
  }
}

}  // namespace herdgate::sim

// An origin whose response bodies identify their resource, version and variant.
#pragma once

#include <array>

#include "sim/world.hpp"

namespace herdgate::sim {

struct Resource {
  // Which requests may share a response.
  enum class Audience { all, same_language, same_user, none };

  std::string_view path;
  std::string_view fields;
  Audience audience;
  Duration lifetime{};  // Zero if the response is not stored.
  Duration stale_for{};
  std::size_t min_body_size = 100;
};

inline constexpr auto resources = std::to_array<Resource>({
    {"/public", "Cache-Control: public, max-age=2\r\n", Resource::Audience::all, 2s},
    {"/lasting", "Cache-Control: public, max-age=3600\r\n", Resource::Audience::all, 1h},
    {"/tagged", "Cache-Control: public, max-age=3600\r\n", Resource::Audience::all, 1h},
    {"/vary", "Cache-Control: public, max-age=3600\r\nVary: Accept-Language\r\n",
     Resource::Audience::same_language, 1h},
    {"/stale", "Cache-Control: public, max-age=1, stale-while-revalidate=1, stale-if-error=60\r\n",
     Resource::Audience::all, 1s, 1s},
    {"/session", "Cache-Control: max-age=2\r\n", Resource::Audience::same_user, 2s},
    {"/plain", "", Resource::Audience::same_user, 2s},
    {"/checked", "Cache-Control: no-cache\r\n", Resource::Audience::same_user},
    {"/private", "Cache-Control: private, max-age=60\r\n", Resource::Audience::none},
    {"/greeting", "Cache-Control: public, max-age=60\r\nSet-Cookie: new=1\r\n", Resource::Audience::none},
    {"/large", "Cache-Control: public, max-age=60\r\n", Resource::Audience::all, {}, {}, 5000},
});

// Returns the field's value, or an empty string.
std::string_view get_field(std::string_view head, std::string_view name);
// Returns the request value that distinguishes the resource's responses.
std::string get_variant(const Resource& resource, std::string_view request);

class Origin {
 public:
  struct Fetch {
    std::size_t resource;
    std::string variant;
    TimePoint arrived;
  };

  Origin();

  // Repeats the version, the path and the variant.
  static std::string make_body(std::size_t resource, std::uint64_t version, std::string_view variant);

  std::array<std::uint64_t, resources.size()> versions{};
  std::vector<Fetch> fetches;
  Duration max_delay = 300ms;
  bool is_failing = false;  // Some responses are then errors, resets or late.

 private:
  void respond(const SocketEndPtr& end, std::string_view request);
  void deliver(const SocketEndPtr& end, std::string response) const;
};

}  // namespace herdgate::sim

#include "app/reload.hpp"

#include <stdexcept>

#include "config/load.hpp"
#include "config/warnings.hpp"
#include "observe/log.hpp"

namespace herdgate::app {
namespace {

void retain_restart_only_settings(config::Settings& settings, const config::Settings& running) {
  const auto retain = [](std::string_view key, auto& loaded, const auto& in_effect) {
    if (loaded == in_effect) return;
    observe::log(observe::Level::warn, "{} has changed, but needs a restart to take effect", key);
    loaded = in_effect;
  };
  // Only a listener's certificate files can be reloaded.
  auto listen = running.listen;
  for (std::size_t index = 0; index < std::min(listen.size(), settings.listen.size()); ++index) {
    if (listen[index].tls && settings.listen[index].tls) listen[index].tls = settings.listen[index].tls;
  }
  retain("listen", settings.listen, listen);
  retain("admin.listen", settings.admin.listen, running.admin.listen);
  retain("threads", settings.threads, running.threads);
  retain("redis", settings.redis, running.redis);
  retain("cache.max_memory", settings.cache.max_memory, running.cache.max_memory);
  retain("cache.max_object", settings.cache.max_object, running.cache.max_object);
  retain("log.format", settings.log.format, running.log.format);
}

}  // namespace

void reject_placeholder_token(const config::Settings& settings) {
  if (settings.admin.token == config::hidden_secret) {
    throw std::runtime_error{
        "admin.token is the placeholder that check --print shows, which is not a secret"};
  }
}

std::shared_ptr<const cache::RuntimeConfig> reload_config(const config::Sources& sources,
                                                          const cache::RuntimeConfig& running) {
  try {
    auto [settings, problems] = config::load(sources);
    for (const auto& problem : problems) observe::log(observe::Level::error, "{}", problem.to_string());
    if (settings) {
      reject_placeholder_token(*settings);
      retain_restart_only_settings(*settings, running.settings);
      auto runtime = std::make_shared<const cache::RuntimeConfig>(std::move(*settings), &running);
      for (const auto& warning : config::find_route_warnings(runtime->router)) {
        observe::log(observe::Level::warn, "{}", warning);
      }
      return runtime;
    }
  } catch (const std::exception& error) {
    observe::log(observe::Level::error, "{}", error.what());
  }
  observe::log(observe::Level::error, "reload failed, so the settings are unchanged");
  return nullptr;
}

}  // namespace herdgate::app

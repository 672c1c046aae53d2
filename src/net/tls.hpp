#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/tls_settings.hpp"

// NOLINTBEGIN(readability-identifier-naming): OpenSSL's names.
struct ssl_st;
struct ssl_ctx_st;
// NOLINTEND(readability-identifier-naming)

namespace herdgate::net {

struct FreeSsl {
  void operator()(ssl_st* ssl) const;
};

using Ssl = std::unique_ptr<ssl_st, FreeSsl>;

// An immutable, thread-safe snapshot of the certificate files.
class TlsContext {
 public:
  enum class Side { server, client };

  // Null without settings. Throws std::runtime_error, naming the file and the cause.
  static std::shared_ptr<const TlsContext> load(Side side, const std::optional<TlsSettings>& settings);

  // Throws std::runtime_error if the certificate has expired or is not yet valid.
  void check_dates() const;
  // A client verifies the chain, and that it is for `host` or the settings' `server_name`.
  Ssl create_session(const std::string& host = {}) const;

 private:
  TlsContext(Side side, const TlsSettings& settings);

  Side side_;
  TlsSettings settings_;
  std::shared_ptr<ssl_ctx_st> context_;
};

using TlsPtr = std::shared_ptr<const TlsContext>;

}  // namespace herdgate::net

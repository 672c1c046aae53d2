#pragma once

#include <string>

namespace herdgate {

// The files are PEM. A listener has only `cert` and `key`; a client has them only for mutual TLS.
struct TlsSettings {
  std::string ca;    // Empty: the system's CA certificates.
  std::string cert;  // With its chain.
  std::string key;
  std::string server_name;  // For SNI and verification. Empty: the host of the address.

  bool operator==(const TlsSettings&) const = default;
};

}  // namespace herdgate

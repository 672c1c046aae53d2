#pragma once

#include <memory>
#include <string>

#include "support/certificates.hpp"

namespace herdgate::test {

struct BridgeState;

struct BridgeOptions {
  Certificate certificate;  // With one, it accepts TLS for a plain server. Without, the other way round.
  std::string ca;           // If set, the TLS peer must have a certificate from it.
  bool sends_close_notify = true;  // False: it closes without close_notify.
};

// Puts TLS in front of a plain client or origin, connection for connection.
class TlsBridge {
 public:
  TlsBridge(const std::string& server_address, const BridgeOptions& options);
  ~TlsBridge();

  std::string address() const;
  // The SNI of the latest handshake.
  std::string server_name() const;
  int get_handshake_count() const;
  // How many TLS peers have sent close_notify.
  int get_close_notify_count() const;

 private:
  std::unique_ptr<BridgeState> state_;
};

}  // namespace herdgate::test

#pragma once

#include <string>

#include "support/process.hpp"

namespace herdgate::test {

// The paths of two PEM files.
struct Certificate {
  std::string cert;
  std::string key;

  // `cert: PATH, key: PATH`
  std::string yaml() const { return "cert: " + cert + ", key: " + key; }
};

// A new certificate authority, which no system trusts.
class Authority {
 public:
  Authority();

  const std::string& ca() const { return root_.cert; }
  // It is valid until `days` from now, which may be negative.
  Certificate issue(const std::string& names = "IP:127.0.0.1", int days = 1);

 private:
  TempDir files_;
  Certificate root_;
  int issued_ = 0;
};

}  // namespace herdgate::test

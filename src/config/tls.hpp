// The `tls` maps. They only name files, which are read when TLS is set up.
#pragma once

#include "base/tls_settings.hpp"
#include "config/type.hpp"

namespace herdgate::config {

Type<TlsSettings> server_tls_type();
Type<TlsSettings> client_tls_type();

}  // namespace herdgate::config

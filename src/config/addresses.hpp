// The types of addresses and URLs.
#pragma once

#include "config/settings.hpp"
#include "config/type.hpp"

namespace herdgate::config {

inline constexpr unsigned max_redis_database = 65535;

Type<Address> listen_address();
// `host:port`, to connect to.
Type<Address> node_address();
// Sets the address and whether there is TLS. Of another origin's TLS settings, only `ca` is inherited.
Type<policy::OriginSettings> origin_url();
// Sets the address, TLS, the credentials and the database. Only the first two are printed.
Type<RedisSettings> redis_url();

}  // namespace herdgate::config

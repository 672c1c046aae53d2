// What the tests of TLS share.
#pragma once

#include "support/scenario.hpp"
#include "support/tls_bridge.hpp"

namespace herdgate::test {

// The first listener has TLS, and the second has none.
inline std::string tls_listeners(const Certificate& certificate) {
  return "listen: [{address: '127.0.0.1:0', tls: {" + certificate.yaml() + "}}, '127.0.0.1:0']\n";
}

inline std::string https_origin(const TlsBridge& bridge, const std::string& tls, const std::string& more = "",
                                const std::string& host = "127.0.0.1") {
  return "origin: {url: 'https://" + host + ":" + get_port(bridge.address()) + "', tls: {" + tls + "}, " +
         more + "}\n";
}

// TLS on both sides of the proxy.
struct TlsDeployment {
  explicit TlsDeployment(const Handler& handler = respond_with(make_cacheable_headers()),
                         const std::string& yaml = "", const std::string& origin_keys = "")
      : origin{handler},
        back{origin.address(), {.certificate = authority.issue()}},
        proxy{https_origin(back, "ca: " + authority.ca(), origin_keys) + tls_listeners(authority.issue()) +
              yaml},
        front{proxy.address(), {.ca = authority.ca()}} {}

  Client connect() const { return Client{front.address()}; }

  Authority authority;
  Origin origin;
  TlsBridge back;
  Proxy proxy;
  TlsBridge front;
};

// The error output of a command that must fail.
inline std::string tls_refusal(const std::string& yaml, RedisArguments arguments) {
  const TempDir files;
  arguments.push_back(files.write("herdgate.yaml", yaml + "\nadmin: off\n"));
  Process process{get_herdgate_binary(), {arguments}};
  CHECK(process.wait() == 1);
  return process.err();
}

}  // namespace herdgate::test

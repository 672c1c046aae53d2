#include "net/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <format>

#include <ctime>
#include <system_error>

#include "net/loop.hpp"

namespace herdgate::net {
namespace {

void check_loaded(int result, std::string_view description, const std::string& file,
                  std::string_view expected) {
  const auto error = ERR_get_error();  // The first queued error is the root cause.
  ERR_clear_error();
  if (result == 1) return;
  const char* reason = ERR_reason_error_string(error);
  const auto cause = ERR_SYSTEM_ERROR(error) ? std::generic_category().message(ERR_GET_REASON(error))
                                             : std::format("expected {} ({})", expected,
                                                           reason == nullptr ? "unreadable" : reason);
  throw std::runtime_error{std::format("cannot use {} {}: {}", description, file, cause)};
}

int select_alpn_protocol(SSL* /*ssl*/, const unsigned char** selected, unsigned char* size,
                         const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  static constexpr std::string_view supported = "\x08http/1.1\x08http/1.0";
  const int result = SSL_select_next_proto(const_cast<unsigned char**>(selected), size,
                                           reinterpret_cast<const unsigned char*>(supported.data()),
                                           supported.size(), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

void FreeSsl::operator()(SSL* ssl) const {
  SSL_free(ssl);
}

TlsPtr TlsContext::load(Side side, const std::optional<TlsSettings>& settings) {
  return settings ? TlsPtr{new TlsContext{side, *settings}} : nullptr;
}

TlsContext::TlsContext(Side side, const TlsSettings& settings)
    : side_{side}, settings_{settings}, context_{SSL_CTX_new(TLS_method()), SSL_CTX_free} {
  SSL_CTX* context = context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(context, 1);
  // A stream reads its socket once per loop iteration, and the plaintext must fit the scratch buffer.
  SSL_CTX_set_default_read_buffer_len(context, Loop::Scratch::size / 2);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);  // Tickets resume sessions without a table.
  // A daemon cannot prompt for a passphrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  if (!settings.cert.empty()) {
    // The key is loaded first, so that the check below detects a mismatch for any key type.
    check_loaded(SSL_CTX_use_PrivateKey_file(context, settings.key.c_str(), SSL_FILETYPE_PEM), "the key",
                 settings.key, "a PEM private key without a passphrase");
    check_loaded(SSL_CTX_use_certificate_chain_file(context, settings.cert.c_str()), "the certificate",
                 settings.cert, "a usable PEM certificate");
    if (SSL_CTX_check_private_key(context) != 1) {
      ERR_clear_error();
      throw std::runtime_error{
          std::format("the key {} is not that of the certificate {}", settings.key, settings.cert)};
    }
  }
  if (side == Side::server) {
    SSL_CTX_set_alpn_select_cb(context, select_alpn_protocol, nullptr);
    return;
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  X509_VERIFY_PARAM* parameters = SSL_CTX_get0_param(context);
  X509_VERIFY_PARAM_set_flags(parameters, X509_V_FLAG_PARTIAL_CHAIN);  // `ca` need not be a root.
  X509_VERIFY_PARAM_set_hostflags(parameters, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  check_loaded(settings.ca.empty() ? SSL_CTX_set_default_verify_paths(context)
                                   : SSL_CTX_load_verify_file(context, settings.ca.c_str()),
               "the authorities", settings.ca, "PEM certificates");
}

void TlsContext::check_dates() const {
  const X509* certificate = SSL_CTX_get0_certificate(context_.get());
  if (certificate == nullptr) return;
  const std::time_t now = std::time(nullptr);
  const bool has_expired = ASN1_TIME_cmp_time_t(X509_get0_notAfter(certificate), now) < 0;
  if (!has_expired && ASN1_TIME_cmp_time_t(X509_get0_notBefore(certificate), now) <= 0) return;
  throw std::runtime_error{
      std::format("the certificate {} {}", settings_.cert, has_expired ? "has expired" : "is not valid yet")};
}

Ssl TlsContext::create_session(const std::string& host) const {
  Ssl ssl{SSL_new(context_.get())};
  if (!ssl) throw std::bad_alloc{};
  if (side_ == Side::server) {
    SSL_set_accept_state(ssl.get());
    return ssl;
  }
  std::string name = settings_.server_name.empty() ? host : settings_.server_name;
  if (name.ends_with('.')) name.pop_back();  // Certificates omit the trailing dot.
  if (name.empty()) name = "localhost";      // An empty name would disable verification.
  SSL_set_connect_state(ssl.get());
  X509_VERIFY_PARAM* parameters = SSL_get0_param(ssl.get());
  if (X509_VERIFY_PARAM_set1_ip_asc(parameters, name.c_str()) != 1) {
    X509_VERIFY_PARAM_set1_host(parameters, name.data(), name.size());
    SSL_set_tlsext_host_name(ssl.get(), name.c_str());
  }
  return ssl;
}

}  // namespace herdgate::net

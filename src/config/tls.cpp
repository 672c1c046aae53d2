#include "config/tls.hpp"

#include "config/values.hpp"

namespace herdgate::config {
namespace {

Type<std::string> authorities() {
  const auto parse = [](const std::string& text) { return iequals(text, "system") ? "" : text; };
  return scalar<std::string>(parse, [](const std::string& file) { return file.empty() ? "system" : file; });
}

Type<std::string> server_name() {
  return scalar<std::string>([](const std::string& text) {
    constexpr std::size_t max_length = 253;
    const bool is_name = text.size() <= max_length && !text.starts_with('.') &&  // OpenSSL: any subdomain.
                         std::ranges::all_of(text, is_name_character);
    if (is_name || parse_ip(text)) return to_lower(text);
    throw std::invalid_argument{"is not a host name or an IP address, without a scheme or a port"};
  });
}

// `fields`, then a certificate and its key.
Type<TlsSettings> with_certificate(Fields<TlsSettings> fields, bool is_required) {
  fields.push_back(field("cert", &TlsSettings::cert, label()));
  fields.push_back(field("key", &TlsSettings::key, label()));
  return checked(section(fields), [=](const Node& node, const TlsSettings&, Reader& reader) {
    const bool has_cert = node.find("cert") != nullptr;
    if (has_cert != (node.find("key") != nullptr) || (is_required && !has_cert)) {
      reader.report(node, "needs both cert and key: the PEM files of a certificate and of its private key");
    }
  });
}

}  // namespace

Type<TlsSettings> server_tls_type() {
  return with_certificate({}, true);
}

Type<TlsSettings> client_tls_type() {
  using S = TlsSettings;
  return with_certificate(
      {field("ca", &S::ca, authorities()), field("server_name", &S::server_name, server_name())}, false);
}

}  // namespace herdgate::config

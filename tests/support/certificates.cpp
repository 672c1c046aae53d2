#include "support/certificates.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <stdexcept>

namespace herdgate::test {
namespace {

template <class T>
auto owned(T* object, void (*free)(T*)) {
  if (object == nullptr) throw std::runtime_error("cannot make a certificate");
  return std::unique_ptr<T, void (*)(T*)>{object, free};
}

auto pem_file(const std::string& path, const char* mode) {
  return owned(BIO_new_file(path.c_str(), mode), BIO_free_all);
}

// One that is its own issuer is a root.
void write_certificate(const Certificate& files, const Certificate& issuer, int extension,
                       const std::string& value, int days) {
  const auto key = owned(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  PEM_write_bio_PrivateKey(pem_file(files.key, "w").get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  const auto make_name = [](const Certificate& subject) {
    auto name = owned(X509_NAME_new(), X509_NAME_free);
    X509_NAME_add_entry_by_txt(name.get(), "description", MBSTRING_UTF8,
                               reinterpret_cast<const unsigned char*>(subject.cert.c_str()), -1, -1, 0);
    return name;
  };
  const auto cert = owned(X509_new(), X509_free);
  X509_set_version(cert.get(), X509_VERSION_3);
  X509_set_subject_name(cert.get(), make_name(files).get());
  X509_set_issuer_name(cert.get(), make_name(issuer).get());
  X509_set_pubkey(cert.get(), key.get());
  X509_time_adj_ex(X509_getm_notBefore(cert.get()), days - 2, 0, nullptr);
  X509_time_adj_ex(X509_getm_notAfter(cert.get()), days, 0, nullptr);
  X509_add_ext(
      cert.get(),
      owned(X509V3_EXT_conf_nid(nullptr, nullptr, extension, value.c_str()), X509_EXTENSION_free).get(), -1);
  const auto signer = owned(
      PEM_read_bio_PrivateKey(pem_file(issuer.key, "r").get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  X509_sign(cert.get(), signer.get(), EVP_sha256());
  PEM_write_bio_X509(pem_file(files.cert, "w").get(), cert.get());
}

}  // namespace

Authority::Authority() : root_{files_.path("ca.pem"), files_.path("ca.key")} {
  write_certificate(root_, root_, NID_basic_constraints, "critical,CA:TRUE", 1);
}

Certificate Authority::issue(const std::string& names, int days) {
  const auto stem = files_.path(std::to_string(++issued_));
  Certificate files{stem + ".pem", stem + ".key"};
  write_certificate(files, root_, NID_subject_alt_name, names, days);
  return files;
}

}  // namespace herdgate::test

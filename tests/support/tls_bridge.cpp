#include "support/tls_bridge.hpp"

#include <openssl/ssl.h>

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include "support/socket.hpp"

namespace herdgate::test {

// OpenSSL works on memory here, so that neither direction holds the lock while it waits for a socket.
struct BridgeLink {
  Socket secure;
  Socket plain;
  std::mutex mutex;  // Guards `ssl`.
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl{nullptr, SSL_free};

  bool receive() {
    const auto bytes = secure.read_some();
    const std::scoped_lock lock{mutex};
    return BIO_write(SSL_get_rbio(ssl.get()), bytes.data(), static_cast<int>(bytes.size())) > 0;
  }

  bool flush() {
    std::unique_lock lock{mutex};
    std::string bytes(BIO_ctrl_pending(SSL_get_wbio(ssl.get())), '\0');
    BIO_read(SSL_get_wbio(ssl.get()), bytes.data(), static_cast<int>(bytes.size()));
    lock.unlock();
    return secure.send(bytes);
  }

  bool perform_handshake() {
    for (;;) {
      const int error = SSL_get_error(ssl.get(), SSL_do_handshake(ssl.get()));
      flush();
      if (error != SSL_ERROR_WANT_READ || !receive()) return error == SSL_ERROR_NONE;
    }
  }

  void encrypt_all(bool sends_close_notify) {
    for (bool is_open = true; is_open; is_open = is_open && flush()) {
      const auto bytes = plain.read_some();
      const std::scoped_lock lock{mutex};
      is_open = !bytes.empty();
      if (is_open) SSL_write(ssl.get(), bytes.data(), static_cast<int>(bytes.size()));
      if (!is_open && sends_close_notify) SSL_shutdown(ssl.get());
    }
    flush();
    secure.shutdown_write();
  }

  // Whether the stream ended with close_notify.
  bool decrypt_all() {
    for (std::array<char, 16384> bytes{};;) {
      std::unique_lock lock{mutex};
      const int size = SSL_read(ssl.get(), bytes.data(), bytes.size());
      const int error = SSL_get_error(ssl.get(), size);
      lock.unlock();
      const bool should_continue = size > 0 ? plain.send({bytes.data(), static_cast<std::size_t>(size)})
                                            : error == SSL_ERROR_WANT_READ && receive();
      if (!should_continue) return error == SSL_ERROR_ZERO_RETURN;
    }
  }
};

struct BridgeState {
  std::string server_address;
  BridgeOptions options;
  std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  Socket listener = Socket::bind("127.0.0.1:0");
  std::thread acceptor;
  std::list<BridgeLink> links;  // These two are the acceptor's, until it has ended.
  std::vector<std::thread> threads;
  std::atomic<int> handshakes = 0;
  std::atomic<int> close_notify_count = 0;
  std::mutex mutex;  // Guards `server_name`.
  std::string server_name;

  bool accepts_tls() const { return !options.certificate.cert.empty(); }

  void accept_all() {
    for (auto socket = listener.accept(); socket.is_open(); socket = listener.accept()) {
      auto& link = links.emplace_back();
      link.plain = Socket::connect(server_address);
      link.plain.disable_timeout();
      link.secure = std::move(socket);
      if (!accepts_tls()) std::swap(link.plain, link.secure);
      link.ssl.reset(SSL_new(context.get()));
      SSL_set_bio(link.ssl.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
      (accepts_tls() ? SSL_set_accept_state : SSL_set_connect_state)(link.ssl.get());
      threads.emplace_back(&BridgeState::forward, this, std::ref(link));
    }
  }

  void record_handshake(const SSL* ssl) {
    const char* name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    const std::scoped_lock lock{mutex};
    server_name = name == nullptr ? "" : name;
    ++handshakes;
  }

  void forward(BridgeLink& link) {
    if (link.perform_handshake()) {
      record_handshake(link.ssl.get());
      const std::jthread encrypter{[&] { link.encrypt_all(options.sends_close_notify); }};
      if (link.decrypt_all()) ++close_notify_count;
      link.plain.shutdown_write();
    }
    link.plain.shut_down();
    link.secure.shut_down();
  }
};

TlsBridge::TlsBridge(const std::string& server_address, const BridgeOptions& options)
    : state_{std::make_unique<BridgeState>()} {
  state_->server_address = server_address;
  state_->options = options;
  SSL_CTX* context = state_->context.get();
  if (state_->accepts_tls()) {
    SSL_CTX_use_certificate_chain_file(context, options.certificate.cert.c_str());
    SSL_CTX_use_PrivateKey_file(context, options.certificate.key.c_str(), SSL_FILETYPE_PEM);
  }
  if (!options.ca.empty()) {
    SSL_CTX_load_verify_file(context, options.ca.c_str());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  state_->listener.listen();
  state_->acceptor = std::thread{&BridgeState::accept_all, state_.get()};
}

TlsBridge::~TlsBridge() {
  state_->listener.shut_down();
  state_->acceptor.join();
  for (const auto& link : state_->links) {
    link.plain.shut_down();
    link.secure.shut_down();
  }
  for (auto& thread : state_->threads) thread.join();
}

std::string TlsBridge::address() const {
  return state_->listener.address();
}

std::string TlsBridge::server_name() const {
  const std::scoped_lock lock{state_->mutex};
  return state_->server_name;
}

int TlsBridge::get_handshake_count() const {
  return state_->handshakes;
}

int TlsBridge::get_close_notify_count() const {
  return state_->close_notify_count;
}

}  // namespace herdgate::test

#pragma once

#include <deque>
#include <optional>

#include "config/settings.hpp"
#include "net/connector.hpp"
#include "net/input_buffer.hpp"
#include "redis/resp.hpp"

namespace herdgate::redis {

// The settings that apply to every server of a deployment.
struct ConnectionOptions {
  // Throws std::runtime_error if a certificate is invalid.
  explicit ConnectionOptions(const config::RedisSettings& settings);

  std::string username;
  std::string password;
  unsigned database;
  Duration timeout;
  net::TlsPtr tls;
};

// A pipelined connection to one Redis server. It connects on demand, and every call has a deadline.
class Connection final : private Waker {
 public:
  // A reply larger than `max_reply_size` closes the connection.
  Connection(net::Loop& loop, Address address, ConnectionOptions options, std::size_t max_reply_size);

  const Address& address() const { return destination_->address(); }
  bool is_idle() const { return unsent_.empty() && pending_.empty() && rejected_.empty(); }

  // Calls made in one turn of the loop are written together.
  void call(Command command, Callback callback);
  // Connects now, so that the first call need not wait for the connection.
  void open();

  // For a subscriber.
  std::function<void(std::string_view channel, std::string_view message)> on_message;
  std::function<void(const Error& cause)> on_disconnect;

 private:
  enum class State { closed, connecting, handshaking, ready };

  struct Call {
    Command command;
    Callback callback;
    TimePoint since;  // When the call was queued, and later when it was sent.
    std::size_t size = 0;
    std::uint64_t received_bytes = 0;  // The connection's count of received bytes when the call was sent.
  };

  void wake() override;
  void await_connection();
  void start_handshake();
  void send(Call call);
  void write();
  void read();
  void handle_result(Result result);
  TimePoint get_deadline() const;
  void expire_unsent();
  void disconnect(const Error& cause);

  ConnectionOptions options_;
  std::size_t max_reply_size_;
  std::shared_ptr<net::Destination> destination_;
  Notifier notifier_;
  net::Timer connect_timer_;
  net::Timer timer_;
  net::Stream stream_;
  net::InputBuffer input_;
  std::optional<net::Connector> connector_;
  State state_ = State::closed;

  std::deque<Call> unsent_;
  std::deque<Call> pending_;
  std::vector<Call> rejected_;
  std::size_t queued_bytes_ = 0;
  std::string output_;
  std::size_t written_ = 0;   // Bytes of `output_`.
  bool was_blocked_ = false;  // Whether the last write filled the socket buffer.
  std::optional<ReplyParser> parser_;
  std::size_t reply_bytes_ = 0;                // Of the reply that is arriving.
  TimePoint last_activity_;                    // When Redis last sent or read data.
  std::vector<const Script*> loaded_scripts_;  // Scripts whose text this connection has sent.
};

}  // namespace herdgate::redis

#pragma once

#include <boost/intrusive/list_hook.hpp>
#include <memory>

#include "http/request_handler.hpp"
#include "http1/message_reader.hpp"
#include "http1/response_writer.hpp"
#include "net/listener.hpp"
#include "net/transfer_monitor.hpp"

namespace herdgate::http1 {

class Server;

// The state of one request. The Server pools it, so that an idle connection holds none.
struct StreamState {
  std::unique_ptr<http::RequestHandler> handler;
  ResponseWriter response;
  net::TransferMonitor transfer;
  std::size_t unacknowledged_bytes = 0;  // The socket's, at the last sample since any bytes were transferred.
};

// An HTTP/1.x client connection. It parses one request at a time and is that request's ClientStream.
class Http1ServerConnection final : public boost::intrusive::list_base_hook<>, public http::ClientStream {
 public:
  Http1ServerConnection(Server& server, net::AcceptedSocket accepted);

  void wake() override;
  const http::ClientInfo& client() const override { return client_; }
  void send_informational(const http::Head& head) override { request_->response.write_informational(head); }
  void send_response(const http::ResponseHead& head, std::optional<std::uint64_t> length,
                     http::BodySource& body) override;
  void reset() override;
  std::uint64_t get_bytes_sent() const override { return request_->response.writer().get_bytes_written(); }

  // Whether it has been between requests since `time`, and the socket holds no unread request.
  bool is_idle_since(TimePoint time) const {
    return is_idle() && get_sheddable_since() <= time && !stream_.has_input();
  }
  // From when it may be closed in favour of a new client, because it is idle or slow. Otherwise `never`.
  TimePoint get_sheddable_since() const;
  // When the current request, or the wait for one, started.
  TimePoint state_started_at() const { return state_started_at_; }
  // Reports the memory of a large request to the Server, and returns it.
  std::size_t update_buffered_bytes();
  // Closes the socket, releases the handler and notifies the Server, which deletes this after the turn.
  void close();
  // Closes at once, after a 408 if a request is in progress.
  void shed();
  // Rejects the request, to free its memory.
  void evict();

 private:
  enum class State : char {
    reading,  // Idle, or in a header section.
    serving,
    lingering,  // Discarding input, so that the close sends no RST before the response is read.
    orphaned,   // The client has disconnected, but the handler must finish.
    closing,
    closed,
  };

  // These return whether `wake` must run the next state at once.
  bool read_request(TimePoint now);
  bool handle_partial_headers(TimePoint now);
  bool await_headers();
  bool reject_headers(const http::Problem& problem, TimePoint now);
  bool serve(TimePoint now);
  bool await_progress(MessageWriter::Progress progress, TimePoint now);
  bool abort_request(const http::Problem& problem);
  bool finish_response(TimePoint now);
  bool linger();
  bool handle_disconnect();
  bool start_closing();
  // Lets the loop serve other connections, and continues in its next turn.
  bool yield_turn();

  bool is_idle() const { return state_ == State::reading && reader_.input().empty(); }
  void start_serving(TimePoint now);
  void update_transfer_rate(bool waits_for_client, TimePoint now);
  bool has_client_disconnected();
  void release_request();

  Server& server_;
  http::ClientInfo client_;
  net::Stream stream_;
  net::Timer timer_;
  MessageReader reader_;
  std::unique_ptr<StreamState> request_;
  std::unique_ptr<Notifier> yield_notifier_;  // Created by the first `yield_turn`.
  TimePoint state_started_at_;
  std::size_t accounted_bytes_ = 0;  // As last reported to the Server.
  State state_ = State::reading;
  bool is_awaiting_headers_ = true;  // Not idle: the connection is new, or a header section has begun.
  bool has_yielded_ = false;
  bool is_half_closed_ = false;
};

}  // namespace herdgate::http1

#include "support/origin.hpp"

#include <condition_variable>
#include <list>
#include <mutex>
#include <set>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

#include "support/wait.hpp"

namespace herdgate::test {

struct OriginState {
  Handler handler;
  bool reads_bodies = true;
  Socket listener;
  std::string address;
  std::thread acceptor;

  std::mutex mutex;  // Guards the members below, and the closing of a socket, which would race with stop().
  std::condition_variable changed;
  std::list<Socket> sockets;
  std::vector<std::thread> servers;
  std::vector<Request> requests;
  std::set<int> released;
  int open = 0;
  bool holding = false;
  bool resumed = false;
  bool stopping = false;

  void change(const std::function<void()>& action) {
    const std::scoped_lock lock{mutex};
    action();
    changed.notify_all();
  }

  void accept_all() {
    for (auto socket = listener.accept(); socket.is_open(); socket = listener.accept()) {
      const std::scoped_lock lock{mutex};
      ++open;
      servers.emplace_back(&OriginState::serve, this, std::ref(sockets.emplace_back(std::move(socket))));
    }
  }

  std::optional<Request> read_request(Socket& socket) const {
    const auto line = socket.read_line();
    auto headers = line ? read_headers(socket) : std::nullopt;
    if (!headers) return std::nullopt;
    Request request{.headers = std::move(*headers)};
    std::istringstream{*line} >> request.method >> request.target >> request.version;
    if (!reads_bodies) return request;
    if (request.headers.has("Expect")) socket.send("HTTP/1.1 100 Continue\r\n\r\n");
    if (!read_body(socket, request.headers, request.body)) return std::nullopt;
    return request;
  }

  // Records the request, waits while it is held, and returns its number.
  int admit(const Request& request) {
    std::unique_lock lock{mutex};
    requests.push_back(request);
    const auto number = static_cast<int>(requests.size());
    changed.wait(lock, [&] { return stopping || !holding || released.contains(number); });
    return number;
  }

  void serve(Socket& socket) {
    for (bool reused = false; const auto request = read_request(socket); reused = true) {
      Fetch fetch{*request, admit(*request), reused, socket, *this};
      handler(fetch);
    }
    change([&] {
      socket.close();
      --open;
    });
  }
};

namespace {

std::string status_line(int status) {
  return "HTTP/1.1 " + std::to_string(status) + " Status\r\n";
}

}  // namespace

void Fetch::respond(const Response& response) const {
  if (response.status == 204 || response.status == 304) {
    begin(response.status, response.headers);
    return;
  }
  auto text = status_line(response.status) + frame_message(response.headers, response.body);
  if (request.method == "HEAD") text.resize(text.find("\r\n\r\n") + 4);
  socket.send(text);
}

void Fetch::begin(int status, const Headers& headers) const {
  socket.send(status_line(status) + headers.text() + "\r\n");
}

void Fetch::pause() const {
  std::unique_lock lock{origin.mutex};
  origin.changed.wait(lock, [&] { return origin.stopping || origin.resumed; });
}

void Fetch::reset() const {
  origin.change([&] { socket.reset(); });
}

Headers make_cacheable_headers() {
  return {"Cache-Control: max-age=60"};
}

Handler respond_with(const Headers& headers, int status) {
  return [=](Fetch& fetch) { fetch.respond({status, headers, fetch.label()}); };
}

Handler echo_header(const std::string& name, const Headers& headers) {
  return [=](Fetch& fetch) { fetch.respond({200, headers, "[" + fetch.request.headers[name] + "]"}); };
}

Handler switch_handler_after(int count, const Handler& first, const Handler& later) {
  return [=](Fetch& fetch) { (fetch.number <= count ? first : later)(fetch); };
}

Origin::Origin(Handler handler, const OriginOptions& options) : state_{std::make_unique<OriginState>()} {
  state_->handler = std::move(handler);
  state_->reads_bodies = options.reads_bodies;
  state_->listener = Socket::bind(options.address);
  state_->address = state_->listener.address();
  if (options.started) start();
}

Origin::~Origin() {
  stop();
}

void Origin::start() {
  state_->listener.listen();
  state_->acceptor = std::thread{&OriginState::accept_all, state_.get()};
}

void Origin::stop() {
  if (!state_->acceptor.joinable()) return;
  state_->listener.shut_down();
  state_->acceptor.join();
  state_->change([&] {
    state_->stopping = true;
    for (const auto& socket : state_->sockets) socket.shut_down();
  });
  for (auto& server : state_->servers) server.join();
}

std::string Origin::address() const {
  return state_->address;
}

std::string Origin::url() const {
  return address().starts_with("unix:") ? address() : "http://" + address();
}

std::string Origin::yaml(const std::string& more) const {
  const auto quoted = "'" + url() + "'";
  return "origin: " + (more.empty() ? quoted : "{url: " + quoted + ", " + more + "}") + "\n";
}

void Origin::hold() {
  state_->change([&] { state_->holding = true; });
}

void Origin::release() {
  // By number too, so that a hold() right after this one cannot catch a fetch that has yet to wake.
  for (int number = get_fetch_count(); number > 0; --number) release(number);
  state_->change([&] { state_->holding = false; });
}

void Origin::release(int number) {
  state_->change([&] { state_->released.insert(number); });
}

void Origin::resume() {
  state_->change([&] { state_->resumed = true; });
}

int Origin::get_fetch_count() const {
  const std::scoped_lock lock{state_->mutex};
  return static_cast<int>(state_->requests.size());
}

int Origin::get_connection_count() const {
  const std::scoped_lock lock{state_->mutex};
  return static_cast<int>(state_->sockets.size());
}

int Origin::get_open_connection_count() const {
  const std::scoped_lock lock{state_->mutex};
  return state_->open;
}

void Origin::await_fetches(int count) const {
  await_value("the origin's fetch count", [&] { return get_fetch_count(); }, count);
}

Request Origin::get_request(int number) const {
  const std::scoped_lock lock{state_->mutex};
  return state_->requests.at(number - 1);
}

}  // namespace herdgate::test

#include "monitor/listener.hpp"

#include "common/thread.hpp"
#include "monitor/text.hpp"

#include <copool/error.hpp>

#include <httplib.h>
#include <asio/ip/address.hpp>

#include <cerrno>
#include <csignal>
#include <mutex>
#include <system_error>

namespace copool::monitoring {
namespace {

// Any web page can point a name of its own at 127.0.0.1, and then read what is served there.
bool names_loopback(std::string host) {
  host =
      host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
  net_error_code no_address;
  return host == "localhost" || net::ip::make_address(host, no_address).is_loopback();
}

// In place of cpp-httplib's SO_REUSEPORT, with which a second process would share the port unseen.
void allow_restart(int socket) {
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

// cpp-httplib would choose Brotli, at a quality that takes seconds for a large pool's metrics. It
// has no setting for that, but reads the request, which is no const object, after the handler.
void accept_only_gzip(const httplib::Request& request) {
  const bool takes_gzip =
      request.get_header_value("Accept-Encoding").find("gzip") != std::string::npos;
  auto& headers = const_cast<httplib::Headers&>(request.headers);
  headers.erase("Accept-Encoding");
  if (takes_gzip) headers.emplace("Accept-Encoding", "gzip");
}

// Its constructor has the whole process ignore SIGPIPE, and that is for the program to choose. The
// listener's threads block every signal, so they don't need it.
std::unique_ptr<httplib::Server> make_server() {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock{one_at_a_time};
  struct sigaction chosen{};
  ::sigaction(SIGPIPE, nullptr, &chosen);
  auto server = std::make_unique<httplib::Server>();
  ::sigaction(SIGPIPE, &chosen, nullptr);
  return server;
}

}  // namespace

listener::listener(const listener_options& options, const routes& served) : server_{make_server()} {
  const auto refuse = [&](const std::string& cause) {
    throw error{errc::bad_config, "the monitor can't listen on " +
                                      in_quotes(readable(options.address)) + ", port " +
                                      std::to_string(options.port) + ": " + cause};
  };
  net_error_code no_address;
  const bool on_loopback = net::ip::make_address(options.address, no_address).is_loopback();
  if (no_address) refuse("that is no IP address");

  // A connection takes up a thread for as long as it is open.
  server_->new_task_queue = [] { return new httplib::ThreadPool{4}; };
  server_->set_keep_alive_max_count(1).set_keep_alive_timeout(1).set_read_timeout(2);
  server_->set_socket_options(allow_restart);
  server_->set_pre_routing_handler([&served, on_loopback](const auto& request, auto& response) {
    accept_only_gzip(request);
    http_reply reply = on_loopback && !names_loopback(request.get_header_value("Host"))
                           ? plain_reply(403, "Ask for localhost, or a loopback address.")
                           : served.respond(request.method, request.path, {});
    response.status = reply.status;
    for (const auto& [name, value] : reply.headers) response.set_header(name, value);
    response.set_header("Content-Type", reply.content_type);
    response.body = std::move(reply.body);
    return httplib::Server::HandlerResponse::Handled;
  });

  int bound = options.port;
  if (options.port == 0) {
    bound = server_->bind_to_any_port(options.address);
  } else if (!server_->bind_to_port(options.address, options.port)) {
    bound = -1;
  }
  if (bound < 0) refuse(std::system_category().message(errno));
  port_ = static_cast<std::uint16_t>(bound);

  thread_ = detail::start_thread("copool-http", [this] {
    server_->listen_after_bind();
    ended_.store(true, std::memory_order_relaxed);
  });
}

listener::~listener() {
  // Until the server runs, stop() does nothing.
  while (!server_->is_running() && !ended_.load(std::memory_order_relaxed)) {
    std::this_thread::yield();
  }
  server_->stop();
}

}  // namespace copool::monitoring

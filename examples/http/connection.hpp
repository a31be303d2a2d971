#pragma once

#include <algorithm>
#include <boost/asio.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "messages.hpp"

namespace shop {

using asio::ip::tcp;
// Naming the executor's type spares each read and write some type-erased calls.
using client_socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;

/// One client's requests, answered in order. It belongs to one thread.
class connection {
 public:
  static constexpr std::uint32_t header_limit = 8 * 1024;
  static constexpr std::uint64_t body_limit = 65'536;
  /// What a slow client still gets once the server is stopping.
  static constexpr std::chrono::seconds stop_timeout{5};

  /// The client has `timeout` to send each whole request, and again to take the reply.
  connection(client_socket socket, std::chrono::seconds timeout)
      : socket_{std::move(socket)}, timeout_{timeout} {}

  asio::awaitable<void> serve(const handler& answer) {
    boost::system::error_code error;
    auto noting_error = asio::redirect_error(asio::use_awaitable, error);
    socket_.set_option(tcp::no_delay{true});

    for (bool keep_alive = true; keep_alive;) {
      parser_.emplace();
      parser_->header_limit(header_limit);
      parser_->body_limit(body_limit);
      waited_ = std::chrono::seconds{0};
      co_await http::async_read(socket_, buffer_, *parser_, noting_error);
      if (error && !is_malformed(error)) co_return;

      waited_.reset();
      const request& asked = parser_->get();
      response reply;
      if (error) {
        reply = refusal(status_for(error), error.message());
      } else {
        reply = co_await answer(asked);
        reply.version(asked.version());
      }
      keep_alive = !error && !stopping_ && asked.keep_alive();
      reply.keep_alive(keep_alive);
      reply.prepare_payload();
      if (asked.method() == http::verb::head) reply.body().clear();

      waited_ = std::chrono::seconds{0};
      co_await http::async_write(socket_, reply, noting_error);
      if (error) co_return;
      if (stopping_) break;
    }

    // Closing with input unread would reset the connection, and could destroy the reply.
    socket_.shutdown(tcp::socket::shutdown_send, error);  // NOLINT(*-return-value)
    if (parser_->is_done() && socket_.available(error) == 0) co_return;
    buffer_.clear();
    while (!error) co_await socket_.async_read_some(buffer_.prepare(header_limit), noting_error);
  }

  /// Call it once a second. Counting these costs a request less than setting a timer would.
  void tick() {
    if (!waited_ || ++*waited_ <= timeout_) return;
    boost::system::error_code ignored;
    socket_.close(ignored);  // NOLINT(*-return-value)
  }

  /// Ends `serve`: now if no request has begun to arrive, and otherwise after its reply.
  void stop() {
    stopping_ = true;
    timeout_ = std::min(timeout_, waited_.value_or(std::chrono::seconds{0}) + stop_timeout);
    if (parser_ && parser_->got_some()) return;
    // Unlike closing, this still lets a request through that has just arrived.
    boost::system::error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_receive, ignored);  // NOLINT(*-return-value)
  }

 private:
  /// Otherwise the client has gone, and there is nobody to tell.
  static bool is_malformed(const boost::system::error_code& error) {
    return error.category() == make_error_code(http::error::bad_target).category() &&
           error != http::error::end_of_stream && error != http::error::partial_message;
  }

  static http::status status_for(const boost::system::error_code& error) {
    if (error == http::error::header_limit) return http::status::request_header_fields_too_large;
    if (error == http::error::body_limit || error == http::error::buffer_overflow) {
      return http::status::payload_too_large;
    }
    return http::status::bad_request;
  }

  client_socket socket_;
  boost::beast::flat_buffer buffer_{header_limit + body_limit};
  std::optional<http::request_parser<http::string_body>> parser_;
  std::chrono::seconds timeout_;
  std::optional<std::chrono::seconds> waited_;  // For the client. Empty while it waits for us.
  bool stopping_ = false;
};

}  // namespace shop

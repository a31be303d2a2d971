#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/beast/http.hpp>
#include <boost/json.hpp>
#include <functional>
#include <string_view>

namespace shop {

namespace asio = boost::asio;
namespace http = boost::beast::http;
namespace json = boost::json;

using request = http::request<http::string_body>;
using response = http::response<http::string_body>;

/// Called on any of the server's threads. The request lasts until it has been answered.
using handler = std::function<asio::awaitable<response>(const request&)>;

inline response json_reply(http::status status, const json::object& body) {
  response reply{status, 11, json::serialize(body)};
  reply.set(http::field::content_type, "application/json");
  return reply;
}

inline response refusal(http::status status, std::string_view why) {
  return json_reply(status, {{"error", why}});
}

}  // namespace shop

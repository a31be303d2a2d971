#include "monitor/routes.hpp"

#include "card_page.hpp"

#include <random>

namespace copool::monitoring {
namespace {

// With the charset, cpp-httplib doesn't compress it, which would take longer than sending it.
constexpr const char* json_type = "application/json; charset=utf-8";

http_reply reply_with(int status, const char* type, std::string body) {
  return {.status = status,
          .content_type = type,
          .headers = {{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}},
          .body = std::move(body)};
}

// It holds no users' text: its script fetches that, and only ever sets it as text.
http_reply card_page() {
  std::random_device source;
  std::string nonce;
  for (int i = 0; i < 4; ++i) nonce += std::to_string(source());

  http_reply reply =
      reply_with(200, "text/html; charset=utf-8",
                 std::string{page_html} + "<style nonce=\"" + nonce + "\">" + page_css +
                     "</style><script nonce=\"" + nonce + "\">" + page_js + "</script>\n");
  reply.headers.emplace_back("Content-Security-Policy",
                             "default-src 'none'; script-src 'nonce-" + nonce +
                                 "'; style-src 'nonce-" + nonce +
                                 "'; connect-src 'self'; img-src data:; base-uri 'none'; "
                                 "form-action 'none'; frame-ancestors 'self'; "
                                 "require-trusted-types-for 'script'");
  return reply;
}

}  // namespace

http_reply plain_reply(int status, std::string text) {
  return reply_with(status, "text/plain; charset=utf-8", std::move(text) + '\n');
}

http_reply routes::respond(std::string_view method, std::string_view path,
                           std::string_view prefix) const {
  if (method != "GET" && method != "HEAD") {
    http_reply refusal = plain_reply(405, "This is read-only.");
    refusal.headers.emplace_back("Allow", "GET, HEAD");
    return refusal;
  }

  path = path.substr(0, path.find('?'));
  if (prefix.ends_with('/')) prefix.remove_suffix(1);
  const auto is = [&](std::string_view route) {
    return path.starts_with(prefix) && path.substr(prefix.size()) == route;
  };
  if (is("") || is("/")) return card_page();
  if (is("/figures.json")) return reply_with(200, json_type, to_json(figures()));
  if (is("/metrics")) {
    return reply_with(200, "text/plain; version=0.0.4; charset=utf-8", to_prometheus(figures()));
  }
  if (is("/health")) {
    const health_report report = health();
    return reply_with(report.healthy() ? 200 : 503, json_type, to_json(report));
  }
  return plain_reply(404, "Beside the card, there are figures.json, metrics and health.");
}

}  // namespace copool::monitoring

#pragma once

// What the service does for a request. This is the part that uses the pool.

#include <charconv>
#include <copool/copool.hpp>
#include <copool/monitor.hpp>
#include <cstdint>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "messages.hpp"

namespace shop {

///   GET  /tenants/TENANT/customers/ID
///   POST /tenants/TENANT/customers/ID/orders   {"amount": 250}
///   GET  /pool, /pool/figures.json, /pool/metrics, /pool/health
class routes {
 public:
  /// Each tenant has a base of its name.
  routes(copool::pool& pool, const copool::monitor& monitor, const std::vector<std::string>& names)
      : pool_{pool}, monitor_{monitor} {
    for (const auto& name : names) {
      tenants_.emplace(name, tenant{pool.base(name), pool.shared(name, {.label = "get_customer"})});
    }
  }

  /// Only chooses the coroutine, so that a request doesn't pay for a second one.
  asio::awaitable<response> operator()(const request& asked) const {
    const std::string_view target = asked.target();
    const std::string_view path = target.substr(0, target.find('?'));
    std::string_view rest = path;
    const auto top = take_segment(rest);
    if (top == "pool") return show_pool(asked, path);

    const auto name = take_segment(rest);
    const auto collection = take_segment(rest);
    const auto id = to_number(take_segment(rest));
    const bool is_order = rest == "/orders";
    if (top != "tenants" || collection != "customers" || !(is_order || rest.empty())) {
      return at_once(refusal(http::status::not_found, "no such route"));
    }
    const auto found = tenants_.find(name);
    if (found == tenants_.end()) return at_once(refusal(http::status::not_found, "no such tenant"));
    if (!id) return at_once(refusal(http::status::bad_request, "the id must be a 32-bit integer"));

    if (is_order) {
      if (asked.method() != http::verb::post) return at_once(allow_only("POST"));
      return place_order(found->second, *id, asked);
    }
    if (!is_read(asked)) return at_once(allow_only("GET, HEAD"));
    return get_customer(found->second, *id);
  }

 private:
  struct tenant {
    copool::base_handle base;
    copool::shared_base reads;
  };

  /// A shared read takes no lease: the requests of one thread ride one round trip.
  static asio::awaitable<response> get_customer(const tenant& owner, int id) try {
    const auto rows =
        co_await owner.reads.read("SELECT name, credit FROM customer WHERE id = $1", id);
    if (rows.empty()) co_return refusal(http::status::not_found, "no such customer");
    const auto customers = rows.as<std::string_view, int>();
    const auto [name, credit] = customers[0];
    co_return json_reply(http::status::ok, {{"id", id}, {"name", name}, {"credit", credit}});
  } catch (const copool::error& error) {
    co_return explain(error);
  }

  /// Two round trips: BEGIN travels with the first statement, and COMMIT with the last.
  asio::awaitable<response> place_order(const tenant& owner, int customer,
                                        const request& asked) const try {
    // A page of another site can make a browser post a form, but not this type.
    if (!asked[http::field::content_type].starts_with("application/json")) {
      co_return refusal(http::status::unsupported_media_type, "send application/json");
    }
    const auto amount = amount_in(asked.body());
    if (!amount) {
      co_return refusal(http::status::bad_request, "the amount must be a positive 32-bit integer");
    }

    auto conn = co_await pool_.acquire(owner.base, {.label = "place_order"});
    auto transaction = co_await conn.begin();
    const auto left = co_await transaction.query(
        "UPDATE customer SET credit = credit - $2 WHERE id = $1 RETURNING credit", customer,
        *amount);
    if (left.empty()) {
      co_await transaction.rollback();
      co_return refusal(http::status::not_found, "no such customer");
    }
    const auto order = co_await transaction.commit(
        "INSERT INTO orders (customer, amount) VALUES ($1, $2) RETURNING id", customer, *amount);
    co_return json_reply(http::status::created,
                         {{"order", order.value<std::int64_t>()}, {"credit", left.value<int>()}});
  } catch (const copool::error& error) {
    if (error.server().constraint != "enough_credit") co_return explain(error);
    co_return refusal(http::status::conflict, "not enough credit");
  }

  asio::awaitable<response> show_pool(const request& asked, std::string_view path) const {
    response reply;
    // `respond` would block this thread for the health check.
    if (path == "/pool/health" && is_read(asked)) {
      const auto health = co_await monitor_.check_health();
      reply.result(health.healthy() ? http::status::ok : http::status::service_unavailable);
      reply.set(http::field::content_type, "application/json");
      reply.set(http::field::cache_control, "no-store");
      reply.body() = to_json(health);
    } else {
      auto page = monitor_.respond(asked.method_string(), path, "/pool");
      reply.result(static_cast<unsigned>(page.status));
      reply.set(http::field::content_type, page.content_type);
      for (const auto& [name, value] : page.headers) reply.set(name, value);
      reply.body() = std::move(page.body);
    }
    co_return reply;
  }

  /// The client learns whether to try again. The cause, which may name hosts, goes to the log.
  static response explain(const copool::error& error) {
    using enum copool::errc;
    std::cerr << "A request failed: " + std::string{error.what()} + '\n';
    for (const auto undone :
         {acquire_timeout, queue_full, connect_failed, connection_lost, pool_closed}) {
      if (error.code() != undone) continue;
      auto reply = refusal(http::status::service_unavailable, "nothing was done: try again");
      reply.set(http::field::retry_after, "1");
      return reply;
    }
    if (error.code() == query_timeout) {
      return refusal(http::status::gateway_timeout,
                     "it took too long, and may have been done: check before retrying");
    }
    return refusal(http::status::internal_server_error,
                   error.code() == outcome_unknown ? "it may have been done: check before retrying"
                                                   : "the request failed");
  }

  static asio::awaitable<response> at_once(response reply) { co_return reply; }

  static response allow_only(std::string_view methods) {
    auto reply = refusal(http::status::method_not_allowed, "wrong method");
    reply.set(http::field::allow, methods);
    return reply;
  }

  static bool is_read(const request& asked) {
    return asked.method() == http::verb::get || asked.method() == http::verb::head;
  }

  /// Of "/a/b", gives "a" and leaves "/b".
  static std::string_view take_segment(std::string_view& path) {
    if (!path.starts_with('/')) return {};
    const auto segment = path.substr(1, path.find('/', 1) - 1);
    path.remove_prefix(1 + segment.size());
    return segment;
  }

  static std::optional<int> to_number(std::string_view text) {
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
    return number;
  }

  static std::optional<int> amount_in(std::string_view body) {
    json::error_code error;
    const auto order = json::parse(body, error);
    const auto* field = order.is_object() ? order.get_object().if_contains("amount") : nullptr;
    const int amount = field != nullptr ? field->to_number<int>(error) : 0;
    if (error || amount <= 0) return std::nullopt;
    return amount;
  }

  copool::pool& pool_;
  const copool::monitor& monitor_;
  std::map<std::string, tenant, std::less<>> tenants_;
};

}  // namespace shop

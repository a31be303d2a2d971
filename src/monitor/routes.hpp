#pragma once

#include <copool/monitor.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace copool::monitoring {

struct routes {
  std::function<monitor_snapshot()> figures;
  std::function<health_report()> health;

  // As monitor::respond.
  [[nodiscard]] http_reply respond(std::string_view method, std::string_view path,
                                   std::string_view prefix) const;
};

[[nodiscard]] http_reply plain_reply(int status, std::string text);

}  // namespace copool::monitoring

#pragma once

#include <copool/detail/asio.hpp>
#include <copool/monitor/options.hpp>
#include <copool/monitor/report.hpp>

#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace copool::monitoring {

// The bases that a check covers. Their number is bounded, since each may cost a connection.
[[nodiscard]] std::vector<std::string> bases_to_probe(const inspector& view,
                                                      const health_options& options);

// Probes them all at once. While `view` lasts, it shows whether a base whose budget has no place
// for the probe is answering others.
net::awaitable<health_report> probe_all(std::shared_ptr<pool> checked,
                                        std::weak_ptr<const inspector> view,
                                        std::vector<std::string> bases,
                                        std::chrono::milliseconds timeout);

}  // namespace copool::monitoring

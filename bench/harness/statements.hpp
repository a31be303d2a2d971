#pragma once

// The cases that leases and shared statements both run. Each statement takes one key, as $1.

#include <asio/awaitable.hpp>
#include <copool/copool.hpp>
#include <cstdint>
#include <functional>
#include <string>

#include "harness/program.hpp"

namespace bench {

using sender = std::function<asio::awaitable<copool::result>(const std::string&, std::int32_t)>;

/// Chooses how statements reach the server.
using sender_factory = std::function<sender(copool::pool&, const options&)>;

cases statement_cases(const sender_factory& make_sender);

/// Reads every column: a name, the key as a float, and then any number of texts.
void check_selected(const copool::result& rows, std::int32_t key);
void check_updated(const copool::result& rows);

}  // namespace bench

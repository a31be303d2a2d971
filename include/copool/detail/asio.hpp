#pragma once

#include <utility>  // Asio 1.22 uses std::exchange without including it.

#include <asio/awaitable.hpp>
#include <asio/use_awaitable.hpp>

namespace copool {

/// The Asio that copool is built on.
namespace net = ::asio;

}  // namespace copool

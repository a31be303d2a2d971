#pragma once

#include <copool/build.hpp>

#include <system_error>
#include <utility>  // Asio 1.22 uses std::exchange without including it.

#ifdef COPOOL_BOOST_ASIO
#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>
#else
#include <asio/awaitable.hpp>
#include <asio/use_awaitable.hpp>
#endif

namespace copool {

#ifdef COPOOL_BOOST_ASIO
/// The Asio that copool is built on, and its own types for errors.
namespace net = ::boost::asio;
using net_error_code = ::boost::system::error_code;
using net_error = ::boost::system::system_error;
#else
namespace net = ::asio;
using net_error_code = std::error_code;
using net_error = std::system_error;
#endif

/// The code of a cancelled operation: `net::error::operation_aborted`, as a `std::error_code`.
[[nodiscard]] inline std::error_code operation_aborted() noexcept {
  return net_error_code{net::error::operation_aborted};
}

}  // namespace copool

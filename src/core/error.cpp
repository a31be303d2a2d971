#include <copool/error.hpp>

#include <utility>

namespace copool {
namespace {

class category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "copool"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::acquire_timeout:
        return "timed out waiting for a connection";
      case errc::connect_failed:
        return "could not connect";
      case errc::connection_lost:
        return "connection lost";
      case errc::outcome_unknown:
        return "outcome unknown";
      case errc::sql_error:
        return "statement rejected by the server";
      case errc::unknown_base:
        return "unknown base";
      case errc::pool_closed:
        return "pool closed";
      case errc::detached:
        return "detached from its connection";
      case errc::bad_config:
        return "bad configuration";
      case errc::bad_argument:
        return "bad statement or argument";
      case errc::bad_conversion:
        return "value does not fit its type";
      case errc::bad_shape:
        return "result has another shape";
      case errc::busy:
        return "connection is busy";
      case errc::query_timeout:
        return "statement timed out";
      case errc::queue_full:
        return "too many shared statements are waiting";
    }
    return "unknown error";
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const category instance;
  return instance;
}

struct error::report {
  std::string message;
  diagnostics server;
};

error::error(std::error_code code, std::string message, diagnostics server)
    : std::system_error{code},
      report_{std::make_shared<const report>(report{std::move(message), std::move(server)})} {}

const char* error::what() const noexcept { return report_->message.c_str(); }

const diagnostics& error::server() const noexcept { return report_->server; }

}  // namespace copool

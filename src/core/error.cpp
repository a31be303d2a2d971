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
      case errc::user_exception:
        return "the caller's code threw an exception";
    }
    return "unknown error";
  }
};

std::string text_of_exception(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& failure) {
    return failure.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

}  // namespace

const std::error_category& error_category() noexcept {
  static const category instance;
  return instance;
}

struct error::report {
  std::string message;
  diagnostics server;
  std::exception_ptr cause{};
};

error::error(std::error_code code, std::string message, diagnostics server)
    : std::system_error{code},
      report_{std::make_shared<const report>(report{std::move(message), std::move(server)})} {}

error error::caused_by(const std::exception_ptr& thrown) {
  error wrapper{errc::user_exception, {}};
  wrapper.report_ = std::make_shared<const report>(report{text_of_exception(thrown), {}, thrown});
  return wrapper;
}

const char* error::what() const noexcept { return report_->message.c_str(); }

const diagnostics& error::server() const noexcept { return report_->server; }

std::exception_ptr error::cause() const noexcept { return report_->cause; }

}  // namespace copool

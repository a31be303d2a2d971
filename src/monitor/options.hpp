#pragma once

#include <copool/monitor/options.hpp>

namespace copool::monitoring {

// Gives the options back, or throws errc::bad_config with the field that is wrong.
[[nodiscard]] monitor_options validated(monitor_options options);

}  // namespace copool::monitoring

#include "soak/audit.hpp"

#include "soak/bank.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <vector>

namespace soak {

audit::audit() : fates_{std::tmpfile(), std::fclose} {
  if (!fates_) throw std::runtime_error{"there is no room for a temporary file"};
}

void audit::note(std::int64_t transfer, fate told) {
  require(::pwrite(::fileno(fates_.get()), &told, 1, transfer) == 1, "a fate was not noted");
}

void audit::require(bool holds, const std::string& complaint) {
  if (!holds && ++complaints_ <= 20) std::cout << "WRONG: " + complaint + '\n' << std::flush;
}

void audit::reconcile(support::observer& admin) {
  std::vector<fate> told(static_cast<std::size_t>(transfers_));
  require(std::fread(told.data(), 1, told.size(), fates_.get()) == told.size(),
          "a transfer never ended");
  std::vector<int> stored(told.size());
  for (const auto& [id] : admin.run("SELECT id FROM transfer").as<std::int64_t>())
    ++stored.at(static_cast<std::size_t>(id));

  for (std::size_t id = 0; id < told.size(); ++id) {
    const int least = told[id] == fate::acknowledged ? 1 : 0;
    const int most = told[id] == fate::unknown ? 1 : least;
    if (stored[id] >= least && stored[id] <= most) continue;
    require(false, "transfer " + std::to_string(id) + " is stored " + std::to_string(stored[id]) +
                       " times, but must be " + std::to_string(stored[id] < least ? least : most));
  }
  require(admin.value(accounts_out_of_balance()) == 0, "balances differ from their transfers");

  const auto acknowledged = std::ranges::count(told, fate::acknowledged);
  require(acknowledged > 0, "no transfer was acknowledged");
  std::cout << "transfers: " << acknowledged << " acknowledged, "
            << std::ranges::count(told, fate::refused) << " refused, "
            << std::ranges::count(told, fate::unknown) << " of unknown outcome\n";
}

}  // namespace soak

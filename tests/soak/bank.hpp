#pragma once

#include "soak/audit.hpp"

#include <copool/copool.hpp>

#include <array>
#include <chrono>
#include <string>

// The work: customers who move money between accounts, in every way that the pool offers.
namespace soak {

// They are all on one database.
inline constexpr std::array<const char*, 3> base_names{"north", "south", "west"};

std::string bank_schema();
// Counts the accounts whose balance isn't what their transfers make it.
std::string accounts_out_of_balance();

asio::awaitable<void> be_customer(copool::pool& pool, audit& books, unsigned seed,
                                  std::chrono::steady_clock::time_point until);

}  // namespace soak

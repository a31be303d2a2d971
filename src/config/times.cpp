#include "config/times.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <locale>
#include <map>
#include <sstream>

namespace copool::detail {
namespace {

struct time_unit {
  std::string_view symbol;
  std::int64_t milliseconds;
  // Refused, but clear enough to suggest the symbol.
  std::array<std::string_view, 3> words;
};

constexpr std::array<time_unit, 6> time_units{{{"d", 86'400'000, {"day", "days"}},
                                               {"h", 3'600'000, {"hrs", "hours"}},
                                               {"min", 60'000, {"mins", "minutes"}},
                                               {"m", 60'000, {}},
                                               {"s", 1'000, {"secs", "seconds"}},
                                               {"ms", 1, {"msecs", "millis", "milliseconds"}}}};
constexpr double longest_time_ms = 3650 * 86'400'000.0;
constexpr std::string_view time_form = R"(a time such as "250ms", "30s", "5min" or "1h30m")";

// The end of a message. A unit that only looks like one of ours, as "us" does, gets no suggestion.
std::string unit_suggestion(std::string_view digits, std::string_view written) {
  const char initial = std::tolower(written.front(), std::locale::classic());
  std::map<std::string_view, std::string_view> symbols;
  for (const time_unit& unit : time_units) {
    for (const std::string_view spelling :
         {unit.symbol, unit.words[0], unit.words[1], unit.words[2]}) {
      if (spelling.starts_with(initial)) symbols.emplace(spelling, unit.symbol);
    }
  }
  if (symbols.empty()) return {};
  spellings valid;
  for (const auto& [spelling, symbol] : symbols) valid.push_back(spelling);
  return "; the nearest is " +
         toml_string(std::string{digits}.append(symbols.at(nearest(written, valid))));
}

[[noreturn]] void refuse_bare_number(const file_entry& entry, std::string_view number) {
  const std::string text{number};
  entry.refuse("the time has no unit; write " + toml_string(text + "s") + " or " +
               toml_string(text + "ms"));
}

// Removes and returns the leading characters that are in `set`.
std::string_view take_leading(std::string_view& rest, std::string_view set) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(set));
  rest.remove_prefix(taken.size());
  return taken;
}

// Takes one number with its unit from `rest`, which is the end of `text`.
double take_milliseconds(const file_entry& entry, std::string_view text, std::string_view& rest) {
  const std::string_view digits = take_leading(rest, "0123456789.");
  const std::string_view so_far = text.substr(0, text.size() - rest.size());
  take_leading(rest, " ");
  const std::string_view symbol =
      take_leading(rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
  take_leading(rest, " ");

  double number = 0;
  const char* end = digits.data() + digits.size();
  if (digits.empty() || std::from_chars(digits.data(), end, number).ptr != end ||
      (symbol.empty() && !rest.empty())) {
    entry.refuse("must be " + std::string{time_form});
  }
  if (symbol.empty()) refuse_bare_number(entry, so_far);
  const auto* unit = std::ranges::find(time_units, symbol, &time_unit::symbol);
  if (unit == time_units.end()) {
    entry.refuse("the unit is none of ms, s, min, h and d" + unit_suggestion(digits, symbol));
  }
  return number * static_cast<double>(unit->milliseconds);
}

}  // namespace

std::chrono::milliseconds read_time(const file_entry& entry) {
  if (const auto number = entry.node->value<double>(); number && *number >= 0) {
    std::ostringstream text;
    text.precision(12);
    text << *number;
    refuse_bare_number(entry, text.str());
  }
  if (!entry.node->is_string()) entry.refuse_type(time_form);
  const std::string_view text = entry.node->as_string()->get();
  if (text.size() > 64) entry.refuse("must be " + std::string{time_form});

  std::string_view rest = text;
  take_leading(rest, " ");
  double total = take_milliseconds(entry, text, rest);
  while (!rest.empty()) total += take_milliseconds(entry, text, rest);

  if (total > longest_time_ms) entry.refuse(R"(is over the limit of "3650d")");
  // Rounding could make it 0, which often means "never".
  if (std::abs(total - std::round(total)) > total * 1e-14) {
    entry.refuse("must be a whole number of milliseconds");
  }
  return std::chrono::milliseconds{std::llround(total)};
}

std::string time_text(std::chrono::milliseconds time) {
  if (time.count() == 0) return "0s";
  const time_unit& unit = *std::ranges::find_if(
      time_units, [&](const time_unit& each) { return time.count() % each.milliseconds == 0; });
  return std::to_string(time.count() / unit.milliseconds).append(unit.symbol);
}

}  // namespace copool::detail

#include "monitor/text.hpp"

#include <copool/monitor/report.hpp>

#include <algorithm>

namespace copool {
namespace monitoring {
namespace {

// ANSI colours.
constexpr std::string_view orange = "38;5;208";
constexpr std::string_view light = "38;5;223";
constexpr std::string_view grey = "38;5;244";
constexpr std::string_view red = "1;31";

// Text for a terminal, and the columns that it takes there.
struct cell {
  std::string text{};
  std::size_t width = 0;

  cell& operator+=(const cell& more) {
    text += more.text;
    width += more.width;
    return *this;
  }
};

using cells = std::vector<cell>;

std::string aligned(const std::vector<cells>& rows, std::string_view indent = {}) {
  std::vector<std::size_t> widths;
  for (const cells& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].width);
  }
  std::string lines;
  for (const cells& row : rows) {
    lines += indent;
    for (std::size_t i = 0; i < row.size(); ++i) {
      lines += row[i].text + std::string(widths[i] - row[i].width + 2, ' ');
    }
    lines.erase(lines.find_last_not_of(' ') + 1);
    lines += '\n';
  }
  return lines;
}

class terminal_card {
 public:
  terminal_card(const monitor_snapshot& figures, card_style style)
      : figures_{figures}, style_{style} {}

  [[nodiscard]] std::string text() const {
    std::string card = alerts() + bases() + notes();
    for (const base_report& base : figures_.bases) {
      if (base.labels.empty() && base.holders.empty()) continue;
      card += '\n' + readable(base.name) + '\n' + labels(base) + holders(base);
    }
    return card;
  }

 private:
  // All text passes through here.
  [[nodiscard]] cell show(std::string_view raw, std::string_view colour = {}) const {
    cell shown{readable(raw)};
    shown.width = static_cast<std::size_t>(std::ranges::count_if(
        shown.text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; }));
    if (style_ == card_style::colour && !colour.empty() && !raw.empty()) {
      shown.text = "\033[" + std::string{colour} + 'm' + shown.text + "\033[0m";
    }
    return shown;
  }

  // Red unless it is zero.
  [[nodiscard]] cell warning(std::uint64_t count) const {
    return show(std::to_string(count), count > 0 ? red : "");
  }

  [[nodiscard]] cells remarks(std::initializer_list<std::string_view> texts) const {
    cells row;
    for (const std::string_view each : texts) row.push_back(show(each, grey));
    return row;
  }

  [[nodiscard]] cell bar(const base_stats& stats, bool full) const {
    constexpr std::size_t length = 10;
    const std::size_t limit = std::max<std::size_t>(stats.limit, 1);
    const auto scaled = [&](std::size_t count) {
      return std::min(length, (count * length + limit - 1) / limit);
    };
    cell drawn = show("[", full ? red : grey);
    std::size_t filled = 0;
    const auto fill = [&](std::size_t end, std::string_view block, std::string_view colour) {
      std::string run;
      for (; filled < end; ++filled) run += block;
      drawn += show(run, colour);
    };
    fill(scaled(stats.in_use), "█", orange);
    fill(scaled(stats.open), "▒", light);
    fill(length, "·", grey);
    return drawn += show("]", full ? red : grey);
  }

  [[nodiscard]] std::string alerts() const {
    std::string lines;
    for (const alert& each : figures_.alerts) {
      lines += show(to_string(each.level), each.level == alert_level::critical ? red : orange).text;
      lines += ' ' + std::string{to_string(each.kind)} + " on " + readable(each.base) + ": " +
               readable(each.finding) + ".\n  " + each.advice + '\n';
    }
    return lines.empty() ? lines : lines + '\n';
  }

  [[nodiscard]] std::string bases() const {
    if (figures_.bases.empty()) return "No base has been asked for a connection yet.\n";
    std::vector<cells> rows{
        remarks({"Base", "Usage", "In use /", "Peak", "Overflow", "Waiting", "Wait", "Open"}),
        remarks({"", "", "open / limit", "", "", "", "p95", "transactions"})};
    for (const base_report& base : figures_.bases) {
      const base_stats& stats = base.stats;
      const bool full = stats.limit > 0 && stats.in_use >= stats.limit;
      rows.push_back({show(base.name), bar(stats, full),
                      show(std::to_string(stats.in_use) + " / " + std::to_string(stats.open) +
                           " / " + std::to_string(stats.limit)),
                      show(std::to_string(stats.peak)), warning(stats.overflow_since_sweep),
                      warning(stats.waiting), show(base.wait_p95 ? in_words(*base.wait_p95) : "-"),
                      warning(base.open_transactions)});
      const std::string overflow = '+' + std::to_string(stats.overflow_now) + " overflow now";
      rows.push_back({show("  idle " + in_words(base.idle_timeout), grey),
                      show(full ? "full" : "", red),
                      show(stats.overflow_now > 0 ? overflow : "", orange),
                      {},
                      show(std::to_string(stats.overflow_total) + " total", grey)});
    }
    return aligned(rows);
  }

  [[nodiscard]] std::string notes() const {
    std::string lines = "Open transactions are warnings in the last 24 hours, ";
    lines += figures_.counts_all_processes ? "of all processes.\n" : "of this process only.\n";
    if (figures_.event_log && !figures_.event_log->problem.empty()) {
      lines += "The event log isn't working: " + readable(figures_.event_log->problem) + '\n';
    }
    for (const base_report& base : figures_.bases) {
      if (base.replica_usable == false)
        lines += "Replica " + readable(base.name) + " is skipped.\n";
    }
    for (const budget_snapshot& budget : figures_.budgets) {
      lines += "Budget " + readable(budget.name) + ": " + std::to_string(budget.used) + " of " +
               counted(budget.limit, "connection") + ".\n";
    }
    return lines;
  }

  [[nodiscard]] std::string labels(const base_report& base) const {
    if (base.labels.empty()) return {};
    const auto p95 = [&](const histogram& times) {
      return show(times.count() > 0 ? in_words(times.quantile(0.95)) : "-");
    };
    std::vector<cells> rows{
        remarks({"Label", "Requests", "Wait p95", "Hold p95", "Statement p95", "Time-outs"})};
    for (const label_figures& each : base.labels) {
      rows.push_back({show(each.label), show(std::to_string(each.wait.count())), p95(each.wait),
                      p95(each.hold), p95(each.statement), warning(each.timeouts)});
    }
    return aligned(rows, "  ");
  }

  [[nodiscard]] std::string holders(const base_report& base) const {
    constexpr std::size_t most = 5;
    if (base.holders.empty()) return {};
    std::vector<cells> rows{remarks({"Held by", "Session", "For"})};
    for (const holder& each : base.holders) {
      if (rows.size() > most) break;
      cells& row =
          rows.emplace_back(cells{show(each.label), show(each.session), show(in_words(each.age))});
      if (const auto idle = each.idle_in_transaction) {
        row.push_back(show("idle in a transaction for " + in_words(*idle), orange));
      }
      if (each.dedicated) row.push_back(show("dedicated", grey));
    }
    if (base.holders.size() > most) {
      rows.push_back(remarks({"and " + std::to_string(base.holders.size() - most) + " more"}));
    }
    return aligned(rows, "  ");
  }

  const monitor_snapshot& figures_;
  card_style style_;
};

}  // namespace
}  // namespace monitoring

std::string to_card(const monitor_snapshot& figures, card_style style) {
  return monitoring::terminal_card{figures, style}.text();
}

}  // namespace copool

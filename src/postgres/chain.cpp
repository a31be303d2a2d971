#include "postgres/chain.hpp"

#include <algorithm>
#include <utility>

namespace copool::detail {
namespace {

const char* ending(bool read_only, bool chained) noexcept {
  if (read_only) return chained ? "ROLLBACK AND CHAIN" : "ROLLBACK";
  return chained ? "COMMIT AND CHAIN" : "COMMIT";
}

bool may_change_mode(const chain::link& each) noexcept {
  return each.facts->calls_set_config ||
         std::ranges::any_of(each.settings, [](const owned_setting& setting) {
           return mentions(setting.name, "transaction_");
         });
}

}  // namespace

void chain::queue(connection& to) {
  const std::size_t first_step = to.steps_queued();
  ends_.clear();
  was_bare_ = is_bare();
  bool chained = false;
  for (std::size_t i = 0; i < size(); ++i) {
    const auto& [work, facts, settings, read_only] = links_[i];
    if (!chained && !was_bare_) to.queue({.sql = read_only ? "BEGIN READ ONLY" : "BEGIN"});
    queue_settings(to, settings, setting_scope::transaction);
    to.queue({.sql = work->text,
              .arguments = &work->arguments,
              .cached = work->cached,
              .context = naming_context(settings),
              .may_lack_hints = facts->may_lack_hints,
              .rows = delivery::kept});
    // A chain keeps the access mode.
    chained = i + 1 < size() && links_[i + 1].read_only == read_only && !may_change_mode(links_[i]);
    if (!was_bare_) to.queue({.sql = ending(read_only, chained)});
    ends_.push_back(to.steps_queued() - first_step);
  }
}

void chain::take_reply(reply& answer, std::size_t first_step, const diagnostics* loss) {
  std::swap(answer_, answer);
  loss_ = loss != nullptr ? std::optional{*loss} : std::nullopt;
  const auto link_at = [&](std::size_t step) {
    const auto after = std::ranges::upper_bound(ends_, step - std::min(step, first_step));
    return static_cast<std::size_t>(after - ends_.begin());
  };
  // A bare write can still fail at the Sync, after its own success.
  completed_ = was_bare_ && (answer_.failure || loss_) ? 0 : link_at(answer_.succeeded);
  for (std::size_t& each : answer_.unconfirmed) each = was_bare_ ? 0 : link_at(each);
}

bool chain::is_unconfirmed(std::size_t index) const noexcept {
  return std::ranges::binary_search(answer_.unconfirmed, index);
}

}  // namespace copool::detail

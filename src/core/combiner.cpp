#include "core/combiner.hpp"

namespace copool::detail {

void combiner::leave_behind(note& added) noexcept {
  note* top = top_.load(std::memory_order_relaxed);
  // Release: pairs with the exchange in run_notes(); publishes the note. Acquire: as in try_run(),
  // for when the other thread has left meanwhile and this one enters.
  do {
    added.next = top == nullptr ? &bottom_ : top;
  } while (!top_.compare_exchange_weak(top, &added, std::memory_order_acq_rel,
                                       std::memory_order_relaxed));
  if (top == nullptr) leave();
}

void combiner::run_notes() noexcept {
  note* oldest = nullptr;
  // Acquire: pairs with the release in leave_behind(); receives the notes.
  for (note* newest = top_.exchange(&bottom_, std::memory_order_acquire); newest != &bottom_;) {
    note* older = std::exchange(newest->next, oldest);
    oldest = std::exchange(newest, older);
  }
  while (oldest != nullptr) {
    const std::unique_ptr<note> current{std::exchange(oldest, oldest->next)};
    current->run();
  }
}

}  // namespace copool::detail

// Streams and COPY: requests that stay attached to a lease across several operations.

#include "pool/turn.hpp"

#include <copool/queries.hpp>
#include <copool/stream.hpp>

#include <utility>

namespace copool::detail {
namespace {

// How much COPY input may pile up before write() waits for the socket to take it.
constexpr std::size_t copy_window = std::size_t{64} * 1024;

void limit_to_statement(turn& mine) { mine.limit_to(mine.talk().attached_statement().timeout); }

task<void> reenter(turn& mine) {
  expected<void> entered = co_await mine.enter();
  if (entered) limit_to_statement(mine);
  co_return entered;
}

// Drives the attached request, and traces it if that ends it.
task<progress> carry_on(turn& mine, bool send_only = false) {
  expected<progress> state = co_await mine.perform(nullptr, send_only);
  if (!state || *state == progress::done) mine.trace_attached(state ? nullptr : &state.error());
  co_return state;
}

template <class Attached>
task<Attached> start(unstarted pending, statement work, request_mode mode) {
  const ticket& access = pending.start();
  turn mine{access, work.timeout};
  const expected<void> entered = co_await mine.enter();
  if (!entered) co_return entered.error();
  expected<std::shared_ptr<scope>> attached = mine.talk().submit_attached(std::move(work), mode);
  if (!attached) co_return attached.error();
  Attached owner{access.narrowed_to(*std::move(attached))};
  mine.target().attached_at = mine.started_at();
  mine.target().copy_backlog = 0;
  // A stream's first row may be long in coming, and is next()'s to wait for.
  const expected<progress> state = co_await carry_on(mine, mode == request_mode::stream);
  if (!state) co_return state.error();
  co_return std::move(owner);
}

// The next part of the output, or none after the last.
template <class Part, std::invocable<connection&> Take>
task<std::optional<Part>> read_part(ticket access, Take take) {
  if (access.within && access.within->state() == scope::fate::finished)
    co_return std::optional<Part>{};
  turn mine{access, {}};
  // Most rows have arrived already, and further coroutines would cost more than parsing one.
  if (mine.try_enter() && mine.talk().link().has_next_row())
    co_return std::optional<Part>{take(mine.talk().link())};
  const expected<void> entered = co_await reenter(mine);
  if (!entered) co_return entered.error();
  const expected<progress> state = co_await carry_on(mine);
  if (!state) co_return state.error();
  if (*state == progress::done) co_return std::optional<Part>{};
  co_return std::optional<Part>{take(mine.talk().link())};
}

}  // namespace

task<row_stream> start_stream(ticket access, statement work) {
  return start<row_stream>(unstarted{std::move(access)}, std::move(work), request_mode::stream);
}

task<copy_writer> start_copy_in(ticket access, statement work) {
  return start<copy_writer>(unstarted{std::move(access)}, std::move(work), request_mode::copy_in);
}

task<copy_reader> start_copy_out(ticket access, statement work) {
  return start<copy_reader>(unstarted{std::move(access)}, std::move(work), request_mode::copy_out);
}

task<std::optional<row>> next_row(ticket access) {
  return read_part<row>(std::move(access), [](connection& link) { return link.take_row(); });
}

task<std::optional<std::string>> read_copy(ticket access) {
  return read_part<std::string>(std::move(access),
                                [](connection& link) { return link.take_copy_rows(); });
}

task<void> write_copy(ticket access, std::string data) {
  turn mine{access, {}};
  if (mine.try_enter()) {
    limit_to_statement(mine);
  } else {
    const expected<void> entered = co_await reenter(mine);
    if (!entered) co_return entered.error();
  }
  std::size_t& backlog = mine.target().copy_backlog;
  for (std::string_view rest = data; !rest.empty();) {
    const std::string_view piece = rest.substr(0, copy_window);
    rest.remove_prefix(piece.size());
    mine.talk().link().put_copy_data(piece);
    backlog += piece.size();
    if (backlog < copy_window) continue;
    backlog = 0;
    // A server that keeps up would otherwise never let the thread's other coroutines run.
    co_await mine.yield();
    const expected<progress> state = co_await carry_on(mine);
    if (!state) co_return state.error();
  }
  co_return expected<void>{};
}

task<std::uint64_t> finish_copy(ticket access) {
  turn mine{access, {}};
  const expected<void> entered = co_await reenter(mine);
  if (!entered) co_return entered.error();
  mine.talk().end_copy();
  const expected<progress> state = co_await carry_on(mine);
  if (!state) co_return state.error();
  co_return mine.talk().results().front().affected_rows();
}

}  // namespace copool::detail

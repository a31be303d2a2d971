#pragma once

#include <copool/detail/ticket.hpp>
#include <copool/form.hpp>
#include <copool/result.hpp>
#include <copool/sql.hpp>
#include <copool/stream.hpp>

#include <utility>
#include <vector>

namespace copool {

class lease;
class transaction;

namespace detail {
[[nodiscard]] ticket ticket_of(lease& holder) noexcept;
[[nodiscard]] ticket ticket_of(const transaction& holder) noexcept;

task<result> run_query(ticket access, statement work, bool commits);
task<std::vector<result>> run_pipeline(ticket access, pipeline work, bool commits);
task<void> run_script(ticket access, statement work);
task<row_stream> start_stream(ticket access, statement work);
task<copy_writer> start_copy_in(ticket access, statement work);
task<copy_reader> start_copy_out(ticket access, statement work);
}  // namespace detail

/// What both a `lease` and a `transaction` can run, one operation at a time (else `errc::busy`).
///
/// On cancellation or at its deadline an operation returns at once, and the pool cancels what
/// it had sent. Inside a transaction, that fails the transaction. Outside one, a
/// write may have committed all the same.
template <class Holder>
class queries {
 public:
  /// Runs one statement, with `args` for `$1`, `$2` and so on.
  template <form Form = throwing, argument... Args>
  operation<Form, result> query(const sql& text, Args&&... args) {
    return detail::deliver<Form>(
        detail::run_query(access(), detail::statement{text, std::forward<Args>(args)...}, false));
  }

  /// Runs several statements in one round trip, and gives a result for each. Outside a
  /// transaction they form one of their own.
  template <form Form = throwing>
  operation<Form, std::vector<result>> run(pipeline statements) {
    return detail::deliver<Form>(detail::run_pipeline(access(), std::move(statements), false));
  }

  /// Runs statements separated by semicolons, without arguments or results. Outside a transaction
  /// they form one of their own, unless they contain BEGIN or COMMIT.
  template <form Form = throwing>
  operation<Form, void> script(const sql& text) {
    return detail::deliver<Form>(detail::run_script(access(), detail::statement{text}));
  }

  /// Sends a statement whose rows are read one by one, in constant memory.
  template <form Form = throwing, argument... Args>
  operation<Form, row_stream> stream(const sql& text, Args&&... args) {
    return detail::deliver<Form>(
        detail::start_stream(access(), detail::statement{text, std::forward<Args>(args)...}));
  }

  /// Starts a `COPY ... FROM STDIN`.
  template <form Form = throwing>
  operation<Form, copy_writer> copy_in(const sql& text) {
    return detail::deliver<Form>(detail::start_copy_in(access(), detail::statement{text}));
  }

  /// Starts a `COPY ... TO STDOUT`.
  template <form Form = throwing>
  operation<Form, copy_reader> copy_out(const sql& text) {
    return detail::deliver<Form>(detail::start_copy_out(access(), detail::statement{text}));
  }

 private:
  friend Holder;
  queries() = default;

  detail::ticket access() { return detail::ticket_of(static_cast<Holder&>(*this)); }
};

}  // namespace copool

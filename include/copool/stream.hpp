#pragma once

#include <copool/detail/ticket.hpp>
#include <copool/form.hpp>
#include <copool/row.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

// Until one of these has ended or is destroyed, other operations on its lease give `errc::busy`.
// If the lease is returned first, that is a `query_leak`, and the object gives `errc::detached`.
// The statement's time-out applies to each call on it.

namespace copool {

namespace detail {
task<std::optional<row>> next_row(ticket access);
task<std::optional<std::string>> read_copy(ticket access);
task<void> write_copy(ticket access, std::string data);
task<std::uint64_t> finish_copy(ticket access);
}  // namespace detail

/// The rows of a statement, fetched as they are asked for. Destroying it early cancels the
/// statement, except in a transaction, where the next statement first skips the remaining rows.
class row_stream {
 public:
  row_stream() = default;
  explicit row_stream(detail::ticket access) noexcept : owner_{std::move(access)} {}

  /// The next row, or none after the last. An error can follow rows that were delivered.
  template <form Form = throwing>
  operation<Form, std::optional<row>> next() {
    return detail::deliver<Form>(detail::next_row(owner_.get()));
  }

 private:
  detail::scope_owner owner_;
};

/// The output of `COPY ... TO STDOUT`. Destroying it early is as for `row_stream`.
class copy_reader {
 public:
  copy_reader() = default;
  explicit copy_reader(detail::ticket access) noexcept : owner_{std::move(access)} {}

  /// One or more whole rows in the COPY's format, or none after the last.
  template <form Form = throwing>
  operation<Form, std::optional<std::string>> read() {
    return detail::deliver<Form>(detail::read_copy(owner_.get()));
  }

 private:
  detail::scope_owner owner_;
};

/// The input of `COPY ... FROM STDIN`. Nothing is stored unless `finish()` succeeds.
class copy_writer {
 public:
  copy_writer() = default;
  explicit copy_writer(detail::ticket access) noexcept : owner_{std::move(access)} {}

  /// Sends data in the COPY's format, cut anywhere. Waits while the server is behind.
  template <form Form = throwing>
  operation<Form, void> write(std::string data) {
    return detail::deliver<Form>(detail::write_copy(owner_.get(), std::move(data)));
  }

  /// Gives the number of rows copied, or the server's objection to any of them.
  template <form Form = throwing>
  operation<Form, std::uint64_t> finish() {
    return detail::deliver<Form>(detail::finish_copy(owner_.get()));
  }

 private:
  detail::scope_owner owner_;
};

}  // namespace copool

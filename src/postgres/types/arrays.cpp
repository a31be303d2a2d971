#include <copool/detail/array_codecs.hpp>
#include <copool/detail/big_endian.hpp>

#include <cstdint>

namespace copool::detail {
namespace {

constexpr std::string_view needs_escape = "\"\\";

void append_quoted(byte_buffer& out, std::string_view text) {
  out.append("\"");
  for (std::size_t at = text.find_first_of(needs_escape); at != std::string_view::npos;
       at = text.find_first_of(needs_escape, 1)) {
    out.append(text.substr(0, at));
    out.append("\\");
    text.remove_prefix(at);
  }
  out.append(text);
  out.append("\"");
}

}  // namespace

array_writer::array_writer(byte_buffer& out, oid element_type, format element_format,
                           std::size_t size)
    : out_{&out}, format_{element_format} {
  if (format_ == format::text) {
    out.append("{");
    return;
  }
  put(out, std::int32_t{1});  // Dimensions.
  put(out, std::int32_t{0});  // Whether there are NULLs, which the server finds out for itself.
  put(out, element_type);
  put(out, narrow<std::int32_t>(size));
  put(out, std::int32_t{1});  // The first index.
}

void array_writer::end_element(bool present) {
  if (format_ == format::binary) {
    put(*out_, present ? static_cast<std::int32_t>(element_.size()) : -1);
    out_->append(element_.view());
  } else {
    if (!first_) out_->append(",");
    if (present) {
      append_quoted(*out_, element_.view());
    } else {
      out_->append("NULL");
    }
  }
  first_ = false;
  element_.truncate(0);
}

void array_writer::finish() {
  if (format_ == format::text) out_->append("}");
}

array_reader::array_reader(const cell& in)
    : rest_{in.bytes()}, element_type_{element_of(in.type).value_or(oid::untyped)} {
  // Bounds come first, as in "[0:1]={a,b}", if the indices don't start at 1.
  if (const std::size_t bounds = rest_.starts_with('[') ? rest_.find("]={") : 0;
      bounds != 0 && bounds != std::string_view::npos) {
    rest_.remove_prefix(bounds + 2);
  }
  if (in.binary || !rest_.starts_with('{') || !rest_.ends_with('}')) fail(fault::wrong_type);
  rest_ = rest_.substr(1, rest_.size() - 2);
  if (rest_.starts_with('{')) fail(fault::dimensions);
}

std::optional<cell> array_reader::next() {
  if (rest_.empty()) return std::nullopt;
  const char delimiter = element_type_ == oid::box ? ';' : ',';
  std::string_view text;
  if (rest_.starts_with('"')) {
    text = take_quoted();
  } else {
    text = rest_.substr(0, rest_.find(delimiter));
    rest_.remove_prefix(text.size());
    if (text == "NULL") text = {};
  }
  if (!rest_.empty()) {
    if (!rest_.starts_with(delimiter)) fail(fault::malformed);
    rest_.remove_prefix(1);
  }
  return cell{.data = text.data(), .size = text.size(), .type = element_type_};
}

std::string_view array_reader::take_quoted() {
  unquoted_.clear();
  for (std::size_t at = 1; at < rest_.size(); ++at) {
    if (rest_[at] == '"') {
      rest_.remove_prefix(at + 1);
      return unquoted_;
    }
    if (rest_[at] == '\\' && at + 1 < rest_.size()) ++at;
    unquoted_ += rest_[at];
  }
  fail(fault::malformed);
}

}  // namespace copool::detail

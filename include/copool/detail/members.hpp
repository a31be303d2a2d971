#pragma once

// Finds the types of a plain struct's members, which C++20 has no reflection for.

#include <cstddef>
#include <type_traits>
#include <utility>

namespace copool::detail {

inline constexpr std::size_t max_members = 32;

template <class... Ts>
struct type_list {};

template <std::size_t>
struct any_member {
  template <class T>
  operator T() const&&;
};

template <class T, std::size_t... Is>
constexpr bool takes_initializers(std::index_sequence<Is...> /*indices*/) {
  return requires { T{any_member<Is>{}...}; };
}

/// Counts down, since too few initializers fail too if a member has no default constructor.
template <class T, std::size_t N = max_members + 1>
constexpr std::size_t member_count() {
  if constexpr (N == 0 || takes_initializers<T>(std::make_index_sequence<N>{})) {
    return N;
  } else {
    return member_count<T, N - 1>();
  }
}

template <class... Ts>
type_list<Ts...> types_of(const Ts&... /*members*/) {
  return {};
}

// A structured binding has a fixed number of names, so each count needs its own function.
#define COPOOL_MEMBER_TYPES(count, ...)                                            \
  template <class T>                                                               \
  auto member_types(const T& object, std::integral_constant<std::size_t, count>) { \
    const auto& [__VA_ARGS__] = object;                                            \
    return detail::types_of(__VA_ARGS__);                                          \
  }

COPOOL_MEMBER_TYPES(1, a)
COPOOL_MEMBER_TYPES(2, a, b)
COPOOL_MEMBER_TYPES(3, a, b, c)
COPOOL_MEMBER_TYPES(4, a, b, c, d)
COPOOL_MEMBER_TYPES(5, a, b, c, d, e)
COPOOL_MEMBER_TYPES(6, a, b, c, d, e, f)
COPOOL_MEMBER_TYPES(7, a, b, c, d, e, f, g)
COPOOL_MEMBER_TYPES(8, a, b, c, d, e, f, g, h)
COPOOL_MEMBER_TYPES(9, a, b, c, d, e, f, g, h, i)
COPOOL_MEMBER_TYPES(10, a, b, c, d, e, f, g, h, i, j)
COPOOL_MEMBER_TYPES(11, a, b, c, d, e, f, g, h, i, j, k)
COPOOL_MEMBER_TYPES(12, a, b, c, d, e, f, g, h, i, j, k, l)
COPOOL_MEMBER_TYPES(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
COPOOL_MEMBER_TYPES(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
COPOOL_MEMBER_TYPES(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
COPOOL_MEMBER_TYPES(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
COPOOL_MEMBER_TYPES(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
COPOOL_MEMBER_TYPES(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
COPOOL_MEMBER_TYPES(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
COPOOL_MEMBER_TYPES(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
COPOOL_MEMBER_TYPES(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
COPOOL_MEMBER_TYPES(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
COPOOL_MEMBER_TYPES(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
COPOOL_MEMBER_TYPES(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
COPOOL_MEMBER_TYPES(25, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y)
COPOOL_MEMBER_TYPES(26, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y,
                    z)
COPOOL_MEMBER_TYPES(27, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y,
                    z, a2)
COPOOL_MEMBER_TYPES(28, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y,
                    z, a2, b2)
COPOOL_MEMBER_TYPES(29, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y,
                    z, a2, b2, c2)
COPOOL_MEMBER_TYPES(30, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y,
                    z, a2, b2, c2, d2)
COPOOL_MEMBER_TYPES(31, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y,
                    z, a2, b2, c2, d2, e2)
COPOOL_MEMBER_TYPES(32, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y,
                    z, a2, b2, c2, d2, e2, f2)

#undef COPOOL_MEMBER_TYPES

template <class T>
using members_of = decltype(detail::member_types(
    std::declval<T>(), std::integral_constant<std::size_t, member_count<T>()>{}));

}  // namespace copool::detail

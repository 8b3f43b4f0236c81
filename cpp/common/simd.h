#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "common/types.h"

namespace cwboost {

namespace detail {
template <int Width>
struct LanesOf {
  typedef double type __attribute__((vector_size(Width * sizeof(double))));
};
template <>
struct LanesOf<1> {
  using type = double;
};

template <int Width, class Kernel>
auto with_lanes(const Kernel& kernel) {
  if constexpr (std::is_invocable_v<Kernel>) {
    return kernel();
  } else {
    return kernel(std::integral_constant<int, Width>{});
  }
}

#if defined(__x86_64__) && !defined(CWBOOST_BASELINE_ONLY)
template <class Kernel>
[[gnu::target("avx2,fma"), gnu::flatten]] auto on_avx2(const Kernel& kernel) {
  return with_lanes<4>(kernel);
}
template <class Kernel>
[[gnu::target("avx512f,avx512dq,avx512vl,avx2,fma"), gnu::flatten]] auto on_avx512(
    const Kernel& kernel) {
  return with_lanes<8>(kernel);
}
#endif
}  // namespace detail

/// Runs a plain loop compiled for the widest instructions that this processor has. A kernel that
/// takes an argument gets the number of lanes to work with, as a constant.
template <class Kernel>
auto vectorised(const Kernel& kernel) {
#if defined(__x86_64__) && !defined(CWBOOST_BASELINE_ONLY)
  if (__builtin_cpu_supports("avx512vl")) return detail::on_avx512(kernel);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return detail::on_avx2(kernel);
  }
#endif
  return detail::with_lanes<4>(kernel);
}

template <int Width>
using Lanes = typename detail::LanesOf<Width>::type;

template <class Pack>
Pack load(const double* from) {
  Pack pack;
  std::memcpy(&pack, from, sizeof pack);
  return pack;
}

template <class Pack>
void store(double* to, const Pack& pack) {
  std::memcpy(to, &pack, sizeof pack);
}

template <class Pack>
void add_to(double* to, const Pack& pack) {
  store<Pack>(to, load<Pack>(to) + pack);
}

/// Picks four of the eight lanes of a and b.
template <int... Picks>
Lanes<4> shuffle(Lanes<4> a, Lanes<4> b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Picks...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Picks...});
#endif
}

/// Lane k of pack j becomes lane j of pack k.
inline std::array<Lanes<4>, 4> transpose(Lanes<4> a, Lanes<4> b, Lanes<4> c, Lanes<4> d) {
  const auto low_even = shuffle<0, 4, 2, 6>(a, b), low_odd = shuffle<1, 5, 3, 7>(a, b);
  const auto high_even = shuffle<0, 4, 2, 6>(c, d), high_odd = shuffle<1, 5, 3, 7>(c, d);
  return {shuffle<0, 1, 4, 5>(low_even, high_even), shuffle<0, 1, 4, 5>(low_odd, high_odd),
          shuffle<2, 3, 6, 7>(low_even, high_even), shuffle<2, 3, 6, 7>(low_odd, high_odd)};
}

inline double total(Lanes<4> pack) { return (pack[0] + pack[2]) + (pack[1] + pack[3]); }
inline double total(const Lanes<8>& pack) {
  const auto [low, high] = std::bit_cast<std::array<Lanes<4>, 2>>(pack);
  return total(low + high);
}

inline double dot(const double* a, const double* b, Index count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

inline void add_scaled(double* to, double scale, const double* from, Index count) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) to[i] += scale * from[i];
}

/// Σ (a − b)² · scale, where a null `scale` means ones.
inline double squared_distance(const double* a, const double* b, const double* scale, Index count) {
  double sum = 0;
  if (scale) {
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < count; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]) * scale[i];
  } else {
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < count; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  }
  return sum;
}

/// Σ c[j]·xʲ by Estrin's scheme, whose terms wait for each other far less than Horner's do.
template <std::size_t Count>
[[gnu::always_inline]] inline double polynomial(double x, const std::array<double, Count>& c) {
  if constexpr (Count == 1) {
    return c[0];
  } else {
    std::array<double, (Count + 1) / 2> pairs;
#pragma GCC unroll 8
    for (std::size_t j = 0; j < Count; j += 2)
      pairs[j / 2] = j + 1 < Count ? c[j] + x * c[j + 1] : c[j];
    return polynomial(x * x, pairs);
  }
}

inline constexpr double ln2_high = 0x1.62e42fee00000p-1, ln2_low = 0x1.a39ef35793c76p-33;

/// exp(x) to a few ulps, with x clamped to ±700. Unlike libm's, it inlines and vectorises.
inline double inline_exp(double x) {
  constexpr double rounder = 0x1.8p52;
  x = x < -700 ? -700 : x;
  x = x > 700 ? 700 : x;
  const double shifted = x * 0x1.71547652b82fep0 + rounder;
  const double twos = shifted - rounder;
  const double r = (x - twos * ln2_high) - twos * ln2_low;
  const double series =
      1 + r * polynomial(r, std::array{1., 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040,
                                       1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800,
                                       1. / 479001600});
  return series * std::bit_cast<double>((std::bit_cast<std::uint64_t>(shifted) + 1023) << 52);
}

/// log(x) of a positive normal number to a few ulps, likewise.
inline double inline_log(double x) {
  constexpr std::uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
  const std::uint64_t bits = std::bit_cast<std::uint64_t>(x) + (one - root_half);
  const double twos = std::bit_cast<double>(bits >> 52 | 0x4330000000000000) - (0x1p52 + 1023);
  const double mantissa = std::bit_cast<double>((bits & 0x000fffffffffffff) + root_half);
  const double s = (mantissa - 1) / (mantissa + 1);
  const double series = polynomial(s * s, std::array{2., 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11,
                                                     2. / 13, 2. / 15, 2. / 17, 2. / 19});
  return twos * ln2_high + (series * s + twos * ln2_low);
}

}  // namespace cwboost

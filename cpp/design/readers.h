#pragma once

#include <array>

#include "basis/axis.h"
#include "common/simd.h"

/// A reader gives a row's `cell`, its local values as vectors (`packs`), and the `value` of a
/// table of local coefficients there. Kernels are written once over readers.
namespace cwboost::readers {

template <int Width>
Lanes<Width> broadcast(double value) {
  return value - Lanes<Width>{};
}

/// (1, a, b, ab)
inline Lanes<4> bilinear(double a, double b) {
  using Mask = decltype(Lanes<4>{} < Lanes<4>{});
  const Lanes<4> ones = broadcast<4>(1);
  return (Mask{0, -1, 0, -1} ? broadcast<4>(a) : ones) *
         (Mask{0, 0, -1, -1} ? broadcast<4>(b) : ones);
}

/// scale·(1, a, b, ab) for each of four rows. Working across rows and then transposing takes
/// fewer instructions than four calls of the above.
inline std::array<Lanes<4>, 4> bilinear(Lanes<4> scale, Lanes<4> a, Lanes<4> b) {
  return transpose(scale, scale * a, scale * b, scale * a * b);
}

template <int Width>
struct Powers {
  static constexpr Index width = Width;
  const std::uint32_t* cells;
  const double* offsets;

  explicit Powers(const Located& rows) : cells(rows.cells), offsets(rows.values) {}
  Index cell(Index i) const { return cells[i]; }
  /// Asks for rows well after i, as the processor's own prefetching stops at each page.
  void prefetch(Index i) const {
    constexpr std::uintptr_t rows_ahead = 256;
    const auto ask = [](const auto* at) {  // as an integer, since it may lie past the end
      __builtin_prefetch(
          std::bit_cast<const char*>(std::bit_cast<std::uintptr_t>(at) + rows_ahead * sizeof *at));
    };
    ask(cells + i);
    ask(offsets + i);
  }

  std::array<Lanes<Width>, 1> packs(Index i) const {
    if constexpr (Width == 1) return {1.0};
    if constexpr (Width == 2) return {Lanes<2>{1, offsets[i]}};
    if constexpr (Width == 4) return {bilinear(offsets[i], offsets[i] * offsets[i])};
  }

  /// The scaled local values of rows i … i + 3.
  auto four_packs(Index i, Lanes<4> scales) const
    requires(Width == 4)
  {
    const auto t = load<Lanes<4>>(offsets + i);
    return bilinear(scales, t, t * t);
  }

  std::array<double, Width> scalars(Index i) const {
    std::array<double, Width> powers{1};
    for (int j = 1; j < Width; ++j) powers[j] = powers[j - 1] * offsets[i];
    return powers;
  }

  template <class Coefficient>
  double horner(Index i, const Coefficient& coefficient) const {
    double sum = coefficient(Width - 1);
    for (int j = Width - 2; j >= 0; --j) sum = sum * offsets[i] + coefficient(j);
    return sum;
  }

  double value(Index i, const double* local) const {
    return horner(i, [&](int j) { return local[j]; });
  }

  /// The values in rows i … i + 3, given the local coefficients of all cells.
  Lanes<4> four_values(Index i, const double* local) const
    requires(Width == 4)
  {
    const auto own = [&](Index k) { return load<Lanes<4>>(local + 4 * cell(i + k)); };
    const auto c = transpose(own(0), own(1), own(2), own(3));
    const auto t = load<Lanes<4>>(offsets + i);
    return ((c[3] * t + c[2]) * t + c[1]) * t + c[0];
  }
};

template <int Outer, int Inner>
struct Product {
  static constexpr Index width = Outer * Inner;
  Powers<Outer> outer;
  Powers<Inner> inner;
  Index inner_cells;

  Product(const Located& a, const Located& b) : outer(a), inner(b), inner_cells(b.cell_count) {}
  Index cell(Index i) const { return outer.cell(i) * inner_cells + inner.cell(i); }
  void prefetch(Index i) const { outer.prefetch(i), inner.prefetch(i); }

  auto packs(Index i) const {
    if constexpr (Inner == 1) {
      return outer.packs(i);
    } else if constexpr (Outer == 2 && Inner == 2) {
      return std::array{bilinear(inner.offsets[i], outer.offsets[i])};
    } else {
      std::array<Lanes<Inner>, Outer> all{inner.packs(i)[0]};
      for (int j = 1; j < Outer; ++j) all[j] = all[j - 1] * outer.offsets[i];
      return all;
    }
  }

  auto four_packs(Index i, Lanes<4> scales) const
    requires(Outer == 2 && Inner == 2)
  {
    return bilinear(scales, load<Lanes<4>>(inner.offsets + i), load<Lanes<4>>(outer.offsets + i));
  }

  std::array<double, width> scalars(Index i) const {
    std::array<double, width> all;
    for (int j = 0; j < width; ++j)
      all[j] = outer.scalars(i)[j / Inner] * inner.scalars(i)[j % Inner];
    return all;
  }

  double value(Index i, const double* local) const {
    return outer.horner(i, [&](int j) { return inner.value(i, local + j * Inner); });
  }
};

/// Stored values, or a product of three: any width, known only at run time.
struct General {
  std::span<const Located> margins;
  Index width = 1;
  mutable std::vector<double> buffer;

  explicit General(std::span<const Located> all) : margins(all) {
    for (const Located& rows : margins) width *= rows.width;
    if (margins.size() > 1) buffer.resize(width);
  }

  Index cell(Index i) const {
    Index cell = 0;
    for (const Located& rows : margins) cell = cell * rows.cell_count + rows.cells[i];
    return cell;
  }

  const double* scalars(Index i) const {
    if (margins.size() == 1) return margins[0].values + i * width;
    Index filled = 1;
    buffer[0] = 1;
    // From the innermost margin out, each repeats what is there at its own values.
    for (auto rows = margins.rbegin(); rows != margins.rend(); filled *= rows++->width) {
      const double* stored = rows->stored ? rows->values + i * rows->width : nullptr;
      for (Index j = 1; j < rows->width; ++j) {
        const double* from = &buffer[stored ? 0 : (j - 1) * filled];
        const double value = stored ? stored[j] : rows->values[i];
        for (Index k = 0; k < filled; ++k) buffer[j * filled + k] = from[k] * value;
      }
      for (Index k = 0; stored && k < filled; ++k) buffer[k] *= stored[0];
    }
    return buffer.data();
  }

  double value(Index i, const double* local) const { return dot(scalars(i), local, width); }
};

/// sums += scale · (the local values of row i)
template <class Reader>
void add_row(const Reader& reader, Index i, double scale, double* sums) {
  if constexpr (std::is_same_v<Reader, General>) {
    add_scaled(sums, scale, reader.scalars(i), reader.width);
  } else {
    for (const auto& pack : reader.packs(i)) {
      add_to(sums, scale * pack);
      sums += sizeof pack / sizeof(double);
    }
  }
}

template <class Visitor>
void visit_powers(const Located& rows, const Visitor& visitor) {
  if (rows.width == 1) return visitor(Powers<1>(rows));
  if (rows.width == 2) return visitor(Powers<2>(rows));
  visitor(Powers<4>(rows));
}

/// Runs `kernel` on the reader for the product of the margins.
template <class Kernel>
void visit(std::span<const Located> margins, const Kernel& kernel) {
  // A copy, as what the kernel has captured would else be read anew after each of its stores.
  const auto run = [&](const auto& reader) { vectorised([&] { Kernel{kernel}(reader); }); };
  const Located &outer = margins.front(), &inner = margins.back();
  if (outer.stored || inner.stored || margins.size() > 2) return run(General(margins));
  visit_powers(outer, [&]<int Outer>(const Powers<Outer>& single) {
    if (margins.size() == 1) return run(single);
    visit_powers(
        inner, [&]<int Inner>(const Powers<Inner>&) { run(Product<Outer, Inner>(outer, inner)); });
  });
}

}  // namespace cwboost::readers

#include "design/hats.h"

#include <algorithm>

#include "common/simd.h"

namespace cwboost {

std::optional<Hats> Hats::of(std::span<const std::shared_ptr<const Margin>> margins) {
  Hats hats;
  for (Index j = length(margins) - 1; j >= 0; --j) {
    const Margin& margin = *margins[j];
    if (!margin.has_hats()) return std::nullopt;
    const Located& rows = margin.located();
    Side side{rows.cells, nullptr, UINT32_MAX, static_cast<std::uint32_t>(hats.size_)};
    if (rows.width == 2) {
      side.offsets = rows.values;
      side.first_code = static_cast<std::uint32_t>(margin.axis()->curve_size() - 1);
      hats.reach_ += hats.size_;
      hats.sides_.insert(hats.sides_.begin() + hats.sloped_++, side);
    } else {
      hats.sides_.push_back(side);
    }
    hats.size_ *= margin.axis()->size();
  }
  return hats;
}

template <class Kernel>
void Hats::for_rows(Index begin, Index count, const Kernel& given) const {
  const auto run = [&]<int Sloped>(std::integral_constant<int, Sloped>) {
    vectorised([&, begin, count](auto lanes) {
      constexpr Index chunk = 128;
      const Kernel kernel = given;  // a copy stays in registers, as no store can change it
      std::array<Index, 1 << Sloped> shifts{};
      std::array<const double*, Sloped> offsets;
      for (int d = 0; d < Sloped; ++d) {
        offsets[d] = sides_[d].offsets + begin;
        for (int c = 0; c < 1 << d; ++c) shifts[c + (1 << d)] = shifts[c] + sides_[d].stride;
      }
      for (Index first = 0; first < count; first += chunk) {
        const Index rows = std::min(chunk, count - first);
        std::uint32_t functions[chunk] = {};
        for (const Side side : sides_) {
          const std::uint32_t* cells = side.cells + begin + first;
#pragma omp simd
          for (Index i = 0; i < rows; ++i)
            functions[i] += side.stride * (cells[i] + (cells[i] >= side.first_code));
        }
        for (Index i = 0; i < rows; ++i) {
          std::array<double, 1 << Sloped> shares{1};
#pragma GCC unroll 3
          for (int d = 0; d < Sloped; ++d) {
#pragma GCC unroll 4
            for (int c = 0; c < 1 << d; ++c) {
              shares[c + (1 << d)] = shares[c] * offsets[d][first + i];
              shares[c] -= shares[c + (1 << d)];
            }
          }
          kernel(lanes, first + i, functions[i], shifts, shares);
        }
      }
    });
  };
  if (sloped_ == 0) return run(std::integral_constant<int, 0>{});
  if (sloped_ == 1) return run(std::integral_constant<int, 1>{});
  if (sloped_ == 2) return run(std::integral_constant<int, 2>{});
  run(std::integral_constant<int, 3>{});
}

void Hats::project(const Tile* values, Index begin, Index count, Tile* table) const {
  for_rows(begin, count, [=](auto lanes, Index i, Index function, auto& shifts, auto& shares) {
    const Held<lanes> value(values[i]);
    Tile* const first = table + function;
#pragma GCC unroll 8
    for (std::size_t c = 0; c < shares.size(); ++c)
      Held<lanes>(first[shifts[c]]).plus(shares[c], value).put(first[shifts[c]]);
  });
}

void Hats::accumulate(const Tile* table, Index begin, Index count, Tile* out) const {
  for_rows(begin, count, [=](auto lanes, Index i, Index function, auto& shifts, auto& shares) {
    Held<lanes> sum(out[i]);
    const Tile* const first = table + function;
#pragma GCC unroll 8
    for (std::size_t c = 0; c < shares.size(); ++c)
      sum = sum.plus(shares[c], Held<lanes>(first[shifts[c]]));
    sum.put(out[i]);
  });
}

Banded Hats::gram(const double* weights, Index rows) const {
  // Each cell first sums the products of its corners, which lie side by side.
  const Index corners = Index{1} << sloped_;
  Vector sums = Vector::Zero(size_ * corners * corners);
  std::array<Index, 8> distances{};
  for_rows(0, rows,
           [=, cells = sums.data()](auto, Index i, Index function, auto&, const auto& shares) {
             constexpr int count = sizeof shares / sizeof(double), width = count < 4 ? count : 4;
             const double weight = weights ? weights[i] : 1;
#pragma GCC unroll 2
             for (int b = 0; b < count; b += width) {
               Lanes<width> pack;
               if constexpr (width == 1) pack = weight;
               if constexpr (width == 2) pack = weight * Lanes<2>{shares[0], shares[1]};
               if constexpr (width == 4)
                 pack = weight * Lanes<4>{shares[b], shares[b + 1], shares[b + 2], shares[b + 3]};
#pragma GCC unroll 8
               for (int a = 0; a < b + width; ++a)
                 add_to(cells + (function * count + a) * count + b, shares[a] * pack);
             }
           });
  for (int d = 0; d < sloped_; ++d) {
    for (int c = 0; c < 1 << d; ++c) distances[c + (1 << d)] = distances[c] + sides_[d].stride;
  }
  Banded gram(size_, reach_);
  for (Index function = 0; function < size_; ++function) {
    for (Index a = 0; a < corners; ++a) {
      for (Index b = a; b < corners; ++b) {
        const double sum = sums[(function * corners + a) * corners + b];
        if (sum != 0) gram.lower(function + distances[b], function + distances[a]) += sum;
      }
    }
  }
  return gram;
}

}  // namespace cwboost

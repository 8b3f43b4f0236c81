#pragma once

#include "common/parallel.h"
#include "common/simd.h"

namespace cwboost {

/// A gradient, or a direction, in low precision and in coordinates whose norm is the plain one.
/// Bounds need no more, and their time goes into reading it. Its length is padded with zeros.
/// A `Coarse` one keeps only the upper half of each float.
template <bool Coarse>
class BasicSketch {
 public:
  /// Sums in single precision are right to this share of the sum of their terms' sizes,
  static constexpr double rounding = 4e-6;
  /// and a coarse entry to this share of its own.
  static constexpr double coarse_rounding = 0x1p-8;

  /// `source(k, begin, count, buffer)` points to some rows of column k, and may use the buffer for
  /// them. They are multiplied by `scale` and each row's factor, of which empty means ones.
  template <class Source>
  void assign(Index rows, Index columns, double scale, const Vector& factors,
              const Source& source) {
    const Index padded = (rows + width - 1) / width * width, runs = (rows + run - 1) / run;
    words_.resize(padded * columns >> Coarse);
    parallel_for(runs * columns, 0.5 * run, [&](Index task) {
      const Index k = task / runs, begin = task % runs * run, count = std::min(run, rows - begin);
      alignas(64) double buffer[run];
      const double* from = source(k, begin, count, buffer);
      const double* by = factors.size() ? &factors[begin] : nullptr;
      vectorised([=, to = &words_[(k * padded + begin) >> Coarse]] {
        alignas(64) float fine[run];
        float* values = Coarse ? fine : to;
        if (by) {
          for (Index i = 0; i < count; ++i) values[i] = static_cast<float>(scale * by[i] * from[i]);
        } else {
          for (Index i = 0; i < count; ++i) values[i] = static_cast<float>(scale * from[i]);
        }
        for (Index i = count; i % width != 0; ++i) values[i] = 0;
        for (Index i = 0; Coarse && i < count; i += width) {
          const auto rounded = [&](Index at) { return read<Bits>(fine + at) + 0x8000; };
          const Bits both = rounded(i) >> 16 | (rounded(i + width / 2) & 0xffff0000);
          std::memcpy(to + i / 2, &both, sizeof both);
        }
      });
    });
  }

  /// How threads share the entries, which they do in whole packs.
  Blocks blocks() const { return {packs(), 12'000 / width}; }
  /// Roughly the nanoseconds that `since` takes for one pack.
  static constexpr double pack_cost = 2.5;

  struct Change {
    double along = 0, squared = 0;

    void operator+=(const Change& other) {
      along += other.along;
      squared += other.squared;
    }
  };

  /// direction·(this − origin) and ‖this − origin‖², over the packs of a block.
  Change since(const BasicSketch& origin, const auto& direction, Index begin, Index end) const {
    return vectorised([&] {
      Change change;
      for (Index first = begin; first < end; first += run / width) {
        Half along[2] = {}, squared[2] = {};
        for (Index i = first; i < std::min(first + run / width, end); ++i) {
          for (const int h : {0, 1}) {
            const Half moved = half(i, h) - origin.half(i, h);
            along[h] += direction.half(i, h) * moved;
            squared[h] += moved * moved;
          }
        }
        change += {sum(along[0] + along[1]), sum(squared[0] + squared[1])};
      }
      return change;
    });
  }

 private:
  friend class BasicSketch<!Coarse>;
  static constexpr Index width = 16, run = 32 * width;  // a run is short enough for `rounding`
  typedef float Half __attribute__((vector_size(32)));
  typedef std::uint32_t Bits __attribute__((vector_size(32)));

  template <class Pack>
  static Pack read(const float* from) {
    Pack pack;
    std::memcpy(&pack, from, sizeof pack);
    return pack;
  }
  Index packs() const { return (length(words_) << Coarse) / width; }
  Half half(Index pack, int which) const {
    if constexpr (!Coarse) return read<Half>(words_.data() + pack * width + which * width / 2);
    const Bits both = read<Bits>(words_.data() + pack * width / 2);
    return std::bit_cast<Half>(which ? both & 0xffff0000 : both << 16);
  }
  static double sum(Half p) {
    return ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
  }

  Eigen::VectorXf words_;
};

using Sketch = BasicSketch<false>;
using CoarseSketch = BasicSketch<true>;

}  // namespace cwboost

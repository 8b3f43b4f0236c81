#pragma once

#include "common/parallel.h"
#include "common/simd.h"

namespace cwboost {

/// A gradient, or a direction, in single precision and in coordinates whose norm is the plain one.
/// Bounds need no more, and read half the memory. Its length is padded with zeros.
class Sketch {
 public:
  /// Sums in single precision are right to this share of the sum of their terms' sizes.
  static constexpr double rounding = 4e-6;

  /// `source(k, begin, count, buffer)` points to some rows of column k, and may use the buffer for
  /// them. They are multiplied by `scale` and each row's factor, of which empty means ones.
  template <class Source>
  void assign(Index rows, Index columns, double scale, const Vector& factors,
              const Source& source) {
    values_.resize((rows * columns + width - 1) / width * width);
    std::fill(values_.begin() + rows * columns, values_.end(), 0.0f);
    const Index runs = (rows + run - 1) / run;
    parallel_for(runs * columns, 0.5 * run, [&](Index task) {
      const Index k = task / runs, begin = task % runs * run, count = std::min(run, rows - begin);
      alignas(64) double buffer[run];
      const double* from = source(k, begin, count, buffer);
      const double* by = factors.size() ? &factors[begin] : nullptr;
      vectorised([=, to = values_.data() + k * rows + begin] {
        if (by) {
          for (Index i = 0; i < count; ++i) to[i] = static_cast<float>(scale * by[i] * from[i]);
        } else {
          for (Index i = 0; i < count; ++i) to[i] = static_cast<float>(scale * from[i]);
        }
      });
    });
  }

  /// How threads share the entries of a sketch, which they do in whole packs.
  Blocks blocks() const { return {length(values_) / width, 12'000 / width}; }
  /// Roughly the nanoseconds that `since` takes for one block.
  double block_cost() const { return 0.15 * length(values_) / blocks().count + 20; }

  struct Change {
    double along = 0, squared = 0;

    void operator+=(const Change& other) {
      along += other.along;
      squared += other.squared;
    }
  };

  /// direction·(this − origin) and ‖this − origin‖², over the packs of a block.
  Change since(const Sketch& origin, const Sketch& direction, Index begin, Index end) const {
    return vectorised([&] { return sum_changes(origin, direction, begin * width, end * width); });
  }

 private:
  static constexpr Index width = 16, run = 32 * width;  // a run is short enough for `rounding`
  typedef float Pack __attribute__((vector_size(32)));

  Change sum_changes(const Sketch& origin, const Sketch& direction, Index begin, Index end) const {
    Change change;
    for (Index first = begin; first < end; first += run) {
      Pack along[2] = {}, squared[2] = {};
      for (Index i = first; i < std::min(first + run, end); i += width) {
        for (const int half : {0, 1}) {
          const Pack moved = pack(i + 8 * half) - origin.pack(i + 8 * half);
          along[half] += direction.pack(i + 8 * half) * moved;
          squared[half] += moved * moved;
        }
      }
      change.along += sum(along[0] + along[1]);
      change.squared += sum(squared[0] + squared[1]);
    }
    return change;
  }

  Pack pack(Index i) const {
    Pack pack;
    std::memcpy(&pack, values_.data() + i, sizeof pack);
    return pack;
  }
  static double sum(Pack p) {
    return ((p[0] + p[4]) + (p[2] + p[6])) + ((p[1] + p[5]) + (p[3] + p[7]));
  }

  Eigen::VectorXf values_;
};

}  // namespace cwboost

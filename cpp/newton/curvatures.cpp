// The curvature of the risk along a few directions.

#include "common/parallel.h"
#include "common/simd.h"
#include "newton/fold_rows.h"

namespace cwboost {
namespace {

/// Directions are multiplied in blocks of this height and width, which fill the registers.
constexpr Index height = 4, width = 3;
/// So many rows of all directions stay in the cache while they are multiplied.
constexpr Index chunk = 256;

/// One fold's directions on a chunk of rows, with one score's rows below another's.
class Values {
 public:
  Values(Tile* memory, Index scores) : data_(memory->lanes), stride_(stride(scores)) {}

  /// With spare rows, so that columns do not share cache sets.
  static Index stride(Index scores) { return scores * chunk + Tile::width; }
  static Index tiles(Index count, Index scores) {
    return (count + height + width) * stride(scores) / Tile::width;
  }
  double* column(Index a) const { return data_ + a * stride_; }

  /// Adds the lower triangle of U'U over the first rows. What lies past `sums` is ignored.
  void add_products(Index rows, MatrixSpan sums) const {
    vectorised([&, stride = stride_, count = sums.rows()](auto lanes) {
      using Pack = Lanes<lanes>;
      for (Index a = 0; a < count; a += height) {
        for (Index b = 0; b < std::min(a + height, count); b += width) {
          Pack block[height][width] = {};
          const double *left = column(a), *right = column(b);
          for (Index i = 0; i < rows; i += lanes) {
            Pack others[width];
#pragma GCC unroll 3
            for (Index k = 0; k < width; ++k) others[k] = load<Pack>(right + k * stride + i);
#pragma GCC unroll 4
            for (Index j = 0; j < height; ++j) {
              const Pack own = load<Pack>(left + j * stride + i);
#pragma GCC unroll 3
              for (Index k = 0; k < width; ++k) block[j][k] += own * others[k];
            }
          }
#pragma GCC unroll 12
          for (Index k = 0; k < height * width; ++k) {
            if (a + k / width < count && b + k % width < count)
              sums(a + k / width, b + k % width) += total(block[k / width][k % width]);
          }
        }
      }
    });
  }

 private:
  double* data_;
  Index stride_;
};

/// Writes each lane of the tiles, times its roots, to its own place. Leaves the tiles zero.
void spread(Tile* tiles, const Tile* roots, const std::array<double*, Tile::width>& places) {
  using Pack = Lanes<4>;
  vectorised([=] {
    for (Index k = 0; k < Tile::width; k += 4) {
      double *first = places[k], *second = places[k + 1], *third = places[k + 2],
             *fourth = places[k + 3];
      for (Index i = 0; i < chunk; i += 4) {
        const auto row = [&](Index j) {
          const Pack value = load<Pack>(tiles[i + j].lanes + k);
          store(tiles[i + j].lanes + k, Pack{});
          return value * load<Pack>(roots[i + j].lanes + k);
        };
        const auto block = transpose(row(0), row(1), row(2), row(3));
        store(first + i, block[0]);
        store(second + i, block[1]);
        store(third + i, block[2]);
        store(fourth + i, block[3]);
      }
    }
  });
}

/// A term's direction, and by fold its place among the active ones, or −1.
struct Direction {
  Index term;
  std::vector<Index> places;
  Effect effect{};
};

std::vector<Direction> directions_of(const FoldRows::Active& active, Index terms) {
  std::vector<std::vector<Index>> places(terms);
  for (Index f = 0; f < length(active); ++f) {
    for (Index a = 0; a < length(active[f]); ++a) {
      places.at(active[f][a]).resize(active.size(), -1);
      places[active[f][a]][f] = a;
    }
  }
  std::vector<Direction> directions;
  for (Index j = 0; j < terms; ++j) {
    if (!places[j].empty()) directions.push_back({j, std::move(places[j])});
  }
  return directions;
}

}  // namespace

std::vector<Matrix> FoldRows::curvatures(const Matrix& coefficients, const Matrix& stacked,
                                         const Active& active) {
  const Index folds = length(folds_), columns = scores_.cols(), groups = tile_groups(columns);
  require(length(active) == folds && stacked.rows() == stack_.rows() && stacked.cols() == columns,
          "the directions have the wrong shape");
  const bool constant = folds_[0].loss->traits().quadratic;
  const Index chunks = (rows_ + chunk - 1) / chunk;
  if (!constant) scores(coefficients);
  if (!constant || roots_.empty()) {
    Matrix roots(rows_, columns), unwanted(rows_, columns);
    parallel_for(folds, 8.0 * rows_ * score_count_, [&](Index f) {
      auto own = fold_of(roots, f);
      folds_[f].loss->evaluate(
          {0, rows_, rows_, fold_of(scores_, f).data(), fold_of(unwanted, f).data(), own.data()});
      own = (own * (1 / std::max(own.sum(), 1e-300))).cwiseSqrt();
    });
    roots_.resize(groups * chunks * chunk);
    for (Index g = 0; g < groups; ++g)
      to_tiles(roots, g * Tile::width, &roots_[g * chunks * chunk]);
  }
  std::vector<Direction> directions = directions_of(active, stack_.count());
  parallel_for(length(directions), 2.0 * stacked.size() / stack_.count(), [&](Index k) {
    const Index j = directions[k].term;
    directions[k].effect = Effect(*designs_[j], stack_.part(stacked, j));
  });

  const Index most = length(std::ranges::max(active, {}, &std::vector<Index>::size));
  const auto of_fold = [&](Matrix& all, Index f) {
    return all.block(0, f * most, length(active[f]), length(active[f]));
  };
  const double cost = chunk * (length(directions) * groups * 5.0 + 0.03 * most * most * columns);
  Matrix sums = sum_blocks(Blocks(chunks, 1), cost, [&](Index first, Index end) {
    thread_local std::vector<Tile> memory;
    const Index each = Values::tiles(most, score_count_);
    if (length(memory) < folds * each) memory.resize(folds * each);
    const auto values = [&](Index f) { return Values(&memory[f * each], score_count_); };
    Tile tiles[chunk] = {};
    double unwanted[chunk];
    Matrix part = Matrix::Zero(most, folds * most);
    for (Index begin = first * chunk; begin < end * chunk; begin += chunk) {
      for (const Direction& direction : directions) {
        for (Index g = 0; g < groups; ++g) {
          std::array<double*, Tile::width> places;
          for (Index k = 0; k < Tile::width; ++k) {
            const Index column = g * Tile::width + k, f = column / score_count_;
            places[k] = column < columns && direction.places[f] >= 0
                            ? values(f).column(direction.places[f]) + column % score_count_ * chunk
                            : unwanted;
          }
          if (std::ranges::count(places, unwanted) == Tile::width) continue;
          direction.effect.add(g, begin, std::min(chunk, rows_ - begin), tiles);
          spread(tiles, &roots_[g * chunks * chunk + begin], places);
        }
      }
      const Index rows = score_count_ > 1 ? score_count_ * chunk : std::min(chunk, rows_ - begin);
      for (Index f = 0; f < folds; ++f) values(f).add_products(rows, of_fold(part, f));
    }
    return part;
  });
  std::vector<Matrix> curvatures(folds);
  for (Index f = 0; f < folds; ++f)
    curvatures[f] = of_fold(sums, f).selfadjointView<Eigen::Lower>();
  return curvatures;
}

}  // namespace cwboost

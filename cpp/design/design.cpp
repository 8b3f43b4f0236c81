#include "design/design.h"

#include <tuple>

#include "common/limits.h"
#include "common/parallel.h"
#include "design/readers.h"

namespace cwboost {
namespace {

constexpr Index block_rows = 12'000;

/// Zeroed memory, aligned to cache lines, valid until this thread next asks for some.
double* zeroed_scratch(Index size) {
  struct alignas(64) Line {
    double values[8];
  };
  thread_local std::vector<Line> lines;
  const std::size_t needed = size / 8 + 1;
  if (lines.size() < needed || lines.size() > 16 * needed + 100'000)
    lines = std::vector<Line>(needed);
  double* memory = reinterpret_cast<double*>(lines.data());
  std::fill_n(memory, size, 0.0);
  return memory;
}

/// Sums rows into `size` numbers by `add(row, scale, sums)`, where null `scales` mean ones.
/// Consecutive rows take turns over copies, or each would wait for the last one in its cell.
template <class AddRow>
void sum_rows(Index begin, Index end, const double* scales, double* sums, Index size, Index copies,
              const AddRow& add) {
  const Index stride = copies > 1 ? size : 0;
  const auto run = [&](auto scale) {
    Index i = begin;
    for (; i + 4 <= end; i += 4) {
      add(i, scale(i), sums);
      add(i + 1, scale(i + 1), sums + stride);
      add(i + 2, scale(i + 2), sums + 2 * stride);
      add(i + 3, scale(i + 3), sums + 3 * stride);
    }
    for (; i < end; ++i) add(i, scale(i), sums);
  };
  scales ? run([scales](Index i) { return scales[i]; }) : run([](Index) { return 1.0; });
  for (Index copy = 1; copy < copies; ++copy) add_scaled(sums, 1, sums + copy * size, size);
}

/// Copies pay if there are rows enough to outweigh adding them up, or hardly any cells.
Index copies_for(Index size, Index rows) {
  return size <= 16 || (size <= 1100 && rows >= 8 * size) ? 4 : 1;
}

/// Calls `use(row, values)` on the entries of column j: four at once while their rows are unbroken.
template <class Use>
void for_entries(const Sparse& map, Index j, const Use& use) {
  const int *rows = map.innerIndexPtr(), end = map.outerIndexPtr()[j + 1];
  const double* values = map.valuePtr();
  int entry = map.outerIndexPtr()[j];
  for (; entry + 4 <= end && rows[entry + 3] == rows[entry] + 3; entry += 4) {
    use(rows[entry], load<Lanes<4>>(values + entry));
  }
  for (; entry < end; ++entry) use(rows[entry], values[entry]);
}

/// Column j of the map, times a vector.
double column_dot(const Sparse& map, Index j, const double* vector) {
  std::tuple<Lanes<4>, double> sums{};
  for_entries(map, j, [&]<class Pack>(Index row, Pack values) {
    std::get<Pack>(sums) += values * load<Pack>(vector + row);
  });
  return total(std::get<0>(sums)) + std::get<1>(sums);
}

/// dense · C, for `dense` column-major with `rows` rows.
Matrix times_map(const double* dense, Index rows, const Sparse& map) {
  Matrix result = Matrix::Zero(rows, map.cols());
  vectorised([&] {
    for (Index j = 0; j < map.cols(); ++j) {
      for (Sparse::InnerIterator entry(map, j); entry; ++entry) {
        add_scaled(&result(0, j), entry.value(), dense + entry.row() * rows, rows);
      }
    }
  });
  return result;
}

Sparse pair_map(const Sparse& outer, const Located& outer_rows, const Sparse& inner,
                const Located& inner_rows) {
  require(outer.cols() * inner.cols() <= limits::coefficients &&
              outer.rows() * inner.rows() <= limits::matrix_entries &&
              outer.nonZeros() * inner.nonZeros() <= limits::matrix_entries,
          "a tensor product is beyond the limit: use fewer knots or levels");
  const Index outer_width = outer_rows.width, inner_width = inner_rows.width;
  Sparse map(outer.rows() * inner.rows(), outer.cols() * inner.cols());
  map.reserve(outer.nonZeros() * inner.nonZeros());
  std::vector<std::pair<Index, double>> entries;
  for (Index column = 0; column < map.cols(); ++column) {
    entries.clear();
    for (Sparse::InnerIterator a(outer, column / inner.cols()); a; ++a) {
      for (Sparse::InnerIterator b(inner, column % inner.cols()); b; ++b) {
        if (a.value() * b.value() == 0) continue;
        const Index cell = a.row() / outer_width * inner_rows.cell_count + b.row() / inner_width;
        entries.emplace_back(
            (cell * outer_width + a.row() % outer_width) * inner_width + b.row() % inner_width,
            a.value() * b.value());
      }
    }
    std::ranges::sort(entries);
    map.startVec(column);
    for (const auto& [row, value] : entries) map.insertBack(row, column) = value;
  }
  map.finalize();
  return map;
}

}  // namespace

Sparse product_map(std::span<const Sparse> maps, std::span<const Located> rows) {
  Sparse map = maps[0];
  Located so_far = rows[0];
  for (Index j = 1; j < length(maps); ++j) {
    map = pair_map(map, so_far, maps[j], rows[j]);
    so_far.cell_count *= rows[j].cell_count;
    so_far.width *= rows[j].width;
  }
  return map;
}

void accumulate_rows(std::span<const Located> rows, const double* local, Index begin, Index count,
                     double* out) {
  readers::visit(rows, [=](const auto reader) {
    Index i = 0;
    if constexpr (requires { reader.four_values(0, local); }) {
      for (; i + 4 <= count; i += 4) {
        reader.prefetch(begin + i);
        add_to(out + i, reader.four_values(begin + i, local));
      }
    }
    for (; i < count; ++i) {
      out[i] += reader.value(begin + i, local + reader.cell(begin + i) * reader.width);
    }
  });
}

Design::Design(std::vector<MarginPtr> margins) : margins_(std::move(margins)) {
  require(!margins_.empty() && margins_.size() <= 3, "a design has one to three margins");
  for (const MarginPtr& margin : margins_) {
    require(margin && margin->row_count() == margins_[0]->row_count(), "margins differ in length");
    located_.push_back(margin->located());
    size_ *= margin->axis()->size();
    require(size_ <= limits::coefficients,
            "a tensor product is beyond the limit: use fewer knots or levels");
  }
  rows_ = margins_[0]->row_count();
  hats_ = Hats::of(margins_);
  if (margins_.size() == 1) map_ = margins_[0]->map();
  if (!hats_) map();
}

const Sparse& Design::map() const {
  if (margins_.size() == 1) return *map_;
  std::call_once(mapped_, [&] {
    std::vector<Sparse> maps;
    for (const MarginPtr& margin : margins_) maps.push_back(*margin->map());
    map_ = std::make_shared<Sparse>(product_map(maps, located_));
  });
  return *map_;
}

Index Design::local_width() const {
  Index width = 1;
  for (const Located& rows : located_) width *= rows.width;
  return width;
}

std::shared_ptr<Design> Design::subset(const RowIndices& chosen) const {
  std::vector<MarginPtr> margins;
  for (const MarginPtr& margin : margins_) margins.push_back(margin->subset(chosen));
  return std::make_shared<Design>(std::move(margins));
}

double Design::pass_cost() const {
  return rows() * (0.6 + 0.15 * local_width()) + map().nonZeros();
}

void Design::project(const double* r, double* z) const {
  const Sparse& map = this->map();
  const Index local_size = map.rows();
  const auto project_block = [&](Index begin, Index end, double* out) {
    const Index copies = copies_for(local_size, end - begin);
    double* moments = zeroed_scratch(local_size * copies);
    readers::visit(located_, [=](const auto reader) {
      Index first = begin;
      if constexpr (requires { reader.four_packs(0, Lanes<4>{}); }) {
        const Index stride = copies > 1 ? local_size : 0;
        for (; r && first + 4 <= end; first += 4) {
          reader.prefetch(first);
          const auto packs = reader.four_packs(first, load<Lanes<4>>(r + first));
          for (Index k = 0; k < 4; ++k)
            add_to(moments + k * stride + 4 * reader.cell(first + k), packs[k]);
        }
      }
      sum_rows(first, end, r, moments, local_size, copies,
               [&](Index i, double scale, double* sums) {
                 readers::add_row(reader, i, scale, sums + reader.cell(i) * reader.width);
               });
    });
    vectorised([&] {
      for (Index j = 0; j < size(); ++j) out[j] = column_dot(map, j, moments);
    });
  };
  const Blocks blocks(rows(), block_rows + 16 * local_size);
  if (blocks.count == 1) return project_block(0, rows(), z);
  Eigen::Map<Vector>(z, size()) = sum_blocks(blocks, 1, [&](Index begin, Index end) {
    Vector part(size());
    project_block(begin, end, part.data());
    return part;
  });
}

void Design::project(const Matrix& r, MatrixSpan z) const {
  for (Index k = 0; k < r.cols(); ++k) project(r.col(k).data(), z.col(k).data());
}

Matrix Design::local_coefficients(const MatrixView& coefficients, Index first) const {
  const Sparse& map = this->map();
  Matrix local = Matrix::Zero(map.rows(), coefficients.cols());
  vectorised([&] {
    for (Index k = 0; k < local.cols(); ++k) {
      for (Index j = 0; j < coefficients.rows(); ++j) {
        for_entries(map, first + j,
                    [to = &local(0, k), by = coefficients(j, k)](Index row, auto values) {
                      add_to(to + row, by * values);
                    });
      }
    }
  });
  return local;
}

void Design::accumulate(const double* local, Index begin, Index count, double* out) const {
  accumulate_rows(located_, local, begin, count, out);
}

void Design::accumulate(const MatrixView& coefficients, Index first, MatrixSpan scores) const {
  const Matrix local = local_coefficients(coefficients, first);
  const Blocks blocks(rows(), block_rows);
  parallel_for(blocks.count, pass_cost() / blocks.count, [&](Index block) {
    const Index begin = blocks.begin(block), count = blocks.end(block) - begin;
    for (Index k = 0; k < local.cols(); ++k) {
      accumulate(&local(0, k), begin, count, scores.col(k).data() + begin);
    }
  });
}

Banded Design::gram(const double* weights) const {
  if (hats_) return hats_->gram(weights, rows());
  const Index width = local_width(), local_size = map().rows();
  require(local_size * width <= 2 * limits::matrix_entries, "a design is beyond the limit");
  Index bandwidth = 0;
  for (const MarginPtr& margin : margins_)
    bandwidth = bandwidth * margin->axis()->size() + margin->axis()->bandwidth();
  Banded gram(size(), bandwidth);

  // R'WR is block diagonal: one width × width block for each cell.
  const Index total = local_size * width, copies = copies_for(total, rows());
  double* moments = zeroed_scratch(total * copies);
  readers::visit(located_, [=, count = rows()](const auto reader) {
    sum_rows(0, count, weights, moments, total, copies, [&](Index i, double weight, double* sums) {
      double* block = sums + reader.cell(i) * reader.width * reader.width;
      const auto values = reader.scalars(i);
      for (Index j = 0; j < reader.width; ++j) {
        readers::add_row(reader, i, weight * values[j], block + j * reader.width);
      }
    });
  });
  // Column j of the Gram matrix is C'·(R'WR·Cⱼ), and the bracket is zero outside a few cells.
  Vector spread = Vector::Zero(local_size);
  const Sparse& map = this->map();
  const auto cell_of = [&](const Sparse::InnerIterator& entry) {
    return &spread[entry.index() / static_cast<int>(width) * width];
  };
  vectorised([&] {
    for (Index j = 0; j < size(); ++j) {
      for (Sparse::InnerIterator entry(map, j); entry; ++entry) {
        add_scaled(cell_of(entry), entry.value(), moments + entry.row() * width, width);
      }
      for (Index i = j; i < std::min(size(), j + gram.bandwidth() + 1); ++i)
        gram.lower(i, j) = column_dot(map, i, spread.data());
      for (Sparse::InnerIterator entry(map, j); entry; ++entry)
        std::fill_n(cell_of(entry), width, 0.0);
    }
  });
  return gram;
}

Matrix Design::cross(const Design& other, const double* weights) const {
  if (!has_quick_cross() || !other.has_quick_cross()) {
    Matrix blocks(size(), other.size());
    for (Index j = 0; j < other.size(); ++j) {
      Matrix column = Matrix::Zero(rows(), 1);
      other.accumulate(Matrix::Ones(1, 1), j, column);
      if (weights) column.array() *= Eigen::Map<const Eigen::ArrayXd>(weights, rows());
      project(column.data(), &blocks(0, j));
    }
    return blocks;
  }
  const Index stride = other.map().rows(), total = map().rows() * stride;
  const Index copies = copies_for(total, rows());
  double* moments = zeroed_scratch(total * copies);
  const auto kernel = [=, count = rows()](const auto left, const auto right) {
    sum_rows(0, count, weights, moments, total, copies, [&](Index i, double weight, double* sums) {
      double* corner = sums + left.cell(i) * left.width * stride + right.cell(i) * right.width;
      const auto values = left.scalars(i);
      const auto pack = weight * right.packs(i)[0];
      for (Index j = 0; j < left.width; ++j) add_to(corner + j * stride, values[j] * pack);
    });
  };
  readers::visit_powers(located_[0], [&](const auto& left) {
    readers::visit_powers(other.located_[0], [&](const auto& right) {
      vectorised([&] {
        auto own = kernel;
        own(left, right);
      });
    });
  });
  const Matrix half = times_map(moments, stride, map()).transpose();
  return times_map(half.data(), size(), other.map());
}

}  // namespace cwboost

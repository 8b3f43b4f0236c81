#include "model/predictor.h"

#include <map>

#include "common/parallel.h"

namespace cwboost {

Predictor::Predictor(const std::vector<Term>& terms) {
  std::map<Input, Index> known;
  const auto position = [&](const Input& input) {
    require(input.first && input.second >= 0, "a term needs an axis and a column");
    const auto [entry, fresh] = known.emplace(input, length(inputs_));
    if (fresh) inputs_.push_back(input);
    return entry->second;
  };
  for (const Term& term : terms) {
    require(!term.inputs.empty() && term.inputs.size() <= 3, "a term has one to three axes");
    std::vector<Index> own;
    std::vector<Sparse> maps;
    std::vector<Located> layouts;
    for (const Input& input : term.inputs) {
      own.push_back(position(input));
      maps.push_back(input.first->map_with_means());
      layouts.push_back(input.first->layout());
    }
    const Sparse map = product_map(maps, layouts);
    require(map.cols() == term.coefficients.rows() && term.group >= 0,
            "a term needs one coefficient for each function");
    terms_.push_back({own, map * term.coefficients, term.group});
  }
}

void Predictor::add_to(std::span<const Column> columns, bool by_group, MatrixSpan out) const {
  Index values_per_row = 0;
  for (const auto& [axis, first] : inputs_) {
    require(first + axis->column_count() <= length(columns), "a column is missing");
    values_per_row += axis->layout().values_per_row();
  }
  for (const Column& column : columns)
    require(column.size == out.rows(), "columns differ in length");
  for (const Prepared& term : terms_) {
    require((by_group * term.group + 1) * term.local.cols() <= out.cols(),
            "the output is too narrow");
  }
  const Index count = length(inputs_), block = std::min<Index>(out.rows(), 512), task = 16 * 512;
  const double cost = 3.0 * task * (count + length(terms_));
  parallel_for((out.rows() + task - 1) / task, cost, [&](Index part) {
    Margin::Cells cells(count * block);
    Vector values(values_per_row * block);
    std::vector<Located> located(count), own;
    std::vector<Column> slices;
    for (Index begin = part * task; begin < std::min(out.rows(), (part + 1) * task);
         begin += block) {
      const Index rows = std::min(block, out.rows() - begin);
      double* next_values = values.data();
      for (Index j = 0; j < count; ++j) {
        const auto& [axis, first] = inputs_[j];
        slices.clear();
        for (Index c = 0; c < axis->column_count(); ++c) {
          slices.push_back(columns[first + c].segment(begin, rows));
        }
        axis->locate(slices, &cells[j * block], next_values);
        located[j] = axis->layout();
        located[j].cells = &cells[j * block];
        located[j].values = next_values;
        next_values += block * located[j].values_per_row();
      }
      for (const Prepared& term : terms_) {
        own.clear();
        for (const Index j : term.inputs) own.push_back(located[j]);
        for (Index k = 0; k < term.local.cols(); ++k) {
          accumulate_rows(own, &term.local(0, k), 0, rows,
                          &out(begin, by_group * term.group * term.local.cols() + k));
        }
      }
    }
  });
}

}  // namespace cwboost

#include "greedy/cross_gram.h"

#include "common/parallel.h"

namespace cwboost {

CrossGram::CrossGram(Designs designs, Vector weights, std::shared_ptr<CrossGram> whole)
    : designs_(std::move(designs)),
      weights_(std::move(weights)),
      whole_(std::move(whole)),
      starts_{0},
      columns_(designs_.size()) {
  for (const auto& design : designs_) starts_.push_back(starts_.back() + design->size());
}

const Matrix& CrossGram::column(Index j) {
  Cached& cached = columns_[j];
  const std::lock_guard lock(cached.computing);
  if (cached.ready) return cached.blocks;
  const Design& chosen = *designs_[j];
  const double* weights = weights_.size() ? weights_.data() : nullptr;
  const Matrix* whole = whole_ ? &whole_->column(j) : nullptr;
  cached.blocks.resize(starts_.back(), chosen.size());
  parallel_for(length(designs_), 3 * chosen.pass_cost(), [&](Index k) {
    const Design& other = *designs_[k];
    auto block = cached.blocks.middleRows(starts_[k], other.size());
    if (columns_[k].ready) {
      block = columns_[k].blocks.middleRows(starts_[j], chosen.size()).transpose();
      return;
    }
    // Always the lower design on the left, so that no bit depends on which column came first.
    block =
        k <= j ? other.cross(chosen, weights) : Matrix(chosen.cross(other, weights).transpose());
    if (whole) block = whole->middleRows(starts_[k], other.size()) - block;
  });
  cached.ready = true;
  return cached.blocks;
}

}  // namespace cwboost

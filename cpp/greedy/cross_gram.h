#pragma once

#include <atomic>
#include <mutex>

#include "design/design.h"

namespace cwboost {

/// The blocks Bₖ'WBⱼ of all designs, computed a column j at a time when first asked for.
/// Threads may share it.
class CrossGram {
 public:
  /// With `whole`, this is that matrix minus the one of these rows: a fold needs only its own.
  CrossGram(Designs designs, Vector weights, std::shared_ptr<CrossGram> whole = nullptr);

  const Matrix& column(Index j);
  /// Where design j's rows start in a column; `start(count)` is the number of rows.
  Index start(Index j) const { return starts_[j]; }

 private:
  struct Cached {
    std::mutex computing;
    std::atomic<bool> ready = false;
    Matrix blocks;
  };

  Designs designs_;
  Vector weights_;
  std::shared_ptr<CrossGram> whole_;
  std::vector<Index> starts_;
  std::vector<Cached> columns_;
};

}  // namespace cwboost

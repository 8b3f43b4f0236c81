#pragma once

#include "learner/learner.h"

namespace cwboost {

/// A ridge on a factor's levels about a free common mean. Its penalty, I − 11'/L, is dense, but
/// the fit has a closed form that costs O(L).
std::unique_ptr<Learner> pooled_learner(const LearnerSpec& spec, const Banded& gram);
/// Its λ, as stated or by its degrees of freedom.
double pooled_lambda(const LearnerSpec& spec, const Banded& gram);

}  // namespace cwboost

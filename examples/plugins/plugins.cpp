// A loss and a base-learner for cwboost. They need no header or library of the package.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

extern "C" {

// log cosh(y − f): quadratic for small residuals, linear for large ones.
double log_cosh(double y, double f) {
  const double size = std::abs(y - f);
  return size + std::log1p(std::exp(-2 * size)) - std::log(2.0);
}

double log_cosh_gradient(double y, double f) { return std::tanh(f - y); }

// A stump on the first column, cut at the best of 255 evenly spaced points.
// Its parameters are the cut, the value below it, and the value elsewhere (NaN included).
void stump_fit(const double* x, std::int64_t rows, std::int64_t columns, const double* residuals,
               const double* weights, double* parameters) {
  constexpr int bins = 256;
  double low = INFINITY, high = -INFINITY;
  for (std::int64_t i = 0; i < rows; ++i) {
    low = std::min(low, x[i * columns]);
    high = std::max(high, x[i * columns]);
  }
  const double width = (high - low) / bins;
  std::array<double, bins> sums{}, counts{};
  double sum = 0, count = 0;
  for (std::int64_t i = 0; i < rows; ++i) {
    const double position = (x[i * columns] - low) / width;
    const int bin = position < bins ? static_cast<int>(position) : bins - 1;
    sums[bin] += weights[i] * residuals[i];
    counts[bin] += weights[i];
    sum += weights[i] * residuals[i];
    count += weights[i];
  }
  double left_sum = 0, left_count = 0, best_gain = 0;
  for (int bin = 0; bin + 1 < bins; ++bin) {
    left_sum += sums[bin];
    left_count += counts[bin];
    if (counts[bin] == 0 || count - left_count < 1e-9 * count) continue;
    const double left = left_sum / left_count, right = (sum - left_sum) / (count - left_count);
    const double gain = left * left_sum + right * (sum - left_sum);
    if (gain <= best_gain) continue;
    best_gain = gain;
    parameters[0] = low + (bin + 1) * width;
    parameters[1] = left;
    parameters[2] = right;
  }
}

void stump_predict(const double* x, std::int64_t rows, std::int64_t columns,
                   const double* parameters, double* out) {
  for (std::int64_t i = 0; i < rows; ++i) {
    out[i] = x[i * columns] < parameters[0] ? parameters[1] : parameters[2];
  }
}
}

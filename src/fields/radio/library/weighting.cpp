#include "fields/radio/library/weighting.hpp"

#include <algorithm>
#include <cmath>

namespace nufft::radio {

WeightGrid::WeightGrid(const SkyGrid& sky, Weighting weighting, double robust)
    : sky_(sky), weighting_(weighting), robust_(robust) {
  if (weighting != Weighting::natural)
    cells_.resize(std::max<std::int64_t>(sky.rows / 2, 1) * sky.columns);
}

std::int64_t WeightGrid::cell_of(const double* uvw, double hertz) const {
  const double cycles = (uvw[1] < 0 ? -hertz : hertz) / light_speed * sky_.pixel;
  const std::int64_t middle = sky_.columns / 2;
  const auto columns = static_cast<double>(sky_.columns);
  const double column = std::floor(uvw[0] * cycles * columns) + static_cast<double>(middle);
  const double cell =
      std::floor(uvw[1] * cycles * static_cast<double>(sky_.rows)) * columns + column;
  const bool is_within =
      column >= 0 && column < columns && cell < static_cast<double>(cells_.size());
  return is_within ? static_cast<std::int64_t>(cell) : -1;
}

void WeightGrid::count(const double* uvw, double hertz, double weight) {
  if (!cells_.empty()) {
    const std::int64_t cell = cell_of(uvw, hertz);
    if (cell < 0) return;
    cells_[cell] += weight;
  }
  total_ += weight;
}

void WeightGrid::finish_counting() {
  if (total_ == 0) return;
  double mean_density = 0;
  for (const double density : cells_) mean_density += density * (density / total_);
  const double briggs_scale = std::pow(5 * std::pow(10.0, -robust_), 2) / mean_density;
  double sum = cells_.empty() ? total_ : 0;
  for (double& cell : cells_) {
    if (cell == 0) continue;
    const double factor = 1 / (weighting_ == Weighting::uniform ? cell : 1 + cell * briggs_scale);
    sum += cell * factor;
    cell = factor;
  }
  scale_ = 1 / sum;
}

}  // namespace nufft::radio

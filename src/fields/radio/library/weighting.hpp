// Uniform and Briggs weights, as WSClean defines them.

#pragma once

#include <cstdint>
#include <vector>

#include "fields/radio/library/geometry.hpp"
#include "nufft/radio.hpp"

namespace nufft::radio {

/// The weights of one image. Every sample is counted first; then each can be weighed.
class WeightGrid {
 public:
  WeightGrid(const SkyGrid& sky, Weighting weighting, double robust);

  /// `weight` is the sample's own, and above 0.
  void count(const double* uvw, double hertz, double weight);
  void finish_counting();
  /// The sample's share of the sum of all imaging weights.
  [[nodiscard]] double weigh(const double* uvw, double hertz, double weight) const {
    if (cells_.empty()) return weight * scale_;
    const std::int64_t cell = cell_of(uvw, hertz);
    return cell < 0 ? 0 : weight * cells_[cell] * scale_;
  }
  /// Whether any sample has a weight.
  [[nodiscard]] bool has_weight() const { return scale_ > 0; }

  static double bytes(const SkyGrid& sky, Weighting weighting) {
    return weighting == Weighting::natural ? 0 : 4 * static_cast<double>(sky.pixels());
  }

 private:
  /// In the half of the image's Fourier grid that has v >= 0; -1 beyond it.
  [[nodiscard]] std::int64_t cell_of(const double* uvw, double hertz) const;

  SkyGrid sky_;
  Weighting weighting_;
  double robust_;
  std::vector<double> cells_;  ///< The sums of the weights, and afterwards their factors.
  double total_ = 0;
  double scale_ = 0;
};

}  // namespace nufft::radio

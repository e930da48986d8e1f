#pragma once

#include <optional>
#include <vector>

#include "fields/radio/library/imager.hpp"
#include "operator/operator.hpp"

namespace nufft::radio {

/// From a sky image to visibilities. Its adjoint is the dirty image, with the samples' weights. The
/// sky is real: the forward map reads only the real parts of an image, and the adjoint's imaginary
/// parts are 0.
template <typename Real>
class SkyOperator : public Operator {
 public:
  SkyOperator(Device& device, const Design& design)
      : Operator(device, sizeof(Real) == 8), design_(design), imager_(device, design) {}

  /// One set for all vectors, or for a cube one for each image, all with as many samples. Their
  /// arrays are in host memory, and must last until the next call.
  void set_samples(std::vector<WeightedCoverage<Real>> sets);
  /// The imager, with the samples of this one of `count` vectors.
  Imager<Real>& imager_for(std::int64_t vector, std::int64_t count);
  /// Puts the point spread function of each of `count` images into its imaginary parts.
  void add_point_spread(std::complex<Real>* images, std::int64_t count);

  [[nodiscard]] std::int64_t rows() const override { return sets_.at(0).coverage.samples(); }
  [[nodiscard]] std::int64_t columns() const override { return design_.sky.pixels(); }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  void prepare(Direction direction, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;

 private:
  [[nodiscard]] std::int64_t set_of(std::int64_t vector, std::int64_t count) const {
    return vector * std::ssize(sets_) / count;
  }
  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;

  Design design_;
  Imager<Real> imager_;
  std::vector<WeightedCoverage<Real>> sets_;
  std::optional<std::int64_t> sorted_set_;
};

}  // namespace nufft::radio

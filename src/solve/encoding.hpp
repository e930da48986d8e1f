#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "backend/buffer.hpp"
#include "backend/vector_work.hpp"
#include "solve/inverse_design.hpp"
#include "solve/toeplitz.hpp"
#include "transform/device_points.hpp"
#include "transform/transform.hpp"

namespace nufft {

/// An InputError about one weight, which lets a caller name the array that it came from.
class NUFFT_EXPORT WeightError : public InputError {
 public:
  WeightError(std::string_view array, std::int64_t point_index, double weight);
  std::int64_t index;
  double value;
};

/// The operator A that the inverse undoes: coil maps, then type 2. Images are [sets, batch,
/// modes...] and values [sets, batch, coils, points], in the device's memory.
template <typename Real>
class Encoding {
 public:
  using Complex = std::complex<Real>;

  /// With `fixed_design` it computes by that design, whatever it would have chosen.
  Encoding(Device& device, Options options, const SolverOptions& solver,
           std::optional<InverseDesign> fixed_design = std::nullopt);

  /// These take host memory too, and are as `InversePlan`'s.
  void set_points(const Points& points);
  void set_weights(std::span<const Real> weights);
  void set_coil_maps(std::span<const Complex> maps);
  /// Builds the Toeplitz kernel if it is due, and allocates all that the operators need.
  void prepare(std::int64_t batch);

  /// A
  void forward(const Complex* images, Complex* values, std::int64_t batch);
  /// A^H W
  void adjoint(const Complex* values, Complex* images, std::int64_t batch);
  /// A^H W A
  void normal(const Complex* images, Complex* products, std::int64_t batch);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] std::int64_t modes() const { return modes_; }
  [[nodiscard]] std::int64_t coils() const { return maps_.empty() ? 1 : maps_.size() / modes_; }
  /// These throw an InputError before `set_points` has succeeded.
  [[nodiscard]] const Points& points() const;
  [[nodiscard]] const InverseDesign& design() const;

 private:
  void plan();
  /// Each image as its coils see it.
  const Complex* through_coils(const Complex* images, std::int64_t batch);
  /// Where to leave coil images, so that `combine_coils` turns them into `images`.
  [[nodiscard]] Complex* coil_images_for(Complex* images) const {
    return maps_.empty() ? images : coil_images_.data();
  }
  void combine_coils(Complex* images, std::int64_t batch);

  Device* device_;
  Options options_;
  SolverOptions solver_;
  std::optional<InverseDesign> fixed_design_;
  std::int64_t modes_ = 0;
  VectorWork<Real> work_;
  DevicePoints points_;
  Buffer<Real> weights_;
  Buffer<Complex> maps_;
  Buffer<Complex> coil_images_;
  Buffer<Complex> values_;  ///< Between the two transforms of `normal`.
  std::optional<InverseDesign> design_;
  std::optional<Transform<Real>> transform_;
  std::optional<ToeplitzOperator<Real>> toeplitz_;
};

}  // namespace nufft

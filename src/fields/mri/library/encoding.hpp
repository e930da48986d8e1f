#pragma once

#include <optional>
#include <string_view>

#include "fields/mri/library/inverse_design.hpp"
#include "operator/chain.hpp"
#include "operator/diagonal.hpp"
#include "operator/toeplitz.hpp"
#include "transform/device_points.hpp"

namespace nufft {

/// The operator that the inverse undoes: coil maps, then type 2. An image is [modes...], and its
/// values are [coils, points]. It holds copies of all its arrays, and makes its parts anew when
/// they change.
template <typename Real>
class Encoding : public OperatorWrapper {
 public:
  /// With `fixed_design` it computes by that design, whatever it would have chosen.
  Encoding(Device& device, Options options, const SolverOptions& solver,
           std::optional<InverseDesign> fixed_design = std::nullopt);

  /// These take host memory too, and are as `InversePlan`'s.
  void set_points(const Points& points);
  void set_weights(std::span<const Real> weights);
  void set_coil_maps(std::span<const std::complex<Real>> maps);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] std::int64_t coils() const { return maps_ ? maps_->copies() : 1; }
  /// These, and the operator's own functions, throw an InputError before `set_points` has
  /// succeeded.
  [[nodiscard]] const Points& points() const;
  [[nodiscard]] const InverseDesign& design() const;

  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;

 private:
  [[nodiscard]] Operator& wrapped() const override;
  void plan();
  void compose();

  Options options_;
  SolverOptions solver_;
  std::optional<InverseDesign> fixed_design_;
  std::int64_t modes_ = 0;
  DevicePoints points_;
  Buffer<Real> weights_;

  std::optional<InverseDesign> design_;
  std::optional<Diagonal<Real>> maps_;
  std::optional<TransformOperator<Real>> transform_;
  std::optional<ToeplitzOperator<Real>> toeplitz_;
  std::optional<Chain> chain_;
  Operator* whole_ = nullptr;  ///< The last of those that is in use.
};

}  // namespace nufft

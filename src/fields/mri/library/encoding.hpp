#pragma once

#include <optional>
#include <vector>

#include "fields/mri/library/coil_operator.hpp"
#include "fields/mri/library/inverse_design.hpp"
#include "fields/mri/library/off_resonance.hpp"
#include "operator/toeplitz.hpp"
#include "transform/device_points.hpp"

namespace nufft {

/// The operator that the inverse undoes: coil maps, then type 2 with any off-resonance. An image is
/// [modes...], and its values are [coils, points]. It holds copies of all its arrays, and makes its
/// parts anew when they change.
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
  /// These are shared, and not copied.
  void set_coil_maps(mri::MapSets<Real> maps);
  /// Until the next points, it plans nothing when its other arrays change.
  void drop_points() { design_.reset(); }
  /// Null for none.
  void set_off_resonance(std::shared_ptr<const mri::OffResonance> off_resonance);
  /// Which solver the design leaves room for.
  void set_solver(EncodingSize::Solver solver);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] std::int64_t coils() const { return std::max<std::int64_t>(size_.coils, 1); }
  /// These, and the operator's own functions, throw an InputError before `set_points` has
  /// succeeded.
  [[nodiscard]] const Points& points() const;
  [[nodiscard]] const InverseDesign& design() const;

  /// values^H W values for each image's values, which are in the device's memory.
  [[nodiscard]] std::vector<double> energies(ConstVectors values, std::int64_t count) const;

  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;

 private:
  [[nodiscard]] Operator& wrapped() const override;
  void plan();
  void compose();
  void compose_coils();
  /// Gives up the parts that `change` makes wrong, and then makes them anew.
  template <typename Change>
  void replan(Change change);

  Options options_;
  SolverOptions solver_;
  std::optional<InverseDesign> fixed_design_;
  std::int64_t modes_ = 0;
  DevicePoints points_;
  Buffer<Real> weights_;

  EncodingSize size_;
  std::optional<mri::MapSets<Real>> shared_maps_;
  std::shared_ptr<const mri::OffResonance> off_resonance_;

  std::optional<InverseDesign> design_;
  std::optional<mri::MapStore<Real>> maps_;
  std::optional<TransformOperator<Real>> transform_;
  std::optional<ToeplitzOperator<Real>> toeplitz_;
  std::optional<mri::OffResonanceOperator<Real>> segments_;
  std::optional<mri::CoilOperator<Real>> coil_operator_;
  Operator* each_coil_ = nullptr;
  Operator* whole_ = nullptr;  ///< The last of those that is in use.
};

}  // namespace nufft

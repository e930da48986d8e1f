#pragma once

#include "operator/operator.hpp"
#include "transform/type3.hpp"

namespace nufft {

/// The map from targets to sources. Its adjoint is type 3, with the sources' weights, just as type
/// 1 is the adjoint of type 2.
template <typename Real>
class Type3Operator : public Operator {
 public:
  /// The design's clouds must hold every source and target that it is given.
  Type3Operator(Device& device, const Options& options, const Type3Design& design);

  /// The sources may be several sets, which share the targets and are taken one after another. All
  /// three arrays may be in host memory too, and must last until they are replaced.
  void set_points(const Points& sources, const Points& targets, std::span<const Real> weights);

  [[nodiscard]] std::int64_t rows() const override { return sources_.count; }
  [[nodiscard]] std::int64_t columns() const override { return targets_.count; }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;
  [[nodiscard]] std::vector<Gridding> griddings(Direction direction) const override;

 private:
  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;
  void take_set(std::int64_t set);
  void apply_to_sets(Direction direction, ConstVectors input, Vectors output, std::int64_t count);

  Options options_;
  Type3Design design_;
  Type3<Real> transform_;
  Points sources_, targets_;
  std::span<const Real> weights_;
};

}  // namespace nufft

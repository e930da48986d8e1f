#pragma once

#include "operator/operator.hpp"
#include "transform/transform.hpp"

namespace nufft {

/// Type 2, from modes to points. Its adjoint is type 1, with the points' weights.
template <typename Real>
class TransformOperator : public Operator {
 public:
  /// It keeps the window and the grid of `design`, whatever the planner would choose for this
  /// device, except along the axis of a stack. See `Plan::expect_type` for `expected_type`.
  TransformOperator(Device& device, const Options& options, const Design& design,
                    int expected_type = 0);

  /// Drops any weights. Throws a CoordinateError. Both arrays may be in host memory too, and must
  /// last as long as `exact` or `griddings` may be called.
  void set_points(const Points& points);
  void set_weights(std::span<const Real> weights);

  [[nodiscard]] const Options& options() const { return transform_.options(); }
  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] const Points& points() const { return points_; }

  [[nodiscard]] std::int64_t rows() const override { return points_.count; }
  [[nodiscard]] std::int64_t columns() const override { return design_.grid.mode_count(); }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;
  [[nodiscard]] double normal_error() const override;
  [[nodiscard]] std::vector<Gridding> griddings(Direction direction) const override;

 private:
  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;

  Design design_;
  Transform<Real> transform_;
  Points points_;
  std::span<const Real> weights_;
};

}  // namespace nufft

#include "operator/transform.hpp"

#include <algorithm>

#include "math/kaiser_bessel.hpp"
#include "operator/exact_sum.hpp"
#include "plan/gpu_policy.hpp"

namespace nufft {
namespace {

Options following(const Design& design, Options options) {
  if (!design.gridding) options.compute.backend = Backend::direct;
  return options;
}

}  // namespace

template <typename Real>
TransformOperator<Real>::TransformOperator(Device& device, const Options& options,
                                           const Design& design, int expected_type)
    : Operator(device, sizeof(Real) == 8),
      design_(design),
      transform_(device, following(design, options),
                 design.gridding ? std::optional(design.grid) : std::nullopt) {
  transform_.expect_type(expected_type);
  transform_.forgo_steps();
}

template <typename Real>
void TransformOperator<Real>::set_points(const Points& points) {
  weights_ = {};
  transform_.set_points(points);
  points_ = points;
}

template <typename Real>
void TransformOperator<Real>::set_weights(std::span<const Real> weights) {
  transform_.set_weights(weights);
  weights_ = weights;
}

template <typename Real>
void TransformOperator<Real>::forward(ConstVectors input, Vectors output, std::int64_t count) {
  transform_.type2(input.as<Real>(), output.as<Real>(), count / points_.sets);
}

template <typename Real>
void TransformOperator<Real>::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  transform_.type1(input.as<Real>(), output.as<Real>(), count / points_.sets);
}

template <typename Real>
double TransformOperator<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  double bytes = design_.memory_bytes;
  if (design_.gridding) {
    const Workload workload{is_double(), points_.count, points_.sets, count / points_.sets};
    bytes = std::max(
        bytes, design_for_grid(design_.grid, workload, device().hardware(), bytes).memory_bytes);
  }
  return bytes + Operator::bytes_needed(direction, count);
}

/// The two types are each other's adjoints however coarse the window is, but deconvolution
/// magnifies their rounding.
template <typename Real>
double TransformOperator<Real>::normal_error() const {
  const GridPlan& grid = design_.grid;
  double gain = 1;
  for (const GridAxis& axis : std::span(grid.axes).first(design_.gridding ? grid.dimensions : 0)) {
    gain *= rounding_gain(axis.modes, axis.cells, grid.width, axis.beta);
  }
  double rounding = Operator::normal_error();
  if (design_.gridding && uses_coarse_sums(grid, is_double(), device().hardware()))
    rounding += 2 * coarse_sum_error;
  return (1 + gain / 8) * rounding;
}

template <typename Real>
std::vector<Gridding> TransformOperator<Real>::griddings(Direction direction) const {
  using enum Gridding::Input;
  return {{design_.grid, points_, weights_.empty() ? nullptr : weights_.data(),
           direction == Direction::adjoint ? at_points : at_modes}};
}

template <typename Real>
Numbers TransformOperator<Real>::exact_sum(Direction direction,
                                           std::span<const std::complex<double>> input,
                                           std::int64_t count, const Indices& chosen) const {
  return exact_transform(device(), direct_sum_for<double, double>(options(), points_), weights_,
                         direction, input, count, chosen);
}

template class TransformOperator<float>;
template class TransformOperator<double>;

}  // namespace nufft

#include "operator/type3.hpp"

#include "operator/exact_sum.hpp"

namespace nufft {

template <typename Real>
Type3Operator<Real>::Type3Operator(Device& device, const Options& options,
                                   const Type3Design& design)
    : Operator(device, sizeof(Real) == 8),
      options_(options),
      design_(design),
      transform_(device, options, design) {}

template <typename Real>
void Type3Operator<Real>::set_points(const Points& sources, const Points& targets,
                                     std::span<const Real> weights) {
  sources_ = sources;
  targets_ = targets;
  weights_ = weights;
  if (sources.sets == 1) take_set(0);
}

template <typename Real>
void Type3Operator<Real>::take_set(std::int64_t set) {
  Points points = sources_;
  points.sets = 1;
  for (int axis = 0; axis < points.dimensions && points.count > 0; ++axis) {
    points.axes[axis] = static_cast<const std::byte*>(points.axes[axis]) +
                        set * points.count * points.stride * (points.is_double ? 8 : 4);
  }
  transform_.set_points(points, targets_);
  if (!weights_.empty()) transform_.set_weights(weights_.subspan(set * points.count, points.count));
}

template <typename Real>
void Type3Operator<Real>::apply_to_sets(Direction direction, ConstVectors input, Vectors output,
                                        std::int64_t count) {
  const std::int64_t batch = count / sources_.sets;
  const auto execute =
      direction == Direction::adjoint ? &Type3<Real>::execute : &Type3<Real>::execute_adjoint;
  for (std::int64_t set = 0; set < sources_.sets; ++set) {
    if (sources_.sets > 1) take_set(set);
    (transform_.*execute)(input.as<Real>() + set * batch * inputs(direction),
                          output.as<Real>() + set * batch * outputs(direction), batch);
  }
}

template <typename Real>
void Type3Operator<Real>::forward(ConstVectors input, Vectors output, std::int64_t count) {
  apply_to_sets(Direction::forward, input, output, count);
}

template <typename Real>
void Type3Operator<Real>::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  apply_to_sets(Direction::adjoint, input, output, count);
}

template <typename Real>
double Type3Operator<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  const double scaled_input =
      direction == Direction::adjoint ? 0 : bytes_of(design_.vectors_per_pass, columns());
  return design_.memory_bytes + scaled_input + Operator::bytes_needed(direction, count);
}

template <typename Real>
std::vector<Gridding> Type3Operator<Real>::griddings(Direction direction) const {
  if (!design_.gridding) return {};
  using enum Gridding::Input;
  const bool from_sources = direction == Direction::adjoint;
  return {
      {design_.spreading, sources_, weights_.empty() ? nullptr : weights_.data(),
       from_sources ? at_points : none, false, "points"},
      {design_.evaluation, targets_, nullptr, from_sources ? none : at_points, true, "targets"}};
}

template <typename Real>
Numbers Type3Operator<Real>::exact_sum(Direction direction,
                                       std::span<const std::complex<double>> input,
                                       std::int64_t count, const Indices& chosen) const {
  return exact_transform(device(), direct_sum_for<double, double>(options_, sources_, targets_),
                         weights_, direction, input, count, chosen);
}

template class Type3Operator<float>;
template class Type3Operator<double>;

}  // namespace nufft

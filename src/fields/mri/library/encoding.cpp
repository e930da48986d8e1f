#include "fields/mri/library/encoding.hpp"

#include <fmt/format.h>

#include <cmath>

#include "backend/budget.hpp"
#include "solve/weights.hpp"

namespace nufft {

template <typename Real>
Encoding<Real>::Encoding(Device& device, Options options, const SolverOptions& solver,
                         std::optional<InverseDesign> fixed_design)
    : OperatorWrapper(device, sizeof(Real) == 8),
      options_(std::move(options)),
      solver_(solver),
      fixed_design_(fixed_design),
      points_(device),
      weights_(device) {
  validate(options_, sizeof(Real) == 8);
  if (options_.external_workspace)
    throw InputError("the inverse holds its own workspace; leave external_workspace off");
  modes_ = checked_product(options_.modes, "the modes");
}

template <typename Real>
void Encoding<Real>::compose() {
  whole_ = &*transform_;
  if (design_->toeplitz) whole_ = &toeplitz_.emplace(*transform_, *design_->toeplitz);
  if (maps_) whole_ = &chain_.emplace(*whole_, *maps_);
}

template <typename Real>
void Encoding<Real>::plan() {
  design_.reset();
  chain_.reset();
  toeplitz_.reset();
  transform_.reset();
  const Points& points = points_.view();
  const InverseDesign design =
      fixed_design_
          ? *fixed_design_
          : choose_inverse_design(options_, solver_,
                                  {is_double(), points.count, points.sets, options_.batch},
                                  maps_ ? coils() : 0, device().hardware(),
                                  available_bytes(device(), options_.compute));
  Options options = options_;
  options.batch *= coils();
  options.expected_points = 0;
  // The transform gets its share of the memory, and no more.
  if (design.transform.gridding && !fixed_design_)
    options.compute.memory_limit = std::llround(std::ceil(design.transform.memory_bytes)) + 1;
  transform_.emplace(device(), options, design.transform);
  transform_->set_points(points);
  transform_->set_weights(weights_.span());
  design_ = design;
  compose();
}

template <typename Real>
void Encoding<Real>::set_points(const Points& points) {
  design_.reset();
  weights_.resize(0);
  validate_points(points, options_);
  points_.assign(points);
  plan();
}

template <typename Real>
void Encoding<Real>::set_weights(std::span<const Real> weights) {
  static_cast<void>(design());
  Buffer<Real> held(device(), weights);
  require_least_squares_weights(device(), held);
  transform_->set_weights(held.span());
  weights_ = std::move(held);
  compose();
}

template <typename Real>
void Encoding<Real>::set_coil_maps(std::span<const std::complex<Real>> maps) {
  if (std::ssize(maps) % modes_ != 0) {
    throw InputError(
        fmt::format("coil maps have {} numbers, which is no multiple of the {} modes {}",
                    maps.size(), modes_, format_shape(options_.modes)));
  }
  if (std::ssize(maps) == (maps_ ? maps_->rows() : 0)) {
    if (maps_) maps_->set_factors(maps);
    return;
  }
  const bool has_points = std::exchange(design_, std::nullopt).has_value();
  maps_.reset();
  if (!maps.empty()) maps_.emplace(device(), maps, modes_);
  if (has_points) plan();
}

template <typename Real>
double Encoding<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  const double copies =
      static_cast<double>(points().sets * points().count) * 8 * (points().dimensions + 1);
  return copies + wrapped().bytes_needed(direction, count);
}

template <typename Real>
Operator& Encoding<Real>::wrapped() const {
  static_cast<void>(design());
  return *whole_;
}

template <typename Real>
const Points& Encoding<Real>::points() const {
  static_cast<void>(design());
  return points_.view();
}

template <typename Real>
const InverseDesign& Encoding<Real>::design() const {
  if (!design_) throw InputError("the plan has no points; call set_points first");
  return *design_;
}

template class Encoding<float>;
template class Encoding<double>;

}  // namespace nufft

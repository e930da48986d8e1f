#include "solve/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "backend/budget.hpp"

namespace nufft {
namespace {

template <typename Real>
void require_positive(VectorWork<Real>& work, Device& device, const Buffer<Real>& weights) {
  const Buffer<double> negated_least(device, 1);
  work.reduce(1, weights.size(), FindLeastWeight<Real>{{}, weights.data(), negated_least.data()});
  if (negated_least.download()[0] <= 0) return;
  const std::vector<Real> all = weights.download();
  const auto bad = std::ranges::find_if(
      all, [](Real weight) { return !(weight >= 0 && std::isfinite(weight)); });
  throw WeightError("weights", bad - all.begin(), *bad);
}

}  // namespace

WeightError::WeightError(std::string_view array, std::int64_t point_index, double weight)
    : InputError(
          fmt::format("{}: weight {} is {:g}; the inverse has a minimum only if every weight "
                      "is finite and none is negative",
                      array, point_index, weight)),
      index(point_index),
      value(weight) {}

template <typename Real>
Encoding<Real>::Encoding(Device& device, Options options, const SolverOptions& solver,
                         std::optional<InverseDesign> fixed_design)
    : device_(&device),
      options_(std::move(options)),
      solver_(solver),
      fixed_design_(fixed_design),
      work_(device),
      points_(device),
      weights_(device),
      maps_(device),
      coil_images_(device),
      values_(device) {
  validate(options_, sizeof(Real) == 8);
  if (options_.external_workspace)
    throw InputError("the inverse holds its own workspace; leave external_workspace off");
  modes_ = checked_product(options_.modes, "the modes");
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
void Encoding<Real>::plan() {
  design_.reset();
  toeplitz_.reset();
  transform_.reset();
  coil_images_.clear();
  values_.clear();
  const Points& points = points_.view();
  const InverseDesign design =
      fixed_design_
          ? *fixed_design_
          : choose_inverse_design(options_, solver_,
                                  {sizeof(Real) == 8, points.count, points.sets, options_.batch},
                                  maps_.size() / modes_, device_->hardware(),
                                  available_bytes(*device_, options_.compute));
  Options options = options_;
  options.batch *= coils();
  options.expected_points = 0;
  // The transform gets its share of the memory, and no more.
  if (design.transform.gridding) {
    if (!fixed_design_)
      options.compute.memory_limit = std::llround(std::ceil(design.transform.memory_bytes)) + 1;
    transform_.emplace(*device_, options, design.transform.grid);
  } else {
    options.compute.backend = Backend::direct;
    transform_.emplace(*device_, options);
  }
  transform_->set_points(points);
  transform_->set_weights(weights_.span());
  design_ = design;
}

template <typename Real>
void Encoding<Real>::set_weights(std::span<const Real> weights) {
  const std::int64_t count = points().count * points().sets;
  if (!weights.empty() && std::ssize(weights) != count) {
    throw InputError(
        fmt::format("weights has {} numbers, but there are {} points", weights.size(), count));
  }
  Buffer<Real> held(*device_, weights);
  require_positive(work_, *device_, held);
  toeplitz_.reset();
  weights_ = std::move(held);
  transform_->set_weights(weights_.span());
}

template <typename Real>
void Encoding<Real>::set_coil_maps(std::span<const Complex> maps) {
  if (std::ssize(maps) % modes_ != 0) {
    throw InputError(
        fmt::format("coil maps have {} numbers, which is no multiple of the {} modes {}",
                    maps.size(), modes_, format_shape(options_.modes)));
  }
  const bool same_count = std::ssize(maps) == maps_.size();
  maps_.upload(maps);
  if (design_ && !same_count) plan();
}

template <typename Real>
void Encoding<Real>::prepare(std::int64_t batch) {
  const std::int64_t vectors = checked_product({points().sets, batch, coils()}, "the coil images");
  if (!maps_.empty()) coil_images_.resize(checked_product({vectors, modes_}, "the coil images"));
  if (!design_->toeplitz)
    return values_.resize(checked_product({vectors, points().count}, "the values"));
  if (!toeplitz_)
    toeplitz_.emplace(*device_, *transform_, points(), design_->toeplitz_vectors_per_pass);
  if (batch > 0) toeplitz_->prepare(batch * coils());
}

template <typename Real>
auto Encoding<Real>::through_coils(const Complex* images, std::int64_t batch) -> const Complex* {
  if (maps_.empty()) return images;
  work_.apply(points().sets * batch * coils(), modes_,
              Modulate<Real>{modes_, coils(), images, maps_.data(), coil_images_.data()});
  return coil_images_.data();
}

template <typename Real>
void Encoding<Real>::combine_coils(Complex* images, std::int64_t batch) {
  if (maps_.empty()) return;
  work_.apply(points().sets * batch, modes_,
              Demodulate<Real>{modes_, coils(), coil_images_.data(), maps_.data(), images});
}

template <typename Real>
void Encoding<Real>::forward(const Complex* images, Complex* values, std::int64_t batch) {
  prepare(batch);
  transform_->type2(through_coils(images, batch), values, batch * coils());
}

template <typename Real>
void Encoding<Real>::adjoint(const Complex* values, Complex* images, std::int64_t batch) {
  prepare(batch);
  transform_->type1(values, coil_images_for(images), batch * coils());
  combine_coils(images, batch);
}

template <typename Real>
void Encoding<Real>::normal(const Complex* images, Complex* products, std::int64_t batch) {
  prepare(batch);
  if (!toeplitz_) {
    forward(images, values_.data(), batch);
    return adjoint(values_.data(), products, batch);
  }
  toeplitz_->apply(through_coils(images, batch), coil_images_for(products), batch * coils());
  combine_coils(products, batch);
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

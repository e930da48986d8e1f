#include "fields/mri/library/encoding.hpp"

#include <fmt/format.h>

#include <cmath>

#include "backend/budget.hpp"
#include "fields/mri/library/coil_steps.hpp"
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
void Encoding<Real>::compose_coils() {
  whole_ = each_coil_;
  if (shared_maps_ && !maps_) maps_.emplace(device(), *shared_maps_, options_, design_->holds_maps);
  if (maps_) whole_ = &coil_operator_.emplace(*each_coil_, *maps_, design_->coils_per_pass);
}

template <typename Real>
void Encoding<Real>::compose() {
  const InverseDesign design = *std::exchange(design_, std::nullopt);
  each_coil_ = &*transform_;
  if (design.toeplitz) each_coil_ = &toeplitz_.emplace(*transform_, *design.toeplitz);
  if (off_resonance_) each_coil_ = &segments_.emplace(*transform_, off_resonance_);
  design_ = design;
  compose_coils();
}

template <typename Real>
void Encoding<Real>::plan() {
  design_.reset();
  coil_operator_.reset();
  segments_.reset();
  toeplitz_.reset();
  transform_.reset();
  if (shared_maps_ && !fixed_design_) maps_.reset();
  const Points& points = points_.view();
  const InverseDesign design =
      fixed_design_
          ? *fixed_design_
          : choose_inverse_design(options_, solver_,
                                  {is_double(), points.count, points.sets, options_.batch}, size_,
                                  device().hardware(), available_bytes(device(), options_.compute));
  Options options = transform_options(options_, size_.segments > 0, is_double());
  options.batch *= design.coils_per_pass;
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
template <typename Change>
void Encoding<Real>::replan(Change change) {
  const bool has_points = std::exchange(design_, std::nullopt).has_value();
  change();
  if (has_points) plan();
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
  if (toeplitz_) compose();  // For a new kernel.
}

template <typename Real>
void Encoding<Real>::set_coil_maps(std::span<const std::complex<Real>> maps) {
  if (std::ssize(maps) % modes_ != 0) {
    throw InputError(
        fmt::format("coil maps have {} numbers, which is no multiple of the {} modes {}",
                    maps.size(), modes_, format_shape(options_.modes)));
  }
  const auto take = [&] {
    maps_.reset();
    shared_maps_.reset();
    size_.coils = std::ssize(maps) / modes_;
    size_.map_sets = 1;
    size_.coarse_grid = {};
    size_.maps_are_in_host = false;
    if (!maps.empty()) maps_.emplace(device(), maps, modes_);
  };
  if (!design_ || shared_maps_ || std::ssize(maps) != size_.coils * modes_) return replan(take);
  const InverseDesign design = *std::exchange(design_, std::nullopt);
  take();
  design_ = design;
  compose_coils();
}

template <typename Real>
void Encoding<Real>::set_coil_maps(mri::MapSets<Real> maps) {
  const auto take = [&] {
    maps_.reset();
    size_.coils = maps.coils;
    size_.maps_are_in_host = maps.whole != nullptr;
    size_.map_sets =
        maps.whole ? std::ssize(*maps.whole) / (maps.coils * modes_) : std::ssize(maps.coarse);
    size_.coarse_grid = maps.whole ? Shape{} : maps.coarse.front()->grid;
    shared_maps_ = std::move(maps);
  };
  if (!design_ || !fixed_design_) return replan(take);
  take();
  compose_coils();
}

template <typename Real>
void Encoding<Real>::set_off_resonance(std::shared_ptr<const mri::OffResonance> off_resonance) {
  if (!off_resonance && !off_resonance_) return;
  const auto take = [&] {
    off_resonance_ = std::move(off_resonance);
    size_.segments = off_resonance_ ? off_resonance_->segmentation->segments() : 0;
    size_.field_maps = off_resonance_ ? std::ssize(off_resonance_->field_maps) / modes_ : 0;
    size_.times = off_resonance_ ? std::ssize(off_resonance_->times) : 0;
  };
  if (!design_ || !fixed_design_) return replan(take);
  take();
  compose();
}

template <typename Real>
void Encoding<Real>::set_solver(EncodingSize::Solver solver) {
  if (solver != size_.solver) replan([&] { size_.solver = solver; });
}

template <typename Real>
std::vector<double> Encoding<Real>::energies(ConstVectors values, std::int64_t count) const {
  const std::int64_t vectors = count * coils();
  const Buffer<double> totals(device(), vectors);
  VectorWork(device()).reduce(vectors, points().count,
                              mri::MeasureEnergy<Real>{{},
                                                       points().count,
                                                       vectors / points().sets,
                                                       weights_.empty() ? nullptr : weights_.data(),
                                                       values.as<Real>(),
                                                       totals.data()});
  const std::vector<double> by_coil = totals.download();
  std::vector<double> sums(count);
  for (std::int64_t vector = 0; vector < vectors; ++vector)
    sums[vector / coils()] += by_coil[vector];
  return sums;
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

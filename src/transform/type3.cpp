#include "transform/type3.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "backend/budget.hpp"
#include "backend/vector_steps.hpp"
#include "core/interrupt.hpp"
#include "transform/cloud.hpp"
#include "transform/copy_grids.hpp"
#include "transform/point_steps.hpp"

namespace nufft {
namespace {

void validate_pair(const Points& sources, const Points& targets) {
  validate_layout(sources, "points");
  validate_layout(targets, "targets");
  if (sources.dimensions != targets.dimensions) {
    throw InputError(fmt::format("points have {} coordinates each, but targets have {}",
                                 sources.dimensions, targets.dimensions));
  }
  if (sources.sets != 1 || targets.sets != 1) {
    throw InputError("type 3 takes one set of points and one of targets at a time");
  }
}

template <typename Real>
std::unique_ptr<Spreader<Real>> sorted_points(Device& device, const GridPlan& plan,
                                              const Points& points) {
  auto spreader = make_spreader<Real>(device, plan, fit_windows<Real>(plan));
  if (!spreader->set_points(points)) throw std::logic_error("points lie outside their own extents");
  return spreader;
}

}  // namespace

template <typename Real>
Type3<Real>::Stages::Stages(Device& device)
    : source_phases(device),
      target_factors(device),
      shifted_values(device),
      scaled_results(device),
      coefficients(device),
      grids(device),
      scratch(device) {}

template <typename Real>
Type3<Real>::Type3(Device& device, Options options, std::optional<Type3Design> fixed_design)
    : device_(&device),
      options_(std::move(options)),
      fixed_design_(fixed_design),
      work_(device),
      sources_(device),
      targets_(device),
      weights_(device) {
  validate_type3(options_, sizeof(Real) == 8);
}

template <typename Real>
void Type3<Real>::set_points(const Points& sources, const Points& targets) {
  design_.reset();
  stages_.reset();
  weights_.clear();
  validate_pair(sources, targets);

  dimensions_ = sources.dimensions;
  source_count_ = sources.count;
  target_count_ = targets.count;
  const auto copy_points = [&] {
    sources_.assign(sources);
    targets_.assign(targets);
  };
  const bool addressable = can_address(*device_, sources) && can_address(*device_, targets);
  if (!addressable) copy_points();
  const Points& from = addressable ? sources : sources_.view();
  const Points& to = addressable ? targets : targets_.view();
  const auto choose = [&] {
    const Cloud source_cloud = measure_cloud(*device_, from, "points");
    const Cloud target_cloud = measure_cloud(*device_, to, "targets");
    return choose_type3_design(options_, source_cloud, target_cloud,
                               {sizeof(Real) == 8, sources.count, targets.count},
                               device_->hardware(), available_bytes(*device_, options_.compute));
  };
  const Type3Design design = fixed_design_ ? *fixed_design_ : choose();
  if (design.gridding) {
    make_stages(design, from, to);
    device_->wait();
    sources_.clear();
    targets_.clear();
  } else if (addressable) {
    copy_points();
  }
  design_ = design;
  if (design.gridding) prepare(options_.batch);
}

// t.x = (t - T).(x - X) + T.(x - X) + t.X, for centres X and T. The grids give the first term.
template <typename Real>
void Type3<Real>::make_stages(const Type3Design& design, const Points& sources,
                              const Points& targets) {
  Stages& stages = stages_.emplace(*device_);
  stages.spreader = sorted_points<Real>(*device_, design.spreading, sources);
  stages.interpolator = sorted_points<Real>(*device_, design.evaluation, targets);
  stages.spectrum = make_spectrum<Real>(*device_, design.evaluation,
                                        deconvolution_factors<Real>(design.evaluation));

  PointPhases<Real> phases{sources, source_maps(options_, sources.dimensions), {}, nullptr};
  TargetFactors<Real> factors{targets,        {},     design.spreading, design.evaluation,
                              options_.scale, nullptr};
  const double sign = options_.sign;
  for (int axis = 0; axis < sources.dimensions; ++axis) {
    factors.shift[axis] =
        multiply(to_cycles(design.source_centre[axis], phases.maps[axis]), {sign, 0});
    phases.maps[axis].origin = design.source_centre[axis];
    phases.frequency[axis] = sign * design.target_centre[axis];
  }
  for (int axis = 0; axis < design.spreading.dimensions; ++axis) {
    const double beta = design.spreading.axes[axis].beta;
    factors.window_scale *= window_transform(0, design.spreading.width, beta) /
                            unscaled_transform(0, design.spreading.width, beta);
  }

  if (phases.frequency != std::array<double, max_dimensions>{}) {
    stages.source_phases.resize(sources.count);
    phases.phases = stages.source_phases.data();
    work_.apply(1, sources.count, phases);
  }
  stages.target_factors.resize(targets.count);
  factors.factors = stages.target_factors.data();
  work_.apply(1, targets.count, factors);
}

template <typename Real>
void Type3<Real>::set_weights(std::span<const Real> weights) {
  const bool gridding = design().gridding;
  if (!weights.empty() && std::ssize(weights) != source_count()) {
    throw InputError(fmt::format("weights has {} numbers, but there are {} points", weights.size(),
                                 source_count()));
  }
  weights_.upload(weights);
  if (gridding) stages_->spreader->set_weights(weights.empty() ? nullptr : weights_.data());
}

template <typename Real>
GridLayout Type3<Real>::layout_of(const GridPlan& plan) const {
  return cost_model(device_->hardware()).layout(plan, sizeof(Real) == 8);
}

template <typename Real>
void Type3<Real>::prepare(std::int64_t batch) {
  Stages& stages = *stages_;
  if (batch == stages.prepared_batch) return;
  stages.prepared_batch = 0;
  const std::int64_t pass = std::min(batch, design_->vectors_per_pass);
  std::int64_t scratch_bytes = 0;
  for (const std::int64_t vectors : {pass, batch % pass}) {
    if (vectors == 0) continue;
    scratch_bytes =
        std::max({scratch_bytes, stages.spreader->prepare(vectors),
                  stages.spectrum->prepare_fused(vectors), stages.interpolator->prepare(vectors)});
  }
  stages.scratch.resize(scratch_bytes);
  stages.shifted_values.resize(pass * stages.source_phases.size());
  stages.coefficients.resize(pass * design_->spreading.cell_count());
  stages.grids.resize(pass * std::max(layout_of(design_->spreading).grid_pitch,
                                      layout_of(design_->evaluation).grid_pitch));
  stages.prepared_batch = batch;
}

template <typename Real>
void Type3<Real>::run_pass(const Complex* values, Complex* results, std::int64_t vectors) {
  Stages& stages = *stages_;
  if (!stages.source_phases.empty()) {
    work_.apply(vectors, source_count(),
                Modulate<Real>{source_count(), 1, values, stages.source_phases.data(),
                               stages.shifted_values.data()});
    values = stages.shifted_values.data();
  }
  const GridPlan& first = design_->spreading;
  const GridLayout layout = layout_of(first);
  Complex* const grids = stages.grids.data();
  Complex* const coefficients = stages.coefficients.data();
  std::byte* const scratch = stages.scratch.data();
  const bool dense = layout.grid_pitch == first.cell_count();
  stages.spreader->spread(values, dense ? coefficients : grids, vectors, scratch);
  if (!dense)
    copy_grids(*device_, first, grids, layout, coefficients, dense_layout(first), vectors);
  stages.spectrum->pad_and_synthesise(coefficients, grids, vectors, scratch);
  stages.interpolator->interpolate(grids, results, vectors, scratch);
  work_.apply(vectors, target_count(),
              Modulate<Real>{target_count(), 1, results, stages.target_factors.data(), results});
}

template <typename Real>
void Type3<Real>::run_adjoint_pass(const Complex* results, Complex* values, std::int64_t vectors) {
  Stages& stages = *stages_;
  stages.scaled_results.resize(vectors * target_count());
  work_.apply(vectors, target_count(),
              Demodulate<Real>{target_count(), 1, results, stages.target_factors.data(),
                               stages.scaled_results.data()});

  const GridPlan& first = design_->spreading;
  Complex* const grids = stages.grids.data();
  std::byte* const scratch = stages.scratch.data();
  stages.interpolator->spread(stages.scaled_results.data(), grids, vectors, scratch);
  stages.spectrum->analyse_and_crop(grids, stages.coefficients.data(), vectors, scratch);
  copy_grids(*device_, first, stages.coefficients.data(), dense_layout(first), grids,
             layout_of(first), vectors);
  stages.spreader->interpolate(grids, values, vectors, scratch);
  if (stages.source_phases.empty()) return;
  work_.apply(vectors, source_count(),
              Demodulate<Real>{source_count(), 1, values, stages.source_phases.data(), values});
}

template <typename Real>
void Type3<Real>::apply(bool is_adjoint, const Complex* input, Complex* output,
                        std::int64_t batch) {
  const bool gridding = design().gridding;
  const std::int64_t inputs = is_adjoint ? target_count() : source_count();
  const std::int64_t outputs = is_adjoint ? source_count() : target_count();
  if (batch == 0 || outputs == 0) return;
  if (!gridding) {
    auto sum = direct_sum_for<Real, Real>(options_, sources_.view(), targets_.view());
    if (is_adjoint) sum = sum.reversed();
    if (!is_adjoint && !weights_.empty()) sum.weights = weights_.data();
    sum.outputs = outputs;
    sum.vectors = batch;
    sum.input = input;
    sum.output = output;
    return sum_directly(*device_, sum);
  }
  prepare(batch);
  const std::int64_t pass = design_->vectors_per_pass;
  for (std::int64_t first = 0; first < batch; first += pass) {
    poll_interrupt();
    (this->*(is_adjoint ? &Type3::run_adjoint_pass : &Type3::run_pass))(
        input + first * inputs, output + first * outputs, std::min(pass, batch - first));
  }
}

template <typename Real>
void Type3<Real>::execute(const Complex* values, Complex* results, std::int64_t batch) {
  apply(false, values, results, batch);
}

template <typename Real>
void Type3<Real>::execute_adjoint(const Complex* results, Complex* values, std::int64_t batch) {
  apply(true, results, values, batch);
}

template <typename Real>
const Type3Design& Type3<Real>::design() const {
  if (!design_) throw InputError("the plan has no points; call set_points first");
  return *design_;
}

template <typename Real>
PlanInfo Type3<Real>::info() const {
  const Type3Design& chosen = design();
  return describe(chosen, options_, dimensions_, device_->hardware());
}

template class Type3<float>;
template class Type3<double>;

}  // namespace nufft

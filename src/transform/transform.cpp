#include "transform/transform.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "backend/budget.hpp"
#include "core/interrupt.hpp"
#include "transform/copy_grids.hpp"

namespace nufft {
namespace {

constexpr std::int64_t workspace_alignment = 256;

bool same_grid(const GridPlan& left, const GridPlan& right) {
  return left.width == right.width && left.position_quantum == right.position_quantum &&
         std::ranges::equal(left.axes, right.axes, {}, &GridAxis::cells, &GridAxis::cells);
}

int octave(std::int64_t count) { return std::bit_width(static_cast<std::uint64_t>(count)); }

/// Points in a GPU's memory are not looked at, since that would wait for the device.
std::int64_t occupied_cells(const Device& device, const Points& points, const Options& options) {
  if (options.expected_points > 0 || points.count == 0 || points.sets == 0) return 0;
  for (int axis = 0; axis < points.dimensions; ++axis) {
    if (device.is_gpu() && device.can_address(points.axes[axis])) return 0;
  }
  return count_occupied_cells(points, options);
}

}  // namespace

template <typename Real>
Transform<Real>::Transform(Device& device, Options options, std::optional<GridPlan> fixed_grid)
    : device_(&device),
      options_(std::move(options)),
      fixed_grid_(fixed_grid),
      direct_points_(device),
      direct_weights_(device),
      own_workspace_(device) {
  constexpr bool is_double = sizeof(Real) == 8;
  if (!fixed_grid_) validate(options_, is_double);
  // With the number of points known, a plan that cannot be kept is refused here already.
  if (options_.expected_points > 0) {
    adopt_design({.is_double = is_double,
                  .points = options_.expected_points,
                  .batch = options_.batch,
                  .is_frugal = is_frugal()});
  }
}

template <typename Real>
double Transform<Real>::available_bytes() const {
  return nufft::available_bytes(
      *device_, options_.compute,
      own_workspace_.bytes() + point_bytes_ + std::ssize(external_workspace_));
}

template <typename Real>
void Transform<Real>::adopt_design(const Workload& workload) {
  if (designed_for_ && designed_for_->sets == workload.sets) {
    const bool same_choice =
        options_.expected_points > 0 || (octave(designed_for_->points) == octave(workload.points) &&
                                         designed_for_->occupied_cells == workload.occupied_cells);
    // More points may no longer fit under a limit.
    if (same_choice &&
        (options_.compute.memory_limit == 0 || workload.points <= designed_for_->points))
      return;
  }
  const Hardware& hardware = device_->hardware();
  const Design design = fixed_grid_
                            ? design_for_grid(*fixed_grid_, workload, hardware, available_bytes())
                            : choose_design(options_, workload, hardware, available_bytes());
  if (!design.gridding || !same_grid(design.grid, design_.grid)) drop_gridding();
  design_ = design;
  designed_for_ = workload;
  layout_ = cost_model(hardware).layout(design_.grid, workload.is_double);
}

template <typename Real>
void Transform<Real>::drop_gridding() {
  spreader_.reset();
  spectrum_.reset();
  stack_.reset();
  own_workspace_.clear();
  spreader_has_points_ = false;
  point_bytes_ = prepared_batch_ = 0;
}

template <typename Real>
void Transform<Real>::expect_type(int type) {
  if (type < 0 || type > 2)
    throw InputError(fmt::format("the expected type is {}; give 1 or 2, or 0 for both", type));
  expected_type_ = type;
}

template <typename Real>
void Transform<Real>::set_points(const Points& points) {
  workload_.reset();
  spreader_has_points_ = false;
  prepared_batch_ = workspace_bytes_ = 0;
  needs_own_workspace_ = !options_.external_workspace;
  direct_weights_.leave_to_graphs();
  direct_weights_.resize(0);
  validate_points(points, options_);
  const Workload workload{.is_double = sizeof(Real) == 8,
                          .points = points.count,
                          .sets = points.sets,
                          .batch = options_.batch,
                          .occupied_cells = occupied_cells(*device_, points, options_),
                          .type = expected_type_,
                          .is_frugal = is_frugal()};
  adopt_design(workload);

  // A spreader checks the coordinates that it uses as it sorts them.
  if (!design_.gridding || design_.grid.dimensions < points.dimensions) {
    require_usable(*device_, points, coordinate_maps(options_), "points");
  }
  const bool addressable = can_address(*device_, points);
  if (!design_.gridding || !addressable) direct_points_.assign(points);
  if (design_.gridding) {
    const Points on_device = addressable ? points : direct_points_.view();
    if (sort_into_stack(on_device, workload)) {
      if (!offers_steps(workload)) {
        direct_points_.clear();
      } else if (addressable) {
        direct_points_.assign(points);
      }
    } else {
      if (stack_) drop_gridding();
      if (!spreader_has_points_) sort_points(on_device);
      direct_points_.clear();
    }
  }
  workload_ = workload;
  prepared_to_spread_ = false;
  if (design_.gridding) prepare(options_.batch, workload.type != 2);
}

template <typename Real>
std::optional<StackAxis> Transform<Real>::look_for_stack(const Points& points,
                                                         const StackRequest& request) {
  // After points in no stack, the next are likely in none. Their sort then saves the look.
  if (device_->is_gpu() && spreader_ && !stack_) {
    sort_points(points);
    if (spreader_->rules_out_stack()) return std::nullopt;
  }
  const StackAxes axes{stack_axis(request, 0), stack_axis(request, 1), stack_axis(request, 2)};
  const int axis = find_stack_axis(*device_, points, axes);
  return axis < max_dimensions ? std::optional(axes[axis]) : std::nullopt;
}

template <typename Real>
bool Transform<Real>::sort_into_stack(const Points& points, const Workload& workload) {
  // The owner of a fixed grid who takes steps on it needs that very grid.
  if (fixed_grid_ && offers_steps(workload)) return false;
  const StackRequest request{options_, workload, device_->hardware(), fixed_grid_};
  if (!may_be_stacked(request)) return false;
  // The first axis goes before any other, so where the last points lay along it, to try it again
  // gives the same choice as a look would, and saves a GPU the wait.
  const bool tries_first = stack_ && stack_->axis.coordinate == 0 && workload == stacked_workload_;
  if (tries_first && sort_along(stack_axis(request, 0), points, request)) return true;
  const std::optional<StackAxis> axis = look_for_stack(points, request);
  return axis && !(tries_first && axis->coordinate == 0) && sort_along(*axis, points, request);
}

template <typename Real>
bool Transform<Real>::sort_along(const StackAxis& axis, const Points& points,
                                 const StackRequest& request) {
  // To ask a GPU for its free memory takes about as long as to sort a partition.
  const bool is_designed = std::exchange(stacked_workload_, std::nullopt) == request.workload &&
                           stack_ && stack_->axis.coordinate == axis.coordinate;
  if (!is_designed) unshared_stack_ = design_stack(request, axis, available_bytes());
  const std::optional<StackDesign>& stack = unshared_stack_;
  if (!stack) return false;
  const bool is_new = !stack_ || stack_->axis.coordinate != axis.coordinate ||
                      !same_grid(stack_->partition, stack->partition);
  if (is_new) drop_gridding();
  const std::int64_t held = device_->held_bytes();
  stack_ = stack;
  if (!spreader_) {
    const auto within = deconvolution_factors<Real>(stack->partition).tables;
    Deconvolution<Real> factors{{nullptr, within[0], within[1]}};
    factors.set(0, std::vector<Real>(axis.partitions / 2 + 1, 1));
    spectrum_ = make_spectrum<Real>(*device_, stack->whole.grid, factors);
    spreader_ = make_stack_spreader<Real>(*device_, *stack);
  }
  spreader_->expect(stack->whole.vectors_per_pass, expected_type_);
  spreader_has_points_ = spreader_->set_points(points);
  point_bytes_ += device_->held_bytes() - held;
  const SharedPoints shared = spreader_->shared_points();
  spectrum_->confine_to(spreader_->footprint(), shared.first_partition);
  if (shared.partitions > 1) share_points(*stack_, shared.partitions, request);
  if (spreader_has_points_) stacked_workload_ = request.workload;
  return spreader_has_points_;
}

template <typename Real>
void Transform<Real>::sort_points(const Points& points) {
  const std::int64_t held = device_->held_bytes();
  if (!spreader_) {
    spectrum_ =
        make_spectrum<Real>(*device_, design_.grid, deconvolution_factors<Real>(design_.grid));
    spreader_ = make_spreader<Real>(*device_, design_.grid, fit_windows<Real>(design_.grid));
  }
  spreader_->expect(design_.vectors_per_pass, expected_type_);
  spreader_has_points_ = spreader_->set_points(points);
  point_bytes_ += device_->held_bytes() - held;
  if (spreader_has_points_) return spectrum_->confine_to(spreader_->footprint(), 0);
  require_usable(*device_, points, coordinate_maps(options_), "points");
  throw std::logic_error("the spreader refused points that are all usable");
}

template <typename Real>
void Transform<Real>::require_gridding(const char* call) {
  if (workload().type != 0) {
    throw InputError(fmt::format("{} needs a plan for both types, but this one expects type {}",
                                 call, workload().type));
  }
  if (forgoes_steps_) throw std::logic_error("the plan has given up its steps");
  if (stack_) {
    drop_gridding();
    needs_own_workspace_ = true;  // The caller's was sized for the stack.
  }
  if (spreader_has_points_) return;
  sort_points(direct_points_.view());
  if (!direct_weights_.empty()) spreader_->set_weights(direct_weights_.data());
}

template <typename Real>
void Transform<Real>::set_weights(std::span<const Real> weights) {
  const std::int64_t points = workload().points * workload().sets;
  if (!weights.empty() && std::ssize(weights) != points) {
    throw InputError(
        fmt::format("weights has {} numbers, but there are {} points", weights.size(), points));
  }
  const bool kept = !design_.gridding || (stack_ && offers_steps(workload()));
  const bool copied = kept || (!weights.empty() && !device_->can_address(weights.data()));
  if (copied) direct_weights_.upload(weights);
  if (spreader_has_points_) {
    spreader_->set_weights(weights.empty() ? nullptr
                           : copied        ? direct_weights_.data()
                                           : weights.data());
  }
  if (copied && !kept) {
    device_->wait();
    direct_weights_.clear();
  }
}

template <typename Real>
void Transform<Real>::set_workspace(std::span<std::byte> workspace) {
  if (!options_.external_workspace) {
    throw InputError("set_workspace needs a plan made with external_workspace");
  }
  if (reinterpret_cast<std::uintptr_t>(workspace.data()) % workspace_alignment != 0) {
    throw InputError(fmt::format("the workspace must be aligned to {} bytes", workspace_alignment));
  }
  if (!workspace.empty() && !device_->can_address(workspace.data())) {
    throw InputError("the workspace must be in the memory of the plan's device");
  }
  external_workspace_ = workspace;
}

template <typename Real>
void Transform<Real>::prepare(std::int64_t batch, bool spreads) {
  spreads = spreads || prepared_to_spread_;
  if (batch == prepared_batch_ && spreads == prepared_to_spread_) return;
  prepared_batch_ = 0;
  Workload work = workload();
  work.batch = batch;
  const Design& design = stack_ ? stack_->whole : design_;
  if (work.sets > 1) {
    // The vectors of several sets interleave, so the whole batch is one pass.
    if (batch > options_.batch && options_.compute.memory_limit > 0) {
      const double available = available_bytes();
      require_memory(
          fmt::format("a batch of {} vectors for each of {} point sets", batch, work.sets),
          design_for_grid(design.grid, work, device_->hardware(), available).memory_bytes,
          available);
    }
    pass_vectors_ = batch;
  } else if (batch <= options_.batch || options_.external_workspace) {
    pass_vectors_ = std::min(batch, design.vectors_per_pass);
  } else {
    pass_vectors_ =
        design_for_grid(design.grid, work, device_->hardware(), available_bytes()).vectors_per_pass;
  }
  const CostModel& model = cost_model(device_->hardware());
  work.crowd_bytes = spreads && work.sets == 1 ? spreader_->crowd_bytes() : 0;
  if (work.crowd_bytes > 0) {
    work.batch = std::max(batch, options_.batch);  // A short batch must fit the same workspace.
    pass_vectors_ =
        std::min(pass_vectors_, model.vectors_per_pass(design.grid, work, device_->hardware()));
  }

  std::int64_t scratch_bytes = 0;
  for (const std::int64_t vectors : {pass_vectors_, batch % pass_vectors_}) {
    if (vectors == 0) continue;
    scratch_bytes =
        std::max({scratch_bytes,
                  spreads ? spreader_->prepare(vectors) : spreader_->prepare_interpolation(vectors),
                  spectrum_->prepare_fused(vectors * work.sets)});
  }
  const GridLayout layout = model.layout(design.grid, work.is_double);
  grid_bytes_ =
      round_up(checked_product({layout.grid_pitch, work.sets, pass_vectors_, work.complex_bytes()},
                               "the fine grids"),
               workspace_alignment);
  workspace_bytes_ = grid_bytes_ + scratch_bytes;
  if (needs_own_workspace_)
    own_workspace_.resize(std::max(workspace_bytes_, own_workspace_.size()));
  prepared_batch_ = batch;
  prepared_to_spread_ = spreads;
}

template <typename Real>
template <typename Work>
void Transform<Real>::for_each_pass(std::int64_t batch, bool spreads, Work work) {
  if (batch == 0) return;
  if (spreads && workload().type == 2) needs_own_workspace_ = true;  // The caller's has no scratch.
  prepare(batch, spreads);
  const std::span<std::byte> workspace =
      needs_own_workspace_ ? own_workspace_.span() : external_workspace_;
  if (std::ssize(workspace) < workspace_bytes_) {
    throw InputError(
        fmt::format("the workspace has {} bytes, but this call needs {}; see set_workspace",
                    workspace.size(), workspace_bytes_));
  }
  for (std::int64_t first = 0; first < batch; first += pass_vectors_) {
    if (first > 0) poll_interrupt();
    const std::int64_t vectors = std::min(pass_vectors_, batch - first);
    work(Pass{.first = first,
              .vectors = vectors,
              .grid_count = vectors * workload_->sets,
              .grids = reinterpret_cast<Complex*>(workspace.data()),
              .scratch = workspace.data() + grid_bytes_});
  }
}

template <typename Real>
void Transform<Real>::sum_every_term(bool towards_points, const Complex* input, Complex* output,
                                     std::int64_t batch) {
  auto sum = direct_sum_for<Real, Real>(options_, direct_points_.view());
  sum.towards_points = towards_points;
  if (towards_points) sum.sign = -sum.sign;
  if (!towards_points && !direct_weights_.empty()) sum.weights = direct_weights_.data();
  sum.outputs = towards_points ? sum.points.count : sum.frequency_count();
  sum.vectors = batch;
  sum.input = input;
  sum.output = output;
  if (sum.outputs > 0 && batch > 0) sum_directly(*device_, sum);
}

template <typename Real>
void Transform<Real>::type1(const Complex* values, Complex* coefficients, std::int64_t batch) {
  const std::int64_t points = workload().points;
  if (!design_.gridding) return sum_every_term(false, values, coefficients, batch);
  for_each_pass(batch, true, [&](const Pass& pass) {
    spreader_->spread_over(spreader_->footprint(), values + pass.first * points, pass.grids,
                           pass.vectors, pass.scratch);
    spectrum_->analyse_and_crop(pass.grids, coefficients + pass.first * design_.grid.mode_count(),
                                pass.grid_count, pass.scratch);
  });
}

template <typename Real>
void Transform<Real>::type2(const Complex* coefficients, Complex* values, std::int64_t batch) {
  const std::int64_t points = workload().points;
  if (!design_.gridding) return sum_every_term(true, coefficients, values, batch);
  for_each_pass(batch, false, [&](const Pass& pass) {
    spectrum_->pad_and_synthesise(coefficients + pass.first * design_.grid.mode_count(), pass.grids,
                                  pass.grid_count, pass.scratch);
    spreader_->interpolate(pass.grids, values + pass.first * points, pass.vectors, pass.scratch);
  });
}

template <typename Real>
void Transform<Real>::spread(const Complex* values, Complex* grids, std::int64_t batch) {
  require_gridding("spread");
  for_each_pass(batch, true, [&](const Pass& pass) {
    spreader_->spread(values + pass.first * workload_->points, pass.grids, pass.vectors,
                      pass.scratch);
    copy_grids(*device_, design_.grid, pass.grids, layout_,
               grids + pass.first * design_.grid.cell_count(), dense_layout(design_.grid),
               pass.grid_count);
  });
}

template <typename Real>
void Transform<Real>::interpolate(const Complex* grids, Complex* values, std::int64_t batch) {
  require_gridding("interpolate");
  for_each_pass(batch, false, [&](const Pass& pass) {
    copy_grids(*device_, design_.grid, grids + pass.first * design_.grid.cell_count(),
               dense_layout(design_.grid), pass.grids, layout_, pass.grid_count);
    spreader_->interpolate(pass.grids, values + pass.first * workload_->points, pass.vectors,
                           pass.scratch);
  });
}

template <typename Real>
PlanInfo Transform<Real>::info() const {
  if (!designed_for_) static_cast<void>(workload());
  PlanInfo info = describe(design_, options_, device_->hardware());
  info.workspace_bytes = workspace_bytes_;
  return info;
}

template <typename Real>
const Workload& Transform<Real>::workload() const {
  if (!workload_) throw InputError("the plan has no points; call set_points first");
  return *workload_;
}

template class Transform<float>;
template class Transform<double>;

}  // namespace nufft

// Pipe and Menon (Magn. Reson. Med. 41, 1999): w <- w / (w * window), the convolution being a
// spreading followed by an interpolation.

#include "solve/density.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <stdexcept>

#include "backend/budget.hpp"
#include "backend/spreader.hpp"
#include "backend/vector_work.hpp"
#include "core/interrupt.hpp"
#include "math/kaiser_bessel.hpp"
#include "nufft/density.hpp"
#include "plan/planner.hpp"
#include "solve/density_steps.hpp"
#include "transform/device_points.hpp"
#include "transform/staging.hpp"

namespace nufft {
namespace {

struct Stage {
  double oversampling;
  int width;
  int iterations;
};

/// One window cannot serve both ends of a trajectory. A narrow one resolves the crowded centre, on
/// which the brightness depends, but sees no neighbour where shots lie far apart. A wide one does,
/// and hardly disturbs the fine structure that it inherits.
constexpr std::array<Stage, 2> stages{{{2, 4, 15}, {1.25, 6, 10}}};

GridPlan plan_stage(const Options& options, const Stage& stage) {
  GridPlan plan = outline(options);
  plan.width = stage.width;
  for (int index = 0; index < plan.dimensions; ++index) {
    GridAxis& axis = plan.axes[index];
    const std::int64_t half =
        std::llround(stage.oversampling * static_cast<double>(axis.modes) / 2);
    axis.cells = 2 * std::max<std::int64_t>(half, stage.width);
    axis.beta = choose_beta(stage.width, stage.oversampling, false);
  }
  return plan;
}

/// Converged weights, spread and interpolated, give 1. Each window sums to its transform at 0, so
/// a weight times this is its point's share of the period.
double share_per_weight(const GridPlan& plan) {
  double share = 1 / static_cast<double>(plan.cell_count());
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    share *= std::pow(window_transform(0, plan.width, plan.axes[axis].beta), 2);
  }
  return share;
}

template <typename Real>
void iterate(Device& device, const GridPlan& plan, int iterations, const Points& points,
             Buffer<std::complex<Real>>& weights) {
  const auto spreader = make_spreader<Real>(device, plan, fit_windows<Real>(plan));
  if (!spreader->set_points(points)) throw std::logic_error("the spreader refused usable points");
  const GridLayout layout = cost_model(device.hardware()).layout(plan, sizeof(Real) == 8);
  const Buffer<std::complex<Real>> grids(
      device, checked_product({points.sets, layout.grid_pitch}, "the density grids"));
  const Buffer<std::complex<Real>> density(device, weights.size());
  const Buffer<std::byte> scratch(device, spreader->prepare(1));
  const VectorWork work(device);
  for (int iteration = 0; iteration < iterations; ++iteration) {
    poll_interrupt();
    spreader->spread(weights.data(), grids.data(), 1, scratch.data());
    spreader->interpolate(grids.data(), density.data(), 1, scratch.data());
    work.apply(1, weights.size(), DivideByDensity<Real>{density.data(), weights.data()});
  }
  device.wait();
}

/// Only the geometry of the options is used, so only that is judged.
Options geometry_of(const Options& options) {
  Options geometry{.modes = options.modes,
                   .units = options.units,
                   .spacing = options.spacing,
                   .origin = options.origin,
                   .compute = options.compute};
  validate(geometry, true);
  return geometry;
}

}  // namespace

double density_bytes(const Options& options, const Workload& workload, const Hardware& hardware) {
  const Workload one{workload.is_double, workload.points, workload.sets, 1};
  const double points = static_cast<double>(one.points) * static_cast<double>(one.sets) *
                        static_cast<double>(8 * options.modes.size() + 3 * one.complex_bytes());
  const GridPlan plan = plan_stage(options, stages.front());
  double cells = static_cast<double>(one.sets);
  for (const GridAxis& axis : plan.axes) cells *= static_cast<double>(axis.cells);
  // A count of cells that would overflow is refused on this figure alone.
  if (cells > 0x1p50) return cells * one.complex_bytes();
  const CostModel& model = cost_model(hardware);
  return points + model.point_bytes(plan, one, hardware) +
         static_cast<double>(one.sets * model.layout(plan, one.is_double).grid_pitch) *
             one.complex_bytes();
}

template <typename Real>
void estimate_density(Device& device, const Options& options, const Points& points, Real* weights) {
  const Options geometry = geometry_of(options);
  validate_points(points, geometry);
  if (points.count == 0) return;
  const double needed =
      density_bytes(geometry, {sizeof(Real) == 8, points.count, points.sets}, device.hardware());
  require_memory("estimating the density", needed, available_bytes(device, options.compute));
  require_usable(device, points, coordinate_maps(geometry), "points");
  DevicePoints held(device);
  held.assign(points);

  Buffer<std::complex<Real>> estimate(device, points.count * points.sets);
  const VectorWork work(device);
  work.apply(1, estimate.size(), FillWithOnes<Real>{estimate.data()});
  GridPlan plan;
  for (const Stage& stage : stages) {
    plan = plan_stage(geometry, stage);
    iterate<Real>(device, plan, stage.iterations, held.view(), estimate);
  }
  work.apply(
      1, estimate.size(),
      ScaledRealPart<Real>{estimate.data(), static_cast<Real>(share_per_weight(plan)), weights});
  device.wait();
}

template <Precision Real>
void estimate_density_weights(const Options& options, const Points& points,
                              std::span<Real> weights) {
  validate_layout(points, "points");
  if (std::ssize(weights) != points.count * points.sets) {
    throw InputError(fmt::format("weights has room for {} numbers, but there are {} points",
                                 weights.size(), points.count * points.sets));
  }
  const auto device = open_device(options.compute);
  Staging<Real> staging(*device);
  estimate_density(*device, options, points, staging.output(weights));
  staging.deliver();
}

template void estimate_density<float>(Device&, const Options&, const Points&, float*);
template void estimate_density<double>(Device&, const Options&, const Points&, double*);
template void estimate_density_weights<float>(const Options&, const Points&, std::span<float>);
template void estimate_density_weights<double>(const Options&, const Points&, std::span<double>);

}  // namespace nufft

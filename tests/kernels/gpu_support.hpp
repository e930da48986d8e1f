#pragma once

// Grids the same points on the GPU and the CPU, for the tests of kernels and of sorts.

#include <fmt/format.h>

#include "backend/buffer.hpp"
#include "math/kaiser_bessel.hpp"
#include "plan/gpu_tiling.hpp"
#include "support/backends.hpp"
#include "support/transforms.hpp"
#include "transform/transform.hpp"

namespace nufft::testing::gridding {

/// The tensor cores take floats as halves only where the plan's own error leaves room.
inline constexpr double room_for_halves = 3e-6;

/// Where the first axis is a multiple of 4, all axes have one window, which kernels make use of.
inline GridPlan plan_for(const Shape& cells, int width) {
  GridPlan plan{.dimensions = static_cast<int>(cells.size()), .width = width};
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    plan.axes[axis] = {.coordinate = axis,
                       .modes = cells[axis] / 2,
                       .cells = cells[axis],
                       .beta = choose_beta(width, cells[0] % 4 == 0 ? 2 : 2 + 0.1 * axis, false),
                       .map = {0, cycles_per_radian}};
  }
  return plan;
}

template <typename Real>
struct Gridded {
  std::vector<std::complex<Real>> grids;
  std::vector<std::complex<Real>> values;
};

template <typename Real>
Gridded<Real> grid_both_ways(Device& device, const GridPlan& plan, const std::vector<Real>& points,
                             std::int64_t vectors) {
  using Complex = std::complex<Real>;
  const std::int64_t count = std::ssize(points) / plan.dimensions;
  Transform<Real> transform(device, {.modes = Shape(plan.dimensions, 2), .batch = vectors}, plan);
  transform.set_points(Points::interleaved(points.data(), count, plan.dimensions));
  transform.set_weights(random_reals<Real>(count, 2, 0.5, 1));
  const Buffer<Complex> values(device, random_complex<Real>(vectors * count, 3));
  Buffer<Complex> grids(device, vectors * plan.cell_count());
  transform.spread(values.data(), grids.data(), vectors);
  Gridded<Real> result{.grids = grids.download(), .values = {}};
  grids.upload(random_complex<Real>(grids.size(), 4));
  transform.interpolate(grids.data(), values.data(), vectors);
  result.values = values.download();
  return result;
}

template <typename Real>
void expect_like_cpu(GridPlan plan, std::int64_t count, std::int64_t vectors, double reach) {
  const std::vector<Real> points = random_reals<Real>(count * plan.dimensions, 1, -reach, reach);
  const Gridded<Real> expected =
      grid_both_ways(*open_device({.backend = Backend::cpu}), plan, points, vectors);
  const double bound = 8 * std::numeric_limits<Real>::epsilon();
  for (const bool portable : {false, true}) {
    plan.predicted_error = sizeof(Real) == 4 && !portable ? room_for_halves : 0;
    for (const bool deterministic : {false, true}) {
      SCOPED_TRACE(fmt::format(
          "{} bytes, {} cells in {}D, width {}, {} points, portable {}, deterministic {}",
          sizeof(Real), plan.cell_count(), plan.dimensions, plan.width, count, portable,
          deterministic));
      const auto gpu = open_device({.backend = Backend::gpu, .deterministic = deterministic},
                                   {.portable = portable});
      const Gridded<Real> actual = grid_both_ways(*gpu, plan, points, vectors);
      EXPECT_LE(relative_error(actual.grids, expected.grids), bound);
      EXPECT_LE(relative_error(actual.values, expected.values), bound);
    }
  }
}

template <typename Real>
void expect_like_cpu(const Shape& cells, int width, std::int64_t count, std::int64_t vectors = 1,
                     double reach = 4) {
  expect_like_cpu<Real>(plan_for(cells, width), count, vectors, reach);
}

template <typename Real>
GridPlan packed(GridPlan plan) {
  plan.position_quantum = packed_quantum(sizeof(Real) == 8);
  EXPECT_EQ(make_tiling(plan, sizeof(Real) == 8).point_words, 2);
  return plan;
}

/// Each point lies close to the one before, and together they reach all over the grid.
template <typename Real>
std::vector<Real> sine_trajectory(std::int64_t count, int dimensions) {
  constexpr std::array rates{1.1e-3, 1.7113e-3, 0.6471e-3};
  std::vector<Real> points;
  for (std::int64_t time = 0; time < count; ++time) {
    for (int axis = 0; axis < dimensions; ++axis)
      points.push_back(static_cast<Real>(3.1 * std::sin(rates[axis] * static_cast<double>(time))));
  }
  return points;
}

}  // namespace nufft::testing::gridding

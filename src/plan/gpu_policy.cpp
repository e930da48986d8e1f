// Chooses which GPU kernel spreads and which interpolates, from the density of the points, the
// precision and the card. It needs no GPU, so it is tested without one. docs/gpu-kernels.md has a
// table of the outcomes.

#include "plan/gpu_policy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "math/kaiser_bessel.hpp"

namespace nufft {
namespace {

/// The part of a plan's error that sums may leave on the fine grid: a quarter, over the gain of
/// deconvolution.
double summation_share(const GridPlan& plan) {
  double gain = 1;
  for (int index = 0; index < plan.dimensions; ++index) {
    const GridAxis& axis = plan.axes[index];
    gain *= rounding_gain(axis.modes, axis.cells, plan.width, axis.beta);
  }
  return 0.25 / std::max(gain, 1.0);
}

/// The least error of a plan that leaves room for coarse products.
double tightest_coarse(const GridPlan& plan) {
  return coarse_product_error / summation_share(plan);
}

/// Split floats leave about 3e-7, mostly as a common factor, which deconvolution does not magnify.
constexpr double tightest_split = 3e-6;

bool would_split(const GridPlan& plan, bool is_double) {
  return splits_single(plan.dimensions, is_double, tile_capacity(is_double, plan.width));
}

}  // namespace

bool uses_tensor_cores(const GridPlan& plan, bool is_double, const Hardware& hardware) {
  return hardware.double_tensor_cores &&
         (!would_split(plan, is_double) || plan.predicted_error >= tightest_split);
}

bool uses_coarse_products(const GridPlan& plan, bool is_double, const Hardware& hardware) {
  return hardware.double_tensor_cores && would_split(plan, is_double) &&
         plan.predicted_error >= tightest_coarse(plan);
}

double room_for_tensor_cores(const GridPlan& plan, double tolerance, bool is_double,
                             const Hardware& hardware) {
  if (!hardware.double_tensor_cores || !would_split(plan, is_double) || tolerance < tightest_split)
    return 0;
  const double coarse = tightest_coarse(plan);
  return tolerance >= coarse ? coarse : tightest_split;
}

GpuPolicy choose_gpu_policy(const GridPlan& plan, const Workload& workload,
                            const Hardware& hardware, int partitions) {
  const Tiling tiling = make_tiling(plan, workload.is_double);
  const auto points = static_cast<double>(workload.points);
  const auto cells = static_cast<double>(tiling.grid_cells) * partitions;
  const double budget = summation_share(plan) * plan.predicted_error;
  GpuPolicy policy{.tensor_cores = uses_tensor_cores(plan, workload.is_double, hardware)};

  policy.coarse_products = uses_coarse_products(plan, workload.is_double, hardware);

  const double step_points = tiling.points_per_step(points / partitions);
  if (plan.dimensions == 3)
    policy.interpolation = step_points > 3 ? GpuInterpolation::tiles : GpuInterpolation::teams;
  // The kernels round differently, and repeatable bits must not depend on the other sets.
  policy.heeds_clusters = plan.dimensions == 3 && !hardware.deterministic;
  if (plan.dimensions == 2 && step_points > 4) {
    if (plan.width <= max_patch_width) policy.interpolation = GpuInterpolation::patches;
    if (workload.is_double && policy.tensor_cores) policy.interpolation = GpuInterpolation::tiles;
  }

  const double keys = static_cast<double>(tiling.columns() * workload.sets * partitions) *
                      tiling.slab_planes * tiling.bin_x;
  const bool set_outgrows_cache =
      points * workload.complex_bytes() > static_cast<double>(hardware.cache_bytes);
  policy.sort_by_cell = plan.dimensions == 2 && policy.interpolation != GpuInterpolation::tiles &&
                        step_points > 4 && keys < 0x1p32;

  // The counts must fit in the cache, and may take as much memory as the radix sort's three further
  // arrays. Cells seldom repeat along a trajectory, so counting by cell is scattered in any order.
  const double total = points * static_cast<double>(workload.sets);
  const double counts = policy.sort_by_cell ? keys : keys / tiling.bin_x / tiling.shape.step_planes;
  if (!hardware.deterministic && total > most_ranked &&
      counts <= std::min(3 * total + 0x1p20, static_cast<double>(hardware.cache_bytes) / 4)) {
    policy.counting = !set_outgrows_cache   ? GpuCounting::always
                      : policy.sort_by_cell ? GpuCounting::never
                                            : GpuCounting::unless_scattered;
  }
  // On a smaller grid the look would cost more than it could save.
  policy.finds_footprint = partitions == 1 && tiling.grid_cells >= 1 << 20;

  // Small problems are cut finer, to reach every multiprocessor.
  policy.shared_vectors = static_cast<int>(std::min<std::int64_t>(workload.batch, 4));
  const std::int64_t share = workload.points * workload.sets *
                             std::max<std::int64_t>(workload.batch / 64, 1) /
                             (8 * std::max(hardware.multiprocessors, 1));
  // A point costs more in 3D, so that long items leave multiprocessors idle at the end.
  const std::int64_t thirds = share <= 128 ? 3 : plan.dimensions == 3 ? 2 : 4;
  policy.item_points = static_cast<int>(
      round_up<std::int64_t>(std::clamp<std::int64_t>(thirds * share / 3, 32, 1024), 32));

  // With more work to each point, the wait for scattered values hides behind it.
  const bool outgrows_cache = workload.sets == 1 && set_outgrows_cache;
  policy.spread_through_buckets = outgrows_cache && plan.dimensions <= (workload.is_double ? 1 : 2);
  policy.interpolate_through_buckets = outgrows_cache && plan.dimensions <= 2;
  policy.cached_vectors =
      hardware.cache_bytes / 2 /
      std::max<std::int64_t>(workload.points * workload.sets * workload.complex_bytes(), 1);
  const auto bucket = static_cast<std::uint64_t>(
      std::max(hardware.cache_bytes / 96, workload.points / max_buckets));
  policy.bucket_bits =
      std::clamp(static_cast<int>(std::bit_width(bucket)), min_bucket_bits, max_bucket_bits);

  // Each of n equal terms rounds the same way, which leaves an error of about n / 5 roundings.
  const double rounding = workload.is_double ? 0x1p-53 : 0x1p-24;
  policy.safe_terms = static_cast<int>(std::clamp(5 * budget / rounding, 8.0, 1e6));

  // The quantum is 2^-60 of the sum of magnitudes, itself at most sqrt(points) times the norm.
  const double tile_cells = tiling.shape.cells_x() * tiling.shape.cells_y();
  const double additions =
      std::min(points * std::pow(plan.width, plan.dimensions),
               tile_cells * (2 * cells / (tiling.bin_x * tiling.bin_y) +
                             points / policy.item_points * tiling.shape.planes()));
  const double noise = 0x1p-60 * std::sqrt(points * additions / 6 / std::pow(2, plan.dimensions));
  policy.fixed_point_words = workload.is_double && noise > budget ? 2 : 1;
  return policy;
}

bool prunes_fft(const GridPlan& plan) {
  const GridAxis& slowest = plan.axes[0];
  const bool power_of_two = std::has_single_bit(static_cast<std::uint64_t>(slowest.cells));
  // At other long sizes cuFFT's strided plans are up to three times slower than its whole ones.
  const bool strides_well =
      plan.dimensions > 1 && (slowest.cells <= 1024 || (power_of_two && slowest.cells <= 4096));
  return strides_well && plan.cell_count() >= (1 << 22) && 8 * slowest.modes <= 7 * slowest.cells;
}

}  // namespace nufft

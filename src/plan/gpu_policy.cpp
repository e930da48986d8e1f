// Chooses which GPU kernel spreads and which interpolates, from the density of the points, the
// precision and the card. It needs no GPU, so it is tested without one. docs/gpu-kernels.md has a
// table of the outcomes.

#include "plan/gpu_policy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "math/kaiser_bessel.hpp"
#include "plan/error_model.hpp"

namespace nufft {
namespace {

/// The part of a plan's error that sums may leave on the fine grid: a quarter, over the gain of
/// deconvolution. It takes microseconds, which count where a planner tries many plans.
double summation_share(const GridPlan& plan) {
  double gain = 1;
  for_each_axis(
      plan,
      [&](const GridAxis& axis) {
        return rounding_gain(axis.modes, axis.cells, plan.width, axis.beta);
      },
      [&](double axis_gain) { gain *= axis_gain; });
  return 0.25 / std::max(gain, 1.0);
}

constexpr int usual_item_points = 1024;

/// Each of n equal terms rounds the same way, which leaves an error of about n / 5 roundings.
constexpr double terms_per_rounding = 5;

int safe_terms_within(double budget, bool is_double) {
  const double rounding = is_double ? 0x1p-53 : 0x1p-24;
  return static_cast<int>(std::clamp(terms_per_rounding * budget / rounding, 8.0, 1e6));
}

/// In 2D a batch has other kernels than a single vector, and repeatable bits must not depend on it.
bool has_halves(const GridPlan& plan, bool is_double, const Hardware& hardware) {
  return hardware.double_tensor_cores && !is_double &&
         plan.width <= widest_for_halves(plan.dimensions) &&
         (plan.dimensions == 3 || !hardware.deterministic);
}

/// The least error that a plan must predict to leave room for halves. In 3D the error model allows
/// twice the rounding, which covers theirs.
double tightest_halves(const GridPlan& plan) {
  return std::max(3e-6, plan.dimensions == 2 ? half_product_error / summation_share(plan) : 0);
}

/// The same for coarse sums. With fewer safe terms they would be compensated too often to gain. In
/// 2D they would gain 2%, and solvers would have to allow for them.
double tightest_coarse(const GridPlan& plan) {
  if (plan.dimensions == 2) return std::numeric_limits<double>::infinity();
  constexpr double least_safe_terms = 256;
  return least_safe_terms / terms_per_rounding * 0x1p-24 / summation_share(plan);
}

bool takes_tall_tiles(const GridPlan& plan, const Workload& workload, const Hardware& hardware) {
  const Tiling usual = make_tiling(plan, workload.is_double);
  // Tiles decide the bits, which must not depend on the sizes of the other sets.
  return has_tall_tiles(plan.dimensions, workload.is_double, usual.capacity) &&
         hardware.double_tensor_cores && !hardware.deterministic && !workload.is_clustered &&
         suits_tall_tiles(usual, usual.points_per_step(static_cast<double>(workload.points)));
}

/// Whether to load each step's cells once for all its points. Teams that read their own windows
/// through the cache take about half as long for each cell, and single threads as long.
bool repays_loading(const Tiling& tiling, double step_points) {
  const int step_cells = tiling.shape.cells_x() * tiling.shape.cells_y() * tiling.shape.step_planes;
  return step_points * std::pow(tiling.width, tiling.dimensions) >
         (tiling.dimensions == 3 ? 1.8 : 1) * step_cells;
}

void choose_kernels(GpuPolicy& policy, const GridPlan& plan, const Tiling& tiling,
                    double step_points, bool is_double, const Hardware& hardware) {
  const bool halves = uses_halves(plan, is_double, hardware);
  policy.coarse_sums = uses_coarse_sums(plan, is_double, hardware);
  policy.tensor_tiles = uses_tensor_tiles(plan, is_double, hardware);
  const GpuInterpolation by_tiles = halves ? GpuInterpolation::halves : GpuInterpolation::tiles;
  const bool has_tiles =
      plan.dimensions == 3 || (plan.dimensions == 2 && is_double && policy.tensor_tiles);
  if (halves) policy.batch_spreading = GpuSpreading::halves;
  if (plan.dimensions == 3) {
    policy.spreading = policy.batch_spreading;
    // Without tensor cores, each point also takes a multiplication for every cell of the tile.
    const bool sweeps =
        step_points > 3 || ((halves || policy.tensor_tiles) && repays_loading(tiling, step_points));
    policy.interpolation = sweeps ? by_tiles : GpuInterpolation::teams;
  } else if (plan.dimensions == 2 &&
             (is_dense_in_2d(step_points) || repays_loading(tiling, step_points))) {
    if (plan.width <= max_patch_width) policy.interpolation = GpuInterpolation::patches;
    if (has_tiles) policy.interpolation = by_tiles;
    // Denser points fall in different banks once they are sorted by cell. The two round
    // differently.
    policy.rotates_windows = !is_double && !hardware.deterministic &&
                             step_points < 2.5 * tiling.shape.step_planes * tiling.bin_x;
    if (halves && step_points > 24) policy.batch_interpolation = GpuInterpolation::halves;
  }
  // A tile skips empty steps, which a patch does not. But the kernels round differently, and
  // repeatable bits must not depend on the other sets.
  if (has_tiles && policy.interpolation != by_tiles && !hardware.deterministic)
    policy.cluster_interpolation = by_tiles;
}

/// Dense points in 2D are sorted by cell where threads will read their windows in the same order.
/// Strips need that too.
void choose_keys(GpuPolicy& policy, const Tiling& tiling, double step_points,
                 const Workload& workload) {
  const GpuInterpolation usual = policy.interpolation_for(workload.batch, 0);
  const int step_cells = tiling.shape.step_planes * tiling.bin_x;
  if (tiling.dimensions != 2 || !is_dense_in_2d(step_points) ||
      (usual != GpuInterpolation::patches && usual != GpuInterpolation::points) ||
      policy.steps >= (std::int64_t{1} << 32) / step_cells) {
    return;
  }
  const bool has_strips = !workload.is_double && policy.batch_spreading != GpuSpreading::halves;
  const bool suits_reading = workload.type != 1 && !policy.rotates_windows;
  const bool suits_strips =
      has_strips && (workload.type == 0 || (workload.type == 1 && workload.batch >= group_vectors));
  if (!suits_reading && !suits_strips) return;
  policy.step_keys = step_cells;
  if (has_strips) policy.batch_spreading = GpuSpreading::strips;
}

/// In place of the radix sort, which suits any points but is the slowest and takes the most memory.
void choose_sorts(GpuPolicy& policy, const Tiling& tiling, const Workload& workload,
                  const Hardware& hardware, bool outgrows_cache) {
  const std::int64_t total = workload.points * workload.sets;
  // The counts must fit in the cache, and may take 12 bytes a point. Cells seldom repeat along a
  // trajectory, so counting by cell is scattered in any order.
  if (policy.keys() <= std::min(3 * total + (1 << 20), hardware.cache_bytes / 4)) {
    if (!outgrows_cache) policy.scattered_sort = GpuSort::counting;
    if (!outgrows_cache || policy.step_keys == 1) policy.trajectory_sort = GpuSort::counting;
  }
  const std::optional<Ranges> ranges =
      choose_ranges(tiling, policy.steps, policy.step_keys, total, workload.is_double, hardware);
  if (!ranges) {
    policy.order_matters = policy.scattered_sort != policy.trajectory_sort;
    return;
  }
  policy.ranges = *ranges;
  // Counting pays for each run of equal keys, and most for scattered ones. Buckets pay less for
  // each point, and more to start.
  const double load = static_cast<double>(workload.points) / std::max(hardware.multiprocessors, 1);
  policy.scatters_to_buckets = outgrows_cache || load > 1700;
  if (policy.trajectory_sort == GpuSort::counting)
    policy.most_counted_runs = std::clamp(11000 / load, 0.4, 1.0);
  policy.order_matters = outgrows_cache || load > 4000;
}

/// Spreading copies the paged values. It reads the others at random, and its arithmetic hides the
/// wait for a part of them. The shares are as large as keep a plan near the usual method's memory.
double choose_paged_share(const GpuPolicy& policy, int dimensions, const Workload& workload) {
  if (workload.type == 1) {
    const bool hides_all =
        dimensions == 3 || (workload.is_double && (dimensions == 2 || !policy.tensor_tiles));
    return hides_all ? 0 : workload.is_double ? 0.84 : 0.72;
  }
  // In 3D, only halves are quick enough to wait for scattered writes.
  return dimensions < 3 || policy.spreading == GpuSpreading::halves ? 1 : 0;
}

/// Small problems are cut finer, to reach every multiprocessor.
int choose_item_points(const GpuPolicy& policy, int dimensions, const Workload& workload,
                       const Hardware& hardware) {
  const std::int64_t points = workload.points * workload.sets;
  const int multiprocessors = std::max(hardware.multiprocessors, 1);
  const auto within = [&](std::int64_t wanted, std::int64_t least) {
    // The values of all items under way must stay in the L2 cache. In 1D columns are short, and a
    // higher limit only leaves fewer empty items.
    const int most = policy.paged_share > 0 && workload.is_double ? 512
                     : dimensions == 1                            ? 2048
                                                                  : usual_item_points;
    return static_cast<int>(
        round_up<std::int64_t>(std::clamp<std::int64_t>(wanted, least, most), 32));
  };
  // A group takes long over each point, so each of a multiprocessor's warps should get a few items.
  // Only spreading pays much for each item, so long ones are cut finer without it.
  if (policy.spreading_for(workload.batch, false) != policy.spreading) {
    const std::int64_t work =
        points * divide_up<std::int64_t>(workload.batch, group_vectors) / multiprocessors;
    return within(workload.type == 2 ? std::min(work / 56, std::max<std::int64_t>(work / 96, 224))
                                     : work / 56,
                  32);
  }
  const std::int64_t share =
      points * std::max<std::int64_t>(workload.batch / 64, 1) / (8 * multiprocessors);
  if (share <= 128) return within(share, 32);
  // In 2D a multiprocessor holds many blocks, and in 3D a point costs more. Long items would leave
  // it idle at the end.
  if (dimensions == 2) return within(2 * share / 5, 128);
  return within((dimensions == 3 ? 2 : 4) * share / 3, 32);
}

/// Half of what is under way at once, where tiles take long items. In 3D double a tile has four
/// warps, or more if it is tall.
int choose_late_points(const GpuPolicy& policy, int dimensions, const Workload& workload,
                       const Hardware& hardware) {
  const bool gains = dimensions > 1 && policy.item_points >= 256 && !hardware.deterministic &&
                     policy.spreading_for(workload.batch, false) == policy.spreading;
  const int items = policy.tall_tiles ? 1 : dimensions == 3 && workload.is_double ? 2 : 8;
  return gains ? items * hardware.multiprocessors * policy.item_points : 0;
}

}  // namespace

bool suits_tall_tiles(const Tiling& tiling, double step_points) {
  const int usual_bin_y = tile_shape(3, tiling.capacity).cells_y() - tiling.width + 1;
  return step_points * usual_bin_y / tiling.bin_y < 6;
}

bool uses_tensor_tiles(const GridPlan& plan, bool is_double, const Hardware& hardware) {
  return hardware.double_tensor_cores &&
         has_double_tensor_tiles(plan.dimensions, is_double, plan.width);
}

bool uses_halves(const GridPlan& plan, bool is_double, const Hardware& hardware) {
  return has_halves(plan, is_double, hardware) && plan.predicted_error >= tightest_halves(plan);
}

bool uses_coarse_sums(const GridPlan& plan, bool is_double, const Hardware& hardware) {
  return has_halves(plan, is_double, hardware) && plan.predicted_error >= tightest_coarse(plan);
}

double crowd_points(const GridPlan& plan) {
  return 1.0 * usual_item_points *
         safe_terms_within(summation_share(plan) * plan.predicted_error, /*is_double=*/true);
}

double room_for_tensor_cores(const GridPlan& plan, double tolerance, bool is_double,
                             const Hardware& hardware) {
  if (!has_halves(plan, is_double, hardware)) return 0;
  for (const double error : {tightest_coarse(plan), tightest_halves(plan)}) {
    if (error <= tolerance) return error;
  }
  return 0;
}

GpuPolicy choose_gpu_policy(const GridPlan& plan, Workload workload, const Hardware& hardware,
                            int partitions) {
  if (hardware.deterministic) workload.type = 0;  // The keys and the items decide the bits.
  const Tiling tiling =
      make_tiling(plan, workload.is_double, takes_tall_tiles(plan, workload, hardware));
  const auto points = static_cast<double>(workload.points);
  const auto cells = static_cast<double>(tiling.grid_cells) * partitions;
  const double budget = summation_share(plan) * plan.predicted_error;
  const double step_points = tiling.points_per_step(points / partitions);
  GpuPolicy policy{
      .tall_tiles = tiling.is_tall,
      .steps = tiling.columns() * workload.sets * partitions * tiling.slab_steps(),
      .shared_vectors = static_cast<int>(std::min<std::int64_t>(workload.batch, group_vectors))};
  choose_kernels(policy, plan, tiling, step_points, workload.is_double, hardware);
  choose_keys(policy, tiling, step_points, workload);
  const bool outgrows_cache =
      points * workload.complex_bytes() > static_cast<double>(hardware.cache_bytes);
  if (!hardware.deterministic) choose_sorts(policy, tiling, workload, hardware, outgrows_cache);
  // On a smaller grid the look would cost more than it could save.
  policy.finds_footprint = partitions == 1 && tiling.grid_cells >= 1 << 20;

  if (workload.sets == 1 && outgrows_cache)
    policy.paged_share = choose_paged_share(policy, plan.dimensions, workload);
  const bool is_sparse = plan.dimensions == 2 ? points < cells : tiling.is_tall;
  policy.prefetches_sums = is_sparse && cells * policy.shared_vectors * workload.complex_bytes() >
                                            static_cast<double>(hardware.cache_bytes);
  policy.has_two_fronts = plan.dimensions == 2 && policy.prefetches_sums && workload.batch == 1 &&
                          workload.sets == 1 && partitions == 1;
  policy.item_points = choose_item_points(policy, plan.dimensions, workload, hardware);
  policy.late_points = choose_late_points(policy, plan.dimensions, workload, hardware);
  policy.cached_vectors =
      hardware.cache_bytes / 2 /
      std::max<std::int64_t>(workload.points * workload.sets * workload.complex_bytes(), 1);

  policy.safe_terms = safe_terms_within(budget, workload.is_double);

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

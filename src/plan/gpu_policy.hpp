#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "plan/cost_model.hpp"
#include "plan/gpu_buckets.hpp"
#include "plan/gpu_tiling.hpp"

namespace nufft {

enum class GpuSpreading {
  tiles,   ///< A block holds the sums of a tile in registers.
  halves,  ///< The same on the half-precision tensor cores; in 2D, for a group of vectors.
  strips,  ///< A warp holds only the window's rows, for a group of vectors.
};

enum class GpuInterpolation {
  points,   ///< A thread takes each point, and reads its cells through the cache.
  patches,  ///< The same, from a copy of the block's cells in shared memory.
  teams,    ///< A few threads take each point, and read its rows through the cache.
  tiles,    ///< A block holds the cells in registers.
  halves,   ///< The same on the half-precision tensor cores; in 2D, for a group of vectors.
};

enum class GpuSort { counting, radix };

/// The errors that the half-precision tensor cores leave on the fine grid: by their products, and
/// at most by `GpuPolicy::coarse_sums`.
inline constexpr double half_product_error = 3e-7;
inline constexpr double coarse_sum_error = 6e-6;

/// How the GPU spreads and interpolates one set of points. A pure function of sizes and hardware.
struct GpuPolicy {
  bool tensor_tiles = false;  ///< Whether the `tiles` kernels multiply on the tensor cores.
  bool tall_tiles = false;    ///< See `has_tall_tiles`.
  /// Whether the tolerance lets the tensor cores keep the sums of `GpuSpreading::halves`, which is
  /// quicker, but rounds towards zero.
  bool coarse_sums = false;
  GpuSpreading spreading = GpuSpreading::tiles;
  GpuSpreading batch_spreading = GpuSpreading::tiles;
  GpuInterpolation interpolation = GpuInterpolation::points;
  /// Whether the threads of `patches` each read their window in an order of their own. That needs
  /// no order of cells.
  bool rotates_windows = false;
  std::int64_t steps = 0;  ///< Of all the columns of all the sets.
  /// The sort's keys to a step: 1, or one for each cell, so that neighbouring threads read
  /// neighbouring cells.
  int step_keys = 1;
  /// Where there are no buckets, or they give way: for points that lie near the one before, and for
  /// others.
  GpuSort trajectory_sort = GpuSort::radix;
  GpuSort scattered_sort = GpuSort::radix;
  Ranges ranges{};  ///< For the bucket sort.
  bool scatters_to_buckets = false;
  /// A trajectory takes buckets where more than this share of its points have another key than the
  /// one before. 1 for never.
  double most_counted_runs = 1;
  /// Whether the choice of sort repays a wait for a sample of the points' order.
  bool order_matters = false;
  bool finds_footprint = false;  ///< Whether to look for planes that no window reaches.
  int item_points = 0;           ///< The most points that one block takes.
  /// So many of the last sorted points go in items of half that, so that all blocks end together.
  int late_points = 0;
  /// The most vectors that a block interpolates with the same windows.
  int shared_vectors = 1;

  /// The part of the values that is gridded in pages, where they are in no order, so that they stay
  /// in the L2 cache.
  double paged_share = 0;

  /// Whether spreading mostly waits for the grids' cells to reach the L2 cache.
  bool prefetches_sums = false;
  /// Whether a trajectory's items are taken from the start and from the middle in turn. Its dense
  /// centre lies at both ends, and the arithmetic there then overlaps the rest's waits for memory.
  bool has_two_fronts = false;

  /// How many equal terms a floating-point sum may take before its drift matters.
  int safe_terms = 0;
  /// 64-bit words to each real number where the grid is summed in fixed point.
  int fixed_point_words = 1;

  /// How many vectors of values the L2 cache holds with room to spare.
  std::int64_t cached_vectors = 0;

  /// What takes the place of `interpolation` for a group of vectors, and where the sorted points
  /// prove dense.
  std::optional<GpuInterpolation> batch_interpolation{};
  std::optional<GpuInterpolation> cluster_interpolation{};

  [[nodiscard]] constexpr std::int64_t keys() const { return steps * step_keys; }

  /// Whether the sort is to sample how many points a step has, of the steps that have any.
  [[nodiscard]] constexpr bool samples_steps() const {
    return tall_tiles || cluster_interpolation.has_value();
  }

  [[nodiscard]] bool takes_buckets(bool scattered, double runs) const {
    return scattered ? scatters_to_buckets : runs > most_counted_runs;
  }

  /// Points that are sparse on average may be dense where they are, as the targets of type 3 and
  /// radio tracks are. `step_points` is the mean over the steps that have any.
  [[nodiscard]] GpuInterpolation interpolation_for(std::int64_t vectors, double step_points) const {
    if (batch_interpolation && fills_group(std::min<std::int64_t>(vectors, shared_vectors)))
      return *batch_interpolation;
    return step_points > 3.2 ? cluster_interpolation.value_or(interpolation) : interpolation;
  }

  /// The kernels for a batch share the work on each window. They read several vectors at once, so
  /// scattered values must be in the cache.
  [[nodiscard]] GpuSpreading spreading_for(std::int64_t vectors, bool scattered) const {
    const bool fills = batch_spreading == GpuSpreading::strips
                           ? vectors == group_vectors || vectors >= 2 * group_vectors
                           : fills_group(vectors);
    return fills && (!scattered || vectors <= cached_vectors) ? batch_spreading : spreading;
  }
};

/// Whether tall tiles are quicker than the usual ones, for so many points to a step of `tiling`,
/// which may be of either kind.
bool suits_tall_tiles(const Tiling& tiling, double step_points);

/// In 3D the work on each point hides the wait to read a scattered value, which saves the copy.
NUFFT_HOST_DEVICE constexpr bool spreads_from_pages(int dimensions) { return dimensions < 3; }

/// Whether a step of a 2D grid has so many points that they repay an order by cell, or a group.
constexpr bool is_dense_in_2d(double step_points) { return step_points > 4; }

bool uses_tensor_tiles(const GridPlan& plan, bool is_double, const Hardware& hardware);
bool uses_halves(const GridPlan& plan, bool is_double, const Hardware& hardware);
bool uses_coarse_sums(const GridPlan& plan, bool is_double, const Hardware& hardware);

/// About how many points in one step are too many for sums in double precision.
double crowd_points(const GridPlan& plan);

/// The error that a plan must predict to use the tensor cores in the quickest way that `tolerance`
/// allows; or 0.
double room_for_tensor_cores(const GridPlan& plan, double tolerance, bool is_double,
                             const Hardware& hardware);

/// For a stack, the plan is that of one of its `partitions`.
GpuPolicy choose_gpu_policy(const GridPlan& plan, Workload workload, const Hardware& hardware,
                            int partitions = 1);

/// Whether to transform along the slowest axis, and then only the planes that hold modes.
bool prunes_fft(const GridPlan& plan);

}  // namespace nufft

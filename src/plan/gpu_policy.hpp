#pragma once

#include <cstdint>

#include "plan/cost_model.hpp"
#include "plan/gpu_buckets.hpp"
#include "plan/gpu_tiling.hpp"

namespace nufft {

enum class GpuInterpolation {
  points,   ///< A thread takes each point, and reads its cells through the cache.
  patches,  ///< The same, from a copy of the block's cells in shared memory.
  teams,    ///< A few threads take each point, and read its rows through the cache.
  tiles,    ///< A block holds the cells in registers.
};

enum class GpuSort { counting, radix, buckets };

/// Up to this many points, comparing every pair of keys is quicker than the launches of a sort.
inline constexpr int most_ranked = 11 * 1024;

/// The most error that products of two-part bfloat16 numbers leave on the fine grid.
inline constexpr double coarse_product_error = 6e-6;

/// How the GPU spreads and interpolates one set of points. A pure function of sizes and hardware.
struct GpuPolicy {
  bool tensor_cores = false;
  /// Whether the tolerance leaves room for the tensor cores' quicker and coarser products.
  bool coarse_products = false;
  GpuInterpolation interpolation = GpuInterpolation::points;
  std::int64_t steps = 0;  ///< Of all the columns of all the sets.
  /// The sort's keys to a step: 1, or one for each cell, so that neighbouring threads read
  /// neighbouring cells.
  int step_keys = 1;
  GpuSort trajectory_sort = GpuSort::radix;  ///< For points that lie near the one before.
  GpuSort scattered_sort = GpuSort::radix;
  Ranges ranges{};               ///< For the bucket sort.
  bool finds_footprint = false;  ///< Whether to look for planes that no window reaches.
  int item_points = 0;           ///< The most points that one block takes.
  /// The most vectors that a block of `patches` or `teams` interpolates with the same windows.
  int shared_vectors = 1;

  /// Whether values in no order are gridded in pages, so that they stay in the L2 cache.
  bool pages_scattered_values = false;

  /// How many equal terms a floating-point sum may take before its drift matters.
  int safe_terms = 0;
  /// 64-bit words to each real number where the grid is summed in fixed point.
  int fixed_point_words = 1;

  /// How many vectors of values the L2 cache holds with room to spare.
  std::int64_t cached_vectors = 0;

  /// Whether `interpolation` may change once the points are sorted.
  bool heeds_clusters = false;

  [[nodiscard]] std::int64_t keys() const { return steps * step_keys; }

  /// Points that are sparse on average may be dense where they are, as the targets of type 3 are.
  /// `step_points` is the mean over the steps that have any, so the limit is that of
  /// `choose_gpu_policy` for points at random.
  [[nodiscard]] GpuInterpolation interpolation_for(double step_points) const {
    return heeds_clusters && step_points > 3.2 ? GpuInterpolation::tiles : interpolation;
  }

  /// Whether to spread this many vectors in strips, which share the work on each window. They read
  /// several vectors at once, so scattered values must be in the cache.
  [[nodiscard]] bool spreads_in_strips(std::int64_t vectors, bool scattered) const {
    return interpolation == GpuInterpolation::patches && step_keys > 1 &&
           (vectors == strip_vectors || vectors >= 2 * strip_vectors) &&
           (!scattered || vectors <= cached_vectors);
  }
};

/// Whether a step of a 2D grid has so many points that its cells repay a copy in shared memory.
constexpr bool is_dense_in_2d(double step_points) { return step_points > 4; }

bool uses_tensor_cores(const GridPlan& plan, bool is_double, const Hardware& hardware);
bool uses_coarse_products(const GridPlan& plan, bool is_double, const Hardware& hardware);

/// The error that a plan must predict to use the tensor cores' quickest products that `tolerance`
/// allows; or 0.
double room_for_tensor_cores(const GridPlan& plan, double tolerance, bool is_double,
                             const Hardware& hardware);

/// For a stack, the plan is that of one of its `partitions`.
GpuPolicy choose_gpu_policy(const GridPlan& plan, const Workload& workload,
                            const Hardware& hardware, int partitions = 1);

/// Whether to transform along the slowest axis, and then only the planes that hold modes.
bool prunes_fft(const GridPlan& plan);

}  // namespace nufft

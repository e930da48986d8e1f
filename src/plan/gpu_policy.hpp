#pragma once

#include <cstdint>

#include "plan/cost_model.hpp"
#include "plan/gpu_tiling.hpp"

namespace nufft {

enum class GpuInterpolation {
  points,   ///< A thread takes each point, and reads its cells through the cache.
  patches,  ///< The same, from a copy of the block's cells in shared memory.
  teams,    ///< A few threads take each point, and read its rows through the cache.
  tiles,    ///< A block holds the cells in registers.
};

/// When points are sorted by counting their keys, in place of a radix sort.
enum class GpuCounting { never, unless_scattered, always };

/// Up to this many points, comparing every pair of keys is quicker than the launches of a sort.
inline constexpr int most_ranked = 11 * 1024;

/// A bucket holds 2^12 to 2^21 values, and a plan has fewer than 2^31.
inline constexpr int min_bucket_bits = 12;
inline constexpr int max_bucket_bits = 21;
inline constexpr int max_buckets = 1 << (31 - max_bucket_bits);

/// The most error that products of two-part bfloat16 numbers leave on the fine grid.
inline constexpr double coarse_product_error = 6e-6;

/// How the GPU spreads and interpolates one set of points. A pure function of sizes and hardware.
struct GpuPolicy {
  bool tensor_cores = false;
  /// Whether the tolerance leaves room for the tensor cores' quicker and coarser products.
  bool coarse_products = false;
  GpuInterpolation interpolation = GpuInterpolation::points;
  /// Within each step too, so that neighbouring threads read neighbouring cells.
  bool sort_by_cell = false;
  GpuCounting counting = GpuCounting::never;
  bool finds_footprint = false;  ///< Whether to look for planes that no window reaches.
  int item_points = 0;           ///< The most points that one block takes.
  /// The most vectors that a block of `patches` or `teams` interpolates with the same windows.
  int shared_vectors = 1;

  /// Values in scattered order pass through buckets, each of which stays in the L2 cache.
  bool spread_through_buckets = false;
  bool interpolate_through_buckets = false;
  int bucket_bits = 0;

  /// How many equal terms a floating-point sum may take before its drift matters.
  int safe_terms = 0;
  /// 64-bit words to each real number where the grid is summed in fixed point.
  int fixed_point_words = 1;

  /// How many vectors of values the L2 cache holds with room to spare.
  std::int64_t cached_vectors = 0;

  /// Whether `interpolation` may change once the points are sorted.
  bool heeds_clusters = false;

  /// Points that are sparse on average may be dense where they are, as the targets of type 3 are.
  /// `step_points` is the mean over the steps that have any, so the limit is that of
  /// `choose_gpu_policy` for points at random.
  [[nodiscard]] GpuInterpolation interpolation_for(double step_points) const {
    return heeds_clusters && step_points > 3.2 ? GpuInterpolation::tiles : interpolation;
  }

  /// Whether to spread this many vectors in strips, which share the work on each window. They read
  /// several vectors at once, so scattered values must be in the cache.
  [[nodiscard]] bool spreads_in_strips(std::int64_t vectors, bool scattered) const {
    return interpolation == GpuInterpolation::patches && sort_by_cell &&
           (vectors == strip_vectors || vectors >= 2 * strip_vectors) &&
           (!scattered || vectors <= cached_vectors);
  }
};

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

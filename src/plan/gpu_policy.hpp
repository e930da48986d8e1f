#pragma once

#include <cstdint>

#include "plan/cost_model.hpp"
#include "plan/gpu_tiling.hpp"

namespace nufft {

enum class GpuInterpolation {
  points,   ///< A thread takes each point, and reads its cells through the cache.
  patches,  ///< The same, from a copy of the block's cells in shared memory.
  tiles,    ///< A block holds the cells in registers.
};

/// How the GPU spreads and interpolates one set of points. A pure function of sizes and hardware.
struct GpuPolicy {
  bool tensor_cores = false;
  GpuInterpolation interpolation = GpuInterpolation::points;
  /// Within each step too, so that neighbouring threads read neighbouring cells.
  bool sort_by_cell = false;
  int item_points = 0;  ///< The most points that one block takes.

  /// Values in scattered order pass through buckets, each of which stays in the L2 cache.
  bool spread_through_buckets = false;
  bool interpolate_through_buckets = false;
  int bucket_bits = 0;

  /// How many equal terms a floating-point sum may take before its drift matters.
  int safe_terms = 0;
  /// 64-bit words to each real number where the grid is summed in fixed point.
  int fixed_point_words = 1;
};

bool uses_tensor_cores(const GridPlan& plan, bool is_double, const Hardware& hardware);

GpuPolicy choose_gpu_policy(const GridPlan& plan, const Workload& workload,
                            const Hardware& hardware);

/// Whether to transform along the slowest axis, and then only the planes that hold modes.
bool prunes_fft(const GridPlan& plan);

}  // namespace nufft

#pragma once

#include <cstdint>

#include "plan/grid_plan.hpp"
#include "plan/hardware.hpp"

namespace nufft {

/// The work that a plan is chosen for.
struct Workload {
  bool is_double = false;
  std::int64_t points = 0;  ///< Per set.
  std::int64_t sets = 1;
  std::int64_t batch = 1;  ///< Vectors per set.
  /// Where the points crowd into a few cells of the unoversampled grid, about how many; else, and
  /// where nobody has looked, 0. Points that share such a cell give nearly the same numbers.
  std::int64_t occupied_cells = 0;
  /// 1 or 2 where calls are of that type alone. It never changes the window or the grid, so that
  /// one plan for each type still makes a pair of exact adjoints.
  int type = 0;
  /// Whether a batch is to give up some speed to hold few fine grids. See `Compute::memory_limit`.
  bool is_frugal = false;
  /// How many partitions of a stack have one copy of their points between them.
  int sharing_partitions = 1;
  /// Whether a GPU's sort has found the points dense where they lie, though not on average.
  bool is_clustered = false;
  /// What that sort has found to need beside each fine grid. See `Spreader::crowd_bytes`.
  std::int64_t crowd_bytes = 0;

  [[nodiscard]] int complex_bytes() const { return is_double ? 16 : 8; }
  bool operator==(const Workload&) const = default;
};

/// What a backend spends on a workload. Only the ratios of the times matter.
struct CostModel {
  double (*gridding_seconds)(const GridPlan&, const Workload&, const Hardware&);
  double (*direct_seconds)(std::int64_t modes, const Workload&, const Hardware&);
  /// The most bytes that sorted points, weights and scratch take, beside the fine grids.
  double (*point_bytes)(const GridPlan&, const Workload&, const Hardware&);
  /// How many of the batch's vectors are best gridded in one pass, memory allowing.
  std::int64_t (*vectors_per_pass)(const GridPlan&, const Workload&, const Hardware&);
  GridLayout (*layout)(const GridPlan&, bool is_double);
};

extern const CostModel cpu_cost_model;
extern const CostModel gpu_cost_model;

inline const CostModel& cost_model(const Hardware& hardware) {
  return hardware.is_gpu ? gpu_cost_model : cpu_cost_model;
}

}  // namespace nufft

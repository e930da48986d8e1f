#pragma once

// Points as the gridding kernels read them.
//
// Each point has a word for each axis, which holds its cell within its column and its place within
// that cell, and a number that says where its value lies. Each of these is an array of its own, so
// a warp reads it in one piece. The points are sorted by column and step, and cut into work items.

#include <array>
#include <cstdint>
#include <optional>

#include "backend/buffer.hpp"
#include "nufft/points.hpp"
#include "plan/gpu_policy.hpp"
#include "plan/stack.hpp"

namespace nufft::cuda {

/// Consecutive sorted points of one column: what one block takes. It may be empty.
struct WorkItem {
  unsigned begin;
  unsigned end;
  unsigned column : 31;  ///< Counting on through the partitions and the sets.
  /// Whether more than `GpuPolicy::safe_terms` items add to the same cells as this one.
  unsigned is_crowded : 1;
};

/// Sorted points as kernels read them.
template <typename Real>
struct PointRecords {
  Tiling tiling;
  const WorkItem* items;
  unsigned item_count;
  unsigned* tickets;  ///< Counts the items handed out in a launch, and is 0 between launches.
  const Bits<Real>* words[max_dimensions];  ///< By the plan's axes; see `line_bits`.
  const unsigned* places;  ///< Of each point's value, counting on through the sets.
  const Real* weights;     ///< In sorted order, or null.
  std::int64_t points;     ///< Per set.
};

/// Where a column lies.
struct Column {
  __device__ Column(const Tiling& tiling, unsigned column) {
    x = static_cast<int>(column % tiling.bins_x) * tiling.bin_x;
    column /= tiling.bins_x;
    y = static_cast<int>(column % tiling.bins_y) * tiling.bin_y;
    column /= tiling.bins_y;
    plane = std::int64_t{column % tiling.slabs} * tiling.slab_planes;
    column /= tiling.slabs;
    partition = tiling.partitions == 1 ? 0 : static_cast<int>(column % tiling.partitions);
    set = tiling.partitions == 1 ? column : column / tiling.partitions;
  }

  int x;
  int y;
  std::int64_t plane;
  int partition;
  std::int64_t set;
};

template <typename Real>
__device__ __forceinline__ int cell_of_word(Bits<Real> word) {
  return static_cast<int>(word >> fraction_bits<Real>);
}

/// The plane within the slab, from the word of the slowest axis.
template <typename Real>
__device__ __forceinline__ int plane_of_word(Bits<Real> word, int dimensions) {
  return cell_of_word<Real>(word) >> (dimensions == 1 ? line_bits<Real> : 0);
}

/// The cell within the bin, from the word of the fastest axis.
template <typename Real>
__device__ __forceinline__ int x_of_word(Bits<Real> word, int dimensions) {
  return dimensions == 1 ? cell_of_word<Real>(word) % (1 << line_bits<Real>)
                         : cell_of_word<Real>(word);
}

/// The first cell of a point's window on one of the plan's axes.
template <typename Real>
__device__ __forceinline__ std::int64_t first_cell(const Tiling& tiling, const Column& column,
                                                   Bits<Real> word, int axis, int dimensions) {
  if (dimensions == 1)
    return (column.plane + plane_of_word<Real>(word, 1)) * tiling.bin_x + x_of_word<Real>(word, 1);
  return cell_of_word<Real>(word) + (axis == 0                ? column.plane
                                     : axis == dimensions - 1 ? column.x
                                                              : column.y);
}

struct Findings;
struct Placement;

/// Points sorted by column and step, and cut into work items. With `Hardware::deterministic` the
/// sort is stable, so the same points always give the same items.
template <typename Real>
class SortedPoints {
 public:
  SortedPoints(Device& device, const GridPlan& plan, const StackAxis& stack);

  /// False when a coordinate is not usable, or misses its partition of a stack.
  [[nodiscard]] bool assign(const Points& points, const GpuPolicy& policy);

  /// Without weights, and with places in the caller's order.
  [[nodiscard]] const PointRecords<Real>& records() const { return records_; }

  [[nodiscard]] std::int64_t total() const { return total_; }
  /// Whether most points lie far from the one before them in the caller's order.
  [[nodiscard]] bool scattered() const { return scattered_; }
  /// In 3D, about how many points a step has, of those steps that have any.
  [[nodiscard]] double step_points() const { return step_points_; }
  /// The cells that crowded work items add to, in any of the grids. Usually there are none.
  [[nodiscard]] const CellRange& crowded() const { return crowded_; }
  /// See `Spreader::footprint`.
  [[nodiscard]] const std::optional<CellRange>& footprint() const { return footprint_; }
  /// Arrays of `total` numbers that a radix sort has finished with. A counting sort leaves none.
  [[nodiscard]] const std::array<unsigned*, 3>& spares() const { return spares_; }

 private:
  void sort(const Placement& placement, const GpuPolicy& policy, bool by_counting);
  [[nodiscard]] bool looks_scattered(const Placement& placement);
  /// The findings, and after them this many counts.
  Findings* clear_counters(std::int64_t counts);
  [[nodiscard]] Findings read_findings() const;

  Device* device_;
  GridPlan plan_;
  StackAxis stack_;
  PointRecords<Real> records_{};
  std::int64_t total_ = 0;
  bool scattered_ = false;
  double step_points_ = 0;
  CellRange crowded_;
  std::optional<CellRange> footprint_;
  std::array<unsigned*, 3> spares_{};
  Buffer<std::byte> storage_;
  Buffer<unsigned> counters_;
  Buffer<WorkItem> items_;
};

}  // namespace nufft::cuda

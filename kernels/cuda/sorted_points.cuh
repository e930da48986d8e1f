#pragma once

// Points as the gridding kernels read them.
//
// Each point has a word for each axis, which holds its cell within its column and its place within
// that cell, and a number that says where its value lies. Each of these is an array of its own, so
// a warp reads it in one piece. The points are sorted by column and step, and cut into work items.

#include <cstdint>
#include <optional>

#include "backend/buffer.hpp"
#include "cuda/cache.hpp"
#include "cuda/host_note.hpp"
#include "cuda/packed_words.cuh"
#include "cuda/pages.cuh"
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

/// Where the vectors of values take turns in one array, as [runs, vectors, run].
struct Interleaving {
  unsigned run = 0;  ///< 0 where each vector is an array of its own.
  unsigned vectors = 1;

  bool operator==(const Interleaving&) const = default;
};

/// Sorted points as kernels read them.
template <typename Real>
struct PointRecords {
  Tiling tiling;
  const WorkItem* items;
  unsigned item_count;
  unsigned* tickets;  ///< Counts the items handed out in a launch, and is 0 between launches.
  /// By the plan's axes; see `line_bits`. Where they are packed, the last two arrays are the same.
  const Bits<Real>* words[max_dimensions];
  const unsigned* places;        ///< Of each point's value, counting on through the sets.
  const Origin* origins;         ///< Null unless some places are in the paged order.
  unsigned paged;                ///< The places below this are. It is whole pages, or all of them.
  const Pair<Real>* paged_copy;  ///< Of those values of one vector, where spreading reads a copy.
  const Real* weights;           ///< In sorted order, or null.
  unsigned
      interleaved;  ///< `Interleaving::vectors`. Further vectors are in the arrays that follow.
  unsigned weight_pitch;  ///< From one vector's to the next's; 0 unless they are interleaved.
  std::int64_t points;    ///< Per set, and so from one vector's value to the next's; or a run.
  unsigned whole_pages;   ///< At least 1, if there are `origins`.

  /// Asks the L2 cache for an item's share of the paged values that are about to be used: a few
  /// lines of some pages, as far into each as the item is into the sorted points. Left to the
  /// points, each would fetch a few bytes at random, even to write them. The whole block calls it.
  __device__ __forceinline__ void prefetch_pages(const Pair<Real>* values,
                                                 const WorkItem& item) const {
    if (origins == nullptr) return;
    constexpr unsigned line = 128 / sizeof *values;
    constexpr unsigned run = 4 * line;
    for (unsigned point = round_up(item.begin, line) + threadIdx.x * line; point < item.end;
         point += blockDim.x * line) {
      const unsigned page = point / run % whole_pages;
      const unsigned slot = point / run / whole_pages * run + point % run;
      const unsigned place = page * page_points<Real> + slot;
      if (slot < page_points<Real> && place < paged) prefetch(values + place);
    }
  }

  [[nodiscard]] __device__ __forceinline__ Bits<Real> word(int axis, unsigned point) const {
    const Bits<Real> own = words[axis][point];
    return tiling.is_packed() ? PackedWords<Real>(tiling.is_tall).unpack(axis, words[0][point], own)
                              : own;
  }

  /// Of a sorted point, in the caller's order.
  [[nodiscard]] __device__ __forceinline__ unsigned index_of(unsigned point) const {
    const unsigned place = places[point];
    return place < paged ? place - place % page_points<Real> + origins[place] : place;
  }
};

/// The arrays of `PointRecords`, as a sort writes them.
template <typename Real>
struct SortedArrays {
  Bits<Real>* words;
  std::int64_t pitch;  ///< From one axis's words to the next's.
  unsigned* places;
  Origin* origins = nullptr;
  unsigned paged = 0;
  bool keeps_places = false;  ///< Whether they are written by `store_to_keep`.

  [[nodiscard]] NUFFT_HOST_DEVICE Bits<Real>* words_of(int axis) const {
    return words + axis * pitch;
  }
};

/// Where a column lies.
struct Column {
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

struct Division;
struct Findings;
struct Placement;
struct SortedKeys;

/// Points sorted by column and step, and cut into work items. With `Hardware::deterministic` the
/// sort is stable, so the same points always give the same items.
template <typename Real>
class SortedPoints {
 public:
  SortedPoints(Device& device, const GridPlan& plan, const StackAxis& stack);

  /// False when a coordinate is not usable, or misses its partition of a stack.
  [[nodiscard]] bool assign(const Points& points, const GpuPolicy& policy);

  /// After `assign`, for one set whose values are in no pages.
  void interleave(const Interleaving& values);

  /// Without weights.
  [[nodiscard]] const PointRecords<Real>& records() const { return records_; }

  [[nodiscard]] std::int64_t total() const { return total_; }
  /// Whether most points lie far from the one before them in the caller's order.
  [[nodiscard]] bool scattered() const { return scattered_; }
  /// About how many points a step has, of those steps that have any, if `GpuPolicy::samples_steps`.
  [[nodiscard]] double step_points() const { return step_points_; }
  /// The cells that crowded work items add to, in any of the grids. Usually there are none.
  [[nodiscard]] const CellRange& crowded() const { return crowded_; }
  /// See `Spreader::footprint`.
  [[nodiscard]] const std::optional<CellRange>& footprint() const { return footprint_; }
  /// See `Spreader::rules_out_stack`.
  [[nodiscard]] bool rules_out_stack() const { return rules_out_stack_; }

 private:
  [[nodiscard]] Findings sample(const Placement& placement);
  void note_order(const Findings& found);
  [[nodiscard]] Findings sort(const Placement& placement, const GpuPolicy& policy);
  [[nodiscard]] Findings sort_by_counting(const Placement& placement, const GpuPolicy& policy);
  [[nodiscard]] Findings sort_by_radix(const Placement& placement, const GpuPolicy& policy);
  [[nodiscard]] std::optional<Findings> sort_by_buckets(const Placement& placement,
                                                        const GpuPolicy& policy);

  /// Makes room for the words, or for `scratch_bytes` where those then go, and for the places.
  /// `further_bytes` follow them.
  SortedArrays<Real> lay_out(const Placement& placement, std::int64_t scratch_bytes,
                             std::int64_t further_bytes);
  Findings* clear_findings();
  /// With room for `further_items` beyond the columns' own.
  [[nodiscard]] Division division(const Placement& placement, const GpuPolicy& policy,
                                  const SortedKeys& keys, int further_items = 0);
  /// After the places have been sorted: writes the words, and makes the items.
  void make_records(const Placement& placement, const Division& division,
                    const SortedArrays<Real>& sorted, bool expects_scatter);
  void adopt(const SortedArrays<Real>& sorted);
  [[nodiscard]] Findings* findings() const;
  [[nodiscard]] Findings read_findings() const;

  Device* device_;
  GridPlan plan_;
  StackAxis stack_;
  PointRecords<Real> records_{};
  std::int64_t total_ = 0;
  bool scattered_ = false;
  double runs_ = 0;  ///< The share of the points that have another key than the one before.
  int sorts_without_buckets_ = 0;  ///< That are left, since they last had to give way.
  double step_points_ = 0;
  bool rules_out_stack_ = false;
  CellRange crowded_;
  std::optional<CellRange> footprint_;
  HostNote note_;
  Buffer<std::byte> storage_;
  Buffer<std::byte> counters_;
  Buffer<WorkItem> items_;
};

}  // namespace nufft::cuda

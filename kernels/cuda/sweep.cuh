#pragma once

// How work items are handed to blocks.
//
// Every gridding kernel runs over assignments: one work item, for one vector of the batch or for a
// group of them. Values are [sets, vectors, points], and grids [sets, vectors, partitions, cells].

#include <algorithm>

#include "cuda/integers.hpp"
#include "cuda/launch.cuh"
#include "cuda/sorted_points.cuh"

namespace nufft::cuda {

/// A work item, for one vector or the group that starts with it.
struct Assignment {
  WorkItem item;
  Column column;
  std::int64_t vector;        ///< Counting on through the sets.
  std::int64_t value_offset;  ///< To add to `PointRecords::places`.
  unsigned first_weight;      ///< Of `PointRecords::weights`.

  /// Among all the grids, that of this vector or of a later one.
  [[nodiscard]] __device__ __forceinline__ std::int64_t grid_number(const Tiling& tiling,
                                                                    int later = 0) const {
    return (vector + later) * tiling.partitions + column.partition;
  }
};

/// What takes the numbers of assignments and columns apart.
struct SweepDivisors {
  Divisor items, bins_x, bins_y, slabs, partitions, interleaved;

  template <typename Real>
  static SweepDivisors of(const PointRecords<Real>& records) {
    const Tiling& tiling = records.tiling;
    return {Divisor(records.item_count), Divisor(tiling.bins_x),
            Divisor(tiling.bins_y),      Divisor(tiling.slabs),
            Divisor(tiling.partitions),  Divisor(std::max(records.interleaved, 1U))};
  }
};

/// What a launch over work items needs beside the arrays.
template <typename Real>
struct Sweep {
  PointRecords<Real> records;
  Windows<Real> windows;
  bool has_one_window;        ///< Whether those of all axes are equal.
  std::int64_t vectors;       ///< Per set.
  std::int64_t first_vector;  ///< Of this launch.
  unsigned assignments = 0;   ///< Of this launch: its items, group after group.
  unsigned second_front = 0;  ///< If not 0, items from this one on take turns with those before.
  unsigned group = 1;         ///< Vectors to an assignment.
  SweepDivisors divisors{};

  /// `Dimensions` may be more than the grid has, unless the points lie in a stack.
  template <int Dimensions>
  [[nodiscard]] __device__ __forceinline__ Column column_of(unsigned number) const {
    const Tiling& tiling = records.tiling;
    Column column{};
    if (Dimensions > 1)
      column.x = static_cast<int>(divisors.bins_x.take_remainder(number)) * tiling.bin_x;
    if (Dimensions > 2)
      column.y = static_cast<int>(divisors.bins_y.take_remainder(number)) * tiling.bin_y;
    column.plane = divisors.slabs.take_remainder(number) * tiling.slab_planes;
    if (Dimensions == 2)
      column.partition = static_cast<int>(divisors.partitions.take_remainder(number));
    column.set = number;
    return column;
  }

  /// Only 2D has a second front or interleaved vectors. Their tests would cost 3D up to 3%.
  template <int Dimensions>
  [[nodiscard]] __device__ __forceinline__ Assignment assignment(unsigned index) const {
    const unsigned turn = divisors.items.take_remainder(index);
    const WorkItem item =
        records.items[Dimensions != 2 || second_front == 0 ? turn
                                                           : turn / 2 + turn % 2 * second_front];
    const Column column = column_of<Dimensions>(item.column);
    const std::int64_t vector = column.set * vectors + first_vector + std::int64_t{index} * group;
    if (Dimensions != 2 || sizeof(Real) == 8 || records.weight_pitch == 0)
      return {item, column, vector, (vector - column.set) * records.points, 0};
    auto round = static_cast<unsigned>(vector);
    const unsigned turn_of_vector = divisors.interleaved.take_remainder(round);
    return {item, column, vector,
            (vector - turn_of_vector) * records.weight_pitch + turn_of_vector * records.points,
            turn_of_vector * records.weight_pitch};
  }

  /// For a kernel with a block to each assignment.
  template <int Dimensions>
  [[nodiscard]] __device__ __forceinline__ Assignment own_assignment() const {
    await_earlier_kernels();
    return assignment<Dimensions>(blockIdx.x);
  }

  /// For a kernel that takes at most `Most`. The last group of a set may be short.
  template <int Most = group_vectors>
  [[nodiscard]] __device__ __forceinline__ int vectors_of(const Assignment& work) const {
    return Most == 1 ? 1
                     : static_cast<int>(
                           min(std::int64_t{group}, (work.column.set + 1) * vectors - work.vector));
  }

  /// Blocks stay resident, since the card's own scheduler leaves a third of the room for small
  /// blocks of uneven length empty. After its first assignment a block draws a ticket for the next,
  /// and the last draw of all winds the counter back to 0.
  template <int Dimensions, int Warps, typename Work>
  __device__ __forceinline__ void for_each_assignment(Work work) const {
    __shared__ unsigned shared_ticket;
    await_earlier_kernels();
    for (unsigned index = blockIdx.x; index < assignments;) {
      const Assignment next = assignment<Dimensions>(index);
      if (next.item.begin < next.item.end) work(next);
      if (gridDim.x == assignments) return;
      unsigned ticket = threadIdx.x == 0 ? atomicInc(records.tickets, assignments - 1) : 0;
      if constexpr (Warps > 1) {
        __syncthreads();
        if (threadIdx.x == 0) shared_ticket = ticket;
        __syncthreads();
        ticket = shared_ticket;
      }
      index = gridDim.x + __shfl_sync(whole_warp, ticket, 0);
    }
  }
};

inline constexpr int most_item_threads = 128;

template <typename Real>
struct SweepLaunch {
  Sweep<Real> sweep;
  std::int64_t total_points;
  Hardware hardware;
  cudaStream_t stream;
  GpuPolicy policy;
  double covered_share = 1;  ///< Of the grid, by the footprint. Items outside it are empty.
  int shared_bytes = 0;

  /// For a kernel whose assignments have up to this many vectors.
  [[nodiscard]] SweepLaunch in_groups(int vectors) const {
    SweepLaunch grouped = *this;
    grouped.sweep.group = vectors;
    return grouped;
  }

  /// For a kernel that gives each point of an item this many threads.
  [[nodiscard]] unsigned block_threads(int point_threads) const {
    const bool few = static_cast<double>(total_points * point_threads) <=
                     covered_share * sweep.records.item_count * warp_size;
    return few ? warp_size : most_item_threads;
  }

  /// For a kernel that calls `own_assignment`.
  template <typename Kernel, typename... Arguments>
  void operator()(Kernel kernel, unsigned threads, const Arguments&... arguments) const {
    launch(kernel, ~0U, threads, arguments...);
  }

  /// For a kernel that calls `for_each_assignment`, and has `blocks` on each multiprocessor.
  template <typename Kernel, typename... Arguments>
  void resident(Kernel kernel, unsigned threads, int blocks, const Arguments&... arguments) const {
    launch(kernel, hardware.multiprocessors * blocks, threads, arguments...);
  }

 private:
  template <typename Kernel, typename... Arguments>
  void launch(Kernel kernel, unsigned most_blocks, unsigned threads,
              const Arguments&... arguments) const {
    const std::int64_t most_vectors =
        std::int64_t{sweep.group} * std::max(1U, (1U << 30U) / sweep.records.item_count);
    Sweep<Real> part = sweep;
    part.divisors = SweepDivisors::of(sweep.records);
    for (std::int64_t first = 0; first < sweep.vectors; first += most_vectors) {
      part.first_vector = sweep.first_vector + first;
      part.assignments = static_cast<unsigned>(divide_up<std::int64_t>(
                             std::min(most_vectors, sweep.vectors - first), sweep.group)) *
                         sweep.records.item_count;
      Launch{"gridding", stream, std::min(part.assignments, most_blocks), threads, shared_bytes}
          .overlapping(hardware, total_points * sweep.vectors)(kernel, part, arguments...);
    }
  }
};

}  // namespace nufft::cuda

#pragma once

// The loop that every spreading kernel runs over one work item.
//
// The item's points are sorted by step. They are staged 32 at a time, and added to sums in
// registers in runs that share a step. When the step changes, the planes that no later point
// reaches are added to the grid.
//
// When many equal values are added to one cell, their rounding errors do not cancel, and grow with
// the count. So after `safe_terms` additions the running sums are moved into compensated (Kahan)
// totals in local memory.

#include "cuda/register_tile.cuh"

namespace nufft::cuda {

/// Adds a sum to its total, and keeps in its place what that addition rounded away.
template <typename Sum>
__device__ __forceinline__ void move_to_total(Sum& sum, Sum& total, bool first_time) {
  const Sum before = first_time ? 0 : total;
  const Sum after = before + sum;
  sum -= after - before;
  total = after;
}

/// As plain products these make the compiler copy all the sums for each chunk.
__device__ __forceinline__ void scale_in_place(float& sum, float factor) {
  asm volatile("mul.f32 %0, %0, %1;" : "+f"(sum) : "f"(factor));
}

/// `stage(first point, rescale)` readies the next 32 points, and returns the step of the lane's
/// own. It may have the sums so far multiplied by a factor. `add(first slot, run)` adds a run of
/// them to `sums`, and `advance(step)` empties a step's planes into the grid.
template <typename Sums, typename Stage, typename Add, typename Advance>
__device__ __forceinline__ void spread_item(const WorkItem& item, int safe_terms, Sums& sums,
                                            Stage stage, Add add, Advance advance) {
  // An offset that the compiler cannot see to be 0 keeps the totals out of the registers.
  typename Sums::Sum local_memory[Sums::can_drift ? Sums::numbers + 1 : 2];
  typename Sums::Sum* totals = local_memory + (safe_terms < 0 ? 1 : 0);
  bool has_totals = false;
  int terms = 0;
  int step = 0;
  const auto rescale = [&](auto factor) {
#pragma unroll
    for (int index = 0; index < Sums::numbers; ++index) scale_in_place(sums.number(index), factor);
#pragma unroll 1
    for (int index = 0; index < Sums::numbers && has_totals; ++index) totals[index] *= factor;
  };
  // The turn after the last points only empties the sums.
  for (unsigned base = item.begin;; base += warp_size) {
    const bool finished = base >= item.end;
    const int count = finished ? 1 : static_cast<int>(min(item.end - base, unsigned{warp_size}));
    int lane_step = step + Sums::depth;
    if (!finished) {
      lane_step = stage(base, rescale);
      if (base == item.begin) step = __shfl_sync(whole_warp, lane_step, 0);
    }
    for (int first = 0; first < count;) {
      const Run run = find_run(lane_step, first, count);
      if (run.step != step) {
        if (Sums::can_drift && has_totals) {
#pragma unroll
          for (int index = 0; index < Sums::numbers; ++index) sums.number(index) += totals[index];
        }
        has_totals = false;
        terms = 0;
#pragma unroll 1
        for (const int last = min(run.step, step + Sums::depth); step < last; ++step) advance(step);
        step = run.step;
      } else if (Sums::can_drift && terms + Sums::terms_in(run.end - first) > safe_terms) {
#pragma unroll
        for (int index = 0; index < Sums::numbers; ++index)
          move_to_total(sums.number(index), totals[index], !has_totals);
        has_totals = true;
        terms = 0;
      }
      if (finished) return;
      add(first, run);
      terms += Sums::terms_in(run.end - first);
      first = run.end;
    }
  }
}

}  // namespace nufft::cuda

// Spreading a batch in 2D single precision, with each window evaluated once for several vectors.
//
// A warp takes one work item, whose points are sorted by cell. It holds a strip of each vector's
// grid in registers: 16 cells by the window's rows, which take turns in a ring. A lane has the real
// or imaginary part of one vector, over a share of the ring. So a point costs one multiply-add for
// each cell of its window and no more, where a tile multiplies by the zeros around the window too.

#include <cuda_pipeline_primitives.h>

#include "cuda/gridding.cuh"
#include "cuda/spread_item.cuh"

namespace nufft::cuda {
namespace {

constexpr int strip_cells = tile_shape(2, max_width<float>).cells_x();
constexpr int strip_blocks = most_resident_blocks > 16 ? 24 : 16;
/// Lanes that hold the same rows.
constexpr int share_lanes = 2 * group_vectors;
constexpr int shares = warp_size / share_lanes;
constexpr int most_lane_rows = max_width<float> / shares;
/// Lanes that add one vector's finished row to its grid, two cells each.
constexpr int row_lanes = strip_cells / 2;
static_assert(row_lanes * group_vectors == warp_size);

struct alignas(16) Across {
  float weights[max_width<float>];
};
struct alignas(most_lane_rows * sizeof(float)) Along {
  float weights[most_lane_rows];
};

/// What is staged of one point. All padding here spreads accesses over the banks.
struct Slot {
  Across across;
  Along along[shares];
  Pair<float> values[2][group_vectors];  ///< Of the points in hand, and the next.
  float padding[4];
};

/// Shared memory.
struct Staged {
  Slot slots[warp_size];
  alignas(16) float finished[share_lanes][strip_cells + 4];
};

/// Moves four sums out of the ring, as `take` does.
__device__ __forceinline__ void take_four(float* to, float* sums) {
  asm volatile(
      "st.shared.v4.f32 [%4], {%0, %1, %2, %3}; mov.f32 %0, 0f00000000; mov.f32 %1, 0f00000000;"
      "mov.f32 %2, 0f00000000; mov.f32 %3, 0f00000000;"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(static_cast<unsigned>(__cvta_generic_to_shared(to)))
      : "memory");
}

/// The records of a lane's point.
struct Point {
  __device__ Point(const PointRecords<float>& records, unsigned index)
      : slow(load_streaming(records.words[0] + index)),
        fast(load_streaming(records.words[1] + index)) {}

  /// Where its window starts, within its column.
  [[nodiscard]] __device__ __forceinline__ int row() const { return cell_of_word<float>(slow); }
  [[nodiscard]] __device__ __forceinline__ int x() const { return cell_of_word<float>(fast); }

  unsigned slow;
  unsigned fast;
};

/// A lane's share of the sums of a strip. Row r is the lanes' of share r modulo `shares`.
template <int Width>
class StripSums {
 public:
  static constexpr int lane_rows = (Width + shares - 1) / shares;
  static constexpr int numbers = lane_rows * strip_cells;
  using Sum = float;
  static constexpr int depth = Width;
  static constexpr bool can_drift = true;
  static __device__ __forceinline__ int terms_in(int points) { return points; }

  static __device__ __forceinline__ void stage(const Windows<float>& windows, Point point,
                                               Staged& staged) {
    Slot& taps = staged.slots[threadIdx.x];
    float weights[Width];
    evaluate_window(windows[1], window_offset<float>(point.fast), weights);
#pragma unroll
    for (int tap = 0; tap < Width; ++tap) taps.across.weights[tap] = weights[tap];
    evaluate_window(windows[0], window_offset<float>(point.slow), weights);
#pragma unroll
    for (int tap = 0; tap < lane_rows * shares; ++tap) {
      const unsigned row = point.row() + tap;
      taps.along[row % shares].weights[row / shares % lane_rows] =
          tap < Width ? weights[min(tap, Width - 1)] : 0;
    }
  }

  /// Adds a run of points in one row, from `slot` on. Each lane gives the point in its own slot.
  __device__ __forceinline__ void add(const Staged& staged, int buffer, Point point, int slot,
                                      Run run) {
    constexpr int bin = bin_cells(strip_cells, Width);
    const int place = point.row() < run.step                    ? 0
                      : static_cast<int>(threadIdx.x) < run.end ? point.x()
                                                                : bin;
    // Counting in bytes leaves the loop no address to work out.
    const auto bytes_before = [&](int x) {
      return __popc(__ballot_sync(whole_warp, place < x)) * int{sizeof(Slot)};
    };
    const Slot& first = staged.slots[0];
    const Along& first_along = first.along[threadIdx.x / share_lanes];
    const float& first_value = (&first.values[buffer][0].real)[threadIdx.x % share_lanes];
    int bytes = slot * int{sizeof(Slot)};
    const auto in_slot = [&]<typename Part>(const Part& part) {
      return *reinterpret_cast<const Part*>(reinterpret_cast<const char*>(&part) + bytes);
    };
    int end = bytes_before(1);
#pragma unroll
    for (int x = 0; x < bin; ++x) {
      const int next_end = bytes_before(x + 2);
#pragma unroll 1
      for (; bytes < end; bytes += sizeof(Slot)) {
        const Across across = in_slot(first.across);
        const Along along = in_slot(first_along);
        const float value = in_slot(first_value);
#pragma unroll
        for (int held = 0; held < lane_rows; ++held) {
          const float line = value * along.weights[held];
#pragma unroll
          for (int tap = 0; tap < Width; ++tap)
            sums_[held][x + tap] = fma(line, across.weights[tap], sums_[held][x + tap]);
        }
      }
      end = next_end;
    }
  }

  /// Takes a finished row out of the ring, and gives each lane two cells of it.
  __device__ __forceinline__ float4 take_row(unsigned row, Staged& staged) {
    __syncwarp();
    if (row % shares == threadIdx.x / share_lanes) {
      at_constant<lane_rows>(row / shares % lane_rows, [&](int held) {
#pragma unroll
        for (int x = 0; x < strip_cells; x += 4)
          take_four(&staged.finished[threadIdx.x % share_lanes][x], &sums_[held][x]);
      });
    }
    __syncwarp();
    const auto part = [&](int which) {
      return reinterpret_cast<const float2*>(
          staged.finished[threadIdx.x / row_lanes * 2 + which])[threadIdx.x % row_lanes];
    };
    const float2 real = part(0);
    const float2 imaginary = part(1);
    return {real.x, imaginary.x, real.y, imaginary.y};
  }

  __device__ __forceinline__ float& number(int index) {
    return sums_[index / strip_cells][index % strip_cells];
  }

 private:
  float sums_[lane_rows][strip_cells] = {};
};

/// Reads the records and values of a work item, each a chunk of 32 points before it is needed.
class StripReader {
 public:
  __device__ StripReader(const Sweep<float>& sweep, const Assignment& work,
                         const Pair<float>* values, Staged& staged)
      : vectors_(sweep.vectors_of(work)),
        records_(sweep.records),
        work_(work),
        values_(values + work.value_offset),
        staged_(staged),
        place_(load_streaming(records_.places + point_at(work.item.begin))),
        next_(records_, point_at(work.item.begin)) {
    request(work.item.begin);
  }

  static __device__ __forceinline__ int buffer(unsigned base) {
    return static_cast<int>(base / warp_size % 2);
  }

  /// Leaves the weighted values of the chunk at `base` in its buffer, and moves `next` on.
  __device__ __forceinline__ void receive(unsigned base, const GridSums<float>& grids) {
    request(base + warp_size);
    next_ = {records_, point_at(base + warp_size)};
    __pipeline_wait_prior(1);
    if (records_.weights == nullptr && grids.fixed.words == nullptr) return;
#pragma unroll
    for (int vector = 0; vector < group_vectors; ++vector) {
      Pair<float>& value = staged_.slots[threadIdx.x].values[buffer(base)][vector];
      if (vector >= vectors_) continue;
      const std::int64_t own = work_.vector + vector;
      const float weight =
          records_.weights == nullptr
              ? 1
              : records_
                    .weights[work_.first_weight + vector * records_.weight_pitch + point_at(base)];
      value = GridSums<float>::scaled(weighted(value, weight), grids.exponent(own));
    }
  }

  /// In a short group, the other vectors' lanes sum what shared memory holds, and add it nowhere.
  [[nodiscard]] __device__ __forceinline__ int vectors() const { return vectors_; }
  [[nodiscard]] __device__ __forceinline__ Point next() const { return next_; }

 private:
  [[nodiscard]] __device__ __forceinline__ unsigned point_at(unsigned base) const {
    return min(base + threadIdx.x, work_.item.end - 1);
  }

  __device__ __forceinline__ void request(unsigned base) {
#pragma unroll
    for (int vector = 0; vector < group_vectors; ++vector) {
      if (vector < vectors_ && base + threadIdx.x < work_.item.end) {
        __pipeline_memcpy_async(&staged_.slots[threadIdx.x].values[buffer(base)][vector],
                                values_ + vector * records_.points + place_, sizeof *values_);
      }
    }
    __pipeline_commit();
    place_ = load_streaming(records_.places + point_at(base + warp_size));
  }

  int vectors_;
  const PointRecords<float>& records_;
  const Assignment& work_;
  const Pair<float>* values_;
  Staged& staged_;
  unsigned place_;
  Point next_;
};

template <int Width>
__device__ __forceinline__ void spread_strip(const Sweep<float>& sweep, const Assignment& work,
                                             Staged& staged, const Pair<float>* values,
                                             const GridSums<float>& grids) {
  const Tiling& tiling = sweep.records.tiling;
  StripReader reader(sweep, work, values, staged);
  StripSums<Width> sums;
  const int vector = static_cast<int>(threadIdx.x / row_lanes);
  const Destination to = grids.destination(tiling, work, vector);
  const unsigned x =
      place_in_row(tiling, work.column, static_cast<int>(threadIdx.x % row_lanes * 2));
  const auto advance = [&](int row) {
    const float4 both = sums.take_row(row, staged);
    if (vector >= reader.vectors()) return;
    const float parts[4] = {both.x, both.y, both.z, both.w};
    const std::uint64_t cell =
        x + plane_start(tiling, static_cast<unsigned>(work.column.plane) + row);
    if (to.precise) {
      grids.add_cells<true>(to.start, cell, cell + 1, parts);
    } else {
      grids.add_cells<false>(to.start, cell, cell + 1, parts);
    }
  };
  Point point = reader.next();
  int buffer = 0;
  const auto stage = [&](unsigned base, auto /*rescale*/) {
    point = reader.next();
    buffer = StripReader::buffer(base);
    __syncwarp();
    StripSums<Width>::stage(sweep.windows, point, staged);
    reader.receive(base, grids);
    __syncwarp();
    return point.row();
  };
  spread_item(
      work.item, grids.safe_terms, sums, stage,
      [&](int first, Run run) { sums.add(staged, buffer, point, first, run); }, advance);
}

template <int Width>
__global__ void __launch_bounds__(warp_size, strip_blocks)
    spread_strips(const __grid_constant__ Sweep<float> sweep, const Pair<float>* values,
                  const __grid_constant__ GridSums<float> grids) {
  __shared__ Staged staged;
  sweep.for_each_assignment<2, 1>(
      [&](const Assignment& work) { spread_strip<Width>(sweep, work, staged, values, grids); });
}

}  // namespace

void spread_by_strips(const SweepLaunch<float>& launch, const Pair<float>* values,
                      const GridSums<float>& grids) {
  with_constant<min_width, max_width<float>>(launch.sweep.records.tiling.width, [&](auto width) {
    launch.in_groups(group_vectors)
        .resident(spread_strips<width>, warp_size, strip_blocks, values, grids);
  });
}

}  // namespace nufft::cuda

// Interpolation with a thread to each point, which reads its own cells through the cache. It suits
// 1D, sparse points, and 2D double without tensor cores.

#include "cuda/gridding.cuh"

namespace nufft::cuda {
namespace {

constexpr int block_points = 128;

/// A point's window along the fastest axis, by mirror pairs.
template <typename Real, int Capacity, typename Index>
class RowWindow {
 public:
  __device__ RowWindow(const WindowPolynomial<Real>& window, Bits<Real> word, int width,
                       Index first, Index cells)
      : width_(width) {
    const auto wrap = [&](Index cell) { return cell < cells ? cell : cell - cells; };
#pragma unroll
    for (int tap = 0; tap < pairs; ++tap) {
      taps_[tap] =
          evaluate_tap_pair<window_degree(Capacity)>(window, window_offset<Real>(word), tap);
      fronts_[tap] = wrap(first + tap);
      backs_[tap] = wrap(first + width - 1 - tap);
    }
  }

  [[nodiscard]] __device__ __forceinline__ Pair<Real> apply(
      const Pair<Real>* __restrict__ row) const {
    Pair<Real> sum{};
#pragma unroll
    for (int tap = 0; tap < pairs; ++tap) {
      const Pair<Real> front = 2 * tap < width_ ? row[fronts_[tap]] : Pair<Real>{};
      const Pair<Real> back = 2 * tap + 1 < min(width_, Capacity) ? row[backs_[tap]] : Pair<Real>{};
      add_scaled(sum, front, taps_[tap].tap);
      if (2 * tap + 1 < Capacity) add_scaled(sum, back, taps_[tap].mirror);
    }
    return sum;
  }

 private:
  static constexpr int pairs = (Capacity + 1) / 2;
  int width_;
  TapPair<Real> taps_[pairs];
  Index fronts_[pairs];
  Index backs_[pairs];
};

/// The sum over an outer axis of the window times `inner(cell offset)`; or the share of it of one
/// `member` of a team.
template <int Capacity, int Team = 1, typename Real, typename Index, typename Inner>
__device__ __forceinline__ Pair<Real> sum_along(const WindowPolynomial<Real>& window,
                                                Bits<Real> word, int width, Index first,
                                                Index pitch, Index extent, Inner inner,
                                                int member = 0) {
  const auto at = [&](int tap) {
    const Index offset = (first + tap) * pitch;
    return inner(offset < extent ? offset : offset - extent);
  };
  const auto pair_at = [&](int tap) {
    return evaluate_tap_pair<window_degree(Capacity)>(window, window_offset<Real>(word), tap);
  };
  Pair<Real> sum{};
  if constexpr (Team == 1) {
#pragma unroll 1
    for (int tap = 0; 2 * tap < width; ++tap) {
      const TapPair<Real> pair = pair_at(tap);
      add_scaled(sum, at(tap), pair.tap);
      if (2 * tap + 1 < width) add_scaled(sum, at(width - 1 - tap), pair.mirror);
    }
  } else {
#pragma unroll 1
    for (int tap = member; tap < width; tap += Team) {
      const TapPair<Real> pair = pair_at(min(tap, width - 1 - tap));
      add_scaled(sum, at(tap), 2 * tap < width ? pair.tap : pair.mirror);
    }
  }
  return sum;
}

/// Threads that share the planes of a point. One alone would wait for hundreds of rows in turn.
__host__ __device__ constexpr int team_size(int dimensions) { return dimensions == 3 ? 8 : 1; }

template <typename Real, int Dimensions, int Capacity>
__global__ void __launch_bounds__(block_points)
    interpolate_points(const __grid_constant__ Sweep<Real> sweep,
                       const Pair<Real>* __restrict__ grids, Pair<Real>* __restrict__ values) {
  const PointRecords<Real>& records = sweep.records;
  const Tiling& tiling = records.tiling;
  const Assignment work = sweep.assignment(blockIdx.x);
  const WorkItem& item = work.item;
  const Column& column = work.column;
  const Pair<Real>* grid = grids + work.grid * tiling.grid_cells;
  values += work.value_offset;
  constexpr int last = Dimensions - 1;
  using Index = std::conditional_t<Dimensions == 1, std::int64_t, int>;

  constexpr int team = team_size(Dimensions);
  const int member = static_cast<int>(threadIdx.x % team);
  const unsigned team_lanes = ((1U << team) - 1) << (threadIdx.x % warp_size - member);

  for (unsigned point = item.begin + threadIdx.x / team; point < item.end;
       point += blockDim.x / team) {
    Bits<Real> words[Dimensions];
    for (int axis = 0; axis < Dimensions; ++axis)
      words[axis] = load_streaming(records.words[axis] + point);
    const unsigned place = load_streaming(records.places + point);
    const auto first = [&](int axis) {
      return first_cell<Real>(tiling, column, words[axis], axis, Dimensions);
    };
    const RowWindow<Real, Capacity, Index> row(
        sweep.windows[last], words[last], tiling.width, static_cast<Index>(first(last)),
        static_cast<Index>(Dimensions == 1 ? tiling.grid_cells : tiling.cells_x));
    const auto plane = [&](std::int64_t start) {
      if constexpr (Dimensions < 3) {
        return row.apply(grid + start);
      } else {
        return sum_along<Capacity>(sweep.windows[1], words[1], tiling.width,
                                   static_cast<int>(first(1)), tiling.cells_x,
                                   static_cast<int>(tiling.plane_pitch),
                                   [&](int offset) { return row.apply(grid + start + offset); });
      }
    };
    if constexpr (Dimensions == 1) {
      values[place] = plane(0);
    } else {
      Pair<Real> sum =
          sum_along<Capacity, team>(sweep.windows[0], words[0], tiling.width, first(0),
                                    tiling.plane_pitch, tiling.grid_cells, plane, member);
      for (int distance = team / 2; distance > 0; distance /= 2) {
        sum = sum + Pair<Real>{__shfl_xor_sync(team_lanes, sum.real, distance),
                               __shfl_xor_sync(team_lanes, sum.imaginary, distance)};
      }
      if (member == 0) values[place] = sum;
    }
  }
}

}  // namespace

template <typename Real>
void interpolate_by_points(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                           Pair<Real>* values) {
  with_capacity<Real, 1>(launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
    // Where only sparse points come here, one kernel serves every width.
    constexpr int widest = dimensions == 3 || (dimensions == 2 && sizeof(Real) == 4)
                               ? max_width<Real>
                               : decltype(capacity)::value;
    const bool few = launch.total_points * team_size(dimensions) <=
                     std::int64_t{launch.sweep.records.item_count} * warp_size;
    launch(interpolate_points<Real, dimensions, widest>, few ? warp_size : block_points, grids,
           values);
  });
}

template void interpolate_by_points(const SweepLaunch<float>&, const Pair<float>*, Pair<float>*);
template void interpolate_by_points(const SweepLaunch<double>&, const Pair<double>*, Pair<double>*);

}  // namespace nufft::cuda

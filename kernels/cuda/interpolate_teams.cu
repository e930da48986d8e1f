// Interpolation of sparse points in 3D. A team of threads takes each point, a thread to each tap,
// so that the team reads a row of cells at once, through the cache. In a batch, the point's window
// serves several vectors.

#include "cuda/gridding.cuh"

namespace nufft::cuda {
namespace {

__host__ __device__ constexpr int team_size(int capacity) {
  return capacity <= 4 ? 4 : capacity <= 8 ? 8 : 16;
}

template <typename Real, int Capacity>
__global__ void __launch_bounds__(most_item_threads, 4)
    interpolate_teams(const __grid_constant__ Sweep<Real> sweep,
                      const Pair<Real>* __restrict__ grids, Pair<Real>* __restrict__ values) {
  constexpr int team = team_size(Capacity);
  const PointRecords<Real>& records = sweep.records;
  const Tiling& tiling = records.tiling;
  const Assignment work = sweep.template own_assignment<3>();
  const int member = static_cast<int>(threadIdx.x % team);
  // Members beyond the width read the last tap's cells again, with no weight. A test in place of
  // that would make each load wait for the one before.
  const int tap = min(member, tiling.width - 1);
  const int lengths[max_dimensions] = {tiling.planes, tiling.cells_y, tiling.cells_x};

  // A warp stays whole, since teams that shuffle apart take turns. Spare teams repeat the last
  // point.
  for (unsigned base = work.item.begin + threadIdx.x / warp_size * (warp_size / team);
       base < work.item.end; base += blockDim.x / team) {
    const unsigned wanted = base + threadIdx.x % warp_size / team;
    const unsigned point = min(wanted, work.item.end - 1);
    const unsigned place = load_streaming(records.places + point);
    Real weights[max_dimensions];
    int cells[max_dimensions];
#pragma unroll
    for (int axis = 0; axis < max_dimensions; ++axis) {
      const Bits<Real> word = records.word(axis, point);
      const TapPair<Real> pair = evaluate_tap_pair<window_degree(Capacity)>(
          sweep.windows[axis], window_offset<Real>(word), min(tap, tiling.width - 1 - tap));
      weights[axis] = member > tap ? 0 : 2 * tap < tiling.width ? pair.tap : pair.mirror;
      const auto first =
          static_cast<int>(first_cell<Real>(tiling, work.column, word, axis, max_dimensions));
      cells[axis] = wrap_once(first + tap, lengths[axis], 1);
    }
    Real row_weights[Capacity];
    int rows[Capacity];
#pragma unroll
    for (int row = 0; row < Capacity; ++row) {
      row_weights[row] = __shfl_sync(whole_warp, weights[1], row, team);
      rows[row] = __shfl_sync(whole_warp, cells[1], row, team) * tiling.cells_x + cells[2];
    }

    const Pair<Real>* grid = grids + work.vector * tiling.grid_cells;
    Pair<Real>* result = values + work.value_offset + place;
#pragma unroll 1
    for (int left = sweep.vectors_of(work); left > 0; --left) {
      Pair<Real> sum{};
#pragma unroll(Capacity <= 8 ? Capacity : 2)
      for (int plane = 0; plane < Capacity; ++plane) {
        const Pair<Real>* start =
            grid + __shfl_sync(whole_warp, cells[0], plane, team) * tiling.plane_pitch;
        Pair<Real> line{};
#pragma unroll
        for (int row = 0; row < Capacity; ++row)
          add_scaled(line, start[rows[row]], row_weights[row]);
        add_scaled(sum, line, __shfl_sync(whole_warp, weights[0], plane, team));
      }
      sum = sum * weights[2];
      for (int distance = team / 2; distance > 0; distance /= 2) {
        sum = sum + Pair<Real>{__shfl_xor_sync(whole_warp, sum.real, distance),
                               __shfl_xor_sync(whole_warp, sum.imaginary, distance)};
      }
      if (member == 0 && point == wanted) *result = sum;
      grid += tiling.grid_cells;
      result += records.points;
    }
  }
}

}  // namespace

template <typename Real>
void interpolate_by_teams(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                          Pair<Real>* values) {
  with_constant<min_width, max_width<Real>>(launch.sweep.records.tiling.width, [&](auto width) {
    // Each spare row costs as much as a real one, so the usual widths have kernels of their own.
    constexpr int capacity = width <= 8 ? std::max<int>(width, 4) : tile_capacity(true, width);
    launch.in_groups(launch.policy.shared_vectors)(interpolate_teams<Real, capacity>,
                                                   launch.block_threads(team_size(capacity)), grids,
                                                   values);
  });
}

template void interpolate_by_teams(const SweepLaunch<float>&, const Pair<float>*, Pair<float>*);
template void interpolate_by_teams(const SweepLaunch<double>&, const Pair<double>*, Pair<double>*);

}  // namespace nufft::cuda

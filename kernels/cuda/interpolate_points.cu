// Interpolation with a thread to each point, which reads its own cells through the cache. Sorting
// makes neighbouring threads read neighbouring cells. It serves 1D, and in 2D the points that are
// too sparse to repay a copy of their cells.

#include "cuda/gridding.cuh"

namespace nufft::cuda {
namespace {

/// A point's window along the fastest axis, by mirror pairs.
template <typename Real, int Capacity, typename Index>
class RowWindow {
 public:
  __device__ RowWindow(const WindowPolynomial<Real>& window, Bits<Real> word, int width,
                       Index first, Index cells)
      : width_(width), first_(first), cells_(cells) {
#pragma unroll
    for (int tap = 0; tap < pairs; ++tap) {
      taps_[tap] =
          evaluate_tap_pair<window_degree(Capacity)>(window, window_offset<Real>(word), tap);
    }
  }

  /// Few windows wrap, and the others have their cells at offsets that the compiler knows.
  [[nodiscard]] __device__ __forceinline__ Pair<Real> apply(
      const Pair<Real>* __restrict__ row) const {
    const Pair<Real>* const front = row + first_;
    const Pair<Real>* const back = front + width_ - 1;
    if (first_ + width_ <= cells_)
      return sum([&](int tap) { return front[tap]; }, [&](int tap) { return back[-tap]; });
    const auto wrapped = [&](int tap) { return row[wrap_once<Index>(first_ + tap, cells_, 1)]; };
    return sum(wrapped, [&](int tap) { return wrapped(width_ - 1 - tap); });
  }

 private:
  static constexpr int pairs = (Capacity + 1) / 2;

  template <typename FromFront, typename FromBack>
  [[nodiscard]] __device__ __forceinline__ Pair<Real> sum(FromFront from_front,
                                                          FromBack from_back) const {
    Pair<Real> total{};
#pragma unroll
    for (int tap = 0; tap < pairs; ++tap) {
      const Pair<Real> front = 2 * tap < width_ ? from_front(tap) : Pair<Real>{};
      const Pair<Real> back = 2 * tap + 1 < min(width_, Capacity) ? from_back(tap) : Pair<Real>{};
      add_scaled(total, front, taps_[tap].tap);
      if (2 * tap + 1 < Capacity) add_scaled(total, back, taps_[tap].mirror);
    }
    return total;
  }

  int width_;
  Index first_;
  Index cells_;
  TapPair<Real> taps_[pairs];
};

template <typename Real, int Dimensions, int Capacity>
__global__ void __launch_bounds__(most_item_threads)
    interpolate_points(const __grid_constant__ Sweep<Real> sweep,
                       const Pair<Real>* __restrict__ grids, Pair<Real>* __restrict__ values) {
  const PointRecords<Real>& records = sweep.records;
  const Tiling& tiling = records.tiling;
  const Assignment work = sweep.template own_assignment<Dimensions>();
  const WorkItem& item = work.item;
  const Column& column = work.column;
  const Pair<Real>* grid = grids + work.grid_number(tiling) * tiling.grid_cells;
  values += work.value_offset;
  records.prefetch_pages(values, item);
  constexpr int last = Dimensions - 1;
  using Index = std::conditional_t<Dimensions == 1, std::int64_t, int>;

  for (unsigned point = item.begin + threadIdx.x; point < item.end; point += blockDim.x) {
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
    if constexpr (Dimensions == 1) {
      values[place] = row.apply(grid);
    } else {
      const auto at = [&](int tap) {
        const std::int64_t offset = (first(0) + tap) * tiling.plane_pitch;
        return row.apply(grid + (offset < tiling.grid_cells ? offset : offset - tiling.grid_cells));
      };
      Pair<Real> sum{};
#pragma unroll 1
      for (int tap = 0; 2 * tap < tiling.width; ++tap) {
        const TapPair<Real> pair = evaluate_tap_pair<window_degree(Capacity)>(
            sweep.windows[0], window_offset<Real>(words[0]), tap);
        add_scaled(sum, at(tap), pair.tap);
        if (2 * tap + 1 < tiling.width) add_scaled(sum, at(tiling.width - 1 - tap), pair.mirror);
      }
      values[place] = sum;
    }
  }
}

}  // namespace

template <typename Real>
void interpolate_by_points(const SweepLaunch<Real>& launch, const Pair<Real>* grids,
                           Pair<Real>* values) {
  with_capacity<Real, 1, 2>(launch.sweep.records.tiling, [&](auto dimensions, auto capacity) {
    // Where only sparse points come here, one kernel serves every width.
    constexpr int widest =
        dimensions == 2 && sizeof(Real) == 4 ? max_width<Real> : decltype(capacity)::value;
    launch(interpolate_points<Real, dimensions, widest>, launch.block_threads(1), grids, values);
  });
}

template void interpolate_by_points(const SweepLaunch<float>&, const Pair<float>*, Pair<float>*);
template void interpolate_by_points(const SweepLaunch<double>&, const Pair<double>*, Pair<double>*);

}  // namespace nufft::cuda

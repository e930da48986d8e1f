// Interpolates staged points one at a time, straight from the tile's buffer. Unlike blocks-inl.hpp
// it multiplies no rows of zeros and has no loop of unknown length, but it loads every cell for
// every point. Stores are slower than loads, so spreading gains nothing this way. Compiled once for
// each Highway target.
#if defined(NUFFT_CPU_POINTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NUFFT_CPU_POINTS_INL
#undef NUFFT_CPU_POINTS_INL
#else
#define NUFFT_CPU_POINTS_INL
#endif

#include <algorithm>

#include "cpu/staging-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {

/// Where the staged points' windows start, in Reals.
struct WindowStarts {
  static constexpr int piece = 16;
  alignas(64) std::int32_t in_tile[stage_capacity + piece];
  alignas(64) std::int32_t in_columns[stage_capacity];  ///< Of `Stage`.

  template <typename Real>
  HWY_NOINLINE void find(const CpuTiling& tiling, const SegmentView<Real>& segment,
                         const Stage<Real>& stage) {
    // Whole pieces, since a loop to the end of each run would be mispredicted.
    for (int run = 0, point = 0; run < stage.run_count; ++run) {
      const Run next = stage.runs[run];
      for (int filled = 0; filled < next.count(); filled += piece)
        std::fill_n(in_tile + point + filled, piece, 2 * next.place());
      point += next.count();
    }
    const int count = stage.count;
    const int pitches[] = {2 * tiling.plane_pitch, 2 * tiling.row_pitch, 2};
    for (int axis = tiling.first_axis(); axis < max_dimensions; ++axis) {
      const Bits<Real>* HWY_RESTRICT coordinates = segment.coordinates[axis] + stage.first;
      for (int point = 0; point < count; ++point)
        in_tile[point] += cell_of<Real>(coordinates[point]) * pitches[axis];
    }
    scale_cells<Real>(segment.coordinates[CpuTiling::column_axis] + stage.first, count, 2,
                      2 * tiling.axes[CpuTiling::column_axis].footprint, 0, in_columns);
  }
};

template <int Width, int Dimensions, typename Real>
class PointInterpolation {
 public:
  /// Writes values[indices[point]] for the points of a stage.
  static void run(const CpuTiling& tiling, const Stage<Real>& stage, const WindowStarts& starts,
                  const Real* tile, const std::uint32_t* indices, std::complex<Real>* values) {
    const std::ptrdiff_t row_pitch = 2 * tiling.row_pitch;
    const std::ptrdiff_t plane_pitch = 2 * tiling.plane_pitch;
    for (std::ptrdiff_t point = 0, count = stage.count; point < count; ++point) {
      const Real* cells = tile + starts.in_tile[point];
      const Real* row_taps = stage.row_taps + tap_margin * tap_pitch + point;
      Row total{};
      if constexpr (Dimensions == 2) total = sum_rows(cells, row_pitch, row_taps);
#pragma GCC unroll 1
      for (int plane = 0; Dimensions == 3 && plane < Width; ++plane, cells += plane_pitch) {
        const Row sum = sum_rows(cells, row_pitch, row_taps);
        const Vector<Real> tap = hn::Set(tag, stage.plane_taps[(1 + plane) * tap_pitch + point]);
#pragma GCC unroll 8
        for (int vector = 0; vector < vectors; ++vector)
          total.parts[vector] = hn::MulAdd(tap, sum.parts[vector], total.parts[vector]);
      }
      store_sum(tag, sum_columns(total, stage.columns + starts.in_columns[point]),
                values + indices[point]);
    }
  }

 private:
  static constexpr Tag<Real> tag{};
  static constexpr int vectors = divide_up(2 * Width, lanes<Real>);

  struct Row {
    Vector<Real> parts[vectors];
  };

  static HWY_INLINE Row sum_rows(const Real* cells, std::ptrdiff_t pitch, const Real* taps) {
    Row sum;
#pragma GCC unroll 16
    for (int row = 0; row < Width; ++row, advance_opaquely(cells, pitch)) {
      const Vector<Real> tap = hn::Set(tag, taps[row * tap_pitch]);
#pragma GCC unroll 8
      for (int vector = 0; vector < vectors; ++vector) {
        const Vector<Real> term = hn::LoadU(tag, cells + vector * lanes<Real>);
        sum.parts[vector] =
            row == 0 ? hn::Mul(tap, term) : hn::MulAdd(tap, term, sum.parts[vector]);
      }
    }
    return sum;
  }

  /// The last vector may reach past the window, where neither cells nor taps are the point's own.
  static HWY_INLINE Vector<Real> sum_columns(const Row& row, const Real* taps) {
    constexpr int last = vectors - 1;
    Vector<Real> sum = hn::Mul(row.parts[last], hn::LoadU(tag, taps + last * lanes<Real>));
    if constexpr (2 * Width % lanes<Real> != 0)
      sum = hn::IfThenElseZero(hn::FirstN(tag, 2 * Width % lanes<Real>), sum);
#pragma GCC unroll 8
    for (int vector = 0; vector < last; ++vector)
      sum = hn::MulAdd(row.parts[vector], hn::LoadU(tag, taps + vector * lanes<Real>), sum);
    return sum;
  }
};

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Evaluates the windows of a few dozen sorted points into the first-level cache. Compiled once for
// each Highway target.
#if defined(NUFFT_CPU_STAGING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NUFFT_CPU_STAGING_INL
#undef NUFFT_CPU_STAGING_INL
#else
#define NUFFT_CPU_STAGING_INL
#endif

#include <cstring>

#include "cpu/simd_targets.hpp"
#include "cpu/tile_kernels.hpp"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Real>
using Tag = hn::ScalableTag<Real>;
template <typename Real>
using Vector = hn::Vec<Tag<Real>>;
template <typename Real>
constexpr int lanes = HWY_LANES(Real);

constexpr int stage_capacity = 64;
/// From one tap of a point to the next. Not a power of two, to spread taps over cache sets.
constexpr int tap_pitch = stage_capacity + 16;
/// Zero taps before the first, for points that start late in their block.
constexpr int tap_margin = max_block - 1;

/// Whole runs of a segment's points, with their windows.
template <typename Real>
struct Stage {
  /// [point, footprint, 2]: the window along rows, times the value when spreading, else twice over.
  alignas(64) Real columns[stage_capacity * max_footprint * 2];
  alignas(64) Real row_taps[(tap_margin + max_footprint) * tap_pitch];  ///< [tap, point]
  alignas(64) Real plane_taps[max_width<Real> * tap_pitch];
  alignas(
      64) Real sums[stage_capacity * lanes<Real>];  ///< Interpolated, still to add across lanes.
  alignas(64) Real offsets[stage_capacity];
  /// Where `row_taps` has a point's weight for the first row of its block's footprint.
  alignas(64) std::int32_t row_starts[stage_capacity];
  /// Where `plane_taps` would have its weight for the first plane of the tile.
  alignas(64) std::int32_t plane_starts[stage_capacity];

  int first = 0;  ///< Within the segment.
  int count = 0;
  const Run* runs = nullptr;
  int run_count = 0;

  /// Moves on to the next runs. Returns false when there are none.
  bool advance(const SegmentView<Real>& segment) {
    first += count;
    runs += run_count;
    const int room = HWY_MIN(stage_capacity, segment.count - first);
    int points = 0;
    int taken = 0;
    while (points < room && points + runs[taken].count() <= room) points += runs[taken++].count();
    count = points;
    run_count = taken;
    return count > 0;
  }

  void start(const CpuTiling& tiling, const SegmentView<Real>& segment) {
    runs = segment.runs;
    if (tiling.dimensions == 1) return;
    const TileAxis& axis = tiling.axes[CpuTiling::row_axis];
    const int before = axis.block - 1;
    std::memset(row_taps + (tap_margin - before) * tap_pitch, 0, before * tap_pitch * sizeof(Real));
    std::memset(row_taps + (tap_margin + tiling.width) * tap_pitch, 0,
                (axis.footprint - tiling.width) * tap_pitch * sizeof(Real));
  }
};

/// `window_offset` of a vector of points.
template <typename Real>
HWY_INLINE Vector<Real> load_offsets(const Bits<Real>* coordinates) {
  const Tag<Real> tag;
  const Tag<Bits<Real>> bits;
  const auto fraction = hn::And(hn::LoadU(bits, coordinates), hn::Set(bits, fraction_mask<Real>));
  return hn::Sub(hn::Or(hn::BitCast(tag, fraction), hn::Set(tag, 2)), hn::Set(tag, 3));
}

/// A complex number in every pair of lanes.
HWY_INLINE Vector<float> broadcast(const std::complex<float>* value) {
  double pair = 0;
  std::memcpy(&pair, value, sizeof pair);
  return hn::BitCast(Tag<float>(), hn::Set(Tag<double>(), pair));
}
HWY_INLINE Vector<double> broadcast(const std::complex<double>* value) {
  return hn::LoadDup128(Tag<double>(), reinterpret_cast<const double*>(value));
}

/// Horner's rule in `square` over the powers Top, Top - 2, ..., as in `evaluate_window`. A power's
/// coefficients are a whole vector, or with `Broadcast` one number.
template <int Top, bool Broadcast, typename Real>
HWY_INLINE Vector<Real> half_polynomial(const Real* coefficients, Vector<Real> square) {
  constexpr int pitch = Broadcast ? max_width<Real> / 2 : lanes<Real>;
  const Tag<Real> tag;
  Vector<Real> sum = hn::Zero(tag);
#pragma GCC unroll 8
  for (int power = Top; power >= 0; power -= 2) {
    const Real* term = coefficients + power * pitch;
    const Vector<Real> coefficient = Broadcast ? hn::Set(tag, *term) : hn::Load(tag, term);
    sum = power == Top ? coefficient : hn::MulAdd(sum, square, coefficient);
  }
  return sum;
}

constexpr int top_even(int degree) { return degree / 2 * 2; }
constexpr int top_odd(int degree) { return (degree - 1) / 2 * 2 + 1; }

/// The windows across rows or planes, one point to a lane: taps[tap, point].
template <int Degree, typename Real>
HWY_NOINLINE void stage_taps(const WindowPolynomial<Real>& window, int width,
                             const Bits<Real>* coordinates, int count, Real* HWY_RESTRICT taps) {
  const Tag<Real> tag;
  for (int point = 0; point < count; point += lanes<Real>) {
    const Vector<Real> offset = load_offsets<Real>(coordinates + point);
    const Vector<Real> square = hn::Mul(offset, offset);
    for (int tap = 0; 2 * tap < width; ++tap) {
      const Real* coefficients = &window.coefficients[0][0] + tap;
      const auto even = half_polynomial<top_even(Degree), true>(coefficients, square);
      const auto odd = half_polynomial<top_odd(Degree), true>(coefficients, square);
      hn::Store(hn::MulAdd(offset, odd, even), tag, taps + tap * tap_pitch + point);
      hn::Store(hn::NegMulAdd(offset, odd, even), tag,
                taps + (width - 1 - tap) * tap_pitch + point);
    }
  }
}

/// The windows along rows, one tap to a lane. Values lie in the caller's order, so those of the
/// next stage are fetched meanwhile.
template <int Degree, bool Spreading, typename Real>
HWY_NOINLINE void stage_columns(const TileSetup<Real>& setup, const SegmentView<Real>& segment,
                                const std::complex<Real>* values, Stage<Real>& stage) {
  constexpr int polynomial = (Degree + 1) * lanes<Real>;
  const Tag<Real> tag;
  const TileAxis& axis = setup.tiling.axes[CpuTiling::column_axis];
  const int vectors = 2 * axis.footprint / lanes<Real>;
  const int table_pitch = (vectors + 1) / 2 * polynomial;
  const int count = stage.count;
  const Real* table = setup.column_table;
  const Bits<Real>* coordinates = segment.coordinates[CpuTiling::column_axis] + stage.first;
  const std::uint32_t* indices = segment.indices + stage.first;
  const Real* weights = segment.weights == nullptr ? nullptr : segment.weights + stage.first;
  const int fetchable = segment.count - stage.first - stage_capacity;

  for (int point = 0; point < count; point += lanes<Real>) {
    hn::Store(load_offsets<Real>(coordinates + point), tag, stage.offsets + point);
  }
  Real* out = stage.columns;
  for (int point = 0; point < count; ++point) {
    if (point < fetchable) __builtin_prefetch(values + indices[point + stage_capacity], 0, 2);
    Vector<Real> value = hn::Zero(tag);
    if constexpr (Spreading) {
      value = broadcast(values + indices[point]);
      if (weights != nullptr) value = hn::Mul(value, hn::Set(tag, weights[point]));
    }
    const Vector<Real> offset = hn::Set(tag, stage.offsets[point]);
    const Vector<Real> square = hn::Mul(offset, offset);
    const Real* coefficients = table + cell_of<Real>(coordinates[point]) * table_pitch;
    for (int left = vectors; left > 0; left -= 2, coefficients += polynomial) {
      const auto taps =
          hn::MulAdd(offset, half_polynomial<top_odd(Degree), false>(coefficients, square),
                     half_polynomial<top_even(Degree), false>(coefficients, square));
      const auto lower = hn::InterleaveLower(tag, taps, taps);
      hn::Store(Spreading ? hn::Mul(lower, value) : lower, tag, out);
      out += lanes<Real>;
      if (left == 1) break;
      const auto upper = hn::InterleaveUpper(tag, taps, taps);
      hn::Store(Spreading ? hn::Mul(upper, value) : upper, tag, out);
      out += lanes<Real>;
    }
  }
}

template <int Degree, bool Spreading, typename Real>
void stage_windows(const TileSetup<Real>& setup, const SegmentView<Real>& segment,
                   const std::complex<Real>* values, Stage<Real>& stage) {
  const CpuTiling& tiling = setup.tiling;
  const int count = stage.count;
  stage_columns<Degree, Spreading>(setup, segment, values, stage);
  if (tiling.dimensions == 1) return;

  const Bits<Real>* rows = segment.coordinates[CpuTiling::row_axis] + stage.first;
  stage_taps<Degree>(setup.windows[CpuTiling::row_axis], tiling.width, rows, count,
                     stage.row_taps + tap_margin * tap_pitch);
  for (int point = 0; point < count; ++point) {
    stage.row_starts[point] = point + (tap_margin - cell_of<Real>(rows[point])) * tap_pitch;
  }
  if (tiling.dimensions == 2) return;

  const Bits<Real>* planes = segment.coordinates[CpuTiling::plane_axis] + stage.first;
  stage_taps<Degree>(setup.windows[CpuTiling::plane_axis], tiling.width, planes, count,
                     stage.plane_taps);
  for (int point = 0; point < count; ++point) {
    stage.plane_starts[point] = point - cell_of<Real>(planes[point]) * tap_pitch;
  }
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

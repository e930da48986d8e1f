// Evaluates the windows of a few dozen sorted points into the first-level cache. Compiled once for
// each Highway target.
#if defined(NUFFT_CPU_STAGING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NUFFT_CPU_STAGING_INL
#undef NUFFT_CPU_STAGING_INL
#else
#define NUFFT_CPU_STAGING_INL
#endif

#include <cstring>

#include "cpu/prefetch.hpp"
#include "cpu/simd_targets.hpp"
#include "cpu/tile_kernels.hpp"
#include "cpu/weighted.hpp"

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
  /// [point, footprint, 2]: the window along rows, for both parts of each cell.
  alignas(64) Real columns[stage_capacity * max_footprint * 2];
  /// Those times the values. Only 3D uses each often enough to store it.
  alignas(64) Real products[stage_capacity * max_footprint * 2];
  alignas(64) Real row_taps[(tap_margin + max_footprint) * tap_pitch];  ///< [tap, point]
  alignas(64) Real plane_taps[(max_width<Real> + 2) * tap_pitch];  ///< Between two rows of zeros.
  alignas(
      64) Real sums[stage_capacity * lanes<Real>];  ///< Interpolated, still to add across lanes.
  alignas(64) Real values[2 * stage_capacity];      ///< To spread, times their weights.
  alignas(64) Real offsets[stage_capacity];         ///< Along rows.
  alignas(64) std::int32_t
      table_starts[stage_capacity + 16];  ///< Within `TileSetup::column_table`.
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
    for (const Bits<Real>* coordinates : segment.coordinates) {
      if (coordinates != nullptr) prefetch_ahead(coordinates);
    }
    prefetch_ahead(segment.indices);
    return count > 0;
  }

  /// Hardware prefetchers lose these streams among the other accesses.
  template <typename Word>
  void prefetch_ahead(const Word* words) const {
    for (int word = 0; word < stage_capacity; word += 64 / sizeof(Word)) {
      prefetch<Cache::second>(words + first + 3 * stage_capacity + word);
    }
  }

  void start(const CpuTiling& tiling, const SegmentView<Real>& segment) {
    runs = segment.runs;
    if (tiling.dimensions == 1) return;
    const TileAxis& axis = tiling.axes[CpuTiling::row_axis];
    const int before = axis.block - 1;
    std::memset(row_taps + (tap_margin - before) * tap_pitch, 0, before * tap_pitch * sizeof(Real));
    std::memset(row_taps + (tap_margin + tiling.width) * tap_pitch, 0,
                (axis.footprint - tiling.width) * tap_pitch * sizeof(Real));
    if (tiling.visit_planes == 1) return;
    for (const int tap : {0, tiling.width + 1})
      std::memset(plane_taps + tap * tap_pitch, 0, tap_pitch * sizeof(Real));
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

/// result[point] = `cell_of` the point times `factor`, plus `point` times `step`, plus `start`.
template <typename Real>
HWY_NOINLINE void scale_cells(const Bits<Real>* coordinates, int count, int factor, int step,
                              int start, std::int32_t* result) {
  const Tag<Bits<Real>> bits;
  const hn::Rebind<std::int32_t, decltype(bits)> tag;
  auto starts = hn::Add(hn::Mul(hn::Iota(tag, 0), hn::Set(tag, step)), hn::Set(tag, start));
  for (int point = 0; point < count; point += lanes<Real>) {
    const auto wide = hn::ShiftRight<fraction_bits<Real>>(hn::LoadU(bits, coordinates + point));
    hn::Vec<decltype(tag)> cells;
    if constexpr (sizeof(Real) == 4) {
      cells = hn::BitCast(tag, wide);
    } else {
      cells = hn::BitCast(tag, hn::TruncateTo(hn::RebindToUnsigned<decltype(tag)>(), wide));
    }
    hn::Store(hn::Add(hn::Mul(cells, hn::Set(tag, factor)), starts), tag, result + point);
    starts = hn::Add(starts, hn::Set(tag, step * lanes<Real>));
  }
}

/// A complex number in every pair of lanes.
HWY_INLINE Vector<float> broadcast(const float* value) {
  double pair = 0;
  std::memcpy(&pair, value, sizeof pair);
  return hn::BitCast(Tag<float>(), hn::Set(Tag<double>(), pair));
}
HWY_INLINE Vector<double> broadcast(const double* value) {
  return hn::LoadDup128(Tag<double>(), value);
}

/// Adds up the complex numbers in a vector.
template <typename Real, typename AnyTag>
HWY_INLINE void store_sum(AnyTag tag, hn::Vec<AnyTag> parts, std::complex<Real>* sum) {
  if constexpr (hn::MaxLanes(AnyTag()) == 2) {
    hn::StoreU(parts, tag, reinterpret_cast<Real*>(sum));
  } else {
    const hn::Half<AnyTag> half;
    store_sum(half, hn::Add(hn::LowerHalf(half, parts), hn::UpperHalf(half, parts)), sum);
  }
}

/// The compiler is kept from seeing how: it would work out the address of every vector ahead of the
/// loops, and keep them all on the stack.
template <typename Pointer>
HWY_INLINE void advance_opaquely(Pointer& row, std::ptrdiff_t pitch) {
  row += pitch;
  asm("" : "+r"(row));
}

/// A window's coefficients, in registers, for the tap that each lane evaluates.
template <int Degree, typename AnyVector>
struct TapPolynomial {
  AnyVector coefficients[Degree + 1];

  /// From `load(power)`.
  template <typename Load>
  HWY_INLINE explicit TapPolynomial(Load load) {
#pragma GCC unroll 16
    for (int power = 0; power <= Degree; ++power) coefficients[power] = load(power);
  }

  /// Horner's rule over the even powers and over the odd ones, as in `evaluate_tap_pair`.
  [[nodiscard]] HWY_INLINE auto evaluate(AnyVector offset) const {
    const AnyVector square = hn::Mul(offset, offset);
    AnyVector halves[2];
#pragma GCC unroll 16
    for (int power = Degree; power >= 0; --power) {
      AnyVector& half = halves[power % 2];
      half =
          power >= Degree - 1 ? coefficients[power] : hn::MulAdd(half, square, coefficients[power]);
    }
    return TapPair<AnyVector>{hn::MulAdd(offset, halves[1], halves[0]),
                              hn::NegMulAdd(offset, halves[1], halves[0])};
  }
};

/// The windows across rows or planes, one point to a lane: taps[tap, point].
template <int Degree, typename Real>
HWY_NOINLINE void stage_taps(const WindowPolynomial<Real>& window, int width,
                             const Bits<Real>* coordinates, int count, Real* HWY_RESTRICT taps) {
  const Tag<Real> tag;
  for (int tap = 0; 2 * tap < width; ++tap) {
    const TapPolynomial<Degree, Vector<Real>> polynomial(
        [&](int power) HWY_ATTR { return hn::Set(tag, window.coefficients[power][tap]); });
    for (int point = 0; point < count; point += lanes<Real>) {
      const auto pair = polynomial.evaluate(load_offsets<Real>(coordinates + point));
      hn::Store(pair.tap, tag, taps + tap * tap_pitch + point);
      hn::Store(pair.mirror, tag, taps + (width - 1 - tap) * tap_pitch + point);
    }
  }
}

/// Asks early for a stage's worth of values, which lie in no order.
template <typename Real>
HWY_INLINE void prefetch_values(const SegmentView<Real>& segment, const std::complex<Real>* values,
                                int first) {
  const int end = HWY_MIN(first + stage_capacity, segment.count);
#pragma GCC unroll 4
  for (int point = first; point < end; ++point)
    prefetch<Cache::first>(values + segment.indices[point]);
}

template <typename Real>
HWY_INLINE void stage_values(const SegmentView<Real>& segment, const std::complex<Real>* values,
                             Stage<Real>& stage) {
  const int count = stage.count;
  const std::uint32_t* indices = segment.indices + stage.first;
#pragma GCC unroll 4
  for (int point = 0; point < count; ++point) {
    std::memcpy(stage.values + 2 * point, values + indices[point], sizeof *values);
  }
  if (segment.weights == nullptr) return;
  const Real* weights = segment.weights + stage.first;
  for (int point = 0; point < count; ++point) {
    stage.values[2 * point] = weighted(stage.values[2 * point], weights[point]);
    stage.values[2 * point + 1] = weighted(stage.values[2 * point + 1], weights[point]);
  }
}

template <typename Real>
HWY_NOINLINE void stage_products(const CpuTiling& tiling, Stage<Real>& stage) {
  const Tag<Real> tag;
  const int length = 2 * tiling.axes[CpuTiling::column_axis].footprint;
  for (int point = 0, at = 0, count = stage.count; point < count; ++point) {
    const Vector<Real> value = broadcast(stage.values + 2 * point);
    for (const int end = at + length; at < end; at += lanes<Real>) {
      hn::Store(hn::Mul(hn::Load(tag, stage.columns + at), value), tag, stage.products + at);
    }
  }
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

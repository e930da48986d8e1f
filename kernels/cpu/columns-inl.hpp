// Evaluates the windows along rows. Each is stored for the whole footprint of its point's block,
// with zeros around it, and with every tap twice, for the two parts of a cell. A table tells what
// to do for each cell of a block at which a window can start. Compiled once for each Highway
// target.
#if defined(NUFFT_CPU_COLUMNS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NUFFT_CPU_COLUMNS_INL
#undef NUFFT_CPU_COLUMNS_INL
#else
#define NUFFT_CPU_COLUMNS_INL
#endif

#include <algorithm>
#include <bit>
#include <vector>

#include "core/dispatch.hpp"
#include "cpu/staging-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3

/// One vector holds half of the taps of one or more points, and another their mirror images. A
/// single instruction picks any lanes from the two, so the coefficients can stay in registers.
template <typename Real>
struct Columns {
  static constexpr int pairs = max_width<Real> / 2;
  static constexpr int points = lanes<Real> / pairs;  ///< To a vector.

  /// [start, point of a vector, footprint, 2]: the lane to pick, with the sign bit set; or 0.
  static std::vector<Real> tabulate(const TileSetup<Real>& setup) {
    const TileAxis& axis = setup.tiling.axes[CpuTiling::column_axis];
    constexpr auto sign = std::bit_cast<Bits<Real>>(-Real{0});
    std::vector<Real> table;
    for (int start = 0; start < axis.block; ++start) {
      for (int point = 0; point < points; ++point) {
        for (int tap = -start; tap < axis.footprint - start; ++tap) {
          const int mirror = setup.tiling.width - 1 - tap;
          const Bits<Real> lane = point * pairs + (tap <= mirror ? tap : lanes<Real> + mirror);
          table.insert(table.end(), 2,
                       tap < 0 || mirror < 0 ? 0 : std::bit_cast<Real>(sign | lane));
        }
      }
    }
    return table;
  }

  template <int Degree>
  static constexpr int table_pitch(int vectors) {
    return points * vectors * lanes<Real>;
  }

  template <int Degree>
  static HWY_INLINE void evaluate(const TileSetup<Real>& setup, int vectors, Stage<Real>& stage) {
    with_constant<1, 2 * max_footprint / lanes<Real>>(
        vectors, [&](auto constant) HWY_ATTR { fill<Degree, constant>(setup, stage); });
  }

 private:
  static constexpr Tag<Real> tag{};

  template <int Degree, int Vectors>
  static HWY_INLINE void fill(const TileSetup<Real>& setup, Stage<Real>& stage) {
    const TapPolynomial<Degree, Vector<Real>> polynomial([&](int power) HWY_ATTR {
      const Real* coefficients = setup.windows.back().coefficients[power];
      return points > 1 ? hn::LoadDup128(tag, coefficients) : hn::LoadU(tag, coefficients);
    });
    const Real* const table = setup.column_table;
    Real* out = stage.columns;
    for (std::ptrdiff_t first = 0, count = stage.count; first < count; first += points) {
      const auto taps = polynomial.evaluate(repeat_offsets(stage.offsets + first));
#pragma GCC unroll 8
      for (int vector = 0; vector < points * Vectors; ++vector, out += lanes<Real>) {
        const Real* picks = table + stage.table_starts[first + vector / Vectors];
        hn::Store(pick(taps, _mm512_load_si512(picks + vector * lanes<Real>)), tag, out);
      }
    }
  }

  static HWY_INLINE Vector<Real> repeat_offsets(const Real* offsets) {
    if constexpr (points == 1) return hn::Set(tag, *offsets);
    const auto owners =
        hn::ShiftRight<std::countr_zero(unsigned{pairs})>(hn::Iota(Tag<Bits<Real>>(), 0));
    return hn::TableLookupLanes(hn::LoadDup128(tag, offsets), hn::IndicesFromVec(tag, owners));
  }

  /// Highway 1.0.3 cannot pick lanes from two vectors.
  static HWY_INLINE Vector<Real> pick(const TapPair<Vector<Real>>& taps, __m512i picks) {
    if constexpr (sizeof(Real) == 4) {
      return {_mm512_maskz_permutex2var_ps(_mm512_movepi32_mask(picks), taps.tap.raw, picks,
                                           taps.mirror.raw)};
    } else {
      return {_mm512_maskz_permutex2var_pd(_mm512_movepi64_mask(picks), taps.tap.raw, picks,
                                           taps.mirror.raw)};
    }
  }
};

#else

/// Each lane evaluates the tap of one cell. A whole vector of taps fills two of complex cells, and
/// half of one fills any that is left.
template <typename Real>
struct Columns {
  static constexpr int points = 1;

  /// [start, pairs of vectors, power, lane]: the coefficients. Interleaving a vector with itself
  /// works within 128 bits, and the taps are placed so that the lower and upper results each hold
  /// successive cells. Those of a last half vector are in order.
  static std::vector<Real> tabulate(const TileSetup<Real>& setup) {
    constexpr int half_group = 8 / sizeof(Real);
    const int width = setup.tiling.width;
    const TileAxis& axis = setup.tiling.axes[CpuTiling::column_axis];
    std::vector<Real> table;
    for (int start = 0; start < axis.block; ++start) {
      for (int first = 0; first < axis.footprint; first += lanes<Real>) {
        for (int power = 0; power <= window_degree(width); ++power) {
          for (int lane = 0; lane < lanes<Real>; ++lane) {
            const int half = lane / half_group;
            const bool is_last_half = axis.footprint - first < lanes<Real>;
            const int cell = is_last_half ? lane
                                          : half % 2 * lanes<Real> / 2 + half / 2 * half_group +
                                                lane % half_group;
            const int tap = first + cell - start;
            const int mirror = width - 1 - tap;
            const bool is_odd = power % 2 != 0;
            const bool is_zero = tap < 0 || mirror < 0 || (is_odd && tap == mirror);
            const Real value =
                is_zero ? 0 : setup.windows.back().coefficients[power][std::min(tap, mirror)];
            table.push_back(is_odd && tap > mirror ? -value : value);
          }
        }
      }
    }
    return table;
  }

  template <int Degree>
  static constexpr int table_pitch(int vectors) {
    return divide_up(vectors, 2) * (Degree + 1) * lanes<Real>;
  }

  template <int Degree>
  static HWY_INLINE void evaluate(const TileSetup<Real>& setup, int vectors, Stage<Real>& stage) {
    // The usual count of single precision as a constant, since its polynomials are so short.
    constexpr int usual = 16 / lanes<Real>;
    if (sizeof(Real) == 4 && vectors == usual)
      return fill<Degree>(setup.column_table, usual, stage);
    fill<Degree>(setup.column_table, vectors, stage);
  }

 private:
  template <int Degree>
  static HWY_INLINE void fill(const Real* table, int vectors, Stage<Real>& stage) {
    const Tag<Real> tag;
    const auto each_twice =
        hn::IndicesFromVec(tag, hn::ShiftRight<1>(hn::Iota(Tag<Bits<Real>>(), 0)));
    Real* out = stage.columns;
    for (std::ptrdiff_t point = 0, count = stage.count; point < count; ++point) {
      const Real* coefficients = table + stage.table_starts[point];
      const auto taps_in = [&](auto part) HWY_ATTR {
        const TapPolynomial<Degree, hn::Vec<decltype(part)>> polynomial(
            [&](int power) HWY_ATTR { return hn::Load(part, coefficients + power * lanes<Real>); });
        return polynomial.evaluate(hn::Set(part, stage.offsets[point])).tap;
      };
      for (int left = vectors; left > 1; left -= 2, coefficients += (Degree + 1) * lanes<Real>) {
        const auto taps = taps_in(tag);
        hn::Store(hn::InterleaveLower(tag, taps, taps), tag, out);
        hn::Store(hn::InterleaveUpper(tag, taps, taps), tag, out + lanes<Real>);
        out += 2 * lanes<Real>;
      }
      if (vectors % 2 == 0) continue;
      const auto taps = hn::ZeroExtendVector(tag, taps_in(hn::Half<Tag<Real>>()));
      hn::Store(hn::TableLookupLanes(taps, each_twice), tag, out);
      out += lanes<Real>;
    }
  }
};

#endif

template <int Degree, typename Real>
HWY_NOINLINE void stage_columns(const TileSetup<Real>& setup, const Bits<Real>* coordinates,
                                Stage<Real>& stage) {
  const int vectors = 2 * setup.tiling.axes[CpuTiling::column_axis].footprint / lanes<Real>;
  const int count = stage.count;
  for (int point = 0; point < count; point += lanes<Real>)
    hn::Store(load_offsets<Real>(coordinates + point), Tag<Real>(), stage.offsets + point);
  scale_cells<Real>(coordinates, count, Columns<Real>::template table_pitch<Degree>(vectors), 0, 0,
                    stage.table_starts);
  // The last vector may have room for more points, whose words are anything.
  std::fill_n(stage.table_starts + count, Columns<Real>::points - 1, 0);
  Columns<Real>::template evaluate<Degree>(setup, vectors, stage);
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

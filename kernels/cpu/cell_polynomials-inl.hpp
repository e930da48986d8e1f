// Grids dense points in 1D without evaluating their windows. Within one cell, the interpolated
// value is a single polynomial in the point's offset, whose coefficients are sums over the taps.
// Those are formed once for each cell, in whole vectors, and a point then costs one term for each
// power. Spreading is the transpose: a cell's moments are summed, and then dealt out to the taps.
// Compiled once for each Highway target.
#if defined(NUFFT_CPU_CELL_POLYNOMIALS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NUFFT_CPU_CELL_POLYNOMIALS_INL
#undef NUFFT_CPU_CELL_POLYNOMIALS_INL
#else
#define NUFFT_CPU_CELL_POLYNOMIALS_INL
#endif

#include "cpu/lines.hpp"
#include "cpu/prefetch.hpp"
#include "cpu/staging-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {

/// Successive runs of a segment, whose cells are few enough for the first-level cache.
template <typename Real>
class Stretch {
 public:
  static constexpr int most_cells = 512 / sizeof(Real);
  /// Of a row that has a complex number for each cell: an odd number of cache lines.
  static constexpr int pitch = 2 * most_cells + 64 / sizeof(Real);

  Stretch(const TileSetup<Real>& setup, const SegmentView<Real>& segment)
      : segment_(segment),
        block_(setup.tiling.axes[CpuTiling::column_axis].block),
        prefetches_(setup.prefetches_values),
        end_run_(segment.runs) {}

  /// Returns false when no points are left. A stretch that is summed takes only one run of a block,
  /// so that no plain sum is longer than that.
  bool advance(bool is_summed) {
    first_point_ = end_point_;
    if (first_point_ == segment_.count) return false;
    first_cell = end_run_->place();
    for (int last = -1; end_point_ < segment_.count; ++end_run_) {
      const int place = end_run_->place() - first_cell;
      const int taken = end_point_ - first_point_;
      if (place + block_ > most_cells || taken >= most_points || (is_summed && place == last))
        break;
      std::memset(block_cells_ + taken, place, max_run(1));
      last = place;
      cells = round_up(place + block_, lanes<Real> / 2);
      end_point_ += end_run_->count();
    }
    return true;
  }

  /// Calls `work(point, its cell within the stretch, its offset)`. It is one loop, since the end of
  /// each run would be a branch that cannot be predicted.
  template <typename Work>
  HWY_INLINE void for_each_point(const std::complex<Real>* values, Work work) {
    const Bits<Real>* coordinates = segment_.coordinates[CpuTiling::column_axis] + first_point_;
    const std::ptrdiff_t first = first_point_;
    const std::ptrdiff_t count = end_point_ - first;
    constexpr int ahead = 48;
    const std::uint32_t* indices = segment_.indices + first;
    const std::ptrdiff_t prefetch_end = prefetches_ ? segment_.count - ahead - first : 0;
    for (std::ptrdiff_t point = 0; point < count; ++point) {
      if (point < prefetch_end) prefetch<Cache::first>(values + indices[point + ahead]);
      work(first + point, block_cells_[point] + cell_of<Real>(coordinates[point]),
           window_offset<Real>(coordinates[point]));
    }
  }

  int first_cell = 0;
  int cells = 0;  ///< In whole vectors, which may reach past a tile's buffer into its unused carry.

 private:
  static constexpr int most_points = 1024;  ///< Before its last run.

  const SegmentView<Real>& segment_;
  int block_;
  bool prefetches_;
  int first_point_ = 0;
  int end_point_ = 0;
  const Run* end_run_;
  std::uint8_t block_cells_[most_points + max_run(1)];  ///< Where each point's block starts.
};

template <int Width, typename Real>
struct CellPolynomials {
  static constexpr int degree = window_degree(Width);
  static constexpr int pitch = Stretch<Real>::pitch;
  static constexpr Tag<Real> tag{};
  static constexpr hn::FixedTag<Real, 2> pair{};

  static void interpolate(const TileSetup<Real>& setup, const SegmentView<Real>& segment,
                          const Real* tile, std::complex<Real>* values) {
    alignas(64) Real table[(degree + 1) * pitch];  // [power, cell, part]
    const std::uint32_t* indices = segment.indices;
    for (Stretch<Real> stretch(setup, segment); stretch.advance(false);) {
      sum_taps(setup.windows.back(), tile + 2 * stretch.first_cell, stretch.cells, table);
      stretch.for_each_point(
          values, [&](std::ptrdiff_t point, std::ptrdiff_t cell, Real offset) HWY_ATTR {
            const auto linear = hn::Set(pair, offset);
            const auto square = hn::Mul(linear, linear);
            hn::Vec<decltype(pair)> halves[2];
#pragma GCC unroll 16
            for (int power = degree; power >= 0; --power) {
              const auto term = hn::Load(pair, table + power * pitch + 2 * cell);
              halves[power % 2] =
                  power >= degree - 1 ? term : hn::MulAdd(halves[power % 2], square, term);
            }
            hn::StoreU(hn::MulAdd(halves[1], linear, halves[0]), pair,
                       reinterpret_cast<Real*>(values + indices[point]));
          });
    }
  }

  static void spread(const TileSetup<Real>& setup, const SegmentView<Real>& segment,
                     const std::complex<Real>* values, Real* tile) {
    alignas(64) std::complex<Real> by_cell[Stretch<Real>::most_cells * powers] = {};
    alignas(64) std::complex<Real> by_power[powers * pitch / 2];
    const auto transpose = line_kernels<Real>().transpose;
    alignas(64) Real taps[margin + Width * (pitch + margin)];
    for (int tap = 0; tap < Width; ++tap)
      std::memset(taps + tap * (pitch + margin), 0, margin * sizeof(Real));
    const std::uint32_t* indices = segment.indices;
    const Real* weights = segment.weights;
    for (Stretch<Real> stretch(setup, segment); stretch.advance(true);) {
      stretch.for_each_point(
          values, [&](std::ptrdiff_t point, std::ptrdiff_t cell, Real offset) HWY_ATTR {
            Vector<Real> value = broadcast(reinterpret_cast<const Real*>(values + indices[point]));
            if (weights != nullptr) {
              const Vector<Real> weight = hn::Set(tag, weights[point]);
              value = hn::IfThenZeroElse(hn::Eq(weight, hn::Zero(tag)), hn::Mul(value, weight));
            }
            add_moments(value, offset, reinterpret_cast<Real*>(by_cell + cell * powers));
          });
      transpose(by_cell, powers, stretch.cells, powers, by_power, pitch / 2);
      std::fill_n(by_cell, stretch.cells * powers, Real{0});
      deal_to_taps(setup.windows.back(), reinterpret_cast<const Real*>(by_power), stretch.cells,
                   taps + margin);
      add_taps(taps + margin, stretch.cells, tile + 2 * stretch.first_cell);
    }
  }

 private:
  /// Zeros on either side of a row of taps, as far as the row can be shifted.
  static constexpr int margin = round_up(2 * (Width - 1), lanes<Real>);

  /// Of a cell's moments, in whole vectors.
  static constexpr int powers = round_up(degree + 1, lanes<Real> / 2);

  /// moments[p] += value offset^p
  static HWY_INLINE void add_moments(Vector<Real> value, Real offset, Real* moments) {
    const Tag<Bits<Real>> bits;
    Vector<Real> factor = hn::Set(tag, offset);
#pragma GCC unroll 4
    for (int bit = 2; bit < lanes<Real>; bit *= 2) {
      const auto takes_it = hn::RebindMask(tag, hn::TestBit(hn::Iota(bits, 0), hn::Set(bits, bit)));
      value = hn::IfThenElse(takes_it, hn::Mul(value, factor), value);
      factor = hn::Mul(factor, factor);
    }
#pragma GCC unroll 16
    for (int at = 0; at < 2 * powers; at += lanes<Real>) {
      hn::Store(hn::Add(hn::Load(tag, moments + at), value), tag, moments + at);
      value = hn::Mul(value, factor);
    }
  }

  static HWY_NOINLINE void sum_taps(const WindowPolynomial<Real>& window, const Real* cells,
                                    int count, Real* HWY_RESTRICT table) {
    for (int at = 0; at < 2 * count; at += lanes<Real>) {
      Vector<Real> sums[degree + 1];
#pragma GCC unroll 8
      for (int tap = 0; 2 * tap < Width; ++tap) {
        const int mirror = Width - 1 - tap;
        const Vector<Real> near = hn::LoadU(tag, cells + at + 2 * tap);
        const Vector<Real> far = hn::LoadU(tag, cells + at + 2 * mirror);
        const Vector<Real> halves[2] = {tap == mirror ? near : hn::Add(near, far),
                                        hn::Sub(near, far)};
#pragma GCC unroll 16
        for (int power = 0; power <= degree; ++power) {
          if (tap == mirror && power % 2 != 0) continue;
          const Vector<Real> coefficient = hn::Set(tag, window.coefficients[power][tap]);
          sums[power] = tap == 0 ? hn::Mul(coefficient, halves[power % 2])
                                 : hn::MulAdd(coefficient, halves[power % 2], sums[power]);
        }
      }
#pragma GCC unroll 16
      for (int power = 0; power <= degree; ++power)
        hn::Store(sums[power], tag, table + power * pitch + at);
    }
  }

  /// Row t of `taps` is for the cells t further on.
  static HWY_NOINLINE void deal_to_taps(const WindowPolynomial<Real>& window, const Real* moments,
                                        int count, Real* HWY_RESTRICT taps) {
    for (int at = 0; at < 2 * count; at += lanes<Real>) {
      Vector<Real> sums[degree + 1];
#pragma GCC unroll 16
      for (int power = 0; power <= degree; ++power) {
        sums[power] = hn::Load(tag, moments + power * pitch + at);
      }
#pragma GCC unroll 8
      for (int tap = 0; 2 * tap < Width; ++tap) {
        const int mirror = Width - 1 - tap;
        Vector<Real> halves[2] = {hn::Zero(tag), hn::Zero(tag)};
#pragma GCC unroll 16
        for (int power = degree; power >= 0; --power) {
          if (tap == mirror && power % 2 != 0) continue;
          halves[power % 2] = hn::MulAdd(hn::Set(tag, window.coefficients[power][tap]), sums[power],
                                         halves[power % 2]);
        }
        hn::Store(hn::Add(halves[0], halves[1]), tag, taps + tap * (pitch + margin) + at);
        if (tap != mirror)
          hn::Store(hn::Sub(halves[0], halves[1]), tag, taps + mirror * (pitch + margin) + at);
      }
    }
    for (int tap = 0; tap < Width; ++tap) {
      for (int at = 0; at < margin - 2 * tap; at += lanes<Real>)
        hn::Store(hn::Zero(tag), tag, taps + tap * (pitch + margin) + 2 * count + at);
    }
  }

  static HWY_NOINLINE void add_taps(const Real* taps, int count, Real* tile) {
    for (int at = 0; at < 2 * count + margin; at += lanes<Real>) {
      Vector<Real> sum = hn::Zero(tag);
#pragma GCC unroll 16
      for (int tap = 0; tap < Width; ++tap)
        sum = hn::Add(sum, hn::LoadU(tag, taps + tap * (pitch + margin - 2) + at));
      hn::StoreU(hn::Add(sum, hn::LoadU(tag, tile + at)), tag, tile + at);
    }
  }
};

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

// Grids staged points block by block. The cells of a footprint stay in registers while all the
// points that reach them go by, so a point costs FMAs and next to no loads or stores of cells.
// Compiled once for each Highway target.
#if defined(NUFFT_CPU_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NUFFT_CPU_BLOCKS_INL
#undef NUFFT_CPU_BLOCKS_INL
#else
#define NUFFT_CPU_BLOCKS_INL
#endif

#include "cpu/staging-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {

/// The staged points from `first` to before `end` all reach the footprint at `place` (in Reals) of
/// the tile's buffer.
struct Visit {
  int first;
  int end;
  int place;
  int plane_shift;  ///< To add to `plane_starts`.
};

/// Lists the visits of a stage, a few runs at a time: one for a run, or in 3D one for each plane,
/// or pair of planes, that it reaches. A run is sorted by plane, so the points that reach a plane
/// are adjacent.
template <typename Real>
class VisitList {
 public:
  VisitList(const CpuTiling& tiling, const SegmentView<Real>& segment, const Stage<Real>& stage)
      : tiling_(tiling), segment_(segment), stage_(stage) {}

  /// Returns false when no runs are left.
  bool advance() {
    const int dimensions = tiling_.dimensions;
    int size = 0;
    int run = run_;
    int point = point_;
    for (; run < stage_.run_count && size < stage_capacity; ++run) {
      const Run next = stage_.runs[run];
      const Visit whole{point, point + next.count(), 2 * next.place(), 0};
      if (dimensions == 3) {
        size = add_planes(whole, size);
      } else {
        visits_[size++] = whole;
      }
      point = whole.end;
    }
    run_ = run;
    point_ = point;
    size_ = size;
    return size > 0;
  }

  [[nodiscard]] const Visit* begin() const { return visits_; }
  [[nodiscard]] const Visit* end() const { return visits_ + size_; }

 private:
  static constexpr int most_planes = max_tile_planes + max_width<Real>;

  int add_planes(const Visit run, int size) {
    const Bits<Real>* coordinates = segment_.coordinates[CpuTiling::plane_axis] + stage_.first;
    const int width = tiling_.width;
    const int pitch = 2 * tiling_.plane_pitch;
    const int lowest = cell_of<Real>(coordinates[run.first]);
    const int highest = cell_of<Real>(coordinates[run.end - 1]);
    // ends[width + p] is the end of the points that start on plane p, or 0 if there are none.
    std::uint8_t padded[most_planes + max_width<Real> + 2] = {};
    std::uint8_t* const ends = padded + 1;
    for (int point = run.first; point < run.end; ++point) {
      ends[width + cell_of<Real>(coordinates[point])] = point + 1;
    }
    int first = run.first;
    int end = run.first;
    const int step = tiling_.visit_planes;
    for (int plane = lowest; plane < highest + width; plane += step) {
      first = std::max<int>({first, ends[plane - 1], ends[plane]});
      end = std::max<int>({end, ends[plane + width], ends[plane + width + step - 1]});
      visits_[size] = {first, end, run.place + plane * pitch, plane * tap_pitch};
      size += first < end ? 1 : 0;
    }
    return size;
  }

  const CpuTiling& tiling_;
  const SegmentView<Real>& segment_;
  const Stage<Real>& stage_;
  int run_ = 0;
  int point_ = 0;
  int size_ = 0;
  Visit visits_[stage_capacity + most_planes];
};

/// Rows x Vectors of a footprint, in registers; in 3D, on one plane or two.
template <typename Real, int Dimensions, int Rows, int Vectors>
struct RegisterBlock {
  static constexpr int planes =
      Dimensions == 3 ? planes_at_once({Rows, Vectors}, lanes<std::uint8_t>) : 1;
  /// The vectors that share a row's weight.
  static constexpr int row_size = planes * Vectors;
  static constexpr int size = Rows * row_size;
  static constexpr Tag<Real> tag{};
  Vector<Real> cells[size];  ///< [row, plane, vector]

  struct Pitches {
    std::ptrdiff_t row;
    std::ptrdiff_t plane;

    /// Of one of `cells`, from the start of its row on the first plane.
    [[nodiscard]] HWY_INLINE std::ptrdiff_t offset(int index) const {
      return index % row_size / Vectors * plane + index % Vectors * lanes<Real>;
    }
  };

  HWY_INLINE void clear() {
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) cells[index] = hn::Zero(tag);
  }

  HWY_INLINE void load(const Real* row, Pitches pitches) {
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      cells[index] = hn::LoadU(tag, row + pitches.offset(index));
      if (index % row_size == row_size - 1) advance_opaquely(row, pitches.row);
    }
  }

  HWY_INLINE void add_to(Real* row, Pitches pitches) const {
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      Real* cell = row + pitches.offset(index);
      hn::StoreU(hn::Add(cells[index], hn::LoadU(tag, cell)), tag, cell);
      if (index % row_size == row_size - 1) advance_opaquely(row, pitches.row);
    }
  }

  /// Kahan's summation: `carry` keeps what each addition has lost.
  HWY_INLINE void add_to(Real* row, Real* carry, Pitches pitches) const {
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      const std::ptrdiff_t at = pitches.offset(index);
      const Vector<Real> term = hn::Add(cells[index], hn::LoadU(tag, carry + at));
      const Vector<Real> before = hn::LoadU(tag, row + at);
      const Vector<Real> after = hn::Add(before, term);
      hn::StoreU(after, tag, row + at);
      hn::StoreU(hn::Sub(term, hn::Sub(after, before)), tag, carry + at);
      if (index % row_size == row_size - 1) {
        advance_opaquely(row, pitches.row);
        advance_opaquely(carry, pitches.row);
      }
    }
  }

  /// `factors` are the point's value, or in 3D its taps for these planes.
  HWY_INLINE void spread(const Real* columns, const Real* row_taps, const Real* factors) {
    const auto factor = [&](int plane) HWY_ATTR {
      return Dimensions == 3 ? hn::Set(tag, factors[plane * tap_pitch]) : broadcast(factors);
    };
    Vector<Real> row[row_size];
#pragma GCC unroll 8
    for (int index = 0; index < row_size; ++index) {
      row[index] = hn::Load(tag, columns + index % Vectors * lanes<Real>);
      if constexpr (Dimensions > 1) row[index] = hn::Mul(row[index], factor(index / Vectors));
    }
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      const Vector<Real> tap =
          Dimensions == 1 ? factor(0) : hn::Set(tag, row_taps[index / row_size * tap_pitch]);
      cells[index] = hn::MulAdd(tap, row[index % row_size], cells[index]);
    }
  }

  HWY_INLINE void interpolate(const Real* columns, const Real* row_taps, const Real* plane_taps,
                              Real* sum) const {
    // A single sum would wait for each of its own terms.
    constexpr int parts = Rows > 1 && row_size == 1 ? 2 : row_size;
    Vector<Real> row[parts];
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      Vector<Real>& total = row[index % parts];
      if constexpr (Dimensions == 1) {
        total = cells[index];
      } else {
        const Vector<Real> tap = hn::Set(tag, row_taps[index / row_size * tap_pitch]);
        total = index < parts ? hn::Mul(tap, cells[index]) : hn::MulAdd(tap, cells[index], total);
      }
    }
    if constexpr (parts > row_size) row[0] = hn::Add(row[0], row[1]);
    const auto plane_tap = [&](int plane)
                               HWY_ATTR { return hn::Set(tag, plane_taps[plane * tap_pitch]); };
    // The planes' taps go where they take fewer products.
    constexpr bool scales_total = Dimensions == 3 && planes == 1;
    Vector<Real> total = hn::Load(tag, sum);
    Vector<Real> own = total;
#pragma GCC unroll 8
    for (int vector = 0; vector < Vectors; ++vector) {
      if constexpr (planes == 2) {
        row[vector] =
            hn::MulAdd(row[Vectors + vector], plane_tap(1), hn::Mul(row[vector], plane_tap(0)));
      }
      const Vector<Real> taps = hn::Load(tag, columns + vector * lanes<Real>);
      own =
          scales_total && vector == 0 ? hn::Mul(row[0], taps) : hn::MulAdd(row[vector], taps, own);
    }
    hn::Store(scales_total ? hn::MulAdd(own, plane_tap(0), total) : own, tag, sum);
  }
};

/// Makes the visits. Spreading adds to `tile`; interpolation reads it, and adds to `stage.sums`.
/// A footprint larger than a register block takes several passes.
template <bool Spreading, typename Real, int Dimensions, int Rows, int Vectors>
HWY_NOINLINE void visit_blocks(const CpuTiling& tiling, const VisitList<Real>& visits,
                               Stage<Real>& stage, Real* tile, Real* carry) {
  using Block = RegisterBlock<Real, Dimensions, Rows, Vectors>;
  const typename Block::Pitches pitches{2 * tiling.row_pitch, 2 * tiling.plane_pitch};
  const std::ptrdiff_t rows = Dimensions == 1 ? 1 : tiling.axes[CpuTiling::row_axis].footprint;
  const std::ptrdiff_t length = 2 * tiling.axes[CpuTiling::column_axis].footprint;
  const Real* all_columns = Spreading && Dimensions == 3 ? stage.products : stage.columns;
  std::ptrdiff_t row = 0;
  std::ptrdiff_t column = 0;
  for (const Visit *visit = visits.begin(), *last = visits.end(); visit != last;) {
    const std::ptrdiff_t place = visit->place + row * pitches.row + column;
    Block block;
    if constexpr (Spreading) {
      block.clear();
    } else {
      block.load(tile + place, pitches);
    }

    std::ptrdiff_t point = visit->first;
    const std::ptrdiff_t end = visit->end;
    const Real* columns = all_columns + point * length + column;
    const Real* all_row_taps = stage.row_taps + row * tap_pitch;
    const std::ptrdiff_t plane_shift = visit->plane_shift;
    do {
      const Real* row_taps = all_row_taps;
      const Real* plane_tap = stage.plane_taps;
      if constexpr (Dimensions > 1) advance_opaquely(row_taps, stage.row_starts[point]);
      if constexpr (Dimensions > 2) plane_tap += stage.plane_starts[point] + plane_shift;
      if constexpr (!Spreading) {
        block.interpolate(columns, row_taps, plane_tap, stage.sums + point * lanes<Real>);
      } else {
        block.spread(columns, row_taps, Dimensions == 3 ? plane_tap : stage.values + 2 * point);
      }
      columns += length;
    } while (++point < end);

    if (Spreading && carry == nullptr) block.add_to(tile + place, pitches);
    if (Spreading && carry != nullptr) block.add_to(tile + place, carry + place, pitches);
    column += Vectors * lanes<Real>;
    if (column < length) continue;
    column = 0;
    row += Rows;
    if (row < rows) continue;
    row = 0;
    ++visit;
  }
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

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

/// Lists the visits of a stage, a few runs at a time: one for a run, or in 3D one for each plane
/// that it reaches. A run is sorted by plane, so the points that reach a plane are adjacent.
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
    std::uint8_t ends[most_planes + max_width<Real>] = {};
    for (int point = run.first; point < run.end; ++point) {
      ends[width + cell_of<Real>(coordinates[point])] = point + 1;
    }
    int first = run.first;
    int end = run.first;
    for (int plane = lowest; plane < highest + width; ++plane) {
      first = std::max<int>(first, ends[plane]);
      end = std::max<int>(end, ends[plane + width]);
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

/// Rows x Vectors of a footprint, in registers.
template <typename Real, int Dimensions, int Rows, int Vectors>
struct RegisterBlock {
  static constexpr int size = Rows * Vectors;
  static constexpr Tag<Real> tag{};
  Vector<Real> cells[size];

  /// Advances a pointer. The compiler is kept from seeing how: it would work out the address of
  /// every vector ahead of the loops, and keep them all on the stack.
  template <typename Pointer>
  static HWY_INLINE void step(Pointer& row, std::ptrdiff_t pitch) {
    row += pitch;
    asm("" : "+r"(row));
  }

  HWY_INLINE void clear() {
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) cells[index] = hn::Zero(tag);
  }

  HWY_INLINE void load(const Real* row, std::ptrdiff_t pitch) {
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      cells[index] = hn::LoadU(tag, row + index % Vectors * lanes<Real>);
      if (index % Vectors == Vectors - 1) step(row, pitch);
    }
  }

  HWY_INLINE void add_to(Real* row, std::ptrdiff_t pitch) const {
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      Real* cell = row + index % Vectors * lanes<Real>;
      hn::StoreU(hn::Add(cells[index], hn::LoadU(tag, cell)), tag, cell);
      if (index % Vectors == Vectors - 1) step(row, pitch);
    }
  }

  /// Kahan's summation: `carry` keeps what each addition has lost.
  HWY_INLINE void add_to(Real* row, Real* carry, std::ptrdiff_t pitch) const {
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      const int at = index % Vectors * lanes<Real>;
      const Vector<Real> term = hn::Add(cells[index], hn::LoadU(tag, carry + at));
      const Vector<Real> before = hn::LoadU(tag, row + at);
      const Vector<Real> after = hn::Add(before, term);
      hn::StoreU(after, tag, row + at);
      hn::StoreU(hn::Sub(term, hn::Sub(after, before)), tag, carry + at);
      if (index % Vectors == Vectors - 1) {
        step(row, pitch);
        step(carry, pitch);
      }
    }
  }

  /// `factor` is the point's value, or in 3D its tap for this plane.
  HWY_INLINE void spread(const Real* columns, const Real* row_taps, Vector<Real> factor) {
    Vector<Real> row[Vectors];
#pragma GCC unroll 8
    for (int vector = 0; vector < Vectors; ++vector) {
      row[vector] = hn::Load(tag, columns + vector * lanes<Real>);
      if constexpr (Dimensions > 1) row[vector] = hn::Mul(row[vector], factor);
    }
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      if constexpr (Dimensions > 1) factor = hn::Set(tag, row_taps[index / Vectors * tap_pitch]);
      cells[index] = hn::MulAdd(factor, row[index % Vectors], cells[index]);
    }
  }

  HWY_INLINE void interpolate(const Real* columns, const Real* row_taps, const Real* plane_tap,
                              Real* sum) const {
    Vector<Real> row[Vectors];
#pragma GCC unroll 32
    for (int index = 0; index < size; ++index) {
      Vector<Real>& total = row[index % Vectors];
      if constexpr (Dimensions == 1) {
        total = cells[index];
      } else {
        const Vector<Real> tap = hn::Set(tag, row_taps[index / Vectors * tap_pitch]);
        total = index < Vectors ? hn::Mul(tap, cells[index]) : hn::MulAdd(tap, cells[index], total);
      }
    }
    Vector<Real> total = hn::Mul(row[0], hn::Load(tag, columns));
#pragma GCC unroll 8
    for (int vector = 1; vector < Vectors; ++vector) {
      total = hn::MulAdd(row[vector], hn::Load(tag, columns + vector * lanes<Real>), total);
    }
    if constexpr (Dimensions == 3) {
      hn::Store(hn::MulAdd(total, hn::Set(tag, *plane_tap), hn::Load(tag, sum)), tag, sum);
    } else {
      hn::Store(hn::Add(total, hn::Load(tag, sum)), tag, sum);
    }
  }
};

/// Makes the visits. Spreading adds to `tile`; interpolation reads it, and adds to `stage.sums`.
/// A footprint larger than a register block takes several passes.
template <bool Spreading, typename Real, int Dimensions, int Rows, int Vectors>
HWY_NOINLINE void visit_blocks(const CpuTiling& tiling, const VisitList<Real>& visits,
                               Stage<Real>& stage, Real* tile, Real* carry) {
  const std::ptrdiff_t pitch = 2 * tiling.row_pitch;
  const std::ptrdiff_t rows = Dimensions == 1 ? 1 : tiling.axes[CpuTiling::row_axis].footprint;
  const std::ptrdiff_t length = 2 * tiling.axes[CpuTiling::column_axis].footprint;
  const Real* all_columns = Spreading && Dimensions == 3 ? stage.products : stage.columns;
  std::ptrdiff_t row = 0;
  std::ptrdiff_t column = 0;
  for (const Visit *visit = visits.begin(), *last = visits.end(); visit != last;) {
    const std::ptrdiff_t place = visit->place + row * pitch + column;
    RegisterBlock<Real, Dimensions, Rows, Vectors> block;
    if constexpr (Spreading) {
      block.clear();
    } else {
      block.load(tile + place, pitch);
    }

    std::ptrdiff_t point = visit->first;
    const std::ptrdiff_t end = visit->end;
    const Real* columns = all_columns + point * length + column;
    const Real* all_row_taps = stage.row_taps + row * tap_pitch;
    const std::ptrdiff_t plane_shift = visit->plane_shift;
    do {
      const Real* row_taps = all_row_taps;
      const Real* plane_tap = stage.plane_taps;
      if constexpr (Dimensions > 1) block.step(row_taps, stage.row_starts[point]);
      if constexpr (Dimensions > 2) plane_tap += stage.plane_starts[point] + plane_shift;
      if constexpr (!Spreading) {
        block.interpolate(columns, row_taps, plane_tap, stage.sums + point * lanes<Real>);
      } else if constexpr (Dimensions == 3) {
        block.spread(columns, row_taps, hn::Set(Tag<Real>(), *plane_tap));
      } else {
        block.spread(columns, row_taps, broadcast(stage.values + 2 * point));
      }
      columns += length;
    } while (++point < end);

    if (Spreading && carry == nullptr) block.add_to(tile + place, pitch);
    if (Spreading && carry != nullptr) block.add_to(tile + place, carry + place, pitch);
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

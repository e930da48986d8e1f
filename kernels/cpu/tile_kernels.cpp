// Grids the points of one segment into the buffer of their tile, or reads them from it.
//
// It goes a few dozen points at a time: staging-inl.hpp and columns-inl.hpp evaluate their windows,
// and blocks-inl.hpp applies them with the cells held in registers, or points-inl.hpp with the
// cells in the cache. Dense points in 1D take cell_polynomials-inl.hpp instead. This file picks the
// loops that were compiled for the plan's width and register shape. Highway compiles it once for
// each instruction set.

#include "cpu/tile_kernels.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/tile_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/blocks-inl.hpp"
#include "cpu/cell_polynomials-inl.hpp"
#include "cpu/columns-inl.hpp"
#include "cpu/points-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {
namespace {

constexpr int vector_bytes = lanes<std::uint8_t>;
/// With emulated vectors they would take as long to compile as all the rest of this file.
constexpr bool has_cell_polynomials = HWY_TARGET != HWY_EMU128;

template <typename Real>
using StageKernel = void (*)(const TileSetup<Real>&, const SegmentView<Real>&, Stage<Real>&);
template <typename Real>
using BlockKernel = void (*)(const CpuTiling&, const VisitList<Real>&, Stage<Real>&, Real*, Real*);

template <int Degree, typename Real>
void stage_windows(const TileSetup<Real>& setup, const SegmentView<Real>& segment,
                   Stage<Real>& stage) {
  const CpuTiling& tiling = setup.tiling;
  stage_columns<Degree>(setup, segment.coordinates[CpuTiling::column_axis] + stage.first, stage);
  if (tiling.dimensions == 1) return;

  const Bits<Real>* rows = segment.coordinates[CpuTiling::row_axis] + stage.first;
  stage_taps<Degree>(setup.windows[CpuTiling::row_axis], tiling.width, rows, stage.count,
                     stage.row_taps + tap_margin * tap_pitch);
  scale_cells<Real>(rows, stage.count, -tap_pitch, 1, tap_margin * tap_pitch, stage.row_starts);
  if (tiling.dimensions == 2) return;

  const Bits<Real>* planes = segment.coordinates[CpuTiling::plane_axis] + stage.first;
  stage_taps<Degree>(setup.windows[CpuTiling::plane_axis], tiling.width, planes, stage.count,
                     stage.plane_taps + tap_pitch);
  scale_cells<Real>(planes, stage.count, -tap_pitch, 1, tap_pitch, stage.plane_starts);
}

template <typename Real, int Width = min_width>
StageKernel<Real> stage_kernel(int width) {
  if constexpr (Width < max_width<Real>) {
    if (width != Width) return stage_kernel<Real, Width + 1>(width);
  }
  return stage_windows<window_degree(Width), Real>;
}

template <bool Spreading, typename Real, std::size_t Index = 0>
BlockKernel<Real> block_kernel(const CpuTiling& tiling) {
  if constexpr (Index == register_shapes<vector_bytes>.size()) {
    HWY_ABORT("no kernel was compiled for this register shape");
  } else {
    constexpr RegisterShape shape = register_shapes<vector_bytes>[Index];
    if constexpr (shape_suits(shape, lanes<Real> / 2, max_width<Real>)) {
      if (tiling.shape == shape) {
        if constexpr (shape.rows == 1) {
          return visit_blocks<Spreading, Real, 1, 1, shape.vectors>;
        } else if constexpr (Spreading || !interpolates_by_points(vector_bytes)) {
          return tiling.dimensions == 2
                     ? visit_blocks<Spreading, Real, 2, shape.rows, shape.vectors>
                     : visit_blocks<Spreading, Real, 3, shape.rows, shape.vectors>;
        }
      }
    }
    return block_kernel<Spreading, Real, Index + 1>(tiling);
  }
}

template <typename Real>
void spread(const TileSetup<Real>& setup, const SegmentView<Real>& segment, VectorGroup group,
            const std::complex<Real>* values, std::complex<Real>* tiles,
            std::complex<Real>* carries) {
  const CpuTiling& tiling = setup.tiling;
  if constexpr (has_cell_polynomials) {
    if (tiling.spreads_by_cells && carries == nullptr) {
      const auto kernel = with_constant<min_width, max_width<Real>>(
          tiling.width, [](auto width) { return &CellPolynomials<width, Real>::spread; });
      for (int vector = 0; vector < group.count; ++vector) {
        kernel(setup, segment, values + vector * group.value_pitch,
               reinterpret_cast<Real*>(tiles + vector * group.tile_pitch));
      }
      return;
    }
  }
  const StageKernel<Real> evaluate = stage_kernel<Real>(tiling.width);
  const BlockKernel<Real> grid = block_kernel<true, Real>(tiling);
  Stage<Real> stage;
  for (stage.start(tiling, segment); stage.advance(segment);) {
    evaluate(setup, segment, stage);
    for (int vector = 0; vector < group.count; ++vector) {
      const std::complex<Real>* own_values = values + vector * group.value_pitch;
      stage_values(segment, own_values, stage);
      if (setup.prefetches_values) prefetch_values(segment, own_values, stage.first + stage.count);
      if (tiling.dimensions == 3) stage_products(tiling, stage);
      const std::int64_t buffer = vector * group.tile_pitch;
      Real* carry = carries == nullptr ? nullptr : reinterpret_cast<Real*>(carries + buffer);
      for (VisitList<Real> visits(tiling, segment, stage); visits.advance();) {
        grid(tiling, visits, stage, reinterpret_cast<Real*>(tiles + buffer), carry);
      }
    }
  }
}

template <typename Real>
void interpolate_points(const TileSetup<Real>& setup, const SegmentView<Real>& segment,
                        VectorGroup group, const std::complex<Real>* tiles,
                        std::complex<Real>* values) {
  const CpuTiling& tiling = setup.tiling;
  const StageKernel<Real> evaluate = stage_kernel<Real>(tiling.width);
  const auto kernel = with_constant<min_width, max_width<Real>>(tiling.width, [&](auto width) {
    return tiling.dimensions == 2 ? &PointInterpolation<width, 2, Real>::run
                                  : &PointInterpolation<width, 3, Real>::run;
  });
  Stage<Real> stage;
  WindowStarts starts;
  for (stage.start(tiling, segment); stage.advance(segment);) {
    evaluate(setup, segment, stage);
    starts.find(tiling, segment, stage);
    for (int vector = 0; vector < group.count; ++vector) {
      std::complex<Real>* own_values = values + vector * group.value_pitch;
      if (setup.prefetches_values) prefetch_values(segment, own_values, stage.first + stage.count);
      kernel(tiling, stage, starts,
             reinterpret_cast<const Real*>(tiles + vector * group.tile_pitch),
             segment.indices + stage.first, own_values);
    }
  }
}

template <typename Real>
void interpolate(const TileSetup<Real>& setup, const SegmentView<Real>& segment, VectorGroup group,
                 const std::complex<Real>* tiles, std::complex<Real>* values) {
  const Tag<Real> tag;
  const CpuTiling& tiling = setup.tiling;
  if constexpr (has_cell_polynomials) {
    if (tiling.interpolates_by_cells) {
      const auto kernel = with_constant<min_width, max_width<Real>>(
          tiling.width, [](auto width) { return &CellPolynomials<width, Real>::interpolate; });
      for (int vector = 0; vector < group.count; ++vector) {
        kernel(setup, segment, reinterpret_cast<const Real*>(tiles + vector * group.tile_pitch),
               values + vector * group.value_pitch);
      }
      return;
    }
  }
  if constexpr (interpolates_by_points(vector_bytes)) {
    if (tiling.dimensions > 1) return interpolate_points(setup, segment, group, tiles, values);
  }
  const StageKernel<Real> evaluate = stage_kernel<Real>(tiling.width);
  const BlockKernel<Real> grid = block_kernel<false, Real>(tiling);
  Stage<Real> stage;
  std::memset(stage.sums, 0, sizeof stage.sums);
  for (stage.start(tiling, segment); stage.advance(segment);) {
    evaluate(setup, segment, stage);
    for (int vector = 0; vector < group.count; ++vector) {
      std::complex<Real>* own_values = values + vector * group.value_pitch;
      if (setup.prefetches_values) prefetch_values(segment, own_values, stage.first + stage.count);
      const auto* cells = reinterpret_cast<const Real*>(tiles + vector * group.tile_pitch);
      for (VisitList<Real> visits(tiling, segment, stage); visits.advance();) {
        grid(tiling, visits, stage, const_cast<Real*>(cells), nullptr);
      }
      const std::uint32_t* indices = segment.indices + stage.first;
#pragma GCC unroll 2
      for (int point = 0, count = stage.count; point < count; ++point) {
        Real* sum = stage.sums + point * lanes<Real>;
        store_sum(tag, hn::Load(tag, sum), own_values + indices[point]);
        hn::Store(hn::Zero(tag), tag, sum);
      }
    }
  }
}

template <typename Real>
void probe(const TileSetup<Real>& setup, const SegmentView<Real>& segment, int point, Real* taps) {
  const CpuTiling& tiling = setup.tiling;
  Stage<Real> stage;
  stage.first = point;
  stage.count = 1;
  stage_kernel<Real>(tiling.width)(setup, segment, stage);

  const int column = cell_of<Real>(segment.coordinates[CpuTiling::column_axis][point]);
  for (int tap = 0; tap < tiling.width; ++tap) {
    Real* last = taps + (tiling.dimensions - 1) * tiling.width + tap;
    *last = stage.columns[2 * (column + tap)];
    if (tiling.dimensions > 1) last[-tiling.width] = stage.row_taps[(tap_margin + tap) * tap_pitch];
    if (tiling.dimensions > 2) taps[tap] = stage.plane_taps[(1 + tap) * tap_pitch];
  }
}

}  // namespace

TileKernels<float> single_kernels() {
  return {spread<float>, interpolate<float>, probe<float>, Columns<float>::tabulate, vector_bytes};
}
TileKernels<double> double_kernels() {
  return {spread<double>, interpolate<double>, probe<double>, Columns<double>::tabulate,
          vector_bytes};
}
SimdTarget this_target() {
  return {hwy::TargetName(HWY_TARGET), vector_bytes, {HWY_MAJOR, HWY_MINOR, HWY_PATCH}};
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nufft::cpu {

HWY_EXPORT(single_kernels);
HWY_EXPORT(double_kernels);
HWY_EXPORT(this_target);

SimdTarget simd_target() { return HWY_DYNAMIC_DISPATCH(this_target)(); }

template <>
TileKernels<float> tile_kernels() {
  return HWY_DYNAMIC_DISPATCH(single_kernels)();
}
template <>
TileKernels<double> tile_kernels() {
  return HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace nufft::cpu
#endif

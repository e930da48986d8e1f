// Backprojection onto terrain or a list of pixels in single precision.
//
// A block of threads takes a square of 32 x 32 pixels through a block of pulses, and a thread keeps
// eight pixels in registers. Ranges come from a LocalQuadratic for each pulse, so that double
// precision is needed once for each pixel and once for each pulse, and not for each pair. A square
// whose pixels lie too far apart for that, or for shared memory, is left to `backproject_squares`.
// So is one that only some of the pulses saw. The loop is bound by the instructions that it issues,
// so it takes the shorter form of a CurvatureBasis wherever that is close enough.

#pragma once

#include "cuda/cache.hpp"
#include "cuda/sar/backproject_pixels.cuh"
#include "cuda/sar/curvature_basis.cuh"

namespace nufft::cuda {

inline constexpr int terrain_threads = 128;

__device__ inline void prefetch_pixel(const Pixels& pixels, std::int64_t index) {
  if (index >= 0 && pixels.list != nullptr) prefetch(pixels.list + 3 * index);
  if (index >= 0 && pixels.heights != nullptr) prefetch(pixels.heights + index);
}

/// The pixels of one thread, which lie four rows apart.
struct TerrainPixels {
  static constexpr int size = PixelSquares::edge * PixelSquares::edge / terrain_threads;
  int2 place;
  unsigned valid = 0;  ///< A bit for each that is not skipped, and that some of the pulses saw.
  bool see_all = true;
  LocalPixel locals[size];

  [[nodiscard]] __device__ std::int64_t index_of(const PixelSquares& squares, int pixel) const {
    return squares.index_of(blockIdx.x, place.x, place.y + 4 * pixel);
  }

  __device__ Bounds survey(const Pixels& pixels, const PixelSquares& squares, Dwell pulses) {
    Bounds box;
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) prefetch_pixel(pixels, index_of(squares, pixel));
#pragma unroll 1
    for (int pixel = 0; pixel < size; ++pixel) {
      const std::int64_t index = index_of(squares, pixel);
      Vector3 offset;
      if (index < 0 || !pixels.dwell_of(index).meets(pulses) || !pixels.locate(index, offset))
        continue;
      valid |= 1U << pixel;
      see_all = see_all && pixels.dwell_of(index).covers(pulses);
      box.include(offset);
    }
    return box;
  }

  /// Returns the largest depth. Pixels that are not valid go to the middle.
  __device__ __forceinline__ double enter(const Pixels& pixels, const PixelSquares& squares,
                                          const LocalFrame& frame) {
    double deepest = 0;
#pragma unroll
    for (int pixel = 0; pixel < size; ++pixel) {
      Vector3 offset = frame.middle;
      if ((valid >> pixel & 1U) != 0) pixels.locate(index_of(squares, pixel), offset);
      const double depth = frame.depth_of(offset);
      locals[pixel] = frame.place(offset, depth);
      deepest = fmax(deepest, fabs(depth));
    }
    return deepest;
  }
};

/// What the loop reads of one pulse, a 16-byte word at a time.
struct TerrainPulse {
  struct alignas(16) Fetch {
    int first_cell;  ///< Of the table.
    int count;
    int first_slot;  ///< Of the stage.
  };
  struct alignas(16) Linear {
    float phase, x, y, z;
  };
  /// The first two `terms` are those of xx and xy, or else the shares of a CurvatureBasis.
  struct alignas(16) Leading {
    float cell, terms[3];
  };
  struct alignas(16) Trailing {
    float yy, yz, zz;
  };
  Fetch fetch;
  Linear linear;
  Leading leading;
  Trailing trailing;
};
static_assert(sizeof(TerrainPulse) == sizeof(LocalQuadratic), "one takes the other's place");

/// Adds a block of pulses to a thread's pixels. `phase_of(pulse, pixel)` leaves out the pixel's own
/// phase, which is the same for every pulse, and is applied to the sum.
template <typename Stage, typename Phase>
__device__ __forceinline__ void add_pulses(const PixelJob<float>& job, const TerrainPulse* pulses,
                                           Stage (&stages)[2], const TerrainPixels& pixels,
                                           float cells_per_radian, float zero, Phase phase_of,
                                           Pair<float> (&sums)[TerrainPixels::size]) {
  const int count = job.own_pulses();
  const int cells = job.table.cells;
  const Slot<float>* table = job.table.of_pulse(job.first_pulse());
  const auto start_fetching = [&](int pulse) {
    const TerrainPulse::Fetch fetch = pulses[pulse].fetch;
    stages[pulse % 2].start_fetching(table + fetch.first_cell, cells, fetch.first_slot,
                                     fetch.count);
  };
  float own_cells[TerrainPixels::size];
#pragma unroll
  for (int pixel = 0; pixel < TerrainPixels::size; ++pixel)
    own_cells[pixel] =
        fmaf(pixels.locals[pixel].phase, cells_per_radian, pixels.locals[pixel].cell);
  start_fetching(0);
  for (int index = 0; index < count; ++index) {
    const TerrainPulse pulse = pulses[index];
    __pipeline_wait_prior(0);
    __syncthreads();
    table += cells * Stage::planes;
    if (index + 1 < count) start_fetching(index + 1);
    const unsigned origin = stages[index % 2].origin(zero);
#pragma unroll
    for (int pixel = 0; pixel < TerrainPixels::size; ++pixel) {
      const float radians = phase_of(pulse, pixel);
      const float cell = fmaf(radians, cells_per_radian, own_cells[pixel] + pulse.leading.cell);
      add_rotated(sums[pixel], Stage::evaluate(origin, cell), __cosf(radians), __sinf(radians));
    }
  }
}

/// `zero` is for `StagedCells::origin`.
template <int Terms>
__global__ void __launch_bounds__(terrain_threads, 4)
    backproject_terrain(const __grid_constant__ PixelJob<float> job, PixelSquares squares,
                        float zero) {
  using Stage = StagedCells<Terms, 960, terrain_threads>;  // With the rest, just under 48 KiB.
  __shared__ LocalQuadratic quadratics[max_block_pulses];
  __shared__ Stage stages[2];
  const int pulses = job.own_pulses();
  const Pulse* own = job.pulses + job.first_pulse();
  const Antenna* reference = reference_pulse(own, pulses).antennas;

  TerrainPixels pixels{place_of_lane(is_range_along_rows(job.pixels, squares, reference->offset))};
  pixels.place.x += threadIdx.x / 32 * 8;
  const Bounds box =
      bounds_of_block<terrain_threads>(pixels.survey(job.pixels, squares, indices_of(own, pulses)));
  if (threadIdx.x == 0) job.own_declined() = false;
  if (box.is_empty()) return;
  const LocalFrame frame{reference,    job.pixels.antenna_count, job.table.scale,
                         box.middle(), length(box.half()),       6.283185307179586};
  const double deepest = combine_over_block<terrain_threads>(
      pixels.enter(job.pixels, squares, frame),
      [](double left, double right) { return fmax(left, right); });
  constexpr int turns = max_block_pulses / terrain_threads;
  float allowances[turns];  // For the basis, of this thread's pulses.
  bool serves = pixels.see_all;
#pragma unroll 1
  for (int pulse = threadIdx.x; pulse < pulses; pulse += terrain_threads) {
    const double error = frame.expand(own[pulse], deepest, quadratics[pulse]);
    serves =
        serves && error <= job.pixels.local_error && quadratics[pulse].reach < Stage::capacity / 2;
    for (int turn = 0; turn < turns; ++turn) {
      if (turn == pulse / terrain_threads)
        allowances[turn] = static_cast<float>(job.pixels.local_error - error);
    }
  }
  if (__syncthreads_and(serves) == 0) {
    if (threadIdx.x == 0) job.own_declined() = true;
    return;
  }

  const CurvatureBasis basis(box.half(), quadratics[0], quadratics[pulses - 1]);
  float2 shares[turns];
  bool fits = true;
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    const int pulse = turn * terrain_threads + static_cast<int>(threadIdx.x);
    if (pulse >= pulses) break;
    const CurvatureBasis::Fit fit = basis.fit(quadratics[pulse]);
    shares[turn] = fit.shares;
    fits = fits && fit.error <= allowances[turn];
  }
  const bool has_basis = __syncthreads_and(fits) != 0;
  auto* const packed = reinterpret_cast<TerrainPulse*>(quadratics);
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    const int pulse = turn * terrain_threads + static_cast<int>(threadIdx.x);
    if (pulse >= pulses) break;
    const LocalQuadratic from = quadratics[pulse];
    const int before = min(from.reach, from.middle_cell);
    const int after = min(from.reach, job.table.cells - 1 - from.middle_cell);
    const float2 leading = has_basis ? shares[turn] : float2{from.xx, from.xy};
    const TerrainPulse to{
        {from.middle_cell - before, before + after + 1, Stage::capacity / 2 - before},
        {from.phase, from.x, from.y, from.z},
        {from.cell, {leading.x, leading.y, from.xz}},
        {from.yy, from.yz, from.zz}};
    memcpy(packed + pulse, &to, sizeof to);
  }
  __syncthreads();

  Pair<float> sums[TerrainPixels::size] = {};
  const auto add_with = [&](auto phase_of) {
    add_pulses(job, packed, stages, pixels, frame.cells_per_phase(), zero, phase_of, sums);
  };
  if (has_basis) {
    float2 shapes[TerrainPixels::size];
#pragma unroll
    for (int pixel = 0; pixel < TerrainPixels::size; ++pixel)
      shapes[pixel] = basis.shapes_at(pixels.locals[pixel]);
    add_with([&](const TerrainPulse& pulse, int pixel) {
      const LocalPixel& local = pixels.locals[pixel];
      const auto& [phase, x, y, z] = pulse.linear;
      const float bend = fmaf(pulse.leading.terms[0], shapes[pixel].x,
                              fmaf(pulse.leading.terms[1], shapes[pixel].y, phase));
      return fmaf(x, local.x, fmaf(y, local.y, fmaf(z, local.z, bend)));
    });
  } else {
    add_with([&](const TerrainPulse& pulse, int pixel) {
      const auto& [phase, x, y, z] = pulse.linear;
      const auto& [xx, xy, xz] = pulse.leading.terms;
      const auto& [yy, yz, zz] = pulse.trailing;
      return LocalQuadratic{0, 0, 0, 0, x, y, z, xx, xy, xz, yy, yz, zz}.change_at(
          pixels.locals[pixel], phase);
    });
  }
#pragma unroll
  for (int pixel = 0; pixel < TerrainPixels::size; ++pixel) {
    const float radians = pixels.locals[pixel].phase;
    if ((pixels.valid >> pixel & 1U) != 0)
      job.add(pixels.index_of(squares, pixel),
              sums[pixel] * Pair<float>{__cosf(radians), __sinf(radians)});
  }
}

}  // namespace nufft::cuda

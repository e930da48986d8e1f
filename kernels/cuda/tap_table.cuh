#pragma once

// Evaluates the windows of a chunk of 32 points, a thread to each point, and leaves their taps in
// shared memory. Every thread of a tile needs a few taps of every point, so this evaluates each tap
// once in place of once for each thread.

#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <array>

#include "cuda/complex.cuh"
#include "cuda/launch.cuh"
#include "cuda/sorted_points.cuh"

namespace nufft::cuda {

/// Points are staged a warp's worth at a time, each in a slot of its own.
inline constexpr int chunk_points = warp_size;

/// Of the rows of interpolated values. The padding keeps four vectors in different banks.
inline constexpr int result_pitch = chunk_points + 8;

/// The windows of a chunk of points, in shared memory: a row per tap and a column per slot.
///
/// Rows of zeros lie around each axis's taps. So a reader finds the weight of any cell of the tile
/// at that cell's distance from the point's `Starts`, with no test. The pitch keeps the 8 cells by
/// 4 points that a warp reads at once in different banks, wherever the points lie. Eight slots past
/// the chunk may be read too, and give finite weights. In 3D the tile's planes are a ring, and the
/// weight on plane p has the row p modulo their number.
template <typename Real, int Dimensions, int Capacity, bool Tall = false>
class TapTable {
 public:
  static constexpr TileShape shape = tile_shape(Dimensions, Capacity, Tall);
  static constexpr int dimensions = Dimensions;
  static constexpr int threads = shape.warps() * warp_size;
  static constexpr int pitch = chunk_points + 4;
  static constexpr int row_bytes = pitch * sizeof(Real);

  /// For each axis, the bytes into the table of a point's weight on the tile's first cell.
  struct Starts {
    unsigned x, y, z;
  };
  struct Weights {
    const Real* first;
    __device__ __forceinline__ Real operator[](int cell) const { return first[cell * pitch]; }
  };
  /// A lane's words of one point: of the slowest axis, and of those that its warp stages.
  struct Words {
    Bits<Real> slowest;
    Bits<Real> others[shape.warps() >= Dimensions ? 1 : 2];
  };

 private:
  static constexpr int last = Dimensions - 1;
  static constexpr int narrowest = Capacity <= 5       ? min_width
                                   : Capacity == 16    ? 14
                                   : Capacity % 2 == 0 ? Capacity
                                                       : Capacity - 1;
  static constexpr int x_row = shape.cells_x() - narrowest;
  static constexpr int y_row = x_row + std::max(shape.cells_x(), shape.cells_y());
  static constexpr int z_row = y_row + (Dimensions == 3 ? shape.cells_y() : 0);
  static constexpr int rows = z_row + shape.planes();

 public:
  struct alignas(16) Storage {
    Real taps[rows][pitch];
    unsigned short starts[chunk_points + 8][2];  ///< x, and y in 3D or else z.
    Pair<Real> values[chunk_points];
    Bits<Real> words[Dimensions == 1 ? 1 : Dimensions == 2 || shape.warps() >= 3 ? 2 : 3][threads];
  };

  __device__ TapTable(Storage& storage, int width)
      : storage_(kept_shared(&storage)),
        width_(width),
        warp_(static_cast<int>(threadIdx.x / warp_size)),
        lane_(static_cast<int>(threadIdx.x % warp_size)) {
#pragma unroll
    for (unsigned first = 0; first < sizeof(Storage) / 16; first += threads) {
      if (first + threadIdx.x % threads < sizeof(Storage) / 16)
        reinterpret_cast<uint4*>(storage_)[first + threadIdx.x] = uint4{};
    }
    synchronise();
  }

  static __device__ __forceinline__ bool is_last_warp() {
    return shape.warps() == 1 || threadIdx.x >= threads - warp_size;
  }

  static __device__ __forceinline__ void synchronise() {
    if constexpr (shape.warps() == 1) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

  /// Starts loading the words of the lane's point of the next chunk. They go by way of shared
  /// memory, because the compiler would wait at once for a load into registers.
  __device__ __forceinline__ void request(const PointRecords<Real>& records, unsigned point) const {
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) {
      if (axis > 0 && !stages(axis)) continue;
      __pipeline_memcpy_async(&storage_->words[axis == 0 ? 0 : 1 + other(axis)][threadIdx.x],
                              records.words[axis] + point, sizeof(Real));
    }
    __pipeline_commit();
  }

  [[nodiscard]] __device__ __forceinline__ Words receive(const PointRecords<Real>& records) const {
    __pipeline_wait_prior(0);
    Words words{storage_->words[0][threadIdx.x]};
#pragma unroll
    for (int axis = 1; axis < Dimensions; ++axis)
      words.others[other(axis)] = storage_->words[1 + other(axis)][threadIdx.x];
    if (Dimensions < 3 || !records.tiling.is_packed()) return words;
    const Bits<Real> first = words.slowest;
    const Bits<Real> second = words.others[0];
    words.slowest = PackedWords<Real>(Tall).unpack(0, first, second);
#pragma unroll
    for (int axis = 1; axis < Dimensions; ++axis) {
      if (stages(axis))
        words.others[other(axis)] = PackedWords<Real>(Tall).unpack(axis, first, second);
    }
    return words;
  }

  static __device__ __forceinline__ int step_of(const Words& words) {
    return static_cast<unsigned>(plane_of_word<Real>(words.slowest, Dimensions)) /
           shape.step_planes;
  }

  /// Every lane fills its own slot. Synchronise before and after.
  __device__ __forceinline__ void stage(const Windows<Real>& windows, bool has_one_window,
                                        const Words& words) {
    const int plane = plane_of_word<Real>(words.slowest, Dimensions);
    const auto word_of = [&](int axis) {
      return axis == 0 ? words.slowest : words.others[other(axis)];
    };
    if (stages(last)) set_start(0, x_row - x_of_word<Real>(word_of(last), Dimensions));
    if (Dimensions == 3 && stages(1)) set_start(1, y_row - cell_of_word<Real>(word_of(1)));
    if (Dimensions < 3 && stages(0)) set_start(1, z_row - (plane & (shape.step_planes - 1)));
    if (Dimensions == 1 && stages(0)) storage_->taps[z_row][lane_] = 1;

    const int ring_start = static_cast<int>(static_cast<unsigned>(plane) % shape.layers);
    const auto store_pair = [&](const WindowPolynomial<Real>& window, int axis, int tap,
                                int width) {
      const TapPair<Real> pair = evaluate_tap_pair<window_degree(Capacity)>(
          window, window_offset<Real>(word_of(axis)), tap);
      if (2 * tap + 1 < width) place(axis, width - 1 - tap, ring_start) = pair.mirror;
      place(axis, tap, ring_start) = pair.tap;
    };
    const bool is_full = narrowest == Capacity || width_ == Capacity;
    // Loading the coefficients takes up to half of the instructions, and the axes can share that.
    const bool together = Dimensions > 1 && shape.warps() == 1 && is_full && has_one_window;
    if (together) {
#pragma unroll
      for (int index = 0; index < (Capacity + 1) / 2 * Dimensions; ++index)
        store_pair(windows[0], index % Dimensions, index / Dimensions, Capacity);
    }
#pragma unroll
    for (int axis = last; axis >= 0; --axis) {
      if (together || !stages(axis)) continue;
      if (is_full) {
#pragma unroll
        for (int tap = 0; 2 * tap < Capacity; ++tap) store_pair(windows[axis], axis, tap, Capacity);
      } else {
#pragma unroll 1
        for (int tap = 0; 2 * tap < width_; ++tap) store_pair(windows[axis], axis, tap, width_);
      }
    }
    if (Dimensions == 3 && stages(0)) {
#pragma unroll
      for (int tap = narrowest; tap < shape.layers; ++tap) {
        if (tap >= Capacity || tap >= width_) place(0, tap, ring_start) = 0;
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ Starts starts(int slot) const {
    const unsigned packed = *reinterpret_cast<const unsigned*>(storage_->starts[slot]);
    if constexpr (Dimensions == 3) {
      return {packed & 0xFFFFU, packed >> 16U, z_row * row_bytes + slot * unsigned{sizeof(Real)}};
    } else {
      return {packed & 0xFFFFU, 0, packed >> 16U};
    }
  }

  /// A point's weights along one axis, from a cell of the tile on.
  [[nodiscard]] __device__ __forceinline__ Weights weights(unsigned start, int cell) const {
    return {reinterpret_cast<const Real*>(reinterpret_cast<const char*>(storage_) +
                                          cell * row_bytes + start)};
  }

  /// Room for a value in each slot.
  [[nodiscard]] __device__ __forceinline__ Pair<Real>* values() const { return storage_->values; }

 private:
  static constexpr __device__ int other(int axis) {
    return shape.warps() >= Dimensions || axis < 2 ? 0 : 1;
  }

  [[nodiscard]] __device__ __forceinline__ bool stages(int axis) const {
    return shape.warps() == 1 || warp_ == axis % shape.warps();
  }

  __device__ __forceinline__ void set_start(int which, int row) {
    storage_->starts[lane_][which] = row * row_bytes + lane_ * sizeof(Real);
  }

  /// Where a tap of the lane's point goes. In 3D the ring's first is at `ring_start`.
  __device__ __forceinline__ Real& place(int axis, int tap, int ring_start) {
    if (Dimensions < 3 || axis > 0)
      return storage_->taps[(axis == last ? x_row : axis == 0 ? z_row : y_row) + tap][lane_];
    Real* const before_end = &storage_->taps[z_row + ring_start][lane_];
    Real* const wrapped = &storage_->taps[z_row + ring_start - shape.layers][lane_];
    return (ring_start < shape.layers - tap ? before_end : wrapped)[tap * pitch];
  }

  Storage* storage_;
  int width_;
  int warp_;
  int lane_;
};

}  // namespace nufft::cuda

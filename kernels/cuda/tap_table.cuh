#pragma once

// Evaluates the windows of a chunk of 32 points, a thread to each point, and leaves their taps in
// shared memory. Every thread of a tile needs a few taps of every point, so this evaluates each tap
// once in place of once for each thread.

#include <cuda_pipeline_primitives.h>

#include <array>

#include "cuda/complex.cuh"
#include "cuda/launch.cuh"
#include "cuda/sorted_points.cuh"

namespace nufft::cuda {

/// Points are staged a warp's worth at a time, each in a slot of its own.
inline constexpr int chunk_points = warp_size;

/// The windows of a chunk of points, in shared memory: a row per tap and a column per slot.
///
/// Rows of zeros lie around each axis's taps. So a reader finds the weight of any cell of the tile
/// at that cell's distance from the point's `Starts`, with no test. The pitch keeps the 8 cells by
/// 4 points that a warp reads at once in different banks, wherever the points lie. Eight slots past
/// the chunk may be read too, and give finite weights. In 3D the tile's planes are a ring, and the
/// weight on plane p has the row p modulo their number.
template <typename Real, int Dimensions, int Capacity>
class TapTable {
 public:
  static constexpr TileShape shape = tile_shape(Dimensions, Capacity);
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
  static constexpr int narrowest = Capacity <= 5    ? min_width
                                   : Capacity == 16 ? 14
                                   : Capacity == 8  ? 8
                                                    : Capacity - 1;
  static constexpr int x_row = shape.cells_x() - narrowest;
  static constexpr int y_row = x_row + shape.cells_x();
  static constexpr int z_row = y_row + (Dimensions == 3 ? shape.cells_y() : 0);
  static constexpr int rows = z_row + shape.planes();

 public:
  struct alignas(16) Storage {
    Real taps[rows][pitch];
    unsigned short starts[chunk_points + 8][2];  ///< x, and y in 3D or else z.
    Pair<Real> values[chunk_points + 8];
    Bits<Real> words[Dimensions == 1                         ? 1
                     : Dimensions == 2 || shape.warps() >= 3 ? 2
                                                             : 3][shape.warps() * warp_size];
  };

  __device__ TapTable(Storage& storage, int width)
      : width_(width),
        warp_(static_cast<int>(threadIdx.x / warp_size)),
        lane_(static_cast<int>(threadIdx.x % warp_size)) {
    // The shuffle keeps the address in a register. Left alone, the compiler derives it at each use.
    storage_ = static_cast<Storage*>(__cvta_shared_to_generic(
        __shfl_sync(whole_warp, static_cast<unsigned>(__cvta_generic_to_shared(&storage)), 0)));
    constexpr int threads = shape.warps() * warp_size;
#pragma unroll
    for (unsigned first = 0; first < sizeof(Storage) / 16; first += threads) {
      if (first + threadIdx.x % threads < sizeof(Storage) / 16)
        reinterpret_cast<uint4*>(storage_)[first + threadIdx.x] = uint4{};
    }
    synchronise();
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

  [[nodiscard]] __device__ __forceinline__ Words receive() const {
    __pipeline_wait_prior(0);
    Words words{storage_->words[0][threadIdx.x]};
#pragma unroll
    for (int axis = 1; axis < Dimensions; ++axis)
      words.others[other(axis)] = storage_->words[1 + other(axis)][threadIdx.x];
    return words;
  }

  static __device__ __forceinline__ int step_of(const Words& words) {
    return static_cast<unsigned>(plane_of_word<Real>(words.slowest, Dimensions)) /
           shape.step_planes;
  }

  /// Every lane fills its own slot. Synchronise before and after.
  __device__ __forceinline__ void stage(const Windows<Real>& windows, const Words& words) {
    constexpr int last = Dimensions - 1;
    if (stages(last)) {
      const Bits<Real> word = Dimensions == 1 ? words.slowest : words.others[other(last)];
      stage_taps(windows[last], word, x_row);
      set_start(0, x_row - x_of_word<Real>(word, Dimensions));
    }
    if constexpr (Dimensions == 3) {
      if (stages(1)) {
        stage_taps(windows[1], words.others[0], y_row);
        set_start(1, y_row - cell_of_word<Real>(words.others[0]));
      }
    }
    if (!stages(0)) return;
    const int plane = plane_of_word<Real>(words.slowest, Dimensions);
    if (Dimensions < 3) set_start(1, z_row - (plane & (shape.step_planes - 1)));
    if constexpr (Dimensions == 1) {
      storage_->taps[z_row][lane_] = 1;
    } else if constexpr (Dimensions == 2) {
      stage_taps(windows[0], words.slowest, z_row);
    } else {
      stage_ring(windows[0], words.slowest, static_cast<unsigned>(plane) % shape.layers);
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

  /// `place(tap)` gives where a tap goes. Those from the width up to `Length` are zero.
  template <int Length, typename Place>
  __device__ __forceinline__ void evaluate(const WindowPolynomial<Real>& window, Bits<Real> word,
                                           Place place) {
    const Real offset = window_offset<Real>(word);
    const auto store_pair = [&](int tap, int width) {
      const TapPair<Real> pair = evaluate_tap_pair<window_degree(Capacity)>(window, offset, tap);
      if (2 * tap + 1 < width) place(width - 1 - tap) = pair.mirror;
      place(tap) = pair.tap;
    };
    if (narrowest == Capacity || width_ == Capacity) {
#pragma unroll
      for (int tap = 0; 2 * tap < Capacity; ++tap) store_pair(tap, Capacity);
#pragma unroll
      for (int tap = Capacity; tap < Length; ++tap) place(tap) = 0;
    } else {
#pragma unroll 1
      for (int tap = 0; 2 * tap < width_; ++tap) store_pair(tap, width_);
#pragma unroll 1
      for (int tap = width_; tap < Length; ++tap) place(tap) = 0;
    }
  }

  __device__ __forceinline__ void stage_taps(const WindowPolynomial<Real>& window, Bits<Real> word,
                                             int row) {
    evaluate<0>(window, word, [&](int tap) -> Real& { return storage_->taps[row + tap][lane_]; });
  }

  __device__ __forceinline__ void stage_ring(const WindowPolynomial<Real>& window, Bits<Real> word,
                                             int first) {
    Real* const before_end = &storage_->taps[z_row + first][lane_];
    Real* const wrapped = &storage_->taps[z_row + first - shape.layers][lane_];
    evaluate<shape.layers>(window, word, [&](int tap) -> Real& {
      return (first < shape.layers - tap ? before_end : wrapped)[tap * pitch];
    });
  }

  Storage* storage_;
  int width_;
  int warp_;
  int lane_;
};

}  // namespace nufft::cuda

#pragma once

#include <array>

#include "cuda/launch.cuh"
#include "cuda/sorted_points.cuh"

namespace nufft::cuda {

/// Points are staged a warp's worth at a time, each in a slot of its own.
inline constexpr int batch_points = warp_size;

/// The windows of a batch of points, in shared memory: a row per tap and a column per slot.
///
/// Rows of zeros lie around each axis's taps. So a reader finds the weight of any cell of the tile
/// at that cell's distance from the point's `Starts`, with no test. The pitch keeps the 8 cells by
/// 4 points that a warp reads at once in different banks, wherever the points lie.
template <typename Real, int Dimensions, int Capacity>
class TapTable {
 public:
  static constexpr TileShape shape = tile_shape(Dimensions, Capacity);
  static constexpr int pitch = batch_points + 4;

  /// For each axis, the row that holds a point's weight on the tile's first cell.
  struct alignas(4) Starts {
    unsigned char x, y, z;
  };

  /// A lane's words of one point. A warp loads those that it stages, and always the first.
  struct Words {
    Bits<Real> axes[Dimensions];
  };

  static int shared_bytes(int width) {
    return header_bytes + rows(width) * pitch * static_cast<int>(sizeof(Real));
  }

  __device__ TapTable(void* memory, int width, int warp, int lane)
      : starts_(static_cast<Starts*>(memory)),
        taps_(reinterpret_cast<Real*>(static_cast<char*>(memory) + header_bytes)),
        width_(width),
        warp_(warp),
        lane_(lane) {
    const int vectors = rows(width) * pitch * static_cast<int>(sizeof(Real)) / 16;
    for (int index = static_cast<int>(threadIdx.x); index < vectors;
         index += shape.warps() * warp_size) {
      reinterpret_cast<uint4*>(taps_)[index] = uint4{};
    }
  }

  static __device__ __forceinline__ void synchronise() {
    if constexpr (shape.warps() == 1) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

  [[nodiscard]] __device__ __forceinline__ Words load(const PointRecords<Real>& records,
                                                      unsigned point) const {
    Words words{};
#pragma unroll
    for (int axis = 0; axis < Dimensions; ++axis) {
      if (axis == 0 || stages(axis)) words.axes[axis] = __ldcs(records.words[axis] + point);
    }
    return words;
  }

  static __device__ __forceinline__ int step_of(const Words& words) {
    return plane_of_word<Real>(words.axes[0], Dimensions) / shape.step_planes;
  }

  /// Every lane fills its own slot. Synchronise before and after.
  __device__ __forceinline__ void stage(const Windows<Real>& windows, const Words& words) {
    constexpr int last = Dimensions - 1;
    if (stages(last)) {
      stage_taps(windows[last], words.axes[last], x_row(width_));
      starts_[lane_].x = x_row(width_) - x_of_word<Real>(words.axes[last], Dimensions);
    }
    if (Dimensions == 3 && stages(1)) {
      stage_taps(windows[1], words.axes[last / 2], y_row(width_));
      starts_[lane_].y = y_row(width_) - cell_of_word<Real>(words.axes[last / 2]);
    }
    if (stages(0)) {
      if constexpr (Dimensions == 1) {
        taps_[z_row(width_) * pitch + lane_] = 1;
      } else {
        stage_taps(windows[0], words.axes[0], z_row(width_));
      }
      starts_[lane_].z =
          z_row(width_) - plane_of_word<Real>(words.axes[0], Dimensions) % shape.step_planes;
    }
  }

  [[nodiscard]] __device__ __forceinline__ Starts starts(int slot) const {
    const unsigned packed = reinterpret_cast<const unsigned*>(starts_)[slot];
    return {static_cast<unsigned char>(packed), static_cast<unsigned char>(packed >> 8),
            static_cast<unsigned char>(packed >> 16)};
  }

  /// A slot's weights along one axis, from a row on.
  struct Weights {
    const Real* first;
    __device__ __forceinline__ Real operator[](int cell) const { return first[cell * pitch]; }
  };
  [[nodiscard]] __device__ __forceinline__ Weights weights(int slot, int row) const {
    return {taps_ + row * pitch + slot};
  }

 private:
  static constexpr int header_bytes = batch_points * sizeof(Starts);

  static NUFFT_HOST_DEVICE int x_row(int width) { return shape.cells_x() - width; }
  static NUFFT_HOST_DEVICE int y_row(int width) { return x_row(width) + shape.cells_x(); }
  static NUFFT_HOST_DEVICE int z_row(int width) {
    return y_row(width) + (Dimensions == 3 ? shape.cells_y() : 0);
  }
  static NUFFT_HOST_DEVICE int rows(int width) { return z_row(width) + shape.planes(); }

  [[nodiscard]] __device__ __forceinline__ bool stages(int axis) const {
    return shape.warps() == 1 || warp_ == axis % shape.warps();
  }

  __device__ __forceinline__ void stage_taps(const WindowPolynomial<Real>& window, Bits<Real> word,
                                             int row) {
    const Real offset = window_offset<Real>(word);
    Real* front = taps_ + row * pitch + lane_;
    Real* back = front + (width_ - 1) * pitch;
#pragma unroll
    for (int tap = 0; tap < (Capacity + 1) / 2; ++tap) {
      const TapPair<Real> pair = evaluate_tap_pair<window_degree(Capacity)>(window, offset, tap);
      if (2 * tap < width_) front[tap * pitch] = pair.tap;
      if (2 * tap + 1 < min(width_, Capacity)) back[-tap * pitch] = pair.mirror;
    }
  }

  Starts* starts_;
  Real* taps_;
  int width_;
  int warp_;
  int lane_;
};

}  // namespace nufft::cuda

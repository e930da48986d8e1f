#pragma once

// How a patch of a 2D grid lies in shared memory, and how a thread applies its point's window
// there.

#include "cuda/complex.cuh"
#include "plan/gpu_tiling.hpp"

namespace nufft::cuda {

inline constexpr int patch_columns = 16;

constexpr int patch_rows(int width) { return max_slab_planes + width - 1; }

/// Every thread reads its cells in the same order. Threads meet in a bank unless their points are
/// dense and sorted by cell.
template <typename Real, int Width>
class PlainWindow {
 public:
  /// Of a block; and the blocks for which a multiprocessor is to have registers.
  static constexpr int threads = 256;
  static constexpr int blocks = sizeof(Real) == 4 ? 5 : Width < 10 ? 3 : 2;
  /// With this pitch the cells of a bin, row after row, fall in consecutive banks.
  static constexpr int pitch =
      patch_columns + bin_cells(patch_columns, Width) % (64 / static_cast<int>(sizeof(Real)));
  static constexpr int patch_cells = patch_rows(Width) * pitch;

  __device__ __forceinline__ static int place_of_column(int x) { return x; }

  /// The window starts at column `x` of `first_row`.
  __device__ __forceinline__ PlainWindow(const Pair<Real>* patch, int first_row, int x,
                                         const Real (&along)[Width], const Real (&across)[Width])
      : corner_(patch + first_row * pitch + x), along_(along), across_(across) {}

  [[nodiscard]] __device__ __forceinline__ Pair<Real> apply() const {
    Pair<Real> sum{};
#pragma unroll
    for (int row = 0; row < Width; ++row) {
      const Pair<Real>* const cells = corner_ + row * pitch;
      Pair<Real> line = cells[0] * across_[0];
#pragma unroll
      for (int tap = 1; tap < Width; ++tap) add_scaled(line, cells[tap], across_[tap]);
      add_scaled(sum, line, along_[row]);
    }
    return sum;
  }

  __device__ __forceinline__ void move_down(int rows) { corner_ += rows * pitch; }

 private:
  const Pair<Real>* corner_;
  const Real (&along_)[Width];
  const Real (&across_)[Width];
};

/// Each thread starts on banks of its own and goes round its window from there, so that no two
/// meet, wherever their points lie. Any 8 neighbouring cells of two neighbouring rows fill the
/// banks, since the left and the right half of the patch are stored one after the other. A narrower
/// window is padded to 8 columns with zeros. Only in the last row of an odd width may two meet.
template <int Width>
class RotatedWindow {
 public:
  static constexpr int threads = 128;
  static constexpr int blocks = 8;
  static constexpr int pitch = patch_columns / 2;
  static constexpr int patch_cells = round_up(patch_rows(Width), 2) * patch_columns;

  /// A padded window may pass the last column. It then takes the first.
  __device__ __forceinline__ static int place_of_column(int x) {
    return (x & pitch) * (patch_cells / patch_columns) + (x & (pitch - 1));
  }

  __device__ __forceinline__ RotatedWindow(const Pair<float>* patch, int first_row, int x,
                                           const float (&along)[Width],
                                           const float (&across)[Width]) {
    const int own_column = static_cast<int>(threadIdx.x) * run;
    const bool swaps_rows = ((first_row ^ own_column / pitch) & 1) != 0;
    swap_ = swaps_rows ? pitch : 0;
    const Pair<float>* const first_half = patch + first_row * pitch + place_of_column(x & pitch);
    const Pair<float>* const next_half = patch + first_row * pitch + place_of_column(~x & pitch);
#pragma unroll
    for (int index = 0; index < runs; ++index) {
      const int column = (own_column + index * run) & (pitch - 1);
      columns_[index] = (column < (x & (pitch - run)) ? next_half : first_half) + column;
    }
#pragma unroll
    for (int tap = 0; tap < pitch; ++tap) across_[tap] = tap < Width ? across[tap] : 0;
#pragma unroll
    for (int distance = 1; distance < pitch; distance *= 2)
      rotate_across_if(((own_column - x) & distance) != 0, distance);
#pragma unroll
    for (int tap = 0; tap < Width; ++tap)
      along_[tap] = swaps_rows ? along[min(tap ^ 1, Width - 1)] : along[tap];
  }

  /// Terms that threads take in different orders meet only two at a time, so that a point gets the
  /// same bits from any thread.
  [[nodiscard]] __device__ __forceinline__ Pair<float> apply() const {
    Pair<float> sums[runs];
#pragma unroll
    for (int index = 0; index < runs; ++index) {
      const Run lines = sum_rows(columns_[index]);
      sums[index] = lines.cells[0] * across_[index * run];
      if (run == 2) add_scaled(sums[index], lines.cells[run - 1], across_[index * run + run - 1]);
    }
#pragma unroll
    for (int half = runs / 2; half > 0; half /= 2) {
#pragma unroll
      for (int index = 0; index < half; ++index) sums[index] = sums[index] + sums[index + half];
    }
    return sums[0];
  }

  __device__ __forceinline__ void move_down(int rows) {
    for (const Pair<float>*& column : columns_) column += rows * pitch;
  }

 private:
  /// The cells of one read. Two must start on an even column, for which the padding leaves room.
  static constexpr int run = Width < pitch ? 2 : 1;
  static constexpr int runs = pitch / run;
  struct alignas(run * sizeof(Pair<float>)) Run {
    Pair<float> cells[run];

    __device__ __forceinline__ void add(const Pair<float>* from, float weight, bool is_first) {
      const Run next = *reinterpret_cast<const Run*>(from);
#pragma unroll
      for (int cell = 0; cell < run; ++cell) {
        if (is_first)
          cells[cell] = next.cells[cell] * weight;
        else
          add_scaled(cells[cell], next.cells[cell], weight);
      }
    }
  };

  [[nodiscard]] __device__ __forceinline__ Run sum_rows(const Pair<float>* column) const {
    Run even;
    Run odd;
#pragma unroll
    for (int row = 0; row + 1 < Width; row += 2) {
      even.add(column + swap_ + row * pitch, along_[row], row == 0);
      odd.add(column - swap_ + (row + 1) * pitch, along_[row + 1], row == 0);
    }
#pragma unroll
    for (int cell = 0; cell < run; ++cell) even.cells[cell] = even.cells[cell] + odd.cells[cell];
    if (Width % 2 == 1) even.add(column + (Width - 1) * pitch, along_[Width - 1], false);
    return even;
  }

  __device__ __forceinline__ void rotate_across_if(bool rotates, int distance) {
    float before[pitch];
#pragma unroll
    for (int tap = 0; tap < pitch; ++tap) before[tap] = across_[tap];
#pragma unroll
    for (int tap = 0; tap < pitch; ++tap)
      across_[tap] = rotates ? before[(tap + distance) % pitch] : before[tap];
  }

  const Pair<float>* columns_[runs];  ///< In the order in which they are read.
  int swap_;                          ///< From a row to the next, if the thread reads that first.
  float along_[Width];
  float across_[pitch];
};

}  // namespace nufft::cuda

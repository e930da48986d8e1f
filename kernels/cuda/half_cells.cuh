#pragma once

// The cells of a tile, for interpolation in single precision on the half-precision tensor cores.
//
// One warp holds the tile, in layers of 8 lines of 16 cells along x. In 3D a layer is a plane. In
// 2D it is two rows of each of four vectors of a batch. The sum along x is a matrix product for
// each layer: (the lines' real and imaginary parts by x) times (x by 8 points). Only the weights
// along x are therefore split into halves. Multiply-adds then sum the layers, and shuffles the
// lines.

#include <cuda_pipeline_primitives.h>

#include "cuda/gridding.cuh"
#include "cuda/halves.cuh"
#include "cuda/tap_table.cuh"

namespace nufft::cuda {

template <int Dimensions, int Capacity>
class HalfCells {
 public:
  using Table = TapTable<float, Dimensions, Capacity>;
  static constexpr bool can_run = has_tensor_cores;
  static constexpr int vectors = Dimensions == 3 ? 1 : group_vectors;
  static constexpr int shares = 1;
  static constexpr int shared_bytes = 0;
  static constexpr int group_points = 8;
  static constexpr int vector_lines = 8 / vectors;
  static constexpr int layer_planes = Dimensions == 3 ? 1 : vector_lines;
  static constexpr int step_planes = Table::shape.step_planes;
  static constexpr int step_layers = step_planes / layer_planes;
  /// The layers take turns, in a ring.
  static constexpr int layers = Table::shape.planes() / layer_planes;
  static constexpr int depth = layers / step_layers;
  static constexpr int blocks = resident_blocks(1, std::min(8 * layers + 72, 128));

  __device__ HalfCells(const Tiling& tiling, const Column& column, const Pair<float>* first_grid,
                       int grids)
      : tiling_(tiling),
        lane_(kept(threadIdx.x)),
        first_plane_(static_cast<unsigned>(column.plane) + lane_ / 8 % layer_planes) {
    for (int half = 0; half < 2; ++half) {
      const int fetched = 4 * half + static_cast<int>(lane_ / 8);
      sources_[half] =
          first_grid +
          min(fetched / vector_lines, grids - 1) * tiling.partitions * tiling.grid_cells +
          place_in_plane<Dimensions>(tiling, column, fetched, static_cast<int>(lane_ % 8 * 2));
    }
  }
  HalfCells(const HalfCells&) = delete;
  HalfCells& operator=(const HalfCells&) = delete;
  __device__ ~HalfCells() { __pipeline_wait_prior(0); }

  __device__ __forceinline__ void move_to(int step) {
    const auto take_in = [&] {
      Arrived arrived;
      float largest = 0;
#pragma unroll
      for (int index = 0; index < 2 * step_layers; ++index) {
        const TwoCells both = arrived[index / 2][index % 2] =
            arrival(step_, index / 2, line(), 4 * (index % 2) + quarter());
        largest = largest_part(both.first, largest_part(both.second, largest));
      }
      if (__any_sync(whole_warp, largest * scale_.factor() >= HalfScale::limit))
        rescale(scale_.fit<warp_size / vectors>(largest));
      at_constant<depth>(static_cast<unsigned>(step_ + depth) % depth,
                         [&](int turn) { receive(arrived, turn * step_layers); });
    };
    slide_tile<depth>(step_, step, [&](int later) { fetch(later); }, take_in);
  }

  /// Writes each point's value to its slot, for each vector.
  __device__ __forceinline__ void read(const Table& table, int first, int end,
                                       Pair<float> (*results)[result_pitch]) const {
    // Two lines of each vector keep the results.
    const int own = quarter() + line() % 2 * 4;
    const int own_end = line() % vector_lines < 2 ? end - own : 0;
    Pair<float>* const result = kept_shared(results[line() / vector_lines] + own);
    // In 3D the table's weights take the same turns as the layers.
    constexpr int turns = Dimensions == 3 ? 1 : depth;
    at_constant<turns>(static_cast<unsigned>(step_) % turns, [&](int turn) {
#pragma unroll 1
      for (int group = first; group < end; group += group_points) {
        const Pair<float> value = read_eight(table, group, turn * step_layers);
        if (group < own_end) result[group] = value;
      }
    });
  }

 private:
  struct alignas(16) TwoCells {
    Pair<float> first;
    Pair<float> second;
  };
  using Arrived = TwoCells[step_layers][2];

  [[nodiscard]] __device__ __forceinline__ int quarter() const {
    return static_cast<int>(lane_ % 4);
  }
  [[nodiscard]] __device__ __forceinline__ int line() const { return static_cast<int>(lane_ / 4); }

  /// Where the cells of the next steps arrive, while the points of this one are read. Odd lines
  /// have their halves swapped, so that two lines are read from different banks.
  static __device__ __forceinline__ TwoCells& arrival(unsigned step, int layer, unsigned line,
                                                      unsigned word) {
    __shared__ alignas(128) TwoCells memory[steps_under_way][step_layers][8][8];
    return memory[step % steps_under_way][layer][line][word ^ line % 2 * 4];
  }

  __device__ __forceinline__ Halves& operand(int index) {
    return cells_[index / 4][index / 2 % 2][index % 2];
  }

  /// Eight neighbouring lanes fetch a line, which makes it one request to the L2 cache.
  __device__ __forceinline__ void fetch(int step) const {
    __syncwarp();
#pragma unroll
    for (int layer = 0; layer < step_layers; ++layer) {
      const std::uint64_t start =
          plane_start(tiling_, first_plane_ + step * step_planes + (layers + layer) * layer_planes);
      for (int half = 0; half < 2; ++half) {
        __pipeline_memcpy_async(&arrival(step, layer, 4 * half + lane_ / 8, lane_ % 8),
                                sources_[half] + start, sizeof(TwoCells));
      }
    }
    __pipeline_commit();
  }

  __device__ __forceinline__ void receive(const Arrived& arrived, int first_layer) {
#pragma unroll
    for (int index = 0; index < 2 * step_layers; ++index) {
      const Pair<float> first = arrived[index / 2][index % 2].first * scale_.factor();
      const Pair<float> second = arrived[index / 2][index % 2].second * scale_.factor();
      operand(4 * first_layer + 2 * index) = {first.real, second.real};
      operand(4 * first_layer + 2 * index + 1) = {first.imaginary, second.imaginary};
    }
  }

  /// The smallest half is 2^-24, so a smaller change takes two turns. After those nothing is left.
  __device__ __forceinline__ void rescale(float change) {
    constexpr float smallest = 0x1p-24F;
    change = fmaxf(change, smallest * smallest);
#pragma unroll 1
    while (change < 1) {
      const __half2 factor = __float2half2_rn(fmaxf(change, smallest));
#pragma unroll
      for (int index = 0; index < 4 * layers; ++index) {
        operand(index).high *= factor;
        operand(index).low *= factor;
      }
      change /= smallest;
    }
    __syncwarp();
  }

  /// Column c of the products is the point in slot `group` + c / 2 + 4 (c mod 2). A lane returns
  /// the first of its two columns on an even line, and the second on an odd one.
  [[nodiscard]] __device__ __forceinline__ Pair<float> read_eight(const Table& table, int group,
                                                                  int first_layer) const {
    const auto starts_of = [&](unsigned column) {
      return table.starts(group + column / 2 + column % 2 * 4);
    };
    const auto across = table.weights(starts_of(line()).x, 2 * quarter());
    const Halves columns[2] = {{across[0], across[1]}, {across[8], across[9]}};
    const typename Table::Starts starts[2] = {starts_of(2 * quarter()),
                                              starts_of(2 * quarter() + 1)};
    Pair<float> sums[2] = {};
#pragma unroll
    for (int layer = 0; layer < layers; ++layer) {
      if (Dimensions == 2 && layer * layer_planes >= Capacity + step_planes - 1) break;
      float product[4] = {};
      multiply_add(product, cells_[(first_layer + layer) % layers], columns);
      for (int point = 0; point < 2; ++point) {
        const auto along = table.weights(starts[point].z, line() % layer_planes);
        add_scaled(sums[point], {product[point], product[2 + point]}, along[layer * layer_planes]);
      }
    }
    for (int point = 0; point < 2 && Dimensions == 3; ++point)
      sums[point] = sums[point] * table.weights(starts[point].y, line())[0];
    Pair<float> sum{fold(sums[0].real, sums[1].real, 4),
                    fold(sums[0].imaginary, sums[1].imaginary, 4)};
#pragma unroll
    for (int distance = 8; distance < warp_size / vectors; distance *= 2) {
      sum = sum + Pair<float>{__shfl_xor_sync(whole_warp, sum.real, distance),
                              __shfl_xor_sync(whole_warp, sum.imaginary, distance)};
    }
    return sum * scale_.inverse();
  }

  const Tiling& tiling_;
  unsigned lane_;
  const Pair<float>* sources_[2];  ///< What the lane would fetch from the grid's first plane.
  unsigned first_plane_;
  int step_ = -2 * depth;
  HalfScale scale_;
  Halves cells_[layers][2][2] = {};  ///< [layer][8 cells along x][real, imaginary]
};

}  // namespace nufft::cuda

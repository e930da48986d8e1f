#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "cpu/tile_order.hpp"
#include "plan/cpu_tiling.hpp"

namespace nufft::cpu {

/// Moves cells between a fine grid and the buffer of one tile.
///
/// Tiles that overlap must reach the grid in the order of their colours. Then it is known which
/// tile is the first to touch each cell, and that one overwrites it: the grid needs no clearing.
template <typename Real>
class TileTransfer {
 public:
  using Complex = std::complex<Real>;

  TileTransfer(const CpuTiling& tiling, const GridLayout& layout, const TilePlace& place);

  /// Fills the whole buffer, wrapping round the grid.
  void fetch(const Complex* grid, Complex* buffer) const;
  /// Adds the tile and its halo to the grid. The first buffer of a tile `overwrites` as above.
  void deposit(const Complex* buffer, Complex* grid, bool overwrites) const;
  /// In place of depositing a tile that has no points.
  void clear(Complex* grid) const;

 private:
  struct Span {
    std::int64_t start;  ///< On the grid.
    std::int64_t cells;  ///< Of the grid.
    std::int64_t pitch;
    int length;  ///< Without the halo.
    int halo;
    int extent;
    int fresh_first, fresh_end;  ///< The cells of the buffer that no lower colour has touched.

    [[nodiscard]] std::int64_t wrapped(int cell) const {
      std::int64_t index = start + cell;
      while (index >= cells) index -= cells;
      return index * pitch;
    }
    [[nodiscard]] bool is_fresh(int cell) const { return cell >= fresh_first && cell < fresh_end; }
  };

  /// Calls `work(plane, row, offset of that row in the grid)`, and prefetches the rows ahead.
  template <typename Work>
  void for_each_row(const Complex* grid, int planes, int rows, const Work& work) const;

  std::array<Span, max_dimensions> spans_;
  std::int64_t row_pitch_;
  std::int64_t plane_pitch_;
};

}  // namespace nufft::cpu

// Copies between a tile's buffer and the fine grid, row by row, wrapping round the grid's edges.
// Rows are short, so those ahead are prefetched by hand.

#include "cpu/tile_transfer.hpp"
#include "cpu/prefetch.hpp"

#include <algorithm>
#include <cstring>

namespace nufft::cpu {
namespace {

template <typename Real>
void add_cells(const std::complex<Real>* from, int count, std::complex<Real>* to) {
  const Real* __restrict terms = reinterpret_cast<const Real*>(from);
  Real* __restrict sums = reinterpret_cast<Real*>(to);
  for (int index = 0; index < 2 * count; ++index) sums[index] += terms[index];
}

template <typename Real>
void put_cells(const std::complex<Real>* from, int count, std::complex<Real>* to, bool overwrite) {
  if (overwrite) {
    std::memcpy(to, from, count * sizeof *to);
  } else {
    add_cells(from, count, to);
  }
}

}  // namespace

template <typename Real>
TileTransfer<Real>::TileTransfer(const CpuTiling& tiling, const GridLayout& layout,
                                 const TilePlace& place)
    : row_pitch_(tiling.row_pitch), plane_pitch_(tiling.plane_pitch) {
  const int first = tiling.first_grid_axis();
  for (int index = 0; index < max_dimensions; ++index) {
    const TileAxis& axis = tiling.axes[index];
    const std::int64_t start = place[index] * axis.edge;
    const auto length = static_cast<int>(std::min<std::int64_t>(axis.edge, axis.cells - start));
    const bool is_odd = place[index] % 2 != 0;
    spans_[index] = {.start = start,
                     .cells = axis.cells,
                     .pitch = index < first ? 0 : layout.pitch[index - first],
                     .length = length,
                     .halo = axis.halo,
                     .extent = axis.extent(),
                     .fresh_first = is_odd ? axis.halo : 0,
                     .fresh_end = is_odd ? length : length + axis.halo};
  }
}

template <typename Real>
template <typename Work>
void TileTransfer<Real>::for_each_row(const Complex* grid, int planes, int rows,
                                      const Work& work) const {
  // Rows of a tile are too short for the hardware to see them coming.
  constexpr int line = 64 / sizeof(Complex);
  const auto& [deep, across, along] = spans_;
  const int ahead = std::min(8, rows);
  const int reach =
      static_cast<int>(std::min<std::int64_t>(along.extent, along.cells - along.start));
  for (int plane = 0; plane < planes; ++plane) {
    for (int row = 0; row < rows; ++row) {
      const bool spills = row + ahead >= rows;
      if (!spills || plane + 1 < planes) {
        const Complex* next = grid + deep.wrapped(spills ? plane + 1 : plane) +
                              across.wrapped(row + ahead - (spills ? rows : 0)) + along.start;
        for (int cell = 0; cell < reach; cell += line) prefetch<Cache::second>(next + cell);
        prefetch<Cache::second>(next + reach - 1);
      }
      work(plane, row, deep.wrapped(plane) + across.wrapped(row));
    }
  }
}

template <typename Real>
void TileTransfer<Real>::fetch(const Complex* grid, Complex* buffer) const {
  const Span along = spans_[2];
  for_each_row(grid, spans_[0].extent, spans_[1].extent, [&](int plane, int row, std::int64_t at) {
    Complex* to = buffer + plane * plane_pitch_ + row * row_pitch_;
    for (std::int64_t left = along.extent, from = along.start; left > 0; from = 0) {
      const std::int64_t count = std::min(left, along.cells - from);
      std::memcpy(to, grid + at + from, count * sizeof *to);
      to += count;
      left -= count;
    }
  });
}

template <typename Real>
void TileTransfer<Real>::deposit(const Complex* buffer, Complex* grid, bool overwrites) const {
  const Span deep = spans_[0];
  const Span across = spans_[1];
  const Span along = spans_[2];
  const std::int64_t halo_start = along.wrapped(along.length);
  for_each_row(grid, deep.length + deep.halo, across.length + across.halo,
               [&](int plane, int row, std::int64_t at) {
                 const Complex* from = buffer + plane * plane_pitch_ + row * row_pitch_;
                 const bool is_fresh = overwrites && deep.is_fresh(plane) && across.is_fresh(row);
                 const int touched = is_fresh ? along.fresh_first : along.length;
                 Complex* to = grid + at + along.start;
                 add_cells(from, touched, to);
                 if (is_fresh)
                   put_cells(from + touched, along.length - touched, to + touched, true);
                 put_cells(from + along.length, along.halo, grid + at + halo_start,
                           is_fresh && along.is_fresh(along.length));
               });
}

template <typename Real>
void TileTransfer<Real>::clear(Complex* grid) const {
  // Fresh cells never wrap: the last tile of an axis is odd, so its halo is not fresh.
  const auto& [deep, across, along] = spans_;
  for (int plane = deep.fresh_first; plane < deep.fresh_end; ++plane) {
    for (int row = across.fresh_first; row < across.fresh_end; ++row) {
      Complex* to = grid + deep.wrapped(plane) + across.wrapped(row) + along.start;
      std::fill(to + along.fresh_first, to + along.fresh_end, Complex{});
    }
  }
}

template class TileTransfer<float>;
template class TileTransfer<double>;

}  // namespace nufft::cpu

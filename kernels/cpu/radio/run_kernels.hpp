// The CPU's arithmetic for gridding runs of channels, for this host's instruction set.

#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

#include "fields/radio/library/samples.hpp"

namespace nufft::cpu {

/// Successive channels of one row, whose windows start in the same tile and at the same plane.
struct ChannelRun {
  static constexpr int most_channels = 64;

  /// The row of the first sample, and its channel in the lowest `RunSetup::channel_bits`.
  std::uint32_t start;
  std::uint16_t count;
  std::uint16_t slab;
};

/// The last tile of an axis takes the remainder too, so no tile is narrower than a window.
inline constexpr int tile_edge = 32;
/// Cells from one row of a tile's buffer to the next: room for the largest tile, a window and a
/// vector, in an odd number of cache lines.
inline constexpr int tile_pitch = 88;
inline constexpr int tile_cells = (2 * tile_edge + max_width<double>)*tile_pitch;
/// `RunSetup`'s scales have this many more after the last.
inline constexpr int scale_padding = 8;

template <typename Real>
struct RunSetup {
  radio::Samples<Real> samples;
  const double* scale_highs = nullptr;  ///< The two parts of `samples.scales`.
  const double* scale_lows = nullptr;
  int width = 0;
  int cells[2]{};  ///< Rows and columns of the fine grid.
  WindowPolynomial<Real> row_window{};
  WindowPolynomial<Real> plane_window{};
  /// The window along a row as [shift, power, 2 `span`]: its coefficients for each part of each
  /// cell of a stretch in which it starts `shift` cells late. Aligned to 64 bytes.
  const Real* column_table = nullptr;
  int span = 0;
  int channel_bits = 0;

  [[nodiscard]] std::uint32_t row_of(const ChannelRun& run) const {
    return run.start >> channel_bits;
  }
  [[nodiscard]] std::uint32_t channel_of(const ChannelRun& run) const {
    return run.start & ((1U << channel_bits) - 1);
  }
};

/// Runs of one tile in the order of their slabs, and the buffer of that tile for one plane.
template <typename Real>
struct TileWork {
  std::span<const ChannelRun> runs;
  int plane;
  int origin[2];  ///< The cell at which the buffer starts.
  std::complex<Real>* buffer;
};

/// Where the windows of some samples start.
struct RunPlaces {
  static constexpr int capacity = 128;
  int count = 0;
  alignas(64) std::int32_t cells[2][capacity + 16];
  alignas(64) std::int32_t first_planes[capacity + 16];
};

template <typename Real>
struct RunKernels {
  /// For runs of at most `RunPlaces::capacity` samples in all.
  void (*locate)(const RunSetup<Real>& setup, std::span<const ChannelRun> runs, RunPlaces& places);
  /// Adds to the buffer. Null values stand for ones.
  void (*spread)(const RunSetup<Real>& setup, const TileWork<Real>& work,
                 const std::complex<Real>* values);
  /// Adds to the values.
  void (*interpolate)(const RunSetup<Real>& setup, const TileWork<Real>& work,
                      std::complex<Real>* values);
  int vector_cells;  ///< Complex numbers in a vector.
};

template <typename Real>
RunKernels<Real> run_kernels();

}  // namespace nufft::cpu

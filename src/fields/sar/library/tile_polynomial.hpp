#pragma once

// Range over one tile of a flat grid, as a cubic in the pixel's column i and row j, counted from
// the middle of the tile. It is expanded in double and evaluated in single precision. Since i and j
// are integers, whole turns drop out of the linear part of the phase, and that is what lets single
// precision hold it to about 1e-6 rad across hundreds of wavelengths.

#include <cmath>
#include <cstdint>

#include "fields/sar/library/slant_range.hpp"
#include "nufft/macros.hpp"

namespace nufft {

struct PixelTile {
  int columns, rows;
  int row_stride;  ///< From one pixel of a PixelLine to the next; a power of two.
};

/// From a change of range to a place in the range table, and to the carrier's phase.
struct RangeScale {
  double cells_per_metre = 1;
  double centre_cell = 0;      ///< Where the range of the scene's centre lies.
  double turns_per_metre = 0;  ///< Signed.
};

struct alignas(16) TilePolynomial {
  std::int32_t middle_cell;  ///< Of the table; `cell` counts from here.
  std::int32_t reach;        ///< No pixel of the tile is more cells than this from `middle_cell`.
  float cell, turns;
  float cell_i, cell_j, turns_i, turns_j;
  float turns_along;  ///< `turns_j`, less what makes whole turns over `row_stride` rows.
  float ii, ij, jj, iii, iij, ijj, jjj;  ///< The curvature, in cells.
};

/// The most metres by which the cubic misses, `radius` from the middle of a tile whose antenna is
/// `range` away. From the fourth on, the coefficients of sqrt(1 - 2 x t + t^2) are at most 1/8.
inline double tile_truncation(double radius, double range) {
  const double ratio = radius / range;
  return radius * ratio * ratio * ratio / (8 * (1 - ratio));
}

/// Expands the mean range from `antenna_count` antennas about `middle`, relative to the scene's
/// centre.
NUFFT_HOST_DEVICE TilePolynomial expand_range(const Antenna* antennas, int antenna_count,
                                              const Vector3& middle, double step_x, double step_y,
                                              const RangeScale& scale, const PixelTile& tile) {
  // With L the offset along the line of sight and Q its square across it, the range grows by
  // L + Q / (2 R) - L Q / (2 R^2).
  double range = 0, slope_i = 0, slope_j = 0;
  double ii = 0, ij = 0, jj = 0, iii = 0, iij = 0, ijj = 0, jjj = 0;
  for (int index = 0; index < antenna_count; ++index) {
    const Vector3 path = middle - antennas[index].offset;
    const double inverse = 1 / length(path);
    const double along_i = path.x * inverse * step_x;
    const double along_j = path.y * inverse * step_y;
    const double across_ii = (step_x * step_x - along_i * along_i) * inverse / 2;
    const double across_ij = -along_i * along_j * inverse;
    const double across_jj = (step_y * step_y - along_j * along_j) * inverse / 2;
    range += 2 * half_range_change(antennas[index], middle, dot(middle, middle) / 2);
    slope_i += along_i;
    slope_j += along_j;
    ii += across_ii;
    ij += across_ij;
    jj += across_jj;
    iii -= along_i * across_ii * inverse;
    iij -= (along_i * across_ij + along_j * across_ii) * inverse;
    ijj -= (along_i * across_jj + along_j * across_ij) * inverse;
    jjj -= along_j * across_jj * inverse;
  }

  const double cells = scale.cells_per_metre / antenna_count;
  const double turns = scale.turns_per_metre / antenna_count;
  const auto in_cells = [&](double metres) { return static_cast<float>(metres * cells); };
  const auto in_turns = [&](double metres) {
    return static_cast<float>(round_off(metres * turns).rest);
  };
  const double i = tile.columns / 2.0;
  const double j = tile.rows / 2.0;
  // The third-order terms are far smaller than those of second order, which count twice for them.
  const double farthest = std::fabs(slope_i) * i + std::fabs(slope_j) * j +
                          2 * (ii * i * i + std::fabs(ij) * i * j + jj * j * j);
  const Rounded<double> place = round_off(std::fma(range, cells, scale.centre_cell));
  return {place.whole,
          static_cast<std::int32_t>(farthest * cells + 1.01),
          static_cast<float>(place.rest),
          in_turns(range),
          in_cells(slope_i),
          in_cells(slope_j),
          in_turns(slope_i),
          in_turns(slope_j),
          in_turns(slope_j * tile.row_stride) / static_cast<float>(tile.row_stride),
          in_cells(ii),
          in_cells(ij),
          in_cells(jj),
          in_cells(iii),
          in_cells(iij),
          in_cells(ijj),
          in_cells(jjj)};
}

struct Cubic {
  float constant, linear, square, cube;

  [[nodiscard]] NUFFT_HOST_DEVICE float at(float x) const {
    return std::fma(std::fma(std::fma(cube, x, square), x, linear), x, constant);
  }
};

/// Cell and phase down one column of a tile, in the rows from a first one, by multiples of
/// `row_stride`.
struct PixelLine {
  Cubic cell, phase;
};

/// `turn` is one turn in the unit that the phase is wanted in, and `phase_per_cell` is in that too.
NUFFT_HOST_DEVICE PixelLine line_through(const TilePolynomial& tile, float i, float j, float turn,
                                         float phase_per_cell) {
  Cubic bend{i * i * std::fma(tile.iii, i, tile.ii), i * std::fma(tile.iij, i, tile.ij),
             std::fma(tile.ijj, i, tile.jj), tile.jjj};
  // Horner's scheme, three times over, moves the origin to row j.
  bend.square = std::fma(bend.cube, j, bend.square);
  bend.linear = std::fma(bend.square, j, bend.linear);
  bend.constant = std::fma(bend.linear, j, bend.constant);
  bend.square = std::fma(bend.cube, j, bend.square);
  bend.linear = std::fma(bend.square, j, bend.linear);
  bend.square = std::fma(bend.cube, j, bend.square);

  const float whole_turns = std::fma(tile.turns_i, i, 0x1.8p23F) - 0x1.8p23F;
  const float turns =
      std::fma(tile.turns_i, i, -whole_turns) + std::fma(tile.turns_j, j, tile.turns);
  return {{std::fma(tile.cell_i, i, std::fma(tile.cell_j, j, tile.cell + bend.constant)),
           tile.cell_j + bend.linear, bend.square, bend.cube},
          {std::fma(turns, turn, bend.constant * phase_per_cell),
           std::fma(tile.turns_along, turn, bend.linear * phase_per_cell),
           bend.square * phase_per_cell, bend.cube * phase_per_cell}};
}

}  // namespace nufft

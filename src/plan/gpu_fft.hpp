#pragma once

// Plans the GPU's own FFT between a fine grid and its modes.
//
// A library FFT transforms every line of the grid, and separate passes then crop and deconvolve.
// Ours takes the axes one at a time, from the fastest to the slowest, and each pass writes only the
// modes, already deconvolved, over the start of the line that it read. So each pass has fewer lines
// than the one before, and the last writes the caller's coefficients. From modes to cells the same
// passes run backwards.
//
// A block holds a few whole lines in shared memory. Where the slowest axis is too long for that, it
// is split into two or three passes of shorter lines, with a rotation between them (the four-step
// FFT).

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/grid_plan.hpp"
#include "plan/hardware.hpp"

namespace nufft {

inline constexpr int max_radix = 16;
inline constexpr int max_fft_stages = 6;
inline constexpr int max_line_indices = 4;

/// Where the elements of a pass's lines lie at one of its two ends, in complex numbers.
struct LineLayout {
  std::int64_t element_stride = 0;
  std::array<std::int64_t, max_line_indices> line_strides{};
};

/// What a block keeps in shared memory to find one of its lines.
struct LineStart {
  std::int64_t cells;  ///< Negative where the block has no such line.
  std::int64_t modes;
  std::int64_t position;
};

/// Transforms of equally long lines. The end that is nearer to the cells is always in the grid.
struct FftPass {
  int axis = 0;  ///< Of the plan.
  int length = 0;
  int stages = 0;  ///< At least two.
  std::array<int, max_fft_stages> radices{};

  /// A line is named by a few indices, the fastest first. The last of them counts the grids.
  int indices = 0;
  std::array<unsigned, max_line_indices> index_ends{};
  /// The first index counts on to here, so that the lines of a block start on a memory sector.
  unsigned padded_first_end = 0;
  /// Where the first index is cut into strips, which the third counts, it ends here in all.
  unsigned end_of_strips = ~0U;
  LineLayout cell_end;
  LineLayout mode_end;
  bool reaches_coefficients = false;  ///< Else the mode end is in the grid too.

  /// On a split axis a line has a position: the sum of its indices times these.
  std::array<int, max_line_indices> position_steps{};
  /// If not 0, element k at the mode end is turned by k position / this many turns. Otherwise it is
  /// frequency position + k `frequency_step` of its axis, and is deconvolved if it is a mode.
  int rotation_period = 0;
  int frequency_step = 1;

  int line_bits = 0;  ///< A block takes 2 to this many lines.
  int threads = 0;
  /// In shared memory a line is cut into `radices[0]` parts. These pitches avoid bank conflicts.
  int part_pitch = 0;
  int line_pitch = 0;
  int shared_bytes = 0;
  /// If not 0, each block has the L2 cache fetch the lines of the one that starts this much later.
  /// Memory then stays busy while blocks compute.
  int blocks_ahead = 0;

  /// Whether a line's neighbouring elements are neighbours in memory at that end.
  [[nodiscard]] bool runs_along(bool at_modes) const {
    return at_modes ? mode_end.element_stride == 1 && (rotation_period > 0 || frequency_step == 1)
                    : cell_end.element_stride == 1;
  }
  [[nodiscard]] bool is_whole_axis() const { return rotation_period == 0 && frequency_step == 1; }
  /// Of one grid, padding included.
  [[nodiscard]] std::int64_t lines() const;
  /// See `FftPairing`.
  [[nodiscard]] unsigned plane_blocks() const {
    return divide_up(index_ends[0], 1U << line_bits) * (is_whole_axis() ? 1 : index_ends[1]);
  }
};

/// The passes from cells to modes. There are none where an axis has a prime factor above 13 or is
/// too long for the card; cuFFT then does the work. The coefficients' axes are in the order of
/// `GridAxis::coordinate`.
std::vector<FftPass> plan_fft_passes(const GridPlan& plan, bool is_double,
                                     const Hardware& hardware);

/// For the cost model: the fewest stages of butterflies that make up a length, and the passes that
/// the slowest axis takes.
int count_fft_stages(std::int64_t length);
int count_slowest_passes(const GridPlan& plan, bool is_double, const Hardware& hardware);

/// Fits a pass's blocks to this many grids, in place of one. No result depends on it.
void shape_fft_blocks(FftPass& pass, std::int64_t grids, bool is_double, const Hardware& hardware);

inline constexpr int max_paired_planes = 1 << 12;

/// Two passes that share a launch. They take the grids a plane at a time, and the later one finds
/// each plane still in the L2 cache. Where they are the two halves of a split axis, a plane is a
/// strip of the grid's columns.
struct FftPairing {
  std::size_t first_pass = 0;
  std::array<FftPass, 2> passes;  ///< From there on, with blocks of one shape.
  int lag = 0;                    ///< The planes by which the later pass follows.
};

/// For passes that are shaped for these grids. There is none where separate launches are as quick.
std::optional<FftPairing> pair_fft_passes(std::span<const FftPass> passes, std::int64_t grids,
                                          bool towards_modes, bool is_double,
                                          const Hardware& hardware);

/// The most threads of a block, which leave each the registers for a butterfly of `max_radix`.
constexpr int most_fft_threads(bool is_double) { return is_double ? 512 : 1024; }

}  // namespace nufft

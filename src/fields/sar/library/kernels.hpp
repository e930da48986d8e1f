#pragma once

// The stages of backprojection, for a block of pulses at a time:
//
//   weigh        tapers the samples, and moves each pulse's reference to the centre of the scene
//   (an FFT or a type 1 NUFFT then makes oversampled range profiles of them)
//   tabulate     folds the interpolating window into one polynomial per range cell
//   backproject  evaluates those at each pixel's range, and restores the carrier
//
// Projection runs the transposes of these in the opposite order. The first of them is `project`,
// here; the others are element-wise, and are in steps.hpp.

#include <complex>
#include <cstdint>
#include <memory>

#include "backend/device.hpp"
#include "core/build_info.hpp"
#include "fields/sar/library/slant_range.hpp"
#include "fields/sar/library/tile_polynomial.hpp"
#include "math/phasor.hpp"
#include "math/window_polynomial.hpp"

namespace nufft {

/// A pixel's terms are added up over one block at most, which bounds their rounding.
inline constexpr int max_block_pulses = 256;
inline constexpr int max_cell_terms = 12;

constexpr PixelTile pixel_tile(bool is_gpu) {
  return is_gpu ? PixelTile{64, 64, 4} : PixelTile{32, 32, 1};
}
/// A GPU holds this many Slots of one pulse, those that a tile can reach, in shared memory.
inline constexpr int staged_slots = 1024;

struct Pulse {
  Antenna antennas[2];  ///< The transmitter and the receiver.
  Track track;
  DoubleDouble centre_delay;  ///< `echo_delay` of the centre of the scene.
  double turns = 0;           ///< The phase correction.
  double amplitude = 0;       ///< With 0 the pulse's samples are not looked at.
  std::int32_t index = 0;     ///< Within the whole aperture.
};

struct Tone {
  DoubleDouble hertz;
  double weight = 1;
};

/// Pulses and their samples. Here and below, every pointer is in the device's memory.
template <typename Real>
struct PhaseHistory {
  const Pulse* pulses = nullptr;
  std::int64_t pulse_count = 0;
  const Tone* tones = nullptr;
  std::int64_t tone_count = 0;
  const std::complex<Real>* values = nullptr;  ///< [pulses, tones]
  int sign = +1;
  const double* frequencies = nullptr;  ///< [pulses, tones], where they are not the tones' own.

  /// By how much a sample is turned, for an echo with this delay, and by how much it is scaled.
  [[nodiscard]] NUFFT_HOST_DEVICE Phasor rotation_of(std::int64_t pulse, std::int64_t tone,
                                                     DoubleDouble delay) const {
    const DoubleDouble hertz = frequencies != nullptr
                                   ? DoubleDouble{frequencies[pulse * tone_count + tone], 0}
                                   : tones[tone].hertz;
    const double turns = std::fma(hertz.low, delay.high, fractional_turns(hertz.high, delay));
    return phasor(std::fma(static_cast<double>(sign), turns, pulses[pulse].turns));
  }
  [[nodiscard]] NUFFT_HOST_DEVICE double weight_of(std::int64_t pulse, std::int64_t tone) const {
    return tones[tone].weight * pulses[pulse].amplitude;
  }

  /// One term of the sum.
  NUFFT_HOST_DEVICE void term(std::int64_t pulse, std::int64_t tone, DoubleDouble delay,
                              double& real, double& imaginary) const {
    const Phasor rotation = rotation_of(pulse, tone, delay);
    const double weight = weight_of(pulse, tone);
    const Real* parts = reinterpret_cast<const Real*>(values) + 2 * (pulse * tone_count + tone);
    real = weight * std::fma(parts[0], rotation.cosine, -parts[1] * rotation.sine);
    imaginary = weight * std::fma(parts[0], rotation.sine, parts[1] * rotation.cosine);
  }
};

/// What one load fetches: consecutive complex coefficients of a cell's polynomial.
template <typename Real>
struct alignas(16) Slot {
  static constexpr int parts = 16 / sizeof(Real);
  static constexpr int terms = parts / 2;
  Real part[parts];
};

/// For each pulse and range cell, the profile as a polynomial in the offset from the cell's middle.
/// A CPU keeps a cell's slots together; a GPU keeps each plane of them together.
template <typename Real>
struct RangeTable {
  Slot<Real>* slots = nullptr;
  std::int32_t cells = 0;
  int terms = 0;
  RangeScale scale{};

  [[nodiscard]] NUFFT_HOST_DEVICE int planes() const {
    return (terms + Slot<Real>::terms - 1) / Slot<Real>::terms;
  }
  [[nodiscard]] NUFFT_HOST_DEVICE Slot<Real>* of_pulse(std::int64_t pulse) const {
    return slots + pulse * cells * planes();
  }
  /// In the layout of the processor that runs this.
  [[nodiscard]] NUFFT_HOST_DEVICE Slot<Real>& at(std::int64_t pulse, std::int32_t cell,
                                                 int plane) const {
#if defined(__CUDA_ARCH__)
    return of_pulse(pulse)[plane * cells + cell];
#else
    return of_pulse(pulse)[cell * planes() + plane];
#endif
  }
};

/// The share of each of `width` samples in each coefficient, given for both parts.
template <typename Real>
struct CellFit {
  int width = 0;
  Slot<Real> shares[max_cell_terms / Slot<Real>::terms][max_width<double>]{};  ///< [plane][tap]
};

/// Range profiles. Cell c of the table is made from the samples from c + shift on, modulo `period`.
template <typename Real>
struct Profiles {
  const std::complex<Real>* samples = nullptr;
  std::int64_t count = 0;
  std::int64_t pitch = 0;
  std::int32_t period = 1;
  std::int32_t shift = 0;

  [[nodiscard]] NUFFT_HOST_DEVICE Slot<Real> fit_slot(const CellFit<Real>& fit, std::int64_t pulse,
                                                      std::int32_t first_sample, int plane) const {
    const Real* parts = reinterpret_cast<const Real*>(samples + pulse * pitch);
    Slot<Real> slot{};
    for (std::int32_t tap = 0, sample = first_sample; tap < fit.width; ++tap) {
      for (int part = 0; part < Slot<Real>::parts; ++part) {
        slot.part[part] = std::fma(fit.shares[plane][tap].part[part], parts[2 * sample + part % 2],
                                   slot.part[part]);
      }
      if (++sample == period) sample = 0;
    }
    return slot;
  }
};

/// Whole rows of a grid, or a list.
struct Pixels {
  std::int64_t count = 0;
  std::int64_t columns = 1;
  std::int64_t first_row = 0;  ///< Within the whole grid, to which tiles are anchored.
  Vector3 centre{};            ///< Of the scene.
  Vector3 start{};             ///< Of the whole grid, relative to the centre.
  double step_x = 0, step_y = 0;
  const double* heights = nullptr;
  const double* list = nullptr;
  int antenna_count = 1;         ///< 2 where the receiver is not the transmitter.
  bool tiled = false;            ///< Ranges by TilePolynomial: for a flat grid in single precision.
  double local_error = 0;        ///< The radians by which a LocalQuadratic may miss; 0 to use none.
  const Dwell* dwell = nullptr;  ///< For each pixel; null where all sum every pulse. Never tiled.
  /// For backprojection, the pixels may be a stack of parts of `squares_per_part` PixelSquares
  /// each, with pulses and tables of their own, which lie `part_stride` pulses apart.
  int squares_per_part = 1 << 30, part_stride = 0;

  [[nodiscard]] NUFFT_HOST_DEVICE int first_pulse_of(std::int64_t square) const {
    return static_cast<int>(square) / squares_per_part * part_stride;
  }
  [[nodiscard]] NUFFT_HOST_DEVICE Dwell dwell_of(std::int64_t index) const {
    return dwell != nullptr ? dwell[index] : Dwell{};
  }
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t rows() const { return count / columns; }

  [[nodiscard]] NUFFT_HOST_DEVICE Vector3 on_grid(std::int64_t column, std::int64_t row) const {
    return {std::fma(static_cast<double>(column), step_x, start.x),
            std::fma(static_cast<double>(row), step_y, start.y), start.z};
  }

  /// Relative to the centre. Returns false, and gives the centre, for a pixel that is skipped.
  NUFFT_HOST_DEVICE bool locate(std::int64_t index, Vector3& offset) const {
    offset = {};
    if (list != nullptr) {
      const Vector3 point{list[3 * index], list[3 * index + 1], list[3 * index + 2]};
      if (!is_valid_position(point)) return false;
      offset = point - centre;
      return true;
    }
    if (heights != nullptr && !is_valid_length(heights[index])) return false;
    offset = on_grid(index % columns, first_row + index / columns);
    if (heights != nullptr) offset.z = heights[index] - centre.z;
    return true;
  }

  /// Tiles across and down, the row of the grid in which the first starts, and a tile's middle.
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t tiles_across(const PixelTile& tile) const {
    return (columns + tile.columns - 1) / tile.columns;
  }
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t tile_count(const PixelTile& tile) const {
    return tiles_across(tile) * ((first_row % tile.rows + rows() + tile.rows - 1) / tile.rows);
  }
  NUFFT_HOST_DEVICE void tile_middle(const PixelTile& tile, std::int64_t index,
                                     std::int64_t& column, std::int64_t& row) const {
    column = index % tiles_across(tile) * tile.columns + tile.columns / 2;
    row = (first_row / tile.rows + index / tiles_across(tile)) * tile.rows + tile.rows / 2;
  }
  /// Where a pixel of the whole grid is among these, or -1.
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t index_of(std::int64_t column,
                                                        std::int64_t row) const {
    const std::int64_t index = (row - first_row) * columns + column;
    return column < columns && row >= first_row && index < count ? index : -1;
  }
};

/// Any pixels, dealt into squares that keep neighbours together where the rows allow it.
struct PixelSquares {
  static constexpr int edge = 32;
  std::int64_t count, columns, across;

  NUFFT_HOST_DEVICE explicit PixelSquares(const Pixels& pixels)
      : count(pixels.count),
        columns(pixels.columns < edge / 2 || pixels.rows() < edge / 2 ? edge : pixels.columns),
        across((columns + edge - 1) / edge) {}
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t size() const {
    return across * ((count + columns * edge - 1) / (columns * edge));
  }
  /// The index of a square's pixel, or -1.
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t index_of(std::int64_t square, int i, int j) const {
    const std::int64_t column = square % across * edge + i;
    const std::int64_t index = (square / across * edge + j) * columns + column;
    return column < columns && index < count ? index : -1;
  }
};

/// The indices of `count` consecutive pulses.
NUFFT_HOST_DEVICE Dwell indices_of(const Pulse* pulses, int count) {
  return {pulses[0].index, pulses[0].index + count};
}

/// The results of all of these repeat bit for bit.
template <typename Real>
class BackprojectionKernels {
 public:
  using Complex = std::complex<Real>;
  virtual ~BackprojectionKernels() = default;

  /// Writes the terms of the centre of the scene, [pulses, tones].
  virtual void weigh(const PhaseHistory<Real>& history, Complex* weighted) = 0;
  virtual void tabulate(const Profiles<Real>& profiles, const CellFit<Real>& fit,
                        const RangeTable<Real>& table) = 0;
  /// Adds at most `max_block_pulses` pulses to the image.
  virtual void backproject(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
                           const Pixels& pixels, Complex* image) = 0;
  /// Overwrites the table with the transpose of that. `magnitude` points to the sum of the sizes of
  /// the image's real and imaginary parts, which a GPU scales its integer sums by.
  virtual void project(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
                       const Pixels& pixels, const Complex* image, const double* magnitude) = 0;
  /// Adds every term to the image, in double. Points whose `x` is NaN are passed over.
  virtual void backproject_directly(const PhaseHistory<Real>& history, const ExactPoint* points,
                                    std::int64_t point_count, Complex* image) = 0;
};

/// A GPU shares out the pulses of a small image, among partial images of this many pixels in all.
constexpr std::int64_t partial_image_pixels(std::int64_t pixels) {
  constexpr std::int64_t most = std::int64_t{1} << 21;
  return pixels > most / 2 ? 0 : pixels * (pixels > most / 16 ? most / pixels : 16);
}

namespace cpu {
template <typename Real>
std::unique_ptr<BackprojectionKernels<Real>> make_backprojection_kernels(Device& device);
}
namespace cuda {
template <typename Real>
std::unique_ptr<BackprojectionKernels<Real>> make_backprojection_kernels(Device& device);
}

template <typename Real>
std::unique_ptr<BackprojectionKernels<Real>> make_backprojection_kernels(Device& device) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::make_backprojection_kernels<Real>(device);
  }
  return cpu::make_backprojection_kernels<Real>(device);
}

}  // namespace nufft

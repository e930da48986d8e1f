// The stages of factorised backprojection; factoriser.hpp says how they fit together. Each holds
// range profiles as the rows of an array, with the centre of a part of the image at the middle of a
// row. The two that touch every sample are kernels of each backend, and the rest are steps for
// `VectorWork`. Every pointer is in the device's memory.

#pragma once

#include "backend/number.hpp"
#include "fields/sar/library/kernels.hpp"
#include "nufft/window.hpp"

namespace nufft::sar {

/// Axes at right angles, the first two of which lie along the image's rows and columns.
struct ImageFrame {
  Vector3 axes[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};

  [[nodiscard]] NUFFT_HOST_DEVICE Vector3 enter(const Vector3& vector) const {
    return {dot(axes[0], vector), dot(axes[1], vector), dot(axes[2], vector)};
  }
  [[nodiscard]] Vector3 leave(const Vector3& vector) const {
    return axes[0] * vector.x + axes[1] * vector.y + axes[2] * vector.z;
  }
};

template <typename Real>
struct ProfileRows {
  std::complex<Real>* samples = nullptr;
  std::int32_t count = 0;
  std::int32_t length = 0;

  [[nodiscard]] NUFFT_HOST_DEVICE std::complex<Real>* row(std::int64_t index) const {
    return samples + index * length;
  }
};

/// Sample x of a shifted row is `rotation` times the sum of weights[tap] times sample
/// `first` + x + tap of the row that it comes from.
template <typename Real>
struct RowShift {
  Real weights[max_width<double>];
  Number<Real> rotation;
  std::int32_t first;
};

/// The rows that go into `size` consecutive merged rows. Weights are [count, size], from
/// `first_weight` on.
struct MergeGroup {
  static constexpr int size = 8;
  std::int32_t first = 0, count = 0;
  std::int64_t first_weight = 0;
};

}  // namespace nufft::sar

namespace nufft::cpu {
template <typename Real>
void shift_rows(Device& device, const sar::ProfileRows<Real>& from,
                const sar::RowShift<Real>* shifts, int width, const sar::ProfileRows<Real>& to);
template <typename Real>
void merge_rows(Device& device, const sar::ProfileRows<Real>& from, const sar::MergeGroup* groups,
                const Real* weights, const sar::ProfileRows<Real>& to);
}  // namespace nufft::cpu

namespace nufft::cuda {
template <typename Real>
void shift_rows(Device& device, const sar::ProfileRows<Real>& from,
                const sar::RowShift<Real>* shifts, int width, const sar::ProfileRows<Real>& to);
template <typename Real>
void merge_rows(Device& device, const sar::ProfileRows<Real>& from, const sar::MergeGroup* groups,
                const Real* weights, const sar::ProfileRows<Real>& to);
}  // namespace nufft::cuda

namespace nufft::sar {

/// Writes each row anew about another centre.
template <typename Real>
void shift_rows(Device& device, const ProfileRows<Real>& from, const RowShift<Real>* shifts,
                int width, const ProfileRows<Real>& to) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::shift_rows(device, from, shifts, width, to);
  }
  cpu::shift_rows(device, from, shifts, width, to);
}

/// Writes each row as a weighted sum of rows of the same length.
template <typename Real>
void merge_rows(Device& device, const ProfileRows<Real>& from, const MergeGroup* groups,
                const Real* weights, const ProfileRows<Real>& to) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::merge_rows(device, from, groups, weights, to);
  }
  cpu::merge_rows(device, from, groups, weights, to);
}

/// A square of the image's rows and columns, cut off at its edges.
struct PixelWindow {
  std::int64_t first_row, first_column, rows, columns;
};

/// The box around each square of `edge` x `edge` pixels. Rows and columns are those of squares.
struct BoundSquares {
  static constexpr bool uses_fma = true;

  Pixels pixels;
  ImageFrame frame;
  std::int64_t edge, across;
  Bounds* boxes;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const std::int64_t rows = std::min(edge, pixels.rows() - row * edge);
    const std::int64_t columns = std::min(edge, pixels.columns - column * edge);
    // Of a plane, the corners are enough.
    const bool is_flat = pixels.list == nullptr && pixels.heights == nullptr;
    Bounds box;
    for (std::int64_t down = 0; down < rows; down += is_flat && rows > 1 ? rows - 1 : 1) {
      const std::int64_t first = (row * edge + down) * pixels.columns + column * edge;
      for (std::int64_t along = 0; along < columns;
           along += is_flat && columns > 1 ? columns - 1 : 1) {
        Vector3 offset;
        if (pixels.locate(first + along, offset)) box.include(frame.enter(offset));
      }
    }
    boxes[row * across + column] = box;
  }
};

/// Unrolls periodic profiles into rows. Rows are pulses, and columns samples.
template <typename Real>
struct CopyProfiles {
  Profiles<Real> profiles;
  ProfileRows<Real> rows;

  NUFFT_HOST_DEVICE void operator()(std::int64_t pulse, std::int64_t sample) const {
    auto from = static_cast<std::int32_t>(sample) + profiles.shift;
    if (from >= profiles.period) from %= profiles.period;
    store(rows.row(pulse)[sample], load(profiles.samples[pulse * profiles.pitch + from]));
  }
};

/// Finds each pulse's RowShift from one centre to another. One row, of [pulses, width].
template <typename Real>
struct PlaceShifts {
  static constexpr bool uses_fma = true;

  const Pulse* pulses;
  int antenna_count;
  Vector3 from, to;
  RangeScale scale;
  double middle_change;  ///< Half the length of a row before, less half that after.
  int width;
  double beta;
  RowShift<Real>* shifts;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t index) const {
    const Pulse& pulse = pulses[index / width];
    const auto tap = static_cast<int>(index % width);
    const double change = pulse.amplitude == 0
                              ? 0
                              : range_change(pulse.antennas, antenna_count, to) -
                                    range_change(pulse.antennas, antenna_count, from);
    const double place = std::fma(change, scale.cells_per_metre, middle_change);
    const double first = std::ceil(place - width / 2.0);
    RowShift<Real>& shift = shifts[index / width];
    shift.weights[tap] = kaiser_bessel(static_cast<Real>(first + tap - place), width, beta);
    if (tap != 0) return;
    const Phasor rotation = phasor(round_off(change * scale.turns_per_metre).rest);
    shift.rotation = {static_cast<Real>(rotation.cosine), static_cast<Real>(rotation.sine)};
    shift.first = static_cast<std::int32_t>(first);
  }
};

/// Lists a window's pixels about its centre and clears its image, a row for each of its rows. One
/// more row refers the pulses to that centre.
template <typename Real>
struct OpenWindow {
  static constexpr bool uses_fma = true;

  Pixels pixels;
  ImageFrame frame;
  PixelWindow window;
  Vector3 centre;
  const Pulse* pulses;
  std::int64_t pulse_count;
  double* list;
  std::complex<Real>* image;
  Pulse* centred;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    if (row == window.rows) {
      for (std::int64_t pulse = column; pulse < pulse_count; pulse += window.columns)
        centre_pulse(pulse);
      return;
    }
    const std::int64_t index = row * window.columns + column;
    Vector3 offset;
    const bool is_valid = pixels.locate(
        (window.first_row + row) * pixels.columns + window.first_column + column, offset);
    offset = frame.enter(offset) - centre;
    list[3 * index] = is_valid ? offset.x : HUGE_VAL;
    list[3 * index + 1] = offset.y;
    list[3 * index + 2] = offset.z;
    store(image[index], {0, 0});
  }

  NUFFT_HOST_DEVICE void centre_pulse(std::int64_t pulse) const {
    for (int antenna = 0; antenna < 2; ++antenna) {
      const Vector3 offset = pulses[pulse].antennas[antenna].offset - centre;
      centred[pulse].antennas[antenna] = {offset, length(offset)};
    }
    centred[pulse].amplitude = 1;
    centred[pulse].index = 0;
  }
};

/// Adds a window's image to the whole. Rows and columns are the window's.
template <typename Real>
struct CloseWindow {
  PixelWindow window;
  const std::complex<Real>* part;
  std::int64_t columns;
  std::complex<Real>* image;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    std::complex<Real>& pixel =
        image[(window.first_row + row) * columns + window.first_column + column];
    store(pixel, load(pixel) + load(part[row * window.columns + column]));
  }
};

}  // namespace nufft::sar

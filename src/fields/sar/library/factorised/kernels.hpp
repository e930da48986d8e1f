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

/// The rows of one square, or of several, one after another.
template <typename Real>
struct ProfileRows {
  std::complex<Real>* samples = nullptr;
  std::int32_t count = 0;  ///< For each square.
  std::int32_t length = 0;
  std::int32_t squares = 1;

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

/// Writes the rows of one square anew about the centres of others. Shifts are [squares, count].
template <typename Real>
void shift_rows(Device& device, const ProfileRows<Real>& from, const RowShift<Real>* shifts,
                int width, const ProfileRows<Real>& to) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::shift_rows(device, from, shifts, width, to);
  }
  cpu::shift_rows(device, from, shifts, width, to);
}

/// Writes each row as a weighted sum of rows of the same square.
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

  /// Where a pixel of the whole square of `edge` x `edge` lies in the image, or -1.
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t index_of(int pixel, int edge,
                                                        std::int64_t image_columns) const {
    const int row = pixel / edge, column = pixel % edge;
    return row < rows && column < columns
               ? (first_row + row) * image_columns + first_column + column
               : -1;
  }
};

/// A square as the steps below know it.
struct PlacedSquare {
  PixelWindow window;
  Vector3 centre;
};

/// A sinc under a Kaiser-Bessel window, which interpolates between merged pulses.
struct TrackWindow {
  /// How much more finely merged pulses are spaced than the phase of any pixel requires.
  static constexpr double oversampling = 1.5;
  int width = 0;
  double beta = 0;

  static TrackWindow within(double error);
  /// The share of a merged pulse in one that lies `distance` spacings from it.
  [[nodiscard]] NUFFT_HOST_DEVICE double operator()(double distance) const {
    const double angle = 3.141592653589793 * distance;
    return distance == 0 ? 1 : std::sin(angle) / angle * kaiser_bessel(distance, width, beta);
  }
};

/// The weights of `merge_rows`. Rows are MergeGroups, and columns reach to the most weights of any.
template <typename Real>
struct WeighRows {
  static constexpr bool uses_fma = true;

  const MergeGroup* groups;
  const double* places;  ///< Of the rows that are merged, in spacings from the first merged row.
  TrackWindow window;
  Real* weights;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t index) const {
    const MergeGroup group = groups[row];
    if (index >= std::int64_t{group.count} * MergeGroup::size) return;
    const auto merged = static_cast<double>(row * MergeGroup::size + index % MergeGroup::size);
    weights[group.first_weight + index] =
        static_cast<Real>(window(places[group.first + index / MergeGroup::size] - merged));
  }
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

/// Finds each pulse's RowShift from one centre to others. Rows are squares, and columns [pulses,
/// width].
template <typename Real>
struct PlaceShifts {
  static constexpr bool uses_fma = true;

  const Pulse* pulses;
  int antenna_count;
  std::int64_t pulse_count;
  Vector3 from;
  const PlacedSquare* squares;
  RangeScale scale;
  double middle_change;  ///< Half the length of a row before, less half that after.
  int width;
  double beta;
  RowShift<Real>* shifts;

  NUFFT_HOST_DEVICE void operator()(std::int64_t square, std::int64_t index) const {
    const Vector3 to = squares[square].centre;
    const Pulse& pulse = pulses[index / width];
    const auto tap = static_cast<int>(index % width);
    const double change = pulse.amplitude == 0
                              ? 0
                              : range_change(pulse.antennas, antenna_count, to) -
                                    range_change(pulse.antennas, antenna_count, from);
    const double place = std::fma(change, scale.cells_per_metre, middle_change);
    const double first = std::ceil(place - width / 2.0);
    RowShift<Real>& shift = shifts[square * pulse_count + index / width];
    shift.weights[tap] = kaiser_bessel(static_cast<Real>(first + tap - place), width, beta);
    if (tap != 0) return;
    const Phasor rotation = phasor(round_off(change * scale.turns_per_metre).rest);
    shift.rotation = {static_cast<Real>(rotation.cosine), static_cast<Real>(rotation.sine)};
    shift.first = static_cast<std::int32_t>(first);
  }
};

/// Lists the pixels of some squares, each about its own centre, and clears their images. It also
/// refers the pulses to each centre. Rows are squares, and columns [edge, edge].
template <typename Real>
struct OpenSquares {
  static constexpr bool uses_fma = true;

  Pixels pixels;
  ImageFrame frame;
  const PlacedSquare* squares;
  int edge;
  const Pulse* pulses;
  int pulse_count;
  double* list;
  std::complex<Real>* images;
  Pulse* centred;

  NUFFT_HOST_DEVICE void operator()(std::int64_t square, std::int64_t pixel) const {
    const auto& [window, centre] = squares[square];
    for (auto pulse = static_cast<int>(pixel); pulse < pulse_count; pulse += edge * edge) {
      centre_pulse(pulses[pulse], centre, centred[square * pulse_count + pulse]);
    }
    const std::int64_t own = window.index_of(static_cast<int>(pixel), edge, pixels.columns);
    Vector3 offset;
    const bool is_valid = own >= 0 && pixels.locate(own, offset);
    offset = frame.enter(offset) - centre;
    const std::int64_t index = square * edge * edge + pixel;
    list[3 * index] = is_valid ? offset.x : HUGE_VAL;
    list[3 * index + 1] = offset.y;
    list[3 * index + 2] = offset.z;
    store(images[index], {0, 0});
  }

  NUFFT_HOST_DEVICE static void centre_pulse(const Pulse& pulse, const Vector3& centre,
                                             Pulse& result) {
    for (int antenna = 0; antenna < 2; ++antenna) {
      const Vector3 offset = pulse.antennas[antenna].offset - centre;
      result.antennas[antenna] = {offset, length(offset)};
    }
    result.amplitude = 1;
    result.index = 0;
  }
};

/// Adds their images to the whole. Rows and columns are the same.
template <typename Real>
struct CloseSquares {
  const PlacedSquare* squares;
  int edge;
  const std::complex<Real>* images;
  std::int64_t columns;
  std::complex<Real>* whole;

  NUFFT_HOST_DEVICE void operator()(std::int64_t square, std::int64_t pixel) const {
    const std::int64_t own =
        squares[square].window.index_of(static_cast<int>(pixel), edge, columns);
    if (own >= 0) store(whole[own], load(whole[own]) + load(images[square * edge * edge + pixel]));
  }
};

}  // namespace nufft::sar

#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "backend/device.hpp"
#include "core/build_info.hpp"
#include "core/sizes.hpp"
#include "math/coordinates.hpp"
#include "math/modes.hpp"
#include "math/phasor.hpp"
#include "nufft/points.hpp"

namespace nufft {

/// Every term of a sum between points and frequencies, with phases from `fractional_turns`, added
/// up in double. Every pointer is in the device's memory.
///
/// Towards frequencies: output[l] = scale sum_j weights[j] input[j] exp(2 pi i sign k_l.x_j).
/// Towards points:      output[j] = scale sum_l input[l] exp(2 pi i sign k_l.x_j).
template <typename Input, typename Output>
struct DirectSum {
  Points points{};  ///< All usable.
  std::array<CoordinateMap, max_dimensions> maps{};

  /// The frequencies are these modes (1 on the axes past `points.dimensions`)...
  std::array<std::int64_t, max_dimensions> modes{1, 1, 1};
  ModeOrder mode_order = ModeOrder::centered;
  /// ...or, where it has dimensions, this list of real ones, shared by all sets.
  Points targets{};

  bool towards_points = false;
  int sign = +1;
  double scale = 1;
  const Input* weights = nullptr;  ///< [sets, points], or null.

  const std::int64_t* selection = nullptr;     ///< The outputs wanted; null for 0, 1, 2...
  std::int64_t outputs = 0;                    ///< How many of them, per vector.
  std::int64_t vectors = 1;                    ///< Per set.
  const std::complex<Input>* input = nullptr;  ///< [sets, vectors, inputs]
  std::complex<Output>* output = nullptr;      ///< [sets, vectors, outputs]

  /// The adjoint sum, which has no weights.
  [[nodiscard]] DirectSum reversed() const {
    DirectSum sum = *this;
    sum.towards_points = !towards_points;
    sum.sign = -sign;
    sum.weights = nullptr;
    return sum;
  }

  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t frequency_count() const {
    return targets.dimensions > 0 ? targets.count : modes[0] * modes[1] * modes[2];
  }
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t inputs() const {
    return towards_points ? frequency_count() : points.count;
  }
  /// k_l, with zeros past the last axis.
  NUFFT_HOST_DEVICE void frequency(std::int64_t index, double (&result)[max_dimensions]) const {
    for (int axis = max_dimensions - 1; axis >= 0; --axis) {
      if (axis >= points.dimensions) {
        result[axis] = 0;
      } else if (targets.dimensions > 0) {
        result[axis] = coordinate_of(targets, index, axis);
      } else {
        result[axis] =
            static_cast<double>(mode_at_index(index % modes[axis], modes[axis], mode_order));
        index /= modes[axis];
      }
    }
  }
};

// Each backend has <float, float>, <float, double> and <double, double>. The result repeats bit
// for bit, and nothing is allocated on the device.
namespace cpu {
template <typename Input, typename Output>
void sum_directly(Device& device, const DirectSum<Input, Output>& sum);
}
namespace cuda {
template <typename Input, typename Output>
void sum_directly(Device& device, const DirectSum<Input, Output>& sum);
}

template <typename Input, typename Output>
void sum_directly(Device& device, const DirectSum<Input, Output>& sum) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::sum_directly(device, sum);
  }
  cpu::sum_directly(device, sum);
}

}  // namespace nufft

// Element-wise steps on points and grids: the points' extents, and the phases of type 3.

#pragma once

#include <array>
#include <complex>
#include <cstdint>

#include "backend/direct_sum.hpp"
#include "backend/number.hpp"
#include "backend/reductions.hpp"
#include "math/kaiser_bessel.hpp"
#include "plan/type3_planner.hpp"

namespace nufft {

/// Rows 2a and 2a + 1 find the largest x and the largest -x on axis a.
struct FindBounds : Largest {
  Points points;
  double* bounds;

  NUFFT_HOST_DEVICE double term(std::int64_t row, std::int64_t point) const {
    const double value = coordinate_of(points, point, static_cast<int>(row / 2));
    return finite_or_infinity(row % 2 == 0 ? value : -value);
  }
  NUFFT_HOST_DEVICE void finish(std::int64_t row, double total) const { bounds[row] = total; }
};

/// Row a copies coordinate a of `count` of the points.
struct SampleCoordinates {
  Points points;
  std::int64_t count;
  double* sample;  ///< [dimensions, count]

  NUFFT_HOST_DEVICE void operator()(std::int64_t axis, std::int64_t index) const {
    sample[axis * count + index] =
        coordinate_of(points, sampled_index(index, count, points.count), static_cast<int>(axis));
  }
};

/// exp(2 pi i frequency.x) at each point, with x in cycles.
template <typename Real>
struct PointPhases {
  static constexpr bool uses_fma = true;

  Points points;
  std::array<CoordinateMap, max_dimensions> maps;
  std::array<double, max_dimensions> frequency;
  std::complex<Real>* phases;

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t point) const {
    double turns = 0;
    for (int axis = 0; axis < points.dimensions; ++axis) {
      turns += fractional_turns(frequency[axis],
                                to_cycles(coordinate_of(points, point, axis), maps[axis]));
    }
    const Phasor value = phasor(turns);
    store(phases[point], {static_cast<Real>(value.cosine), static_cast<Real>(value.sine)});
  }
};

/// What type 3 multiplies each result by: the phase exp(2 pi i t.shift) of the sources' centre,
/// over the transform of the window that spread them.
template <typename Real>
struct TargetFactors {
  static constexpr bool uses_fma = true;

  Points targets;
  std::array<DoubleDouble, max_dimensions> shift;
  GridPlan spreading;
  GridPlan evaluation;  ///< Its maps turn a target into cycles per cell of `spreading`.
  double scale;
  std::complex<Real>* factors;
  double window_scale = 1;  ///< What `unscaled_transform` leaves out, over all axes.

  NUFFT_HOST_DEVICE void operator()(std::int64_t, std::int64_t target) const {
    double turns = 0;
    for (int axis = 0; axis < targets.dimensions; ++axis) {
      turns += fractional_turns(coordinate_of(targets, target, axis), shift[axis]);
    }
    double window = window_scale;
    for (int index = 0; index < evaluation.dimensions; ++index) {
      const GridAxis& axis = evaluation.axes[index];
      const double frequency =
          to_cycles(coordinate_of(targets, target, axis.coordinate), axis.map).high;
      window *= unscaled_transform(frequency, spreading.width, spreading.axes[index].beta);
    }
    const Phasor value = phasor(turns);
    const double gain = scale / window;
    store(factors[target],
          {static_cast<Real>(gain * value.cosine), static_cast<Real>(gain * value.sine)});
  }
};

}  // namespace nufft

// Finds a sample's place in the planes from its row's coordinates and its channel's frequency.

#pragma once

#include "backend/number.hpp"
#include "fields/radio/library/geometry.hpp"
#include "math/phasor.hpp"
#include "math/window_polynomial.hpp"

namespace nufft::radio {

/// The planes that a sample's window covers. Those below 0 are the mirror images of planes 0, 1...
struct PlaneWindow {
  int first;
  double offset;  ///< The argument of the window's polynomials.
};

/// One sample, turned so that its w is not negative.
struct Sample {
  const double* uvw;
  DoubleDouble scale;  ///< Cycles per pixel for each metre; negative where the sample is turned.

  [[nodiscard]] NUFFT_HOST_DEVICE bool is_turned() const { return scale.high < 0; }
  /// w in wavelengths, times the pixel size.
  [[nodiscard]] NUFFT_HOST_DEVICE double height() const { return uvw[2] * scale.high; }
  /// The cycles from one row of pixels to the next, and from one column to the next.
  [[nodiscard]] NUFFT_HOST_DEVICE double row_cycles() const {
    return -fractional_turns(uvw[1], scale);
  }
  [[nodiscard]] NUFFT_HOST_DEVICE double column_cycles() const {
    return fractional_turns(uvw[0], scale);
  }
};

/// A `Coverage` and its weights in a device's memory, with the planes that they are gridded on.
template <typename Real>
struct Samples {
  const double* uvw = nullptr;
  const std::int32_t* windows = nullptr;
  const DoubleDouble* scales = nullptr;  ///< `cycles_per_metre` of each frequency.
  const Real* weights = nullptr;         ///< Null for ones.
  std::uint32_t rows = 0;
  std::uint32_t channels = 0;
  std::uint32_t frequencies = 0;  ///< Of all windows.
  bool drops_unweighted = false;  ///< Samples of weight 0 are left out of the forward map too.

  int width = 1;
  int last_plane = 0;
  double planes_per_height = 0;
  double turns_per_height = 0;  ///< Of the phase that measuring z from its middle leaves over.

  [[nodiscard]] NUFFT_HOST_DEVICE std::uint32_t count() const { return rows * channels; }
  [[nodiscard]] NUFFT_HOST_DEVICE bool is_dropped(std::uint32_t index) const {
    return drops_unweighted && weights[index] == 0;
  }
  [[nodiscard]] NUFFT_HOST_DEVICE const DoubleDouble* scales_of(std::uint32_t row) const {
    return scales + (windows == nullptr ? 0 : std::int64_t{windows[row]} * channels);
  }
  [[nodiscard]] NUFFT_HOST_DEVICE Sample at(std::uint32_t index) const {
    const std::uint32_t row = index / channels;
    const double* metres = uvw + std::int64_t{3} * row;
    const DoubleDouble scale = scales_of(row)[index - row * channels];
    return {metres, metres[2] < 0 ? DoubleDouble{-scale.high, -scale.low} : scale};
  }

  [[nodiscard]] NUFFT_HOST_DEVICE PlaneWindow window_at(double height) const {
    const double edge = height * planes_per_height - 0.5 * (width + 1);
    const double first = std::floor(edge) + 1;
    return {static_cast<int>(first), 2 * (first - edge) - 1};
  }

  // A slab is the samples whose windows start at the same plane. They are counted from 0.
  [[nodiscard]] NUFFT_HOST_DEVICE int slab_of_plane(int first) const { return first + width / 2; }
  [[nodiscard]] NUFFT_HOST_DEVICE int slabs() const {
    return slab_of_plane(last_plane - width + 2);
  }
};

/// The slabs from `first` to before `end`, whose windows cover `plane`. For a negative one they are
/// mirrored into plane -1 - `plane`.
struct SlabRange {
  int plane;
  int first;
  int end;
};

template <typename Real>
SlabRange slabs_in(const Samples<Real>& samples, int plane) {
  const auto within = [&](int slab) {
    return slab < 0 ? 0 : slab > samples.slabs() ? samples.slabs() : slab;
  };
  const int end = samples.slab_of_plane(plane) + 1;
  return {plane, within(end - samples.width), within(end)};
}

/// Tap `tap` of a window that is `width` wide.
template <typename Real>
NUFFT_HOST_DEVICE Real tap_at(const WindowPolynomial<Real>& window, int width, Real offset,
                              int tap) {
  const int mirror = width - 1 - tap;
  const TapPair<Real> pair = evaluate_tap_pair<window_degree(max_width<Real>)>(
      window, offset, tap <= mirror ? tap : mirror);
  return tap <= mirror ? pair.tap : pair.mirror;
}

template <typename Real>
NUFFT_HOST_DEVICE Number<Real> turned_by(double turns) {
  const Phasor unit = phasor(turns);
  return {static_cast<Real>(unit.cosine), static_cast<Real>(unit.sine)};
}

}  // namespace nufft::radio

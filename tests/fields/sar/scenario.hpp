#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <vector>

#include "nufft/backproject.hpp"
#include "support/data.hpp"

namespace nufft::testing {

using Triple = std::array<double, 3>;

/// A radar on an arc around a scene, with the arrays that an Aperture and a Scene refer to.
struct Scenario {
  struct Settings {
    double range = 10e3;
    double elevation = 0.8;
    double azimuth = 0.3;
    double arc = 0.06;
    std::int64_t pulses = 20;
    double carrier = 9.6e9;
    double bandwidth = 6e8;
    std::int64_t tones = 48;
    Triple centre{};
    double pixel = 0.125;
    std::int64_t columns = 70, rows = 37;
  };
  explicit Scenario(const Settings& settings);

  [[nodiscard]] Aperture aperture() const;
  [[nodiscard]] Scene scene() const;
  [[nodiscard]] std::int64_t pixel_count() const;
  /// Replaces the values by the echo of a unit target at a pixel, with this phase.
  void place_target(std::int64_t pixel, double phase);

  void add_hills();
  /// Turns the grid into a list, tilted about its first column.
  void list_grid();
  void vary_frequencies();
  /// As in a strip map: each column sees a third of the pulses, and the first sees none.
  void add_dwell();

  template <typename Real>
  [[nodiscard]] Backprojector<Real> backprojector(const BackprojectionOptions& options) const {
    return {aperture(), scene(), options, {method, pulse_frequencies, dwell, pixel_columns}};
  }
  template <typename Real>
  [[nodiscard]] std::vector<std::complex<Real>> echoes(const Exact& image,
                                                       const BackprojectionOptions& options) const {
    std::vector<std::complex<Real>> result(values.size(), Real{7});
    backprojector<Real>(options).project(
        std::vector<std::complex<Real>>(image.begin(), image.end()), result);
    return result;
  }
  template <typename Real>
  [[nodiscard]] std::vector<std::complex<Real>> image(const BackprojectionOptions& options) const {
    std::vector<std::complex<Real>> result(pixel_count(), Real{7});
    backprojector<Real>(options).form_image(
        std::vector<std::complex<Real>>(values.begin(), values.end()), result);
    return result;
  }
  /// By the backend `direct`, in double.
  [[nodiscard]] Exact exact(BackprojectionOptions options = {}) const;
  /// The definition in long double, which shares no code with the library.
  [[nodiscard]] std::complex<double> definition(std::int64_t pixel) const;

  std::vector<double> frequencies, positions, receiver_positions;
  std::vector<double> reference_range, range_correction, phase_correction;
  std::vector<double> pulse_frequencies;
  std::vector<std::int32_t> dwell;
  std::int64_t pixel_columns = 1;
  BackprojectionMethod method = BackprojectionMethod::direct;
  ImageAxis x, y;
  double z = 0;
  std::vector<double> heights, pixels;
  std::vector<std::complex<float>> values;  ///< Random at first.

 private:
  [[nodiscard]] long double phase(std::int64_t pulse, std::int64_t tone, std::int64_t pixel) const;
};

}  // namespace nufft::testing

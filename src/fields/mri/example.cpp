// A multi-coil radial scan of the Shepp-Logan phantom, from the closed-form transform of its
// ellipses. No NUFFT takes part in making it.

#include "fields/mri/example.hpp"

#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "core/thread_pool.hpp"
#include "io/hdf5_writer.hpp"

namespace nufft::mri {
namespace {

using std::numbers::pi;
using Complex = std::complex<double>;

constexpr std::int64_t pixels = 256, coils = 8, spokes = 403, samples = 512;

/// Lengths are in halves of the field of view, with y upward.
struct Ellipse {
  double brightness, half_x, half_y, centre_x, centre_y, degrees;
};

/// Shepp and Logan's ellipses (1974), with the contrast of Toft (1996).
constexpr Ellipse phantom[] = {{1, .69, .92, 0, 0, 0},        {-.8, .6624, .874, 0, -.0184, 0},
                               {-.2, .11, .31, .22, 0, -18},  {-.2, .16, .41, -.22, 0, 18},
                               {.1, .21, .25, 0, .35, 0},     {.1, .046, .046, 0, .1, 0},
                               {.1, .046, .046, 0, -.1, 0},   {.1, .046, .023, -.08, -.605, 0},
                               {.1, .023, .023, 0, -.606, 0}, {.1, .023, .046, .06, -.605, 0}};

/// The integral over pixels of phantom(p) exp(-2 pi i k.p), for k in cycles per pixel. Rows run
/// downward.
Complex spectrum(double k_row, double k_column) {
  constexpr double half = pixels / 2.0;
  const double k_x = k_column * half;
  const double k_y = -k_row * half;
  Complex sum = 0;
  for (const Ellipse& ellipse : phantom) {
    const Complex turned = Complex(k_x, k_y) * std::polar(1.0, -ellipse.degrees * pi / 180);
    const double argument = 2 * pi *
                            std::sqrt(std::norm(Complex(turned.real() * ellipse.half_x,
                                                        turned.imag() * ellipse.half_y)));
    const double disc = argument == 0 ? 1 : 2 * j1(argument) / argument;
    sum += ellipse.brightness * pi * ellipse.half_x * ellipse.half_y * disc *
           std::polar(1.0, -2 * pi * (k_x * ellipse.centre_x + k_y * ellipse.centre_y));
  }
  return sum * half * half;
}

/// Opposite coils see cos(t) and sin(t), for a phase t that runs over a quarter turn across the
/// image, so the root sum of squares of all sensitivities is 1. Each is a sum of two plane waves,
/// which shift the spectrum.
std::array<Complex, coils> measure(double k_row, double k_column) {
  constexpr int pairs = coils / 2;
  std::array<Complex, coils> signals;
  for (int pair = 0; pair < pairs; ++pair) {
    const Complex shift = std::polar(0.25 / pixels, pi * pair / pairs);
    const Complex rising =
        std::polar(1.0, pi / 4) * spectrum(k_row - shift.real(), k_column - shift.imag());
    const Complex falling =
        std::polar(1.0, -pi / 4) * spectrum(k_row + shift.real(), k_column + shift.imag());
    const Complex gain = std::polar(0.5 / std::sqrt(double{pairs}), 0.7 * pair);
    signals[pair] = gain * (rising + falling);
    signals[pair + pairs] = gain * (rising - falling) * Complex(0, -1);
  }
  return signals;
}

/// The area of the ring that a sample stands for, over the samples on that ring. At the centre
/// the trapezoidal rule's end correction applies, which is 2/3 of the little disc's area.
double density_weight(double radius) {
  constexpr double step = 1.0 / samples;
  return pi * step * (radius == 0 ? step / 6 : std::abs(radius)) / spokes;
}

}  // namespace

void write_scan(const std::filesystem::path& file) {
  constexpr std::int64_t points = spokes * samples;
  std::vector<double> coordinates(2 * points);
  std::vector<float> weights(points);
  std::vector<std::complex<float>> values(coils * points);
  for_each_item(default_threads(), points, [&](int, std::int64_t point) {
    const std::int64_t spoke = point / samples;
    const double radius = static_cast<double>(point % samples) / samples - 0.5;
    const Complex k = radius * std::polar(1.0, pi * static_cast<double>(spoke) / spokes);
    coordinates[2 * point] = k.real();
    coordinates[2 * point + 1] = k.imag();
    weights[point] = static_cast<float>(density_weight(radius));
    const auto signals = measure(k.real(), k.imag());
    for (std::int64_t coil = 0; coil < coils; ++coil) {
      values[coil * points + point] = std::complex<float>(signals[coil]);
    }
  });
  using io::NamedArray;
  io::write_data_file(file, {NamedArray::of("/coords", {points, 2}, coordinates),
                             NamedArray::of("/data", {coils, points}, values),
                             NamedArray::of("/dcf", {points}, weights)});
}

}  // namespace nufft::mri

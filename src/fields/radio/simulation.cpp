// A simulated low-frequency observation of a wide field, for the example and the self-test.

#include "fields/radio/simulation.hpp"

#include <numbers>

#include "core/noise.hpp"
#include "fields/radio/tasks.hpp"
#include "io/hdf5_writer.hpp"
#include "io/views.hpp"

namespace nufft::radio {
namespace {

constexpr double pi = std::numbers::pi;
constexpr double one_degree = pi / 180;

struct Source {
  double east, north;  ///< l and m, in pixels of 2 arcminutes.
  double flux;
};

/// The letter F, which no flip or turn leaves as it was, and a faint source beside it.
constexpr Source sources[] = {{100, -200, 1}, {100, -100, 1}, {100, 0, 1},
                              {100, 100, 1},  {100, 200, 1},  {0, 200, 1},
                              {-100, 200, 1}, {0, 0, 2},      {-200, -200, 0.1}};

}  // namespace

std::vector<double> simulate_baselines(int antennas, std::int64_t times, double radius,
                                       double declination_degrees) {
  constexpr double latitude = -30 * one_degree;
  Noise noise(21);
  std::vector<std::array<double, 3>> places;  // Towards hour angle 0, east and the pole.
  for (int antenna = 0; antenna < antennas; ++antenna) {
    const double distance = radius * std::pow((antenna + 1.0) / antennas, 1.5);
    const double bearing = 2.4 * antenna + 0.5 * noise.real();
    const double north = distance * std::cos(bearing);
    places.push_back(
        {-north * std::sin(latitude), distance * std::sin(bearing), north * std::cos(latitude)});
  }
  const double sine = std::sin(declination_degrees * one_degree);
  const double cosine = std::cos(declination_degrees * one_degree);
  std::vector<double> uvw;
  for (std::int64_t time = 0; time < times; ++time) {
    const double hour =
        120 * one_degree * ((static_cast<double>(time) + 0.5) / static_cast<double>(times) - 0.5);
    for (int one = 0; one < antennas; ++one) {
      for (int other = one + 1; other < antennas; ++other) {
        const double x = places[other][0] - places[one][0];
        const double y = places[other][1] - places[one][1];
        const double z = places[other][2] - places[one][2];
        const double outward = x * std::cos(hour) - y * std::sin(hour);
        uvw.insert(uvw.end(), {x * std::sin(hour) + y * std::cos(hour), z * cosine - outward * sine,
                               z * sine + outward * cosine});
      }
    }
  }
  return uvw;
}

void write_observation(const std::filesystem::path& file) {
  constexpr double pixel = 2 * one_degree / 60;
  const std::vector<double> uvw = simulate_baselines(24, 60, 480, -45);
  const std::vector<double> frequencies{140e6, 145e6, 150e6, 155e6};
  Noise noise(22);
  std::vector<std::complex<float>> values;
  for (std::size_t at = 0; at < uvw.size(); at += 3) {
    for (const double hertz : frequencies) {
      std::complex<double> sum = 0.3 * noise.complex();
      for (const auto& [east, north, flux] : sources) {
        const double depth = depth_at((east * east + north * north) * pixel * pixel);
        const double metres = (uvw[at] * east + uvw[at + 1] * north) * pixel + uvw[at + 2] * depth;
        sum += std::polar(flux, 2 * pi * metres * hertz / light_speed);
      }
      values.emplace_back(sum);
    }
  }
  std::vector<double> truth;
  for (const auto& [east, north, flux] : sources)
    truth.insert(truth.end(), {east * pixel, north * pixel, flux});
  const std::int64_t rows = std::ssize(uvw) / 3;
  using io::NamedArray;
  io::write_data_file(file, {NamedArray::of("/uvw", {rows, 3}, uvw),
                             NamedArray::of("/freq", {std::ssize(frequencies)}, frequencies),
                             NamedArray::of("/vis", {rows, std::ssize(frequencies)}, values),
                             NamedArray::of("/sources", {std::ssize(sources), 3}, truth)});
}

void self_test(const check::CheckCase& check_case) {
  const std::vector<double> uvw = simulate_baselines(7, 12, 60, -50);
  const std::vector<double> frequencies{140e6, 150e6, 163e6};
  const std::int64_t rows = std::ssize(uvw) / 3;
  const auto values = white_noise<float>(rows * 3, 23);
  const Shape size{36, 45};
  Noise noise(24);
  std::vector<float> model(size[0] * size[1]);
  for (float& pixel : model) pixel = static_cast<float>(noise.real());
  const ObservationArrays arrays{io::array_over(std::span(uvw), {rows, 3}),
                                 io::array_over(std::span(frequencies), {3}),
                                 io::array_over(std::span(values), {rows, 3})};
  constexpr double pixel = 0.008;
  for (const double tolerance : {1e-2, 1e-4, 1e-10}) {
    const ImageKeys keys{.sky = {size[0], size[1], pixel}, .accuracy = {tolerance}};
    check_case("dirty-image", "dirty image",
               *make_image_task(open_arrays(arrays), keys, false, {}));
    check_case("predict", "predict",
               *make_predict_task(open_arrays(arrays), io::array_over(std::span(model), size),
                                  pixel, keys.accuracy));
  }
}

}  // namespace nufft::radio

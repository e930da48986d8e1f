#include <cmath>

#include "core/noise.hpp"
#include "fields/sar/task.hpp"
#include "io/views.hpp"

namespace nufft::sar {

void self_test(const check::CheckCase& check_case) {
  constexpr std::int64_t pulses = 37, tones = 90, columns = 83, rows = 70;
  Noise noise(12);
  std::vector<double> transmitters, receivers, ranges, heights, even, uneven;
  for (std::int64_t pulse = 0; pulse < pulses; ++pulse) {
    const double azimuth = 0.3 + 0.002 * static_cast<double>(pulse);
    transmitters.insert(transmitters.end(),
                        {8e3 * std::cos(azimuth), 8e3 * std::sin(azimuth), 6e3});
    receivers.insert(receivers.end(), {9.6e3, -2.8e3, 0});
    ranges.push_back(1e4);
  }
  for (std::int64_t tone = 0; tone < tones; ++tone) {
    even.push_back(9.3e9 + 6e6 * static_cast<double>(tone));
    uneven.push_back(even.back() + 2e6 * noise.real());
  }
  for (std::int64_t pixel = 0; pixel < rows * columns; ++pixel) heights.push_back(noise.real());
  const auto values = white_noise<float>(pulses * tones, 13);

  const RadarArrays plane{.values = io::array_over(std::span(values), {pulses, tones}),
                          .positions = io::array_over(std::span(transmitters), {pulses, 3}),
                          .reference_range = io::array_over(std::span(ranges), {pulses}),
                          .grid = {.x = {-5, 0.125, columns}, .y = {-4, 0.125, rows}}};
  RadarArrays terrain = plane;
  terrain.heights = io::array_over(std::span(heights), {rows * columns});
  RadarArrays bistatic = plane;
  bistatic.receiver_positions = io::array_over(std::span(receivers), {pulses, 3});

  const std::pair<const char*, BackprojectInputs> scenes[] = {
      {"backproject, plane", {plane, even}},
      {"backproject, terrain", {terrain, even}},
      {"backproject, bistatic, uneven frequencies", {bistatic, uneven}}};
  for (const auto& [title, inputs] : scenes) {
    for (const double tolerance : {1e-2, 1e-4, 1e-10}) {
      check_case("backproject", title,
                 *make_backproject_task(inputs, {.tolerance = tolerance}, {tolerance}));
    }
  }
}

}  // namespace nufft::sar

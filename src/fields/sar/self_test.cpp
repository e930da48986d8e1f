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

  std::vector<double> drifting;
  for (std::int64_t pulse = 0; pulse < pulses; ++pulse) {
    for (const double hertz : even)
      drifting.push_back(hertz * (1 + 1e-4 * static_cast<double>(pulse)));
  }
  RadarArrays changing = terrain;
  changing.pulse_frequencies = io::array_over(std::span(drifting), {pulses, tones});
  const auto image = white_noise<float>(rows * columns, 14);
  RadarArrays scene = terrain;
  scene.values = io::array_over(std::span(image), {rows * columns});

  const auto check = [&](const char* task, const char* title, const RadarInputs& inputs,
                         ImagingKeys keys) {
    for (const double tolerance : {1e-2, 1e-4, 1e-10}) {
      keys.accuracy.tolerance = keys.options.tolerance = tolerance;
      check_case(task, title, *make_radar_task(inputs, keys));
    }
  };
  check("backproject", "backproject, plane", {plane, even}, {});
  check("backproject", "backproject, terrain", {terrain, even}, {});
  check("backproject", "backproject, bistatic, uneven frequencies", {bistatic, uneven}, {});
  check("backproject", "backproject, factorised, frequencies of each pulse", {changing, even},
        {.method = BackprojectionMethod::factorised});
  check("project", "project, terrain", {scene, even},
        {.direction = Direction::forward, .method = BackprojectionMethod::direct});
}

}  // namespace nufft::sar

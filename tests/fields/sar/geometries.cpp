#include "fields/sar/geometries.hpp"

#include <cmath>

namespace nufft::testing {

Scenario changed(const Scenario::Settings& settings, const std::function<void(Scenario&)>& change) {
  Scenario scenario(settings);
  change(scenario);
  return scenario;
}

void add_receiver(Scenario& scenario) {
  scenario.receiver_positions = Scenario({.range = 7e3, .azimuth = 1.5}).positions;
  scenario.range_correction = random_reals<double>(20, 1, -1501, -1499);
  scenario.phase_correction = random_reals<double>(20, 2, -100, 100);
}

void round_frequencies(Scenario& scenario) {
  for (double& hertz : scenario.frequencies) hertz = std::round(hertz / 1024) * 1024;
}

void scatter_frequencies(Scenario& scenario) {
  scenario.frequencies = random_reals<double>(48, 3, 9.3e9, 9.9e9);
  scenario.frequencies[7] = scenario.frequencies[8];
}

void list_pixels(Scenario& scenario) {
  scenario.pixels = random_reals<double>(3 * 1100, 4, -40, 40);
}

std::map<std::string, Scenario> scenarios() {
  return {
      {"airborne", Scenario({})},
      {"large", Scenario({.pulses = 3, .tones = 16, .pixel = 0.16, .columns = 290, .rows = 270})},
      {"large, from 2 km",
       Scenario(
           {.range = 2e3, .azimuth = 2, .pulses = 3, .tones = 16, .columns = 330, .rows = 270})},
      {"looking along y", Scenario({.azimuth = 4.5, .columns = 33, .rows = 65})},
      {"circle", Scenario({.arc = 6.2, .pulses = 301, .tones = 7, .columns = 20, .rows = 20})},
      {"drone", Scenario({.range = 900, .pixel = 0.05})},
      {"rail",
       Scenario({.range = 2, .elevation = 0.1, .arc = 0.9, .carrier = 24e9, .pixel = 0.01})},
      {"antenna on a pixel", Scenario({.range = 2, .elevation = 0, .azimuth = 0, .pulses = 1})},
      {"wide band", Scenario({.range = 3e3, .carrier = 3e8, .bandwidth = 6e8})},
      {"satellite", Scenario({.range = 770e3, .centre = on_the_globe, .pixel = 0.3})},
      {"satellite, no reference",
       changed({.range = 770e3}, [](Scenario& it) { it.reference_range.clear(); })},
      {"coarse pixels", Scenario({.pixel = 1.7})},
      {"oblong pixels on a circle",
       changed({.arc = 6.2, .pulses = 40, .tones = 24}, [](Scenario& it) { it.x.step = 1.5; })},
      {"one row", Scenario({.columns = 300, .rows = 1})},
      {"one column", Scenario({.columns = 1, .rows = 300})},
      {"one frequency", Scenario({.tones = 1})},
      {"two frequencies", Scenario({.tones = 2})},
      {"falling, odd", Scenario({.bandwidth = -6e8, .tones = 47})},
      {"falling, even", Scenario({.bandwidth = -6e8})},
      {"rounded frequencies", changed({.pixel = 0.25}, round_frequencies)},
      {"scattered frequencies", changed({}, scatter_frequencies)},
      {"bistatic", changed({}, add_receiver)},
      {"axes reversed", Scenario({.pixel = -0.125})},
      {"heights",
       changed({}, [](Scenario& it) { it.heights = random_reals<double>(70 * 37, 6, -3, 9); })},
      {"list", changed({}, list_pixels)},
      {"list, scattered frequencies", changed({},
                                              [](Scenario& it) {
                                                list_pixels(it);
                                                scatter_frequencies(it);
                                              })},
      {"hills", changed({.arc = 0.004, .pulses = 4, .tones = 16, .columns = 270, .rows = 260},
                        &Scenario::add_hills)},
      {"hills from orbit, as a list",
       changed({.range = 770e3, .centre = on_the_globe, .pixel = 0.3},
               [](Scenario& it) {
                 it.add_hills();
                 it.list_grid();
               })},
      {"hills from a drone",
       changed({.range = 150, .arc = 0.3, .pixel = 0.05}, &Scenario::add_hills)},
      {"frequencies of each pulse",
       changed({.pulses = 70, .rows = 9}, &Scenario::vary_frequencies)},
      {"dwell",
       changed({.pulses = 300, .tones = 8, .columns = 140, .rows = 17}, &Scenario::add_dwell)},
      {"few pixels far apart",
       changed({}, [](Scenario& it) { it.pixels = {0, 0, 0, 9e5, 1, 2, -3, -8e5, 5}; })},
      {"sidelobes alone", changed({.pulses = 3, .tones = 400},
                                  [](Scenario& it) {
                                    it.place_target(0, 0);
                                    it.x.start += 3;
                                  })},
  };
}

sar::Problem surveyed(const Scenario& scenario) {
  sar::Problem problem{sar::Survey(false), sar::Band(scenario.frequencies, {}), {}};
  problem.survey.add_pixels(sar::whole_scene(scenario.scene()));
  problem.survey.add_pulses(sar::whole_aperture(scenario.aperture()));
  return problem;
}

}  // namespace nufft::testing

// The light curve of a variable star, seen on some nights of some seasons.

#include "fields/series/example.hpp"

#include <cmath>
#include <numbers>
#include <random>
#include <vector>

#include "io/hdf5_writer.hpp"

namespace nufft::series {

void write_series(const std::filesystem::path& file) {
  constexpr double first_day = 60000, cycles_per_day = 1.75;
  constexpr int days = 1000, year = 365, season = 240;
  std::mt19937_64 bits(1);
  // The standard's distributions differ between libraries; its engines do not.
  const auto uniform = [&] { return static_cast<double>(bits() >> 11) * 0x1p-53; };

  std::vector<double> times, brightness;
  for (int day = 0; day < days; ++day) {
    if (day % year >= season || uniform() < 0.3) continue;
    for (int visit = 0; visit < 4; ++visit) {
      const double time = day + (visit + uniform()) / 10;
      const double phase = 2 * std::numbers::pi * cycles_per_day * time;
      times.push_back(first_day + time);
      brightness.push_back(std::sin(phase) + 0.4 * std::sin(2 * phase + 1) + uniform() - 0.5);
    }
  }
  using io::NamedArray;
  io::write_data_file(file, {NamedArray::of("/time", {std::ssize(times)}, times),
                             NamedArray::of("/signal", {std::ssize(times)}, brightness)});
}

}  // namespace nufft::series

#include <fmt/format.h>

#include <algorithm>

#include "fields/series/library/curves.hpp"
#include "fields/series/task.hpp"
#include "io/curve.hpp"

namespace nufft::series {
namespace {

io::Picture<std::uint8_t> draw_power(const FrequencyGrid& grid, std::span<const float> power) {
  const double top = std::max(std::ranges::max(power), 1e-30F);
  std::vector<double> levels(std::min(grid.count, io::curve_width));
  for (std::int64_t index = 0; index < grid.count; ++index) {
    double& level = levels[index * std::ssize(levels) / grid.count];
    level = std::max(level, power[index] / top);
  }
  const double highest = grid.start + static_cast<double>(grid.count - 1) * grid.step;
  return io::draw_curve(levels, {"frequency", grid.start, highest}, {"power", 0, top});
}

/// Two turns, so that the shape shows whole wherever it starts. Magnitudes go brighter upward.
io::Picture<std::uint8_t> draw_folded(const Curve& curve, double frequency, std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char one) { return std::tolower(one); });
  io::CurveAxis upward{name.empty() ? "value" : name, 0, 1};
  if (curve.size() > 0) {
    const auto [low, high] = std::ranges::minmax(curve.values);
    const double margin = high > low ? (high - low) / 20 : 1;
    upward = {upward.label, low - margin, high + margin};
  }
  if (name.find("mag") != name.npos) std::swap(upward.low, upward.high);
  std::vector<std::pair<double, double>> dots;
  for (std::int64_t point = 0; point < curve.size(); ++point) {
    const double turns = (curve.times[point] - curve.times[0]) * frequency;
    for (const double turn : {0, 1})
      dots.emplace_back(turns - std::floor(turns) + turn, curve.values[point]);
  }
  return io::draw_dots(dots, {fmt::format("phase at the period {:.7g}", 1 / frequency), 0, 2},
                       upward);
}

}  // namespace

io::Picture<std::uint8_t> draw_periodogram(const Catalogue& catalogue, const FrequencyGrid& grid,
                                           std::span<const float> power) {
  const auto best = static_cast<double>(std::ranges::max_element(power) - power.begin());
  io::Picture<std::uint8_t> picture = draw_power(grid, power);
  const io::Picture<std::uint8_t> below = draw_folded(
      curve_at(catalogue.curves(), 0), grid.start + best * grid.step, catalogue.value_name);
  picture.rows += below.rows;
  picture.pixels.insert(picture.pixels.end(), below.pixels.begin(), below.pixels.end());
  return picture;
}

}  // namespace nufft::series

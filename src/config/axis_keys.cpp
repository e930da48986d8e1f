#include "config/axis_keys.hpp"

namespace nufft {

namespace {

constexpr int most_axes = 32;  // HDF5's limit.

std::optional<int> read_axis(Config& config, const std::string& key) {
  if (!config.has(key)) return std::nullopt;
  return static_cast<int>(config.integer(key, -most_axes, most_axes - 1));
}

}  // namespace

AxisKeys AxisKeys::read(Config& config) {
  AxisKeys keys;
  keys.axes.coordinate_axis = read_axis(config, "input.coordinate_axis");
  keys.axes.complex_axis = read_axis(config, "input.complex_axis");
  if (config.read_if_empty_list("input.batch_axes")) {
    keys.axes.batch_axes.emplace();
  } else if (config.has("input.batch_axes")) {
    const Shape axes = config.integers("input.batch_axes", -most_axes, most_axes - 1);
    keys.axes.batch_axes.emplace(axes.begin(), axes.end());
  }
  if (config.has("input.transpose") && !config.read_if_empty_list("input.transpose")) {
    keys.transpose = config.datasets("input.transpose");
  }
  return keys;
}

io::Layout AxisKeys::layout(const InputFile& file) const {
  io::Layout result = axes;
  result.transpose = file.locate(transpose);
  return result;
}

}  // namespace nufft

#include "fields/fourier/point_keys.hpp"

#include "config/transform_keys.hpp"
#include "plan/planner.hpp"
#include "run/task.hpp"

namespace nufft::fourier {

Keys point_task_keys(const Keys& more) {
  return run::join_keys(
      {{"input.points", "input.values", "input.points_per_item"}, more, axis_keys, transform_keys});
}

PointKeys PointKeys::read(Config& config) {
  PointKeys keys{.values = config.datasets("input.values"), .axes = AxisKeys::read(config)};
  if (config.has("input.points")) keys.points = config.datasets("input.points");
  keys.axes.axes.points_per_item = config.flag("input.points_per_item", false);
  return keys;
}

io::Inputs PointKeys::open(std::span<const InputFile> files, const Options& options,
                           bool values_are_modes) const {
  std::vector<double> periods(options.modes.size());
  for (std::size_t axis = 0; axis < periods.size(); ++axis)
    periods[axis] = 1 / coordinate_maps(options)[axis].cycles_per_unit.high;
  std::vector<io::InputRequest> requests;
  for (const InputFile& file : files) {
    requests.push_back({.points = file.locate(points),
                        .values = file.locate(values),
                        .targets = file.locate(targets),
                        .coil_maps = file.locate(coil_maps),
                        .modes = options.modes,
                        .values_are_modes = values_are_modes,
                        .layout = axes.layout(file),
                        .periods = periods,
                        .with_calibration = with_calibration});
    if (weights) requests.back().weights = file.locate(*weights);
  }
  return requests.size() == 1 ? io::resolve_inputs(requests.front())
                              : io::resolve_joined_inputs(requests);
}

bool read_density(Config& config) {
  const bool estimates =
      config.choice<bool>("transform.density", {{"none", false}, {"pipe-menon", true}});
  if (estimates && config.has("input.weights")) {
    config.fail("transform.density",
                "estimates the weights that input.weights gives; keep one of them");
  }
  return estimates;
}

}  // namespace nufft::fourier

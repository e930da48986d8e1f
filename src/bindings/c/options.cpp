#include "bindings/c/options.hpp"

namespace nufft::c {

nufft_options complete(const nufft_options* given) {
  return read_struct(given, to_c(Options{}, 0, NUFFT_DOUBLE), "options");
}

Options to_cpp(const nufft_options& given) {
  const int axes = within(given.dimensions, 1, max_dimensions, "dimensions");
  Options options{
      .modes = {given.modes, given.modes + axes},
      .tolerance = given.tolerance,
      .strict = given.strict != 0,
      .sign = given.sign,
      .units = static_cast<Units>(within(given.units, 0, NUFFT_CYCLES_PER_FOV, "units")),
      .origin = {given.origin, given.origin + axes},
      .mode_order =
          static_cast<ModeOrder>(within(given.mode_order, 0, NUFFT_FFT_ORDER, "mode_order")),
      .scale = given.scale,
      .width = given.width,
      .oversampling = given.oversampling,
      .batch = given.batch,
      .expected_points = given.expected_points,
      .external_workspace = given.external_workspace != 0,
      .compute = compute_of(given)};
  if (std::count(given.spacing, given.spacing + axes, 0.0) < axes) {
    options.spacing.assign(given.spacing, given.spacing + axes);
  }
  return options;
}

static_assert(static_cast<int>(Backend::gpu) == NUFFT_GPU &&
              static_cast<int>(Backend::cpu) == NUFFT_CPU &&
              static_cast<int>(Backend::direct) == NUFFT_DIRECT &&
              static_cast<int>(Units::cycles) == NUFFT_CYCLES &&
              static_cast<int>(Units::cycles_per_fov) == NUFFT_CYCLES_PER_FOV &&
              static_cast<int>(ModeOrder::fft) == NUFFT_FFT_ORDER);

nufft_options to_c(const Options& options, int dimensions, int precision) {
  nufft_options result{};
  result.size = sizeof result;
  result.dimensions = dimensions;
  result.precision = precision;
  std::ranges::copy(options.modes, result.modes);
  const auto per_axis = [&](const std::vector<double>& numbers, double* place) {
    for (int axis = 0; axis < dimensions && !numbers.empty(); ++axis) {
      place[axis] = numbers.at(numbers.size() == 1 ? 0 : axis);
    }
  };
  per_axis(options.spacing, result.spacing);
  per_axis(options.origin, result.origin);
  result.tolerance = options.tolerance;
  result.scale = options.scale;
  result.sign = options.sign;
  result.strict = options.strict ? 1 : 0;
  result.units = static_cast<int>(options.units);
  result.mode_order = static_cast<int>(options.mode_order);
  result.width = options.width;
  result.oversampling = options.oversampling;
  result.batch = options.batch;
  result.expected_points = options.expected_points;
  result.external_workspace = options.external_workspace ? 1 : 0;
  result.backend = static_cast<int>(options.compute.backend);
  result.device = options.compute.device;
  result.stream = options.compute.stream;
  result.threads = options.compute.threads;
  result.deterministic = options.compute.deterministic ? 1 : 0;
  result.memory_limit = options.compute.memory_limit;
  return result;
}

nufft_info to_c(const PlanInfo& info) {
  nufft_info result{};
  result.backend = static_cast<int>(info.backend);
  result.gridding = info.gridding ? 1 : 0;
  result.width = info.width;
  std::ranges::copy(info.fine_grid, result.fine_grid);
  std::ranges::copy(info.beta, result.beta);
  result.predicted_error = info.predicted_error;
  result.workspace_bytes = info.workspace_bytes;
  result.memory_bytes = info.memory_bytes;
  return result;
}

}  // namespace nufft::c

nufft_status nufft_default_options(nufft_options* options, int64_t size) {
  using namespace nufft::c;
  return guarded(
      [&] { write_struct(to_c(nufft::Options{}, 0, NUFFT_DOUBLE), options, size, "options"); });
}

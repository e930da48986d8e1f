// The keys of types 1 and 2, and which task they make.

#include "fields/fourier/transform_kinds.hpp"

#include "fields/fourier/point_keys.hpp"
#include "fields/fourier/ragged_task.hpp"
#include "fields/fourier/real_task.hpp"

namespace nufft::fourier {
namespace {

run::TaskOpener read_ragged(Config& config, const PointKeys& keys, const Options& options,
                            const Accuracy& accuracy, Direction direction) {
  const DatasetName offsets = config.dataset("input.offsets");
  for (const auto& [key, is_set] :
       {std::pair{"transform.real", read_real_end(config).has_value()},
        {"input.points_per_item", keys.axes.axes.points_per_item},
        {"input.join", config.flag("input.join", false)},
        {"output.combine", config.text("output.combine", "none") != "none"},
        {"transform.density", direction == Direction::adjoint && read_density(config)}}) {
    if (is_set) config.fail(key, "cannot be used with input.offsets");
  }
  return [=](std::span<const InputFile> files) {
    const io::Inputs inputs = keys.open(files, options, direction == Direction::forward);
    return std::make_unique<RaggedTask>(inputs, *io::open_array(files.front().locate(offsets)),
                                        options, direction,
                                        needs_double(accuracy, options, *inputs.values));
  };
}

template <Direction Way>
run::TaskOpener read_transform(Config& config) {
  constexpr bool is_type2 = Way == Direction::forward;
  PointKeys keys = PointKeys::read(config);
  if (!is_type2) keys.weights = config.optional_dataset("input.weights");
  const Accuracy accuracy = Accuracy::read(config);
  const Options options = read_transform_options(config, accuracy, is_type2);
  if (config.has("input.offsets")) return read_ragged(config, keys, options, accuracy, Way);
  const bool estimates_density = !is_type2 && read_density(config);
  const std::optional<RealEnd> real_end = read_real_end(config);
  Options stored = options;
  if (real_end && is_type2) stored.modes = coefficient_shape(options.modes, *real_end);
  return [=](std::span<const InputFile> files) -> std::unique_ptr<run::Task> {
    const io::Inputs inputs = keys.open(files, stored, is_type2);
    const bool is_double = needs_double(accuracy, options, *inputs.values);
    if (real_end)
      return std::make_unique<RealTask>(inputs, options, *real_end, Way, is_double,
                                        estimates_density);
    return std::make_unique<TransformTask>(inputs, options, Way, is_double, estimates_density);
  };
}

}  // namespace

run::TaskKind type1_task() {
  return {
      "type1", read_transform<Direction::adjoint>,
      point_task_keys({"input.weights", "input.offsets", "transform.density", "transform.real"})};
}

run::TaskKind type2_task() {
  return {"type2", read_transform<Direction::forward>,
          point_task_keys({"input.offsets", "transform.real"})};
}

}  // namespace nufft::fourier

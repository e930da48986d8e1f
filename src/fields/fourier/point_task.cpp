#include "fields/fourier/point_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fields/fourier/coordinates.hpp"
#include "io/finite.hpp"
#include "plan/planner.hpp"
#include "plan/type3_planner.hpp"

namespace nufft::fourier {

using run::Piece;
using run::Range;
using run::Setting;

bool needs_double(const Accuracy& accuracy, const Options& options, const io::Array& values) {
  return accuracy.is_double(values.fits_single(),
                            [&] { return can_keep_tolerance(options, false); });
}

run::Method method_for(const PlanInfo& plan, const Shape& modes) {
  run::Method method{.gridding = plan.gridding,
                     .device_bytes = static_cast<double>(plan.memory_bytes)};
  if (!plan.gridding) return method;
  method.width = plan.width;
  method.fine_grid = plan.fine_grid;
  method.beta = plan.beta;
  method.predicted_error = plan.predicted_error;
  for (std::size_t axis = 0; axis < modes.size(); ++axis) {
    method.oversampling.push_back(static_cast<double>(plan.fine_grid[axis]) /
                                  static_cast<double>(modes[axis]));
  }
  return method;
}

PointTask::PointTask(io::Inputs inputs, Options options, bool is_double, bool estimates_density)
    : inputs_(std::move(inputs)), options_(std::move(options)) {
  const bool own_points = inputs_.sets() > 1;
  const Shape& chunk = inputs_.values->chunk();
  info_ = {
      .batch_shape = inputs_.batch_shape,
      .output_shape = options_.modes,
      .terms = inputs_.values->shape()[1],
      .is_double = is_double,
      .tolerance = options_.tolerance,
      .multiple = {own_points ? std::max<std::int64_t>(inputs_.items() / inputs_.sets(), 1) : 1},
      .chunk = {chunk[0], chunk[1]},
      .geometry_per_item = own_points,
      .axes = mode_axes(options_),
      .preview = {.fft_order = options_.mode_order == ModeOrder::fft,
                  .holds_modes = true,
                  .mode_step = options_.spacing.size() == 1 ? options_.spacing.front() : 0},
      .notes = inputs_.notes(),
      .files = inputs_.files(),
      .details = inputs_.details};
  if (options_.modes.empty()) return;

  const auto maps = coordinate_maps(options_);
  std::vector<double> frequencies(options_.modes.begin(), options_.modes.end());
  for (std::size_t axis = 0; axis < frequencies.size(); ++axis)
    frequencies[axis] *= maps[axis].cycles_per_unit.high / 2;
  warn_of_rounding(*inputs_.points, frequencies, info_);

  if (!estimates_density || inputs_.items() == 0) return;
  density_.emplace(inputs_.points, options_, is_double);
  Shape shape = inputs_.point_shape;
  if (own_points) shape.insert(shape.begin(), inputs_.sets());
  info_.extras.push_back({"/weights", shape});
  info_.notes.emplace_back(
      "weights are estimated from the points (Pipe-Menon), and saved as /weights");
}

Range PointTask::sets_of(const Range& items) const {
  if (inputs_.sets() <= 1) return {0, 1};
  const std::int64_t each =
      std::max<std::int64_t>(inputs_.items() / inputs_.sets() / rows_per_item_, 1);
  return {items.first / each, items.count / each};
}

Range PointTask::points_of(const Piece& piece) const {
  if (info_.direction == Direction::forward) return piece.outputs;
  return {piece.terms.first, piece.terms.count / rows_per_item_};
}

Workload PointTask::workload(const Setting& setting) const {
  const auto [items, terms, outputs] = setting.piece;
  const std::int64_t sets = std::max<std::int64_t>(sets_of({0, items}).count, 1);
  return {info_.is_double, points_of({{0, items}, {0, terms}, {0, outputs}}).count, sets,
          std::max<std::int64_t>(items / sets, 1)};
}

Options PointTask::options(const Setting& setting) const {
  // The estimate may run while the operator holds its memory.
  const double estimate = density_ ? density_->device_bytes(setting.hardware) : 0;
  require_memory("estimating the density", estimate, setting.device_bytes);
  Options result = options_;
  result.batch = workload(setting).batch;
  result.compute = {.backend = setting.direct            ? Backend::direct
                               : setting.hardware.is_gpu ? Backend::gpu
                                                         : Backend::cpu,
                    .threads = setting.hardware.threads,
                    .deterministic = setting.hardware.deterministic,
                    .memory_limit = static_cast<std::int64_t>(
                        std::clamp(setting.device_bytes - estimate, 1.0, 0x1p62))};
  return result;
}

run::Method PointTask::plan(const Setting& setting) const {
  run::Method method = plan_operator(setting);
  const Workload work = workload(setting);
  method.geometry_bytes +=
      static_cast<double>(work.sets) * static_cast<double>(work.points) *
      PointGeometry::bytes_per_point(*inputs_.points, inputs_.weights || density_, work.is_double);
  if (density_) {
    method.device_bytes += density_->device_bytes(setting.hardware);
    method.geometry_bytes += density_->host_bytes();
  }
  return method;
}

std::shared_ptr<run::Geometry> PointTask::read_geometry(const Piece& piece,
                                                        const run::Geometry* /*previous*/) const {
  return std::make_shared<PointGeometry>(*inputs_.points, inputs_.weights.get(),
                                         sets_of(piece.items), points_of(piece), info_.is_double);
}

void PointTask::complete_geometry(Device& device, const Piece& piece, run::Geometry& geometry,
                                  run::Outcome& outcome) const {
  if (!density_) return;
  const Range sets = sets_of(piece.items);
  const Range points = points_of(piece);
  const std::vector<double> weights = density_->of(device, sets, points);
  static_cast<PointGeometry&>(geometry).set_weights(weights);
  // The first items that use these weights save them.
  if (inputs_.sets() == 1 && piece.items.first > 0) return;
  for (std::int64_t set = 0; set < sets.count; ++set) {
    const auto first = weights.begin() + set * points.count;
    outcome.extras.push_back({"/weights",
                              (sets.first + set) * inputs_.point_count() + points.first,
                              {first, first + points.count}});
  }
}

std::vector<StageSample> PointTask::stages(Device& device) const {
  if (!density_) return {};
  // Each of 25 iterations rounds two sums, and none undoes another's rounding.
  const double unit = info_.is_double ? 0x1p-53 : 0x1p-24;
  const std::vector<double> weights = density_->estimate(device, 0);
  return {{"density weights", {weights.begin(), weights.end()}, 25 * 32 * unit}};
}

void PointTask::read_values(const Piece& piece, Vectors values) const {
  const io::Block block{{piece.items.first * rows_per_item_, piece.terms.first},
                        {piece.items.count * rows_per_item_, piece.terms.count / rows_per_item_}};
  read_finite(*inputs_.values, block, {.is_double = values.is_double(), .is_complex = true},
              values.data(), {"item", info_.direction == Direction::forward ? "index" : "point"},
              [&] { clear_left_out_values(block, values); });
}

void PointTask::clear_left_out_values(const io::Block& block, Vectors values) const {
  if (!inputs_.weights) return;
  const std::int64_t rows_per_set = inputs_.items() / inputs_.sets();
  const std::int64_t length = block.count[1];
  const std::int64_t value_bytes = values.is_double() ? 16 : 8;
  std::vector<double> weights(length);
  for (std::int64_t row = 0; row < block.count[0]; ++row) {
    const std::int64_t stored_row = block.start[0] + row;
    if (row == 0 || stored_row % rows_per_set == 0)
      inputs_.weights->read({stored_row / rows_per_set, block.start[1]}, {1, length},
                            std::span(weights));
    std::byte* const start = static_cast<std::byte*>(values.data()) + row * length * value_bytes;
    for (std::int64_t point = 0; point < length; ++point) {
      if (weights[point] == 0) std::fill_n(start + point * value_bytes, value_bytes, std::byte{});
    }
  }
}

std::vector<std::string> PointTask::describe_geometry() const {
  if (options_.modes.empty()) {
    return {fmt::format("the product of a point and a target is in {}",
                        options_.units == Units::radians ? "radians" : "cycles")};
  }
  return {describe_span(*inputs_.points, options_)};
}

/// From a sample of the terms. Its largest counts only for itself, since a single spike would
/// otherwise stand for many.
double PointTask::expected_energy(const Piece& piece, const run::Geometry& geometry,
                                  ConstVectors host_values) const {
  constexpr std::int64_t most_sampled = 2048;
  const std::int64_t total = info_.value_count(piece);
  if (info_.solver || total == 0) return 0;
  const auto& points = static_cast<const PointGeometry&>(geometry);
  const std::int64_t length = piece.terms.count;
  const std::int64_t values_per_set = total / points.sets().count;
  const std::int64_t sampled = std::min(total, most_sampled);
  double sum = 0;
  double largest = 0;
  for (std::int64_t draw = 0; draw < sampled; ++draw) {
    const std::int64_t index = sampled_index(draw, sampled, total);
    const std::complex<double> value = host_values.is_double()
                                           ? host_values.as<double>()[index]
                                           : std::complex<double>(host_values.as<float>()[index]);
    const double square =
        std::norm(value * points.weight(index / values_per_set * length + index % length));
    sum += square;
    largest = std::max(largest, square);
  }
  const double terms =
      largest + (sum - largest) * static_cast<double>(total) / static_cast<double>(sampled);
  return terms * options_.scale * options_.scale * static_cast<double>(piece.outputs.count);
}

}  // namespace nufft::fourier

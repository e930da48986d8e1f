#include "fields/fourier/type3_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fields/fourier/coordinates.hpp"
#include "fields/fourier/point_keys.hpp"
#include "fields/fourier/point_task.hpp"
#include "operator/precision.hpp"
#include "operator/type3.hpp"

namespace nufft::fourier {

namespace {

using run::Piece;
using run::Range;
using run::Setting;

/// Of all the sets of an array [sets, count, d], read a slab at a time.
Cloud read_cloud(const io::Array& array, const io::Array* weights) {
  constexpr std::int64_t slab_points = 1 << 18;
  const std::int64_t count = array.shape()[1];
  const std::int64_t total = array.shape()[0] * count;
  Cloud cloud{.dimensions = static_cast<int>(array.shape()[2]), .count = count};
  std::vector<std::int64_t> sampled(std::min(total, Cloud::most_sampled));
  for (std::int64_t index = 0; index < std::ssize(sampled); ++index)
    sampled[index] = sampled_index(index, std::ssize(sampled), total);
  std::ranges::sort(sampled);

  std::vector<double> low(cloud.dimensions, HUGE_VAL);
  std::vector<double> high(cloud.dimensions, -HUGE_VAL);
  auto next = sampled.begin();
  for (std::int64_t first = 0; first < total;) {
    const Range range{first % count, std::min(slab_points, count - first % count)};
    const PointGeometry slab(array, weights, {first / count, 1}, range, true);
    for (std::int64_t point = 0; point < range.count; ++point, ++first) {
      const auto end =
          std::find_if(next, sampled.end(), [&](std::int64_t index) { return index > first; });
      for (int axis = 0; axis < cloud.dimensions; ++axis) {
        const double value = coordinate_of(slab.points(), point, axis);
        low[axis] = std::min(low[axis], value);
        high[axis] = std::max(high[axis], value);
        if (end != next) cloud.sample[axis].push_back(value);
      }
      next = end;
    }
  }
  for (int axis = 0; axis < cloud.dimensions && total > 0; ++axis)
    cloud.enclose(axis, low[axis], high[axis]);
  return cloud;
}

/// The sources, and beside them the targets.
struct Type3Geometry : PointGeometry {
  Type3Geometry(const io::Inputs& inputs, Range sets, const Piece& piece, bool is_double)
      : PointGeometry(*inputs.points, inputs.weights.get(), sets, piece.terms, is_double),
        targets(*inputs.targets, nullptr, {0, 1}, piece.outputs, is_double) {}
  [[nodiscard]] bool same_numbers(const Geometry& /*other*/) const override { return false; }

  PointGeometry targets;
};

class Type3Task : public PointTask {
 public:
  Type3Task(io::Inputs inputs, Options options, Cloud sources, Cloud targets, bool is_double)
      : PointTask(std::move(inputs), std::move(options), is_double, false),
        sources_(std::move(sources)),
        targets_(std::move(targets)) {
    validate_type3(options_, is_double);
    info_.output_shape = inputs_.target_shape;
    info_.splits_terms = info_.splits_outputs = info_.reads_any_terms = true;
    info_.chunk.outputs = inputs_.targets->chunk()[1];
    info_.description =
        fmt::format("{} points{} to {} targets, in {}D", sources_.count,
                    inputs_.sets() > 1 ? " of their own" : "", targets_.count, sources_.dimensions);
    // Each piece transforms the whole grid, and goes over its points or targets once more.
    info_.cuts_repeat_work = true;
    info_.least.terms = least_type3_piece(sources_.count);
    info_.least.outputs = least_type3_piece(targets_.count);
    info_.advice_on_memory = "split the points or targets into groups that lie closer together";
    warn_of_rounding(*inputs_.points, highest_frequencies(targets_), info_);
    warn_of_rounding(*inputs_.targets, highest_frequencies(sources_), info_);
  }

  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const Piece& piece, const run::Geometry* /*previous*/) const override {
    return std::make_shared<Type3Geometry>(inputs_, sets_of(piece.items), piece, info_.is_double);
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Device& device,
                                                        const Setting& setting) const override {
    return make_in_precision<Type3Operator>(info_.is_double, device, options(setting),
                                            design(setting));
  }

  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* /*previous*/) const override {
    const auto& sources = static_cast<const Type3Geometry&>(geometry);
    visit_as<Type3Operator>(target, [&]<typename Real>(Type3Operator<Real>& transform) {
      transform.set_points(sources.points(), sources.targets.points(), sources.weights<Real>());
    });
  }

 private:
  [[nodiscard]] run::Method plan_operator(const Setting& setting) const override {
    const Type3Design chosen = design(setting);
    Shape first_grid(sources_.dimensions, 1);
    for (const GridAxis& axis : std::span(chosen.spreading.axes).first(chosen.spreading.dimensions))
      first_grid[axis.coordinate] = axis.cells;
    run::Method method = method_for(
        describe(chosen, options(setting), sources_.dimensions, setting.hardware), first_grid);
    if (chosen.gridding) {
      method.notes.push_back(fmt::format(
          "points are spread onto {} cells, and targets read from the fine grid with width {}",
          format_shape(first_grid), chosen.evaluation.width));
    }
    method.geometry_bytes =
        static_cast<double>(setting.piece.outputs) *
        PointGeometry::bytes_per_point(*inputs_.targets, false, info_.is_double);
    return method;
  }

  /// In cycles per unit of the other cloud.
  [[nodiscard]] std::vector<double> highest_frequencies(const Cloud& cloud) const {
    const auto maps = source_maps(options_, cloud.dimensions);
    std::vector<double> frequencies(cloud.dimensions);
    for (int axis = 0; axis < cloud.dimensions; ++axis) {
      const double origin = &cloud == &sources_ ? maps[axis].origin : 0;
      frequencies[axis] = maps[axis].cycles_per_unit.high *
                          (std::fabs(cloud.centre[axis] - origin) + cloud.reach[axis]);
    }
    return frequencies;
  }

  [[nodiscard]] Type3Design design(const Setting& setting) const {
    return choose_type3_design(options(setting), sources_, targets_,
                               {info_.is_double, setting.piece.terms, setting.piece.outputs},
                               setting.hardware, setting.device_bytes);
  }

  Cloud sources_;
  Cloud targets_;
};

run::TaskOpener read_type3(Config& config) {
  PointKeys keys = PointKeys::read(config);
  keys.targets = config.datasets("input.targets");
  keys.weights = config.optional_dataset("input.weights");
  const Accuracy accuracy = Accuracy::read(config);
  const Options options = read_type3_options(config, accuracy);
  return [=](std::span<const InputFile> files) {
    return make_type3_task(keys.open(files, {}), options, accuracy);
  };
}

}  // namespace

run::TaskKind type3_task() {
  return {"type3", read_type3, point_task_keys({"input.weights", "input.targets"})};
}

std::unique_ptr<run::Task> make_type3_task(io::Inputs inputs, const Options& options,
                                           const Accuracy& accuracy) {
  Cloud sources = read_cloud(*inputs.points, inputs.weights.get());
  Cloud targets = read_cloud(*inputs.targets, nullptr);
  const bool is_double = accuracy.is_double(inputs.values->fits_single(), [&] {
    return can_keep_type3_tolerance(options, sources, targets, false);
  });
  return std::make_unique<Type3Task>(std::move(inputs), options, std::move(sources),
                                     std::move(targets), is_double);
}

}  // namespace nufft::fourier

#include "job/type3_task.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/buffer.hpp"
#include "job/exact_sum.hpp"
#include "job/finite.hpp"
#include "job/rounded_coordinates.hpp"
#include "plan/planner.hpp"
#include "transform/type3.hpp"

namespace nufft::job {
namespace {

/// Of all the sets of an array [sets, count, d], read a slab at a time.
Cloud read_cloud(const io::Array& array) {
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
    const PointGeometry slab(array, nullptr, {first / count, 1}, range, true);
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

struct Type3Geometry : Geometry {
  Type3Geometry(const io::Inputs& inputs, Range sets, const Piece& piece, bool is_double)
      : sources(*inputs.points, inputs.weights.get(), sets, piece.terms, is_double),
        targets(*inputs.targets, nullptr, {0, 1}, piece.outputs, is_double) {}

  PointGeometry sources;
  PointGeometry targets;
};

template <typename Real>
class Type3Worker : public Worker {
 public:
  Type3Worker(Device& device, const Options& options, const Type3Design& design)
      : transform_(device, options, design) {}

  void set_geometry(const Piece& /*piece*/, std::shared_ptr<const Geometry> geometry) override {
    geometry_ = std::static_pointer_cast<const Type3Geometry>(std::move(geometry));
    if (geometry_->sources.points().sets == 1) take_set(0);
  }

  Outcome compute(const Piece& piece, const void* values, void* result) override {
    const std::int64_t sets = geometry_->sources.points().sets;
    const std::int64_t batch = piece.items.count / sets;
    for (std::int64_t set = 0; set < sets; ++set) {
      if (sets > 1) take_set(set);
      transform_.execute(
          static_cast<const std::complex<Real>*>(values) + set * batch * piece.terms.count,
          static_cast<std::complex<Real>*>(result) + set * batch * piece.outputs.count, batch);
    }
    return {};
  }

 private:
  void take_set(std::int64_t set) {
    Points points = geometry_->sources.points();
    points.sets = 1;
    for (int axis = 0; axis < points.dimensions && points.count > 0; ++axis) {
      points.axes[axis] = static_cast<const std::byte*>(points.axes[axis]) +
                          set * points.count * points.stride * (points.is_double ? 8 : 4);
    }
    transform_.set_points(points, geometry_->targets.points());
    const std::span<const Real> weights = geometry_->sources.template weights<Real>();
    if (!weights.empty()) transform_.set_weights(weights.subspan(set * points.count, points.count));
  }

  Type3<Real> transform_;
  std::shared_ptr<const Type3Geometry> geometry_;
};

class Type3Task : public Task {
 public:
  Type3Task(io::Inputs inputs, Options options, const Accuracy& accuracy)
      : inputs_(std::move(inputs)),
        options_(std::move(options)),
        sources_(read_cloud(*inputs_.points)),
        targets_(read_cloud(*inputs_.targets)),
        layout_(point_layout(
            inputs_, options_,
            accuracy.is_double(inputs_.values->fits_single(), tightest_tolerance(false)))) {
    layout_.output_shape = inputs_.target_shape;
    layout_.splits_terms = layout_.splits_outputs = layout_.reads_any_terms = true;
    layout_.chunk.outputs = inputs_.targets->chunk()[1];
    layout_.description =
        fmt::format("{} points{} to {} targets, in {}D", sources_.count,
                    inputs_.sets() > 1 ? " of their own" : "", targets_.count, sources_.dimensions);
    if (accuracy.precision == Accuracy::Choice::automatic && !layout_.is_double)
      layout_.is_double = !single_will_do();
    validate_type3(options_, layout_.is_double);
    // Each piece transforms the whole grid, and goes over its points or targets once more.
    layout_.least.terms = least_type3_piece(sources_.count);
    layout_.least.outputs = least_type3_piece(targets_.count);
    layout_.advice_on_memory = "split the points or targets into groups that lie closer together";
    warn_of_rounding(*inputs_.points, highest_frequencies(targets_), layout_);
    warn_of_rounding(*inputs_.targets, highest_frequencies(sources_), layout_);
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  [[nodiscard]] Method plan(const Setting& setting) const override {
    const Type3Design chosen = design(setting);
    Shape first_grid(sources_.dimensions, 1);
    for (const GridAxis& axis : std::span(chosen.spreading.axes).first(chosen.spreading.dimensions))
      first_grid[axis.coordinate] = axis.cells;
    Method method = method_for(
        describe(chosen, options(setting), sources_.dimensions, setting.hardware), first_grid);
    if (chosen.gridding) {
      method.notes.push_back(fmt::format(
          "points are spread onto {} cells, and targets read from the fine grid with width {}",
          format_shape(first_grid), chosen.evaluation.width));
    }
    const auto sets = static_cast<double>(sets_of(layout_, {0, setting.piece.items}).count);
    method.geometry_bytes =
        sets * static_cast<double>(setting.piece.terms) *
            PointGeometry::bytes_per_point(*inputs_.points, inputs_.weights.get(),
                                           layout_.is_double) +
        static_cast<double>(setting.piece.outputs) *
            PointGeometry::bytes_per_point(*inputs_.targets, nullptr, layout_.is_double);
    return method;
  }

  [[nodiscard]] std::unique_ptr<Worker> make_worker(Device& device,
                                                    const Setting& setting) const override {
    if (layout_.is_double)
      return std::make_unique<Type3Worker<double>>(device, options(setting), design(setting));
    return std::make_unique<Type3Worker<float>>(device, options(setting), design(setting));
  }

  [[nodiscard]] std::shared_ptr<const Geometry> read_geometry(
      const Piece& piece, const Geometry* /*previous*/) const override {
    return std::make_shared<Type3Geometry>(inputs_, sets_of(layout_, piece.items), piece,
                                           layout_.is_double);
  }

  void read_values(const Piece& piece, void* values) const override {
    read_values(piece, values, layout_.is_double);
  }

  [[nodiscard]] std::vector<std::complex<double>> exact(
      Device& device, const Piece& piece, std::span<const std::int64_t> outputs) const override {
    if (outputs.empty()) return {};
    const Piece reaching{piece.items, piece.terms, {0, std::ranges::max(outputs) + 1}};
    const Type3Geometry geometry(inputs_, sets_of(layout_, piece.items), reaching, true);
    const Buffer<std::complex<double>> values(device, piece.items.count * piece.terms.count);
    read_values(piece, values.data(), true);
    auto sum = direct_sum_for<double, double>(options_, geometry.sources.points(),
                                              geometry.targets.points());
    sum.vectors = piece.items.count / sum.points.sets;
    return sum_selected(device, sum, geometry.sources.weights<double>(), values.span(), outputs);
  }

  [[nodiscard]] std::vector<Gridding> griddings(const Setting& setting,
                                                const Geometry& geometry) const override {
    const Type3Design chosen = design(setting);
    if (!chosen.gridding) return {};
    const auto& clouds = static_cast<const Type3Geometry&>(geometry);
    Gridding sources = gridding_over(clouds.sources, chosen.spreading, Gridding::Input::at_points);
    Gridding targets = gridding_over(clouds.targets, chosen.evaluation, Gridding::Input::none);
    sources.label = "points";
    sources.has_fft = false;
    targets.label = "targets";
    return {sources, targets};
  }

 private:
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

  /// `strict`, `width`, `oversampling` and points at the rims can put a tolerance beyond it.
  [[nodiscard]] bool single_will_do() const {
    try {
      validate_type3(options_, false);
      static_cast<void>(
          design({.piece = {1, sources_.count, targets_.count}, .device_bytes = 0x1p60}));
    } catch (const InputError&) {
      return false;
    } catch (const ResourceError&) {
      return true;  // Planning for the real device will tell what is needed.
    }
    return true;
  }

  [[nodiscard]] Options options(const Setting& setting) const {
    Options result = options_for(options_, setting);
    result.batch = workload_of(layout_, setting.piece.items, 0).batch;
    return result;
  }

  [[nodiscard]] Type3Design design(const Setting& setting) const {
    return choose_type3_design(options(setting), sources_, targets_,
                               {layout_.is_double, setting.piece.terms, setting.piece.outputs},
                               setting.hardware, setting.device_bytes);
  }

  void read_values(const Piece& piece, void* values, bool is_double) const {
    read_finite(*inputs_.values,
                {{piece.items.first, piece.terms.first}, {piece.items.count, piece.terms.count}},
                {.is_double = is_double, .is_complex = true}, values, {"item", "point"});
  }

  io::Inputs inputs_;
  Options options_;
  Cloud sources_;
  Cloud targets_;
  Layout layout_;
};

}  // namespace

std::unique_ptr<Task> make_type3_task(io::Inputs inputs, const Options& options,
                                      const Accuracy& accuracy) {
  return std::make_unique<Type3Task>(std::move(inputs), options, accuracy);
}

TaskOpener read_type3(Config& config) {
  PointKeys keys = PointKeys::read(config);
  keys.targets = config.datasets("input.targets");
  keys.weights = config.optional_dataset("input.weights");
  const Accuracy accuracy = Accuracy::read(config);
  const Options options = read_type3_options(config, accuracy);
  return [=](std::span<const InputFile> files) {
    return make_type3_task(keys.open(files, {}), options, accuracy);
  };
}

}  // namespace nufft::job

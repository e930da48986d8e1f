#include "job/transform_task.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "backend/buffer.hpp"
#include "job/density.hpp"
#include "job/exact_sum.hpp"
#include "job/finite.hpp"
#include "transform/transform.hpp"

namespace nufft::job {
namespace {

template <typename Real>
class TransformWorker : public Worker {
 public:
  TransformWorker(Device& device, const Options& options, const Design& design, bool is_type2)
      : transform_(device, options, design.gridding ? std::optional(design.grid) : std::nullopt),
        is_type2_(is_type2) {}

  void set_geometry(const Piece& /*piece*/, std::shared_ptr<const Geometry> geometry) override {
    const auto next = std::static_pointer_cast<const PointGeometry>(std::move(geometry));
    const auto previous = std::exchange(geometry_, nullptr);
    if (!previous || !previous->same_numbers(*next)) {
      next->naming_errors([&] { transform_.set_points(next->points()); });
      transform_.set_weights(next->weights<Real>());
    }
    geometry_ = next;
  }

  Outcome compute(const Piece& piece, const void* values, void* result) override {
    const auto* input = static_cast<const std::complex<Real>*>(values);
    auto* output = static_cast<std::complex<Real>*>(result);
    const std::int64_t batch = piece.items.count / geometry_->points().sets;
    if (is_type2_) {
      transform_.type2(input, output, batch);
    } else {
      transform_.type1(input, output, batch);
    }
    return {};
  }

 private:
  Transform<Real> transform_;
  bool is_type2_;
  std::shared_ptr<const PointGeometry> geometry_;
};

std::string describe_shapes(const io::Inputs& inputs, const Shape& modes, bool is_type2) {
  const std::string points =
      fmt::format("{} points{}", inputs.point_count(), inputs.sets() > 1 ? " of their own" : "");
  const std::string grid = fmt::format("{} modes", format_shape(modes));
  return fmt::format("{} to {}", is_type2 ? grid : points, is_type2 ? points : grid);
}

TaskOpener read_transform(Config& config, bool is_type2) {
  PointKeys keys = PointKeys::read(config);
  if (!is_type2) keys.weights = config.optional_dataset("input.weights");
  const Accuracy accuracy = Accuracy::read(config);
  const Options options = read_transform_options(config, accuracy, is_type2);
  const DensityKeys density = is_type2 ? DensityKeys{} : DensityKeys::read(config);
  return [=](std::span<const InputFile> files) {
    io::Inputs inputs = keys.open(files, options.modes, is_type2);
    const bool is_double = needs_double(accuracy, options, *inputs.values);
    return density.apply(std::move(inputs), options, is_double, [&](io::Inputs weighted) {
      return std::make_unique<TransformTask>(std::move(weighted), options, is_type2, is_double);
    });
  };
}

}  // namespace

TaskOpener read_type1(Config& config) { return read_transform(config, false); }
TaskOpener read_type2(Config& config) { return read_transform(config, true); }

TransformTask::TransformTask(io::Inputs inputs, Options options, bool is_type2, bool is_double)
    : inputs_(std::move(inputs)), options_(std::move(options)), is_type2_(is_type2) {
  layout_ = point_layout(inputs_, options_, is_double);
  layout_.splits_terms = !is_type2;
  layout_.splits_outputs = is_type2;
  layout_.reads_any_terms = true;
  layout_.description = describe_shapes(inputs_, options_.modes, is_type2);
  if (!is_type2) return;
  layout_.output_shape = inputs_.point_shape;
  layout_.chunk.outputs = inputs_.points->chunk()[1];
  layout_.preview = PreviewStyle::magnitude;
}

Workload TransformTask::workload(const Extent& piece) const {
  return workload_of(layout_, piece.items, is_type2_ ? piece.outputs : piece.terms);
}

Options TransformTask::options(const Setting& setting) const {
  Options result = options_for(options_, setting);
  result.batch = workload(setting.piece).batch;
  result.expected_points = workload(setting.piece).points;
  return result;
}

Design TransformTask::design(const Setting& setting) const {
  const auto choose = [&](double bytes) {
    return choose_design(options(setting), workload(setting.piece), setting.hardware, bytes);
  };
  const Design design = choose(setting.device_bytes);
  // A large job is better refused, with the memory that its grid needs, than summed for hours.
  constexpr double most_terms_for_lack_of_memory = 1e9;
  const Extent all = layout_.extent();
  const double terms = static_cast<double>(all.items) * static_cast<double>(all.terms) *
                       static_cast<double>(all.outputs);
  if (design.gridding || terms <= most_terms_for_lack_of_memory) return design;
  return choose(std::numeric_limits<double>::max());
}

Method TransformTask::plan(const Setting& setting) const {
  const PlanInfo info = describe(design(setting), options(setting), setting.hardware);
  Method method = method_for(info, options_.modes);
  const Workload work = workload(setting.piece);
  method.geometry_bytes =
      static_cast<double>(work.sets) * static_cast<double>(work.points) *
      PointGeometry::bytes_per_point(*inputs_.points, inputs_.weights.get(), work.is_double);
  return method;
}

std::unique_ptr<Worker> TransformTask::make_worker(Device& device, const Setting& setting) const {
  if (layout_.is_double) {
    return std::make_unique<TransformWorker<double>>(device, options(setting), design(setting),
                                                     is_type2_);
  }
  return std::make_unique<TransformWorker<float>>(device, options(setting), design(setting),
                                                  is_type2_);
}

bool TransformTask::can_reuse(const Worker& worker) const {
  return layout_.is_double ? dynamic_cast<const TransformWorker<double>*>(&worker) != nullptr
                           : dynamic_cast<const TransformWorker<float>*>(&worker) != nullptr;
}

std::shared_ptr<const Geometry> TransformTask::read_geometry(const Piece& piece,
                                                             const Geometry* /*previous*/) const {
  return std::make_shared<PointGeometry>(
      *inputs_.points, inputs_.weights.get(), sets_of(layout_, piece.items),
      is_type2_ ? piece.outputs : piece.terms, layout_.is_double);
}

void TransformTask::read_values(const Piece& piece, void* values) const {
  read_values(piece, values, layout_.is_double);
}

void TransformTask::read_values(const Piece& piece, void* values, bool is_double) const {
  read_finite(*inputs_.values,
              {{piece.items.first, piece.terms.first}, {piece.items.count, piece.terms.count}},
              {.is_double = is_double, .is_complex = true}, values,
              {"item", is_type2_ ? "index" : "point"});
}

std::vector<std::complex<double>> TransformTask::exact(
    Device& device, const Piece& piece, std::span<const std::int64_t> outputs) const {
  using Complex = std::complex<double>;
  if (outputs.empty() || piece.items.count == 0) return {};
  Range range = piece.terms;
  std::vector<std::int64_t> selection(outputs.begin(), outputs.end());
  if (is_type2_) {
    const auto [least, most] = std::ranges::minmax(outputs);
    range = {least, most - least + 1};
    for (std::int64_t& output : selection) output -= least;
  }
  const PointGeometry geometry(*inputs_.points, inputs_.weights.get(),
                               sets_of(layout_, piece.items), range, true);
  geometry.naming_errors(
      [&] { require_usable(device, geometry.points(), coordinate_maps(options_), "points"); });
  const Buffer<Complex> values(device, piece.items.count * piece.terms.count);
  read_values(piece, values.data(), true);

  auto sum = direct_sum_for<double, double>(options_, geometry.points());
  sum.towards_points = is_type2_;
  if (is_type2_) sum.sign = -sum.sign;
  sum.vectors = piece.items.count / geometry.points().sets;
  return sum_selected(device, sum, geometry.weights<double>(), values.span(), selection);
}

std::vector<Gridding> TransformTask::griddings(const Setting& setting,
                                               const Geometry& geometry) const {
  return {gridding_over(static_cast<const PointGeometry&>(geometry), design(setting).grid,
                        is_type2_ ? Gridding::Input::at_modes : Gridding::Input::at_points)};
}

}  // namespace nufft::job

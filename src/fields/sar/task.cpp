#include "fields/sar/task.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fields/sar/library/radar_operator.hpp"
#include "io/finite.hpp"
#include "operator/precision.hpp"

namespace nufft::sar {

namespace {

using run::Method;
using run::Piece;
using run::Range;
using run::Setting;

/// Pulses or pixels whose geometry is read at a time, where no piece says how many.
constexpr std::int64_t survey_step = 1 << 14;

/// Successive pieces share whichever of the two has not changed.
struct RadarGeometry : run::Geometry {
  Range terms;
  std::shared_ptr<const std::vector<Pulse>> pulses;
  std::shared_ptr<const PixelNumbers> pixels;
};

Problem survey_problem(const BackprojectInputs& inputs, const BackprojectionOptions& options) {
  Problem problem{Survey(options.skip_invalid, inputs.names()), Band(inputs.frequencies, options),
                  options};
  const std::int64_t pixels = checked_product(inputs.image_shape, "the image");
  const std::int64_t step = inputs.is_flat() ? pixels : round_up(survey_step, inputs.columns());
  for (std::int64_t first = 0; first < pixels; first += step) {
    problem.survey.add_pixels(inputs.read_pixels({first, std::min(step, pixels - first)}).part());
  }
  for (std::int64_t first = 0; first < inputs.pulse_count(); first += survey_step) {
    const Range pulses{first, std::min(survey_step, inputs.pulse_count() - first)};
    problem.survey.add_pulses(inputs.read_pulses(pulses).part());
  }
  return problem;
}

std::vector<std::string> warnings_for(const Problem& problem) {
  const Survey& survey = problem.survey;
  const Band& band = problem.band;
  std::vector<std::string> warnings;
  if (survey.skipped_pulses > 0) {
    warnings.push_back(fmt::format("skipped {} of {} pulses, whose geometry is not finite",
                                   survey.skipped_pulses, survey.pulses));
  }
  if (survey.skipped_pixels > 0) {
    warnings.push_back(
        fmt::format("skipped {} of {} pixels, whose position is not finite; they are 0",
                    survey.skipped_pixels, survey.pixels));
  }
  if (survey.passes(band.unambiguous_range())) {
    warnings.push_back(fmt::format(
        "some pixels lie beyond the unambiguous range of {:.5g} m (half of it before and after a "
        "reference range), where the image repeats",
        band.unambiguous_range()));
  }
  if (band.highest < 1e3) {
    warnings.push_back(fmt::format("the highest frequency is {:g} Hz; frequencies must be in hertz",
                                   band.highest));
  }
  return warnings;
}

class BackprojectTask : public run::Task {
 public:
  BackprojectTask(BackprojectInputs inputs, const BackprojectionOptions& options,
                  const Accuracy& accuracy)
      : inputs_(std::move(inputs)), problem_(survey_problem(inputs_, options)) {
    info_.output_shape = inputs_.image_shape;
    info_.terms = inputs_.pulse_count();
    info_.values_per_term = problem_.band.size();
    info_.is_double = accuracy.is_double(inputs_.arrays.values->fits_single(), [&] {
      return can_keep_tolerance(problem_.survey, problem_.band, options, false);
    });
    info_.tolerance = options.tolerance;
    info_.promises_tolerance = options.interpolation == Interpolation::kaiser_bessel;
    info_.agreement = backend_agreement(options, info_.is_double);
    info_.splits_terms = info_.splits_outputs = info_.reads_any_terms = true;
    info_.multiple.outputs = inputs_.columns();
    info_.chunk = {1, inputs_.arrays.values->chunk()[0], inputs_.columns() * pixel_tile(true).rows};
    const Scene& grid = inputs_.arrays.grid;
    if (!inputs_.arrays.pixels)
      info_.axes = {{"y", "m", grid.y.start, grid.y.step}, {"x", "m", grid.x.start, grid.x.step}};
    info_.preview = {.decibels = 50, .y_upward = grid.y.step >= 0, .x_leftward = grid.x.step < 0};
    info_.description = fmt::format("{} pulses of {} frequencies to {} pixels", info_.terms,
                                    info_.values_per_term, format_shape(inputs_.image_shape));
    info_.warnings = warnings_for(problem_);
    const auto add_new = [](auto& list, const auto& more) {
      for (const auto& each : more) {
        if (std::ranges::count(list, each) == 0) list.push_back(each);
      }
    };
    for (const io::ArrayPointer& array : inputs_.all_arrays()) {
      add_new(info_.notes, array->notes());
      add_new(info_.files, array->files());
    }
  }

  [[nodiscard]] const run::TaskInfo& info() const override { return info_; }

  [[nodiscard]] Method plan(const Setting& setting) const override {
    const Design chosen = design(setting);
    const auto pixels = static_cast<double>(setting.piece.outputs);
    Method method{
        .gridding = chosen.gridding,
        .device_bytes = footprint(chosen, setting, setting.hardware).bytes,
        .geometry_bytes =
            static_cast<double>(setting.piece.terms) * (sizeof(Pulse) + 9 * sizeof(double)) +
            pixels * problem_.survey.coordinates_per_pixel * sizeof(double) +
            (chosen.gridding ? 0 : pixels * sizeof(ExactPoint))};
    if (!chosen.gridding) return method;
    method.width = chosen.width;
    method.fine_grid = {chosen.cells};
    method.oversampling = {chosen.oversampling};
    if (chosen.beta != 0) method.beta = {chosen.beta};
    method.predicted_error = chosen.predicted_error;
    method.notes = {fmt::format("range profiles by {}, degree {} in each cell, {}",
                                chosen.period != 0 ? "FFT" : "NUFFT", chosen.terms - 1,
                                chosen.tiled ? "ranges by a cubic per tile" : "exact ranges")};
    return method;
  }

  [[nodiscard]] std::shared_ptr<run::Geometry> read_geometry(
      const Piece& piece, const run::Geometry* previous) const override {
    const auto* known = static_cast<const RadarGeometry*>(previous);
    auto geometry = std::make_shared<RadarGeometry>();
    geometry->terms = piece.terms;
    geometry->pulses = known != nullptr && known->terms == piece.terms
                           ? known->pulses
                           : std::make_shared<std::vector<Pulse>>(read_pulses(piece.terms));
    geometry->pixels = known != nullptr && known->pixels->range == piece.outputs
                           ? known->pixels
                           : std::make_shared<PixelNumbers>(inputs_.read_pixels(piece.outputs));
    return geometry;
  }

  /// A pulse that is skipped may hold anything, and reads as zeros.
  void read_values(const Piece& piece, Vectors values) const override {
    const Range pulses = piece.terms;
    const io::Element element{.is_double = values.is_double(), .is_complex = true};
    const std::int64_t tones = problem_.band.size();
    auto* bytes = static_cast<std::byte*>(values.data());
    const auto row = [&](std::int64_t pulse) { return bytes + pulse * tones * element.bytes(); };
    const std::vector<Pulse> geometry =
        problem_.survey.skipped_pulses > 0 ? read_pulses(pulses) : std::vector<Pulse>{};
    for (std::int64_t first = 0, end = 0; first < pulses.count; first = ++end) {
      while (end < pulses.count && (geometry.empty() || geometry[end].amplitude != 0)) ++end;
      read_finite(*inputs_.arrays.values, {{pulses.first + first, 0}, {end - first, tones}},
                  element, row(first), {"pulse", "frequency"});
      if (end < pulses.count) std::fill(row(end), row(end + 1), std::byte{});
    }
  }

  [[nodiscard]] std::unique_ptr<Operator> make_operator(Device& device,
                                                        const Setting& setting) const override {
    const Design chosen = design(setting);
    return make_in_precision<RadarOperator>(info_.is_double, device, problem_, chosen,
                                            footprint(chosen, setting, device.hardware()));
  }

  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* previous) const override {
    const auto& next = static_cast<const RadarGeometry&>(geometry);
    const auto* known = static_cast<const RadarGeometry*>(previous);
    visit_as<RadarOperator>(target, [&](auto& radar) {
      if (known == nullptr || known->pixels != next.pixels) radar.set_pixels(next.pixels->part());
      if (known == nullptr || known->pulses != next.pulses) radar.set_pulses(*next.pulses);
    });
  }

 private:
  [[nodiscard]] Design design(const Setting& setting) const {
    BackprojectionOptions options = problem_.options;
    if (setting.direct) options.compute.backend = Backend::direct;
    return choose_design(problem_.survey, problem_.band, options, info_.is_double,
                         setting.hardware);
  }

  [[nodiscard]] Footprint footprint(const Design& chosen, const Setting& setting,
                                    const Hardware& hardware) const {
    // A piece of few pulses is better than a large one that leaves room for only a few at a time.
    constexpr std::int64_t least_block = 32;
    return choose_footprint(
        problem_, chosen, hardware,
        {setting.piece.terms, setting.piece.outputs, setting.device_bytes, least_block});
  }

  [[nodiscard]] std::vector<Pulse> read_pulses(Range pulses) const {
    return make_pulses(inputs_.read_pulses(pulses).part(), problem_.survey.centre(),
                       problem_.options);
  }

  BackprojectInputs inputs_;
  Problem problem_;
  run::TaskInfo info_;
};

run::TaskOpener read_backproject(Config& config) {
  return [keys = BackprojectKeys::read(config)](std::span<const InputFile> files) {
    return make_backproject_task({keys, files}, keys.options, keys.accuracy);
  };
}

}  // namespace

run::TaskKind backproject_task() {
  return {"backproject", read_backproject, BackprojectKeys::all()};
}

std::unique_ptr<run::Task> make_backproject_task(BackprojectInputs inputs,
                                                 const BackprojectionOptions& options,
                                                 const Accuracy& accuracy) {
  return std::make_unique<BackprojectTask>(std::move(inputs), options, accuracy);
}

}  // namespace nufft::sar

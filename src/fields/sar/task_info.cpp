#include "fields/sar/task_info.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fields/sar/map/crs.hpp"
#include "run/penalised.hpp"

namespace nufft::sar {
namespace {

void add_findings(const RadarInputs& inputs, const Problem& problem, run::TaskInfo& info) {
  const Survey& survey = problem.survey;
  const Band& band = problem.band;
  info.warnings = inputs.warnings;
  if (survey.skipped_pulses > inputs.marked_pulses) {
    info.warnings.push_back(fmt::format("skipped {} of {} pulses, whose geometry is not finite",
                                        survey.skipped_pulses - inputs.marked_pulses,
                                        survey.pulses));
  }
  if (survey.skipped_pixels > 0 && inputs.marks_pixels) {
    info.notes.push_back(fmt::format(
        "masked {} of {} pixels, which lie outside the image area or have no height; they are 0",
        survey.skipped_pixels, survey.pixels));
  } else if (survey.skipped_pixels > 0) {
    info.warnings.push_back(
        fmt::format("skipped {} of {} pixels, whose position is not finite; they are 0",
                    survey.skipped_pixels, survey.pixels));
  }
  if (survey.passes(band.unambiguous_range())) {
    info.warnings.push_back(fmt::format(
        "some pixels lie beyond the unambiguous range of {:.5g} m (half of it before and after a "
        "reference range), where the image repeats",
        band.unambiguous_range()));
  }
  if (band.highest < 1e3) {
    info.warnings.push_back(fmt::format(
        "the highest frequency is {:g} Hz; frequencies must be in hertz", band.highest));
  }
}

void describe_projection(const RadarInputs& inputs, const Problem& problem, run::TaskInfo& info) {
  const std::int64_t tones = problem.band.size();
  info.output_shape = {inputs.pulse_count(), tones};
  info.terms = problem.survey.pixels;
  info.multiple = {1, inputs.columns(), tones};
  info.chunk = {1, inputs.columns() * PixelSquares::edge, tones};
  info.description = fmt::format("{} pixels to {} pulses of {} frequencies",
                                 format_shape(inputs.image_shape), inputs.pulse_count(), tones);
}

void describe_image(const RadarInputs& inputs, const Problem& problem, const ImagingKeys& keys,
                    run::TaskInfo& info) {
  info.output_shape = inputs.image_shape;
  info.terms = inputs.pulse_count();
  info.values_per_term = problem.band.size();
  info.multiple.outputs = inputs.columns();
  info.chunk = {1, inputs.arrays.values->chunk()[0], inputs.columns() * pixel_tile(true).rows};
  const Scene& grid = inputs.arrays.grid;
  if (grid.x.count != 0)
    info.axes = {{"y", inputs.unit, grid.y.start, grid.y.step},
                 {"x", inputs.unit, grid.x.start, grid.x.step}};
  info.preview = {.decibels = 50, .y_upward = grid.y.step >= 0, .x_leftward = grid.x.step < 0};
  info.description = fmt::format("{} pulses of {} frequencies to {} pixels", info.terms,
                                 info.values_per_term, format_shape(inputs.image_shape));
  if (keys.solver) {
    if (keys.is_proximal()) {
      run::add_objective(info, *keys.solver);
    } else {
      info.invert(*keys.solver);
    }
    info.splits_terms = info.splits_outputs = false;
  }
  if (keys.autofocus) info.extras.push_back({"/phase_correction", {inputs.pulse_count()}});
}

/// What would otherwise show only once the image has been computed.
void require_writable_map(const RadarInputs& inputs, const ImagingKeys& keys) {
  if (const Crs map(inputs.crs, "image.crs"); !map.epsg_code && map.esri_text.empty()) {
    throw InputError(
        "image.crs cannot be stored in a GeoTIFF; give it by its EPSG code, or without +towgs84");
  }
  if (keys.looks[0] > inputs.image_shape[0] || keys.looks[1] > inputs.image_shape[1]) {
    throw InputError(fmt::format("output.looks is {}, but the image has only {} pixels",
                                 format_shape(keys.looks), format_shape(inputs.image_shape)));
  }
}

}  // namespace

run::TaskInfo describe_task(const RadarInputs& inputs, const Problem& problem,
                            const ImagingKeys& keys) {
  if (keys.writes_geotiff) require_writable_map(inputs, keys);
  if (inputs.marks_pixels && problem.survey.skipped_pixels == problem.survey.pixels) {
    throw InputError("every pixel is masked: the terrain model has no data under the image");
  }
  const BackprojectionOptions& options = problem.options;
  run::TaskInfo info{.direction = keys.direction};
  info.is_double = keys.accuracy.is_double(inputs.arrays.values->fits_single(), [&] {
    return can_keep_tolerance(problem.survey, problem.band, options, false);
  });
  info.tolerance = options.tolerance;
  info.promises_tolerance = options.interpolation == Interpolation::kaiser_bessel;
  info.agreement = backend_agreement(options, info.is_double);
  info.splits_terms = info.splits_outputs = info.reads_any_terms = true;
  if (keys.direction == Direction::forward) {
    describe_projection(inputs, problem, info);
  } else {
    describe_image(inputs, problem, keys, info);
  }
  info.notes = inputs.notes;
  add_findings(inputs, problem, info);
  const auto add_new = [](auto& list, const auto& more) {
    for (const auto& each : more) {
      if (std::ranges::count(list, each) == 0) list.push_back(each);
    }
  };
  for (const io::ArrayPointer& array : inputs.all_arrays()) {
    add_new(info.notes, array->notes());
    add_new(info.files, array->files());
  }
  return info;
}

}  // namespace nufft::sar

#include "fields/sar/focus.hpp"

#include <algorithm>

#include "fields/sar/library/autofocus.hpp"
#include "transform/staging.hpp"

namespace nufft::sar {
namespace {

constexpr std::int64_t focus_edge = 1024;
/// Phases good to a few hundredths of a radian need no better image than this.
constexpr double focus_tolerance = 3e-2;

std::int64_t focus_part_pulses(const Problem& problem) {
  return std::clamp<std::int64_t>((1 << 19) / problem.band.size(), 1, max_block_pulses);
}

/// At most `focus_edge` squared pixels from the middle of the image, as a list.
PixelNumbers middle_pixels(const RadarInputs& inputs, std::int64_t pixels) {
  const std::int64_t all_columns = inputs.columns(), all_rows = pixels / all_columns;
  const std::int64_t most = focus_edge * focus_edge;
  const std::int64_t columns = std::min(all_columns, std::max(focus_edge, most / all_rows));
  const std::int64_t rows = std::min(all_rows, most / columns);
  PixelNumbers middle{{0, rows * columns}, {}, columns, {}, {}, {}};
  const std::int64_t step = columns == all_columns ? rows : 1;
  for (std::int64_t row = (all_rows - rows) / 2; row < (all_rows - rows) / 2 + rows; row += step) {
    const PixelNumbers numbers = inputs.read_pixels({row * all_columns, step * all_columns});
    const ScenePart part = numbers.part();
    for (std::int64_t index = 0; index < step * columns; ++index) {
      const ExactPoint point = part.point((all_columns - columns) / 2 + index);
      middle.pixels.insert(middle.pixels.end(), {point.x.high, point.y.high, point.z.high});
      if (!numbers.dwell.empty()) middle.dwell.push_back(point.dwell);
    }
  }
  return middle;
}

BackprojectionOptions focus_options(BackprojectionOptions options) {
  options.tolerance = focus_tolerance;
  options.interpolation = Interpolation::kaiser_bessel;
  options.width = 0;
  options.oversampling = 0;
  return options;
}

ImagingPlan plan_focus(const Problem& problem, const Hardware& hardware) {
  return choose_plan(problem, false, hardware,
                     {.pulses = focus_part_pulses(problem),
                      .pixels = std::min(problem.survey.pixels, focus_edge * focus_edge),
                      .available_bytes = hardware.is_gpu ? 0x1p29 : 0x1p26,
                      .projects = true});
}

}  // namespace

double focus_bytes(const Problem& whole, const Hardware& hardware) {
  const Footprint footprint =
      plan_focus({whole.survey, whole.band, focus_options(whole.options)}, hardware).footprint;
  const auto pixels = static_cast<double>(std::min(whole.survey.pixels, focus_edge * focus_edge));
  return footprint.bytes + footprint.projection_bytes + 64 * pixels +
         32 * static_cast<double>(focus_part_pulses(whole) * whole.band.size()) +
         static_cast<double>(whole.survey.pulses) * (sizeof(Pulse) + 128);
}

std::vector<double> focus(Device& device, const RadarInputs& inputs, const Problem& whole) {
  const PixelNumbers pixels = middle_pixels(inputs, whole.survey.pixels);
  Problem problem{Survey(true), whole.band, focus_options(whole.options)};
  problem.survey.add_pixels(pixels.part());
  if (problem.survey.skipped_pixels == problem.survey.pixels) {
    throw InputError("autofocus looks at the middle of the image, but every pixel there is masked");
  }
  inputs.survey_pulses(problem.survey);
  const ImagingPlan plan = plan_focus(problem, device.hardware());
  Imager<float> imager(device, problem, plan.design, plan.footprint);
  imager.set_pixels(pixels.part());

  std::vector<std::complex<float>> samples;
  Staging<std::complex<float>> staging(device);
  const auto read = [&](std::int64_t first, std::int64_t count) {
    samples.resize(count * problem.band.size());
    inputs.read_samples({first, count}, problem, samples.data());
    imager.set_frequencies(
        inputs.read_frequencies({first, count}, problem.options.frequency_model));
    return staging.input(samples);
  };
  return find_phase_correction<float>(imager,
                                      inputs.read_pulses({0, inputs.pulse_count()}, problem),
                                      focus_part_pulses(problem), read);
}

}  // namespace nufft::sar

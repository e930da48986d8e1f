#include "fields/sar/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "io/finite.hpp"

namespace nufft::sar {
namespace {

/// Pulses, pixels or frequencies that are read at a time, where no piece says how many.
constexpr std::int64_t survey_step = 1 << 14;

/// Some of the first axis, and all of any other.
std::vector<double> read_range(const io::ArrayPointer& array, run::Range range) {
  if (!array) return {};
  Shape start(array->rank(), 0);
  Shape count = array->shape();
  start[0] = range.first;
  count[0] = range.count;
  std::vector<double> numbers(checked_product(count, array->name()));
  array->read(start, count, std::span(numbers));
  return numbers;
}

/// The geometry of some pulses, in host memory.
struct PulseNumbers {
  PulseNumbers(const RadarArrays& arrays, run::Range pulses)
      : first(pulses.first),
        total(arrays.positions->shape()[0]),
        positions(read_range(arrays.positions, pulses)),
        receiver_positions(read_range(arrays.receiver_positions, pulses)),
        reference_range(read_range(arrays.reference_range, pulses)),
        range_correction(read_range(arrays.range_correction, pulses)),
        phase_correction(read_range(arrays.phase_correction, pulses)) {}

  [[nodiscard]] AperturePart part() const {
    return {
        {{}, positions, receiver_positions, reference_range, range_correction, phase_correction},
        first,
        total};
  }

  std::int64_t first, total;
  std::vector<double> positions, receiver_positions;
  std::vector<double> reference_range, range_correction, phase_correction;
};

}  // namespace

ScenePart PixelNumbers::part() const {
  return {{grid.x, grid.y, grid.z, heights, pixels}, range.first, range.count, columns, dwell};
}

Problem RadarInputs::survey(BackprojectionOptions options) const {
  options.sign = sign.value_or(options.sign);
  Problem problem{Survey(options.skip_invalid, names()), Band(frequencies, options), options};
  problem.survey.skips_pulses = options.skip_invalid || marked_pulses > 0;
  problem.survey.skips_pixels = options.skip_invalid || marks_pixels;
  const std::int64_t pixels = checked_product(image_shape, "the image");
  const std::int64_t step =
      !arrays.heights && !arrays.pixels ? pixels : round_up(survey_step, columns());
  for (std::int64_t first = 0; first < pixels; first += step) {
    const run::Range range{first, std::min(step, pixels - first)};
    const PixelNumbers numbers{range,
                               arrays.grid,
                               columns(),
                               read_range(arrays.heights, range),
                               read_range(arrays.pixels, range),
                               {}};
    problem.survey.add_pixels(numbers.part());
  }
  problem.survey.has_dwell = arrays.dwell_at != nullptr;
  survey_pulses(problem.survey);
  const std::int64_t rows = divide_up(survey_step, problem.band.size());
  for (std::int64_t first = 0; arrays.pulse_frequencies && first < pulse_count(); first += rows) {
    const std::vector<double> hertz =
        read_frequencies({first, std::min(rows, pulse_count() - first)}, options.frequency_model);
    for (std::int64_t row = 0; row * problem.band.size() < std::ssize(hertz); ++row) {
      validate_frequencies(
          std::span(hertz).subspan(row * problem.band.size(), problem.band.size()),
          fmt::format("pulse {} of {}", first + row, arrays.pulse_frequencies->name()));
    }
    problem.band.include(hertz);
  }
  return problem;
}

void RadarInputs::survey_pulses(Survey& survey) const {
  for (std::int64_t first = 0; first < pulse_count(); first += survey_step) {
    survey.add_pulses(
        PulseNumbers(arrays, {first, std::min(survey_step, pulse_count() - first)}).part());
  }
}

std::vector<Pulse> RadarInputs::read_pulses(run::Range pulses, const Problem& problem) const {
  return make_pulses(PulseNumbers(arrays, pulses).part(), problem.survey.centre(), problem.options);
}

std::vector<double> RadarInputs::read_frequencies(run::Range pulses, FrequencyModel model) const {
  std::vector<double> hertz = read_range(arrays.pulse_frequencies, pulses);
  apply_frequency_model(hertz, std::ssize(frequencies), model);
  return hertz;
}

PixelNumbers RadarInputs::read_pixels(run::Range pixels) const {
  PixelNumbers numbers{pixels,
                       arrays.grid,
                       columns(),
                       read_range(arrays.heights, pixels),
                       read_range(arrays.pixels, pixels),
                       {}};
  if (!arrays.dwell_at) return numbers;
  numbers.dwell.resize(pixels.count);
  for (std::int64_t index = 0; index < pixels.count; ++index) {
    const Vector3 position{numbers.pixels[3 * index], numbers.pixels[3 * index + 1],
                           numbers.pixels[3 * index + 2]};
    if (is_valid_position(position)) numbers.dwell[index] = arrays.dwell_at(position);
  }
  return numbers;
}

void RadarInputs::read_samples(run::Range pulses, const Problem& problem, Vectors values) const {
  const io::Element element{.is_double = values.is_double(), .is_complex = true};
  const std::int64_t tones = problem.band.size();
  auto* bytes = static_cast<std::byte*>(values.data());
  const auto row = [&](std::int64_t pulse) { return bytes + pulse * tones * element.bytes(); };
  const std::vector<Pulse> geometry =
      problem.survey.skipped_pulses > 0 ? read_pulses(pulses, problem) : std::vector<Pulse>{};
  for (std::int64_t first = 0, end = 0; first < pulses.count; first = ++end) {
    while (end < pulses.count && (geometry.empty() || geometry[end].amplitude != 0)) ++end;
    read_finite(*arrays.values, {{pulses.first + first, 0}, {end - first, tones}}, element,
                row(first), {"pulse", "frequency"});
    if (end < pulses.count) std::fill(row(end), row(end + 1), std::byte{});
  }
}

void RadarInputs::read_image(run::Range pixels, const Problem& problem, Vectors values) const {
  const io::Element element{.is_double = values.is_double(), .is_complex = true};
  read_finite(*arrays.values, {{pixels.first}, {pixels.count}}, element, values.data(), {"pixel"},
              [&] {
                if (problem.survey.skipped_pixels == 0) return;
                const PixelNumbers numbers = read_pixels(pixels);
                for (std::int64_t index = 0; index < pixels.count; ++index) {
                  if (!std::isnan(numbers.part().point(index).x.high)) continue;
                  std::fill_n(static_cast<std::byte*>(values.data()) + index * element.bytes(),
                              element.bytes(), std::byte{});
                }
              });
}

ArrayNames RadarInputs::names() const {
  const auto name = [](const io::ArrayPointer& array) { return array ? array->name() : ""; };
  return {name(arrays.pixels),           name(arrays.heights),
          name(arrays.positions),        name(arrays.receiver_positions),
          name(arrays.reference_range),  name(arrays.range_correction),
          name(arrays.phase_correction), "backprojection.skip_invalid = true"};
}

std::vector<io::ArrayPointer> RadarInputs::all_arrays() const {
  std::vector<io::ArrayPointer> all = other_arrays_;
  all.insert(all.end(),
             {arrays.values, arrays.positions, arrays.receiver_positions, arrays.reference_range,
              arrays.range_correction, arrays.phase_correction, arrays.heights, arrays.pixels});
  std::erase(all, nullptr);
  return all;
}

}  // namespace nufft::sar

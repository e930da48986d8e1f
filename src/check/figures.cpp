#include "check/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/noise.hpp"
#include "io/views.hpp"
#include "math/kaiser_bessel.hpp"
#include "operator/exact_sum.hpp"

namespace nufft::check {
namespace {

constexpr std::int64_t most_curve_points = 2048;
constexpr std::int64_t most_bins = 48;
constexpr std::int64_t modes_per_bin = 48;

/// Modes in bins along the longest axis, and within the central quarter of the others.
struct ModeSample {
  std::vector<double> centres;
  std::vector<std::int64_t> indices;  ///< [bins, modes_per_bin], into the coefficients.
  std::vector<double> numbers;        ///< The same as [.., coordinates] mode numbers.
  std::vector<double> aliasing;       ///< The same as predicted errors.
};

ModeSample sample_modes(const GridPlan& plan, int coordinates) {
  const auto longest = std::ranges::max_element(plan.axes, {}, &GridAxis::modes);
  const std::int64_t length = longest->modes;
  const std::int64_t bins = std::min(length, most_bins);
  ModeSample sample;
  Noise noise(3);
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    const std::int64_t first = bin * length / bins;
    const std::int64_t count = (bin + 1) * length / bins - first;
    const std::int64_t lowest = first - length / 2;
    sample.centres.push_back(static_cast<double>(lowest) + static_cast<double>(count - 1) / 2);
    for (std::int64_t draw = 0; draw < modes_per_bin; ++draw) {
      std::int64_t index = 0;
      double aliasing = 0;
      const auto numbers = sample.numbers.insert(sample.numbers.end(), coordinates, 0);
      for (const GridAxis& axis : std::span(plan.axes).first(plan.dimensions)) {
        const std::int64_t mode = &axis == &*longest
                                      ? lowest + noise.index(count)
                                      : noise.index(axis.modes / 4 + 1) - axis.modes / 8;
        index = index * axis.modes + index_of_mode(mode, axis.modes, plan.mode_order);
        numbers[axis.coordinate] = static_cast<double>(mode);
        aliasing = std::hypot(
            aliasing, mode_aliasing(static_cast<double>(mode) / static_cast<double>(axis.cells),
                                    plan.width, axis.beta));
      }
      sample.indices.push_back(index);
      sample.aliasing.push_back(aliasing);
    }
  }
  return sample;
}

Curve binned(std::string label, const ModeSample& sample, const std::vector<double>& errors) {
  Curve curve{std::move(label), {}};
  for (std::size_t bin = 0; bin < sample.centres.size(); ++bin) {
    double sum = 0;
    for (std::int64_t draw = 0; draw < modes_per_bin; ++draw)
      sum += std::pow(errors[bin * modes_per_bin + draw], 2);
    curve.points.emplace_back(sample.centres[bin], std::sqrt(sum / modes_per_bin));
  }
  return curve;
}

std::string png_of(const std::vector<double>& magnitudes, const Shape& shape,
                   const io::PreviewStyle& style) {
  const int dimensions = static_cast<int>(std::clamp<std::size_t>(shape.size(), 1, max_dimensions));
  return io::preview_png(
      io::array_over(std::span<const double>(magnitudes), shape.empty() ? Shape{1} : shape),
      dimensions, style);
}

/// Differences are drawn as the result is, but never in decibels.
io::PreviewStyle orientation(const run::TaskInfo& info) {
  io::PreviewStyle style = info.preview;
  style.decibels = 0;
  return style;
}

/// The rms of the errors within each block of outputs; empty if some block holds
/// no output of the sample, since it would be drawn as free of error.
std::vector<double> block_errors(const Shape& shape, const Shape& blocks, const Sample& sample,
                                 const Numbers& picked, const Numbers& exact) {
  std::vector<double> errors(checked_product(blocks, "the picture"));
  std::vector<double> counts(errors.size());
  for (std::size_t index = 0; index < exact.size(); ++index) {
    std::int64_t rest = sample.outputs[index % sample.outputs.size()];
    std::int64_t block = 0;
    std::int64_t pitch = 1;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      block += rest % shape[axis] * blocks[axis] / shape[axis] * pitch;
      pitch *= blocks[axis];
    }
    errors[block] = std::hypot(errors[block], std::abs(picked[index] - exact[index]));
    ++counts[block];
  }
  if (std::ranges::count(counts, 0) > 0) return {};
  for (std::size_t block = 0; block < errors.size(); ++block)
    errors[block] /= std::sqrt(counts[block]);
  return errors;
}

double peak_of(const std::vector<double>& magnitudes) {
  return magnitudes.empty() ? 0 : std::ranges::max(magnitudes);
}

}  // namespace

template <typename Real>
std::vector<Curve> mode_error_curves(const Backends& backends, const Gridding& gridding) {
  GridPlan plan = gridding.plan;
  plan.scale = 1;
  // The points are taken at even steps through the array, and so from all of a trajectory.
  Points points = gridding.points;
  points.sets = 1;
  points.count = std::min(points.count, most_curve_points);
  if (points.count == 0) return {};
  points.stride *= gridding.points.count / points.count;
  const auto values = white_noise<Real>(points.count);
  const ModeSample sample = sample_modes(plan, points.dimensions);

  const std::int64_t modes_sampled = std::ssize(sample.indices);
  DirectSum<Real, double> sum{
      .points = points,
      .targets = Points::interleaved(sample.numbers.data(), modes_sampled, points.dimensions),
      .sign = plan.sign,
      .input = values.data()};
  for (int axis = 0; axis < plan.dimensions; ++axis)
    sum.maps[plan.axes[axis].coordinate] = plan.axes[axis].map;
  const Numbers exact = sum_at(*backends.cpu.device, sum, all_indices(modes_sampled));

  std::vector<Curve> curves{binned("predicted aliasing", sample, sample.aliasing)};
  const Windows<Real> windows = fit_windows<Real>(plan);
  const Deconvolution<Real> factors = deconvolution_factors<Real>(plan);
  const double norm = norm_of(values);
  for (const CheckedBackend* backend : {&backends.cpu, &backends.gpu}) {
    if (backend->device == nullptr) continue;
    StageRunner<Real> runner(*backend, plan, windows, &factors);
    runner.set_points(points);
    const auto modes = runner.crop(runner.analyse(runner.spread(values)));
    std::vector<double> errors;
    errors.reserve(exact.size());
    for (std::size_t index = 0; index < exact.size(); ++index) {
      errors.push_back(std::abs(std::complex<double>(modes[sample.indices[index]]) - exact[index]) /
                       norm);
    }
    curves.push_back(binned(backend == &backends.cpu ? "CPU" : "GPU", sample, errors));
  }
  return curves;
}

template std::vector<Curve> mode_error_curves<float>(const Backends&, const Gridding&);
template std::vector<Curve> mode_error_curves<double>(const Backends&, const Gridding&);

Curve window_curve(const GridPlan& plan) {
  constexpr int steps = 16;
  const int width = plan.width;
  const auto window = fit_window<double>(width, plan.axes[0].beta);
  Curve curve{fmt::format("width {}, beta {:.4g}", width, plan.axes[0].beta), {}};
  for (int step = 0; step <= steps * width; ++step) {
    const int tap = std::min(step / steps, width - 1);
    const double offset = 2.0 * (step - tap * steps) / steps - 1;
    const bool mirrored = 2 * tap >= width;
    double value = 0;
    for (int power = window_degree(width); power >= 0; --power) {
      value = value * (mirrored ? -offset : offset) +
              window.coefficients[power][mirrored ? width - 1 - tap : tap];
    }
    curve.points.emplace_back(1.0 * step / steps - width / 2.0, value);
  }
  return curve;
}

Picture result_picture(const run::TaskInfo& info, const Numbers& numbers) {
  std::vector<double> magnitudes(info.extent().outputs);
  for (std::size_t index = 0; index < magnitudes.size(); ++index)
    magnitudes[index] = std::abs(numbers[index]);
  const io::PreviewStyle style = info.preview;
  return {"Result",
          fmt::format("Magnitude of the first item checked, up to {:.3g}{}.", peak_of(magnitudes),
                      style.decibels > 0 ? fmt::format(", over {} dB", style.decibels) : ""),
          png_of(magnitudes, info.output_shape, style)};
}

Picture difference_picture(const run::TaskInfo& info, const Numbers& gpu, const Numbers& cpu) {
  std::vector<double> magnitudes(info.extent().outputs);
  for (std::size_t index = 0; index < magnitudes.size(); ++index)
    magnitudes[index] = std::abs(gpu[index] - cpu[index]);
  return {"GPU minus CPU",
          fmt::format("Magnitude of the difference, up to {:.2g}.", peak_of(magnitudes)),
          png_of(magnitudes, info.output_shape, orientation(info))};
}

Picture sampled_error_picture(const run::TaskInfo& info, const Sample& sample,
                              const Numbers& picked, const Numbers& exact) {
  constexpr double samples_per_block = 4;
  const Shape& shape = info.output_shape;
  const double share =
      static_cast<double>(sample.outputs.size()) / static_cast<double>(info.extent().outputs);
  const auto long_axes =
      static_cast<double>(std::ranges::count_if(shape, [](std::int64_t size) { return size > 1; }));
  auto edge = share == 1 ? 1
                         : static_cast<std::int64_t>(
                               std::ceil(std::pow(samples_per_block / share, 1 / long_axes)));
  Shape blocks;
  std::vector<double> errors;
  for (;; edge += 1 + edge / 8) {
    blocks.clear();
    for (const std::int64_t size : shape) blocks.push_back(divide_up(size, edge));
    errors = block_errors(shape, blocks, sample, picked, exact);
    if (!errors.empty()) break;
  }
  const std::string what =
      edge == 1 ? "Rms over the items checked"
                : fmt::format("Rms over the sample, in blocks {} outputs wide", edge);
  return {"CPU minus exact sum", fmt::format("{}, up to {:.2g}.", what, peak_of(errors)),
          png_of(errors, blocks, orientation(info))};
}

}  // namespace nufft::check

#include "fields/radio/library/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numbers>
#include <optional>
#include <tuple>

#include "core/recent_values.hpp"
#include "math/kaiser_bessel.hpp"
#include "nufft/errors.hpp"
#include "plan/planner.hpp"

namespace nufft::radio {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;
/// `mode_aliasing` is an rms over the places of a sample within its cell. Samples crowd at small w,
/// where they all have the same place, so that axis has the larger margin.
constexpr double grid_margin = 1.3;
constexpr double plane_margin = 2;
constexpr double most_grid_oversampling = 3;

/// Whether a window is worth a closer look: neither far too poor, nor far better than is needed.
bool is_in_question(int width, double oversampling, double tolerance) {
  const double estimate = aliasing_estimate(width, oversampling);
  return estimate < tolerance && (estimate > 1e-3 * tolerance || width == min_width);
}

GridPlan grid_for(const SkyGrid& sky, double oversampling, int width) {
  GridPlan plan{.dimensions = 2, .width = width, .mode_order = ModeOrder::fft};
  for (const int axis : {0, 1}) {
    const std::int64_t modes = axis == 0 ? sky.rows : sky.columns;
    const auto least = std::llround(std::ceil(oversampling * static_cast<double>(modes) - 1e-6));
    GridAxis& chosen = plan.axes[axis];
    chosen = {.coordinate = axis,
              .modes = modes,
              .cells = next_fft_size(std::max<std::int64_t>(least, 2 * max_width<double>))};
    chosen.beta = choose_beta(width, chosen.oversampling(), true);
  }
  return plan;
}

/// The time of one plane without samples, and what each sample in a plane adds to it.
struct Cost {
  double plane_seconds;
  double sample_seconds;
};

Cost cost_of(const GridPlan& grid, bool is_double, const Hardware& hardware) {
  // Beside the transform: the phase screen; and placing and sorting a sample.
  const double pixel_seconds = hardware.is_gpu ? 8e-12 : 0.7e-9;
  constexpr double placing_seconds = 7e-11;
  const auto seconds = [&](std::int64_t points) {
    return cost_model(hardware).gridding_seconds(grid, {is_double, points}, hardware);
  };
  const double empty = seconds(1);
  const double plane_seconds = empty + pixel_seconds * static_cast<double>(grid.mode_count());
  if (!hardware.is_gpu) {
    const int vectors = divide_up(grid.width * (is_double ? 16 : 8), hardware.vector_bytes) + 1;
    return {plane_seconds, (15 + grid.width * vectors) / 3e9};
  }
  const std::int64_t many = grid.mode_count() + 1000;
  return {plane_seconds,
          std::max(seconds(many) - empty, 0.0) / static_cast<double>(many) + placing_seconds};
}

/// Each batch but the first costs two more passes over the grid.
std::int64_t batch_for(const GridPlan& grid) {
  return std::clamp<std::int64_t>(2 * grid.cell_count(), 1 << 24, 1 << 27);
}

}  // namespace

Planner::Planner(const SkyGrid& sky, const Reach& reach, double tolerance)
    : sky_(sky), tolerance_(std::min(tolerance, loosest_tolerance)) {
  validate(sky);
  if (!(tolerance >= tightest_tolerance(true) && tolerance <= 1)) {
    throw InputError(fmt::format("tolerance must be from {:g} to 1, not {:g}",
                                 tightest_tolerance(true), tolerance));
  }
  if (!(reach.along_axis * sky.pixel <= max_cycles)) {
    throw InputError(fmt::format(
        "u or v reaches {:g} wavelengths, which is beyond {:g} cycles per pixel; uvw must be in "
        "metres, and frequencies in hertz",
        reach.along_axis, max_cycles));
  }
  // Their errors take milliseconds, and each channel of a cube would ask for them again.
  using Key = std::tuple<std::int64_t, std::int64_t, double>;
  static auto& recent = RecentValues<Key, decltype(grids_)>::create(8);
  grids_ = *recent.get({sky.rows, sky.columns, tolerance_}, [&] { return list_grids(); });
  list_planes(reach);
}

std::vector<Planner::Option<GridPlan>> Planner::list_grids() const {
  std::vector<Option<GridPlan>> grids;
  const auto longest = static_cast<double>(std::max(sky_.rows, sky_.columns));
  for (double least = 1.15; least <= most_grid_oversampling;) {
    const auto cells = static_cast<double>(next_fft_size(std::llround(std::ceil(least * longest))));
    for (int width = min_width; width <= max_width<double>; ++width) {
      if (!is_in_question(width, std::min(cells / longest, max_useful_oversampling), tolerance_))
        continue;
      Option<GridPlan> option{grid_for(sky_, cells / longest, width), 0, 1};
      for (const GridAxis& axis : std::span(option.choice.axes).first(2)) {
        const AxisError error = axis_error(axis.modes, axis.cells, width, axis.beta);
        option.aliasing = std::hypot(option.aliasing, grid_margin * error.worst_aliasing);
        option.magnification *= error.worst_rounding;
      }
      grids.push_back(option);
    }
    least = (cells + 0.5) / longest;
  }
  return grids;
}

void Planner::list_planes(const Reach& reach) {
  const double half_depth =
      -depth_at(std::min(sky_.squared_radius(sky_.rows / 2, sky_.columns / 2), 1.0)) / 2;
  const double turns = reach.w * half_depth;
  const auto edge = static_cast<double>(std::max(sky_.rows, sky_.columns));
  phase_error_ =
      two_pi * 0x1p-53 * std::hypot(turns, edge / 4 * std::min(reach.along_axis * sky_.pixel, 0.5));

  planes_.push_back({{.middle_depth = -half_depth}, two_pi * turns, 1});
  if (turns == 0) return;
  if (!(2.3 * turns + max_width<double> < max_planes)) {
    throw InputError(fmt::format(
        "w reaches {:g} wavelengths, for which this field of view needs more than {} planes; image "
        "a smaller field, and see that uvw is in metres and the pixel has the right unit",
        reach.w, max_planes));
  }
  for (const double oversampling :
       {1.15, 1.2, 1.25, 1.3, 1.35, 1.4, 1.5, 1.6, 1.75, 2.0, 2.25, 2.5, 3.0, 4.0}) {
    for (int width = min_width; width <= max_width<double>; ++width) {
      // The highest sample lies this many planes up, and its window reaches half a width further.
      const double count = std::floor(2 * oversampling * turns * (1 + 1e-12) + (width + 1) / 2.0);
      if (!is_in_question(width, oversampling, tolerance_) || count > max_planes) continue;
      const double beta = choose_beta(width, oversampling, true);
      const AxisError error = axis_error(2000, std::llround(2000 * oversampling), width, beta);
      planes_.push_back({{width, beta, oversampling, 1 / (2 * oversampling * half_depth),
                          -half_depth, static_cast<std::int64_t>(count)},
                         plane_margin * error.worst_aliasing,
                         error.worst_rounding});
    }
  }
}

double Planner::error_of(const Option<GridPlan>& grid, const Option<Planes>& planes,
                         bool is_double) const {
  if (!is_double && std::max(grid.choice.width, planes.choice.width) > max_width<float>)
    return std::numeric_limits<double>::infinity();
  const double rounding =
      combined_error(0, grid.magnification * planes.magnification, 2, is_double);
  return std::sqrt(grid.aliasing * grid.aliasing + planes.aliasing * planes.aliasing +
                   rounding * rounding + phase_error_ * phase_error_);
}

double Planner::least_error(bool is_double) const {
  double least = std::numeric_limits<double>::infinity();
  for (const auto& grid : grids_) {
    for (const auto& planes : planes_) least = std::min(least, error_of(grid, planes, is_double));
  }
  return least;
}

bool Planner::keeps_tolerance(bool is_double) const {
  return tolerance_ >= tightest_tolerance(is_double) && least_error(is_double) <= tolerance_;
}

Design Planner::choose(bool is_double, const Load& load, const Hardware& hardware,
                       double available_bytes) const {
  if (!keeps_tolerance(is_double)) {
    throw InputError(fmt::format(
        "tolerance {:g} cannot be met in {} precision for this image and these baselines; the best "
        "that can is {:.1e}",
        tolerance_, is_double ? "double" : "single",
        std::clamp(1.05 * least_error(is_double), tightest_tolerance(is_double),
                   is_double ? 1 : 1e-5)));
  }
  // The error of a handful of samples is no average, so they get a window with room to spare.
  const double aim = std::max(tolerance_ / std::min(chance_margin(load.samples()), 2.0),
                              std::min(tolerance_, 1.1 * least_error(is_double)));
  Design best;
  std::optional<std::pair<double, double>> best_score;  // Bytes too many, and then seconds.
  for (const auto& grid : grids_) {
    std::optional<Cost> cost;
    Design design{.sky = sky_,
                  .grid = grid.choice,
                  .uses_spreader = hardware.is_gpu,
                  .batch = batch_for(grid.choice)};
    double excess = 0;
    for (const auto& planes : planes_) {
      design.grid.predicted_error = error_of(grid, planes, is_double);
      if (design.grid.predicted_error > aim) continue;
      design.planes = planes.choice;
      if (!cost) {
        cost = cost_of(design.grid, is_double, hardware);
        excess = std::max(bytes_needed(design, is_double, load, hardware) - available_bytes, 0.0);
      }
      const std::pair score{excess, cost->plane_seconds * static_cast<double>(design.planes.count) +
                                        cost->sample_seconds * static_cast<double>(load.samples()) *
                                            design.planes.width};
      if (best_score && *best_score <= score) continue;
      best_score = score;
      best = design;
    }
  }
  return best;
}

double bytes_needed(const Design& design, bool is_double, const Load& load,
                    const Hardware& hardware) {
  if (!design.gridding) return 0;
  const double real_bytes = is_double ? 8 : 4;
  const auto samples = static_cast<double>(load.samples());
  const std::int64_t quadrant = (design.sky.rows / 2 + 1) * (design.sky.columns / 2 + 1);
  const double tables = static_cast<double>(quadrant) * real_bytes +
                        static_cast<double>(16 * load.channels +
                                            4 * (design.sky.rows + design.sky.columns) + (1 << 16));
  // The plane's modes apart from its grid, and a GPU's copies of the rows and the weights.
  const double copies =
      design.uses_spreader ? real_bytes * (2 * static_cast<double>(design.sky.pixels()) + samples) +
                                 28 * static_cast<double>(load.rows)
                           : 0;
  const double grid =
      2 * real_bytes *
      static_cast<double>(cost_model(hardware).layout(design.grid, is_double).grid_pitch);
  if (!design.uses_spreader) {
    // At worst each sample is a run of its own. Each thread has a tile's buffer and the FFT's.
    const auto longest =
        static_cast<double>(std::max(design.grid.axes[0].cells, design.grid.axes[1].cells));
    return tables + grid + 12 * samples + static_cast<double>(design.grid.cell_count()) / 7 +
           hardware.threads * (29000 * real_bytes + 512 * longest);
  }
  // A sample near w = 0 is in a plane twice. Each has a place in the order, a count and a value.
  const std::int64_t batch = std::min(design.batch, 2 * load.samples());
  const double spreading =
      design_for_grid(design.grid, {is_double, batch}, hardware, 0).memory_bytes +
      (2 * load.samples() > design.batch ? grid : 0) +
      static_cast<double>(batch) * (16 + 3 * real_bytes) + samples * (5 + 2 * real_bytes) +
      4 * max_planes;
  return tables + copies + spreading;
}

}  // namespace nufft::radio

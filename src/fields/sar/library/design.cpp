// Chooses how finely range profiles are sampled, the window that interpolates them, and the degree
// of each cell's polynomial. It tries every degree, with the least oversampling that keeps the
// tolerance, and takes the cheapest: a higher degree costs every pixel, more oversampling every
// cell.
//
// In the error budget, interpolation is bounded at its worst frequency and place, and the range
// polynomial at its worst pixel, since the sidelobes of a bright target are all band edge. Rounding
// and range compression are taken as rms. The parts are independent, and add in squares.

#include "fields/sar/library/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <optional>

#include "fields/sar/library/cell_fit.hpp"
#include "math/kaiser_bessel.hpp"
#include "plan/planner.hpp"

namespace nufft::sar {
namespace {

using std::numbers::pi;

constexpr double two_way = 2 / speed_of_light;  ///< Turns per hertz and metre.
constexpr double least_oversampling = 2;
constexpr double most_chosen_oversampling = 16;
constexpr double most_oversampling = 64;
constexpr double lagrange_oversampling = 8;
constexpr double most_cells = 1 << 26;
/// The part of the interpolation's budget that the window's aliases may take.
constexpr double alias_share = 0.15;

double tolerance_floor(bool is_double) {
  return is_double ? 1e-12 : tightest_single_backprojection;
}

int lagrange_width(Interpolation interpolation) {
  if (interpolation == Interpolation::nearest) return 1;
  return interpolation == Interpolation::linear ? 2 : 4;
}

/// Up to two digits, so that the number that is printed can be asked for.
double rounded_up(double value) {
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return std::ceil(value / unit - 1e-9) * unit;
}

/// Each in double; by a LocalQuadratic wherever that is close enough; or by a TilePolynomial.
enum class Ranges { exact, local, tiled };

class Designer {
 public:
  Designer(const Survey& survey, const Band& band, const BackprojectionOptions& options,
           bool is_double, const Hardware& hardware)
      : survey_(survey),
        band_(band),
        options_(options),
        is_double_(is_double),
        is_gpu_(hardware.is_gpu),
        tile_(pixel_tile(is_gpu_)),
        tile_radius_(std::hypot(tile_.columns * survey.step_x, tile_.rows * survey.step_y) / 2),
        radians_per_metre_(2 * pi * two_way * std::max(-band.lowest, band.highest)),
        margin_(small_scene_margin()) {}

  /// The cheapest that keeps `tolerance`, if any does. Where a forced width or oversampling cannot
  /// give the whole margin of a small scene, it gives as much of it as it can.
  [[nodiscard]] std::optional<Design> search(double tolerance) const {
    if (tolerance < tolerance_floor(is_double_)) return {};
    const bool forced = options_.width != 0 || options_.oversampling != 0;
    for (Designer trial = *this;; trial.margin_ = std::max(trial.margin_ / 2, 1.0)) {
      const std::optional<Design> best = trial.search_with_margin(tolerance);
      if (best || !forced || trial.margin_ == 1) return best;
    }
  }

  /// From now on, designs leave room for the factorised method.
  void allow_merging() { merges_ = true; }

  /// An interpolation that promises nothing takes any tolerance.
  [[nodiscard]] std::optional<Design> search_as_asked() const {
    const bool promises = options_.interpolation == Interpolation::kaiser_bessel;
    return search(promises ? options_.tolerance
                           : std::max(options_.tolerance, tolerance_floor(is_double_)));
  }

  /// Where that finds nothing.
  [[nodiscard]] bool may_sum_instead() const {
    const std::optional<Design> loose = search(0.1);
    return options_.tolerance >= tolerance_floor(is_double_) && loose && is_better_summed(*loose);
  }

  /// A few pixels far apart would need a table much longer than their own sums.
  [[nodiscard]] bool is_better_summed(const Design& design) const {
    const double cells = table_cells(design);
    return options_.interpolation == Interpolation::kaiser_bessel && options_.width == 0 &&
           options_.oversampling == 0 && cells > 1e5 &&
           static_cast<double>(survey_.pixels) * static_cast<double>(band_.size()) < 8 * cells;
  }

  [[nodiscard]] double table_cells(const Design& design) const {
    // Tiles overhang the edge of the image. The box's own corners are rounded too.
    const double slack = 0x1p-50 * (length(survey_.centre()) + std::min(survey_.nearest, 1e13));
    const double reach = survey_.reach + slack + (design.tiled ? 3 * tile_radius_ : 0);
    return 2 * (std::ceil(reach * design.scale.cells_per_metre) + 4);
  }

 private:
  [[nodiscard]] std::optional<Design> search_with_margin(double tolerance) const {
    std::optional<Design> best;
    const auto consider = [&](std::optional<Design> design) {
      if (design && design->tiled && !fits_shared_memory(*design)) return;
      if (design && (!best || cost(*design) < cost(*best))) best = design;
    };
    const double share = tolerance / std::max(2.0, margin_);
    for (const Ranges ranges : {Ranges::exact, Ranges::local, Ranges::tiled}) {
      if (!may_use(ranges, share)) continue;
      Design design{.is_double = is_double_,
                    .tiled = ranges == Ranges::tiled,
                    .tile_error = ranges == Ranges::tiled ? tile_error() : 0,
                    .local_error = ranges == Ranges::local ? share : 0,
                    .merge_error = merges_ ? share : 0};
      if (options_.interpolation != Interpolation::kaiser_bessel) {
        consider(with_lagrange(design, tolerance));
        continue;
      }
      for (design.terms = 2; design.terms <= (is_double_ ? max_cell_terms : 6);
           design.terms += is_double_ ? 1 : 2) {
        consider(with_kaiser_bessel(design, tolerance));
      }
    }
    return best;
  }

  /// The phase that is lost by taking the frequencies as a line, across the scene.
  [[nodiscard]] double straying_error() const {
    return 2 * pi * two_way * band_.straying * survey_.reach;
  }

  [[nodiscard]] bool is_uniform(double tolerance) const {
    // Far-off pixels tell frequencies apart; a tiny scene must not make a line of a scatter.
    return !band_.varies && band_.step != 0 && straying_error() <= tolerance / (10 * margin_) &&
           band_.straying <= std::fabs(band_.step) / 2;
  }

  /// Of a TilePolynomial: its truncation, and the rounding of the phase and of the cell.
  [[nodiscard]] double tile_error() const {
    const double range = survey_.nearest - 2 * tile_radius_;
    if (!(range > 20 * tile_radius_)) return std::numeric_limits<double>::infinity();
    const double bend = radians_per_metre_ * tile_radius_ * tile_radius_ / (2 * range);
    const double envelope = pi * two_way * (band_.highest - band_.lowest) * tile_reach();
    return std::hypot(radians_per_metre_ * tile_truncation(tile_radius_, range),
                      0x1p-24 * std::hypot(40, bend, envelope / 2));
  }

  /// Given the error that ranges may have.
  [[nodiscard]] bool may_use(Ranges ranges, double error) const {
    constexpr double least_local_error = 3e-6;  // Its rounding alone is nearly that.
    if (ranges == Ranges::exact) return true;
    if (is_double_) return false;
    if (ranges == Ranges::local) return error >= least_local_error;
    return survey_.coordinates_per_pixel == 0 && !survey_.has_dwell && !merges_ &&
           tile_error() <= error;
  }

  /// At least the metres that `TilePolynomial::reach` stands for.
  [[nodiscard]] double tile_reach() const {
    const double growth = 2 * tile_radius_ / survey_.nearest;  // For tiles that overhang.
    const double by_axis = (survey_.slope_x * std::fabs(survey_.step_x) * tile_.columns +
                            survey_.slope_y * std::fabs(survey_.step_y) * tile_.rows) /
                           2;
    return std::min(by_axis, survey_.level_slope * tile_radius_) + 3 * growth * tile_radius_;
  }

  [[nodiscard]] bool fits_shared_memory(const Design& design) const {
    const int capacity = is_gpu_ ? staged_slots / design.planes() : 1 << 20;
    return 2 * (tile_reach() * design.scale.cells_per_metre + 2) < capacity;
  }

  /// Far below the tolerance, since brighter echoes from outside the scene alias into it.
  [[nodiscard]] double nufft_tolerance(double tolerance) const {
    return std::max(tolerance / 1000, 2 * tightest_tolerance(is_double_));
  }

  /// A small scene may be a dark patch at the range of a bright target, whose echo cancels over the
  /// pulses while its errors do not. In the Gotcha data the darkest patch of 64, 16 or 4 pixels
  /// across has about 4, 10 or 20 times the relative error of the whole.
  [[nodiscard]] double small_scene_margin() const {
    const double resolutions = 2 * survey_.reach * two_way * (band_.highest - band_.lowest);
    const double across = std::min(std::sqrt(static_cast<double>(survey_.pixels)), 2 * resolutions);
    return 256 / std::clamp(across, 16.0, 256.0);
  }

  /// Everything but interpolation.
  [[nodiscard]] double other_errors(const Design& design, double tolerance) const {
    const double ranges = 3 * 0x1p-53 * radians_per_metre_ * length(survey_.half_box());
    const double arithmetic = is_double_ ? 2e-13 : 2e-6;
    const double compression =
        is_uniform(tolerance) ? straying_error() : nufft_tolerance(tolerance);
    return std::hypot(std::hypot(ranges, arithmetic, compression),
                      design.tile_error + design.local_error, design.merge_error);
  }

  /// Sets the spacing of the range cells and the carrier. Returns the profile's angle per cell.
  double place_cells(Design& design, double oversampling, double tolerance) const {
    const auto count = static_cast<double>(band_.size());
    design.oversampling = oversampling;
    if (is_uniform(tolerance)) {
      design.period = next_fft_size(
          std::max<std::int64_t>(std::ceil(oversampling * count - 1e-9), 2 * max_width<double>));
      const auto period = static_cast<double>(design.period);
      const std::int64_t middle = band_.size() / 2;
      design.oversampling = period / count;
      design.carrier =
          add(band_.tones[0].hertz, exact_product(band_.step, static_cast<double>(middle)));
      design.scale.cells_per_metre = period * std::fabs(band_.step) * two_way;
    } else {
      // One frequency has no bandwidth, and any spacing will do.
      const double bandwidth = (band_.highest - band_.lowest) * count / std::max(count - 1, 1.0);
      design.nufft_tolerance = nufft_tolerance(tolerance);
      design.carrier = {(band_.lowest + band_.highest) / 2, 0};
      design.scale.cells_per_metre =
          oversampling * std::max(bandwidth * two_way, 1 / (1 + survey_.reach));
    }
    design.scale.turns_per_metre = options_.sign * design.carrier.high * two_way;
    return pi / design.oversampling;
  }

  [[nodiscard]] Design with_lagrange(Design design, double tolerance) const {
    design.terms = design.width = lagrange_width(options_.interpolation);
    const double asked = options_.oversampling;
    const double angle = place_cells(design, asked != 0 ? asked : lagrange_oversampling, tolerance);
    design.predicted_error =
        std::hypot(lagrange_error(design.width, angle), other_errors(design, tolerance));
    return design;
  }

  [[nodiscard]] std::optional<Design> with_kaiser_bessel(Design design, double tolerance) const {
    const double others = other_errors(design, tolerance);
    if (others >= tolerance) return {};
    const double allowed = std::sqrt((tolerance - others) * (tolerance + others));
    const double reachable = is_double_ ? 2e-13 : 5e-7;
    const double budget = std::clamp(reachable, allowed / margin_, allowed);
    double oversampling = options_.oversampling;
    if (oversampling == 0) {
      const double angle = chebyshev_angle(design.terms, budget * (0.999 - alias_share));
      oversampling = std::max(least_oversampling, pi / angle);
      if (oversampling > most_chosen_oversampling) return {};
    }
    const double angle = place_cells(design, oversampling, tolerance);
    const int widest = options_.width != 0 ? options_.width : max_width<double>;
    for (design.width = std::max(options_.width, min_width); design.width <= widest;
         ++design.width) {
      design.beta = choose_beta(design.width, design.oversampling, true);
      // Dividing by the window's transform magnifies rounding at the edge of the band.
      const double gain = window_transform(0, design.width, design.beta) /
                          window_transform(angle / (2 * pi), design.width, design.beta);
      const double error =
          chebyshev_error(design.terms, angle) + alias_error(design.width, design.beta, angle);
      design.predicted_error = std::hypot(error + gain * (is_double_ ? 0x1p-53 : 0x1p-24), others);
      if (error <= budget && design.predicted_error <= tolerance) return design;
    }
    return {};
  }

  /// Per pulse, in the time that one pixel takes over one plane.
  [[nodiscard]] double cost(const Design& design) const {
    // A GPU's lanes that lie more than eight cells apart are served one after another.
    const double pixel = std::max(std::fabs(survey_.step_x), std::fabs(survey_.step_y));
    const double spread = pixel * survey_.level_slope * design.scale.cells_per_metre / 2.5;
    const double conflicts = is_gpu_ ? std::clamp(spread, 1.0, 3.0) : 1;
    const double per_pixel = (design.tiled              ? 1
                              : design.local_error != 0 ? 1.5
                                                        : 4) +
                             conflicts * design.planes();
    const double samples =
        design.period != 0 ? static_cast<double>(design.period) : 2 * table_cells(design);
    return static_cast<double>(survey_.pixels) * per_pixel +
           15 * design.planes() * table_cells(design) + 30 * samples;
  }

  const Survey& survey_;
  const Band& band_;
  const BackprojectionOptions& options_;
  bool is_double_;
  bool is_gpu_;
  PixelTile tile_;
  double tile_radius_;
  double radians_per_metre_;
  double margin_;
  bool merges_ = false;
};

[[noreturn]] void refuse(const Designer& designer, const BackprojectionOptions& options,
                         bool is_double) {
  const double floor = tolerance_floor(is_double);
  double best = rounded_up(std::max(options.tolerance, floor));
  while (best < 1 && !designer.search(std::max(best, floor))) best = rounded_up(best * 1.1);
  const bool forced = options.width != 0 || options.oversampling != 0;
  const char* remedy = is_double ? "; the backend \"direct\" does better" : "; double does better";
  throw InputError(
      fmt::format("tolerance {:g} cannot be met in {} precision {}; {}{}", options.tolerance,
                  is_double ? "double" : "single",
                  forced ? "with this width and oversampling" : "on this scene",
                  best < 1 ? fmt::format("the best that can is {:.2g}", best) : "none can",
                  forced ? "" : remedy));
}

Design with_table(Design design, const Designer& designer, const Survey& survey, const Band& band) {
  const double cells = designer.table_cells(design);
  if (cells > most_cells || static_cast<double>(design.period) > most_cells) {
    throw ResourceError(
        fmt::format("the pixels span {:.3g} m of range, which at a bandwidth of {:.3g} Hz is "
                    "{:.3g} range cells; "
                    "the most is {:.3g}. Lengths are in metres and frequencies in hertz",
                    2 * survey.reach, band.highest - band.lowest,
                    std::max(cells, static_cast<double>(design.period)), most_cells));
  }
  design.cells = static_cast<std::int32_t>(cells);
  const std::int64_t centre_sample = design.samples() / 2;
  design.scale.centre_cell = static_cast<double>(centre_sample) - (design.width - 1) / 2.0;
  return design;
}

}  // namespace

void validate(const BackprojectionOptions& options, bool is_double) {
  // What is no different from types 1 and 2.
  nufft::validate(
      {.modes = {1},
       .tolerance = options.tolerance > 0 && options.tolerance < 1 ? 0.1 : options.tolerance,
       .sign = options.sign,
       .scale = options.scale,
       .width = options.width,
       .compute = options.compute},
      is_double);
  const bool is_lagrange = options.interpolation != Interpolation::kaiser_bessel;
  if (is_lagrange && options.width != 0) {
    throw InputError("width is that of the Kaiser-Bessel window; this interpolation has none");
  }
  const double oversampling = options.oversampling;
  if (oversampling != 0 && !((is_lagrange ? oversampling >= 1 : oversampling > 1) &&
                             oversampling <= most_oversampling)) {
    throw InputError(fmt::format("oversampling is {}; it must be {} and at most {}", oversampling,
                                 is_lagrange ? "1 or more" : "above 1", most_oversampling));
  }
}

bool can_keep_tolerance(const Survey& survey, const Band& band,
                        const BackprojectionOptions& options, bool is_double) {
  if (options.tolerance < tolerance_floor(is_double)) return false;
  if (!is_double && options.width > max_width<float>) return false;
  const Designer designer(survey, band, options, is_double, {});
  return designer.search_as_asked() || designer.may_sum_instead();
}

Design choose_design(const Survey& survey, const Band& band, const BackprojectionOptions& options,
                     bool is_double, const Hardware& hardware) {
  validate(options, is_double);
  const Design summed{
      .is_double = is_double, .gridding = false, .predicted_error = is_double ? 1e-14 : 2e-7};
  if (options.compute.backend == Backend::direct) {
    const bool promises = options.interpolation == Interpolation::kaiser_bessel;
    if (!promises || options.tolerance >= summed.predicted_error) return summed;
    throw InputError(
        fmt::format("tolerance {:g} cannot be met in {} precision; the best that can is {:g}",
                    options.tolerance, is_double ? "double" : "single", summed.predicted_error));
  }

  const Designer designer(survey, band, options, is_double, hardware);
  std::optional<Design> design = designer.search_as_asked();
  if (!design) {
    if (designer.may_sum_instead()) return summed;
    refuse(designer, options, is_double);
  }
  if (designer.is_better_summed(*design)) return summed;

  return with_table(*design, designer, survey, band);
}

std::optional<Design> choose_merging_design(const Survey& survey, const Band& band,
                                            const BackprojectionOptions& options, bool is_double,
                                            const Hardware& hardware) {
  if (options.interpolation != Interpolation::kaiser_bessel) return {};
  Designer designer(survey, band, options, is_double, hardware);
  designer.allow_merging();
  const std::optional<Design> design = designer.search_as_asked();
  if (!design || designer.table_cells(*design) > most_cells / 4) return {};
  return with_table(*design, designer, survey, band);
}

double backend_agreement(const BackprojectionOptions& options, bool is_double) {
  const double kept = std::max(options.tolerance, tolerance_floor(is_double));
  if (options.interpolation != Interpolation::nearest) return 2 * kept;
  // Ranges that differ by a fraction e of a cell fall into different cells once in 1 / e terms, and
  // such a term is off by the profile's angle per cell; e times that angle is the error of ranges.
  const double angle =
      pi / (options.oversampling != 0 ? options.oversampling : lagrange_oversampling);
  return 2 * std::sqrt(kept * angle) + 2 * kept;
}

BackprojectionInfo describe(const Design& design, const Survey& survey, const Band& band,
                            const BackprojectionOptions& options, const Hardware& hardware) {
  const bool direct = options.compute.backend == Backend::direct;
  return {.backend = direct            ? Backend::direct
                     : hardware.is_gpu ? Backend::gpu
                                       : Backend::cpu,
          .gridding = design.gridding,
          .width = design.width,
          .oversampling = design.oversampling,
          .beta = design.beta,
          .predicted_error = design.predicted_error,
          .skipped_pulses = survey.skipped_pulses,
          .skipped_pixels = survey.skipped_pixels,
          .unambiguous_range = band.unambiguous_range(),
          .ambiguous = survey.passes(band.unambiguous_range())};
}

}  // namespace nufft::sar

// What is worked out for each light curve on the host, in double precision.

#pragma once

#include <span>

#include "fields/series/library/steps.hpp"
#include "nufft/series.hpp"

namespace nufft::series {

inline constexpr std::int64_t max_frequencies = std::int64_t{1} << 30;
inline constexpr std::int64_t max_peaks = 1000;

/// Views of one curve's points.
struct Curve {
  std::span<const double> times, values, errors;
  [[nodiscard]] std::int64_t size() const { return std::ssize(times); }
};

std::int64_t curve_count(const LightCurves& curves);
Curve curve_at(const LightCurves& curves, std::int64_t index);
/// Its number of points.
std::int64_t longest_curve(const LightCurves& curves);
/// From its first time to its last.
double span_of(const Curve& curve);

/// Throws an InputError that names the cause.
void validate(const FrequencyGrid& grid);
void validate(const LightCurves& curves, const FrequencyGrid& grid);

/// Periods from `max_period`, or for 0 from `span`, down to `min_period`, with `oversampling` steps
/// to the width of a peak, which is 1 / `span`.
FrequencyGrid grid_for_periods(double span, double min_period, double max_period,
                               double oversampling);

/// The values less their weighted mean, over their weighted rms; all 0 where they are equal.
void standardise(const Curve& curve, std::span<double> deviations);
void fill_epochs(const Curve& curve, const FrequencyGrid& grid, std::span<Epoch> epochs);

/// `Peak::false_alarm`, as astropy computes it with method="baluev".
double false_alarm(const Curve& curve, const FrequencyGrid& grid, double power);

}  // namespace nufft::series

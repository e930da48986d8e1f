// The periodogram against least squares in long double.

#include <gtest/gtest.h>

#include <algorithm>
#include <numbers>

#include "core/interrupt.hpp"
#include "nufft/series.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace nufft::series {
namespace {

using testing::random_reals;

NUFFT_BACKEND_SUITE(LombScargle);

struct Survey {
  std::vector<double> times, values, errors;
  std::vector<std::int64_t> offsets{0};

  /// One visit a night, within `jitter` days of the same hour, makes the fit nearly singular at
  /// whole cycles a day.
  void add(std::int64_t points, double jitter) {
    const std::vector<double> noise = random_reals<double>(3 * points, offsets.size(), -1, 1);
    for (std::int64_t point = 0; point < points; ++point) {
      times.push_back(2459000.123456 + static_cast<double>(point) + jitter * noise[3 * point]);
      values.push_back(1e4 + std::sin(7.3 * times.back()) + 0.3 * noise[3 * point + 1]);
      errors.push_back(std::exp(noise[3 * point + 2]));
    }
    offsets.push_back(std::ssize(times));
  }
  [[nodiscard]] LightCurves curves() const { return {times, values, errors, offsets}; }

  /// Projects the values off 1, the cosine and the sine, one after another.
  [[nodiscard]] double exact_power(std::int64_t curve, long double frequency) const {
    const std::int64_t first = offsets[curve], count = offsets[curve + 1] - first;
    std::vector<long double> columns[4];
    for (std::int64_t point = first; point < first + count; ++point) {
      const long double turns = frequency * (times[point] - times[first]);
      const long double angle = 2 * std::numbers::pi_v<long double> * (turns - std::rint(turns));
      const long double row[] = {1, std::cos(angle), std::sin(angle), values[point] - 1e4};
      for (int column = 0; column < 4; ++column)
        columns[column].push_back(row[column] / errors[point]);
    }
    const auto dot = [&](int one, int other) {
      return std::inner_product(columns[one].begin(), columns[one].end(), columns[other].begin(),
                                0.0L);
    };
    long double about_mean = 0;
    for (int basis = 0; basis < 3; ++basis) {
      for (int column = basis + 1; column < 4; ++column) {
        const long double share = dot(basis, column) / dot(basis, basis);
        for (std::int64_t point = 0; point < count; ++point)
          columns[column][point] -= share * columns[basis][point];
      }
      if (basis == 0) about_mean = dot(3, 3);
    }
    return static_cast<double>(1 - dot(3, 3) / about_mean);
  }
};

template <typename Real>
std::vector<Real> power_of(const LightCurves& curves, const PeriodogramOptions& options) {
  std::vector<Real> power(std::max<std::int64_t>(std::ssize(curves.offsets) - 1, 1) *
                          options.frequency.count);
  Periodogram<Real>(options).power(curves, power);
  return power;
}

TEST_P(LombScargle, KeepsTheToleranceAtEveryFrequency) {
  Survey survey;
  survey.add(40, 0.5);
  survey.add(5, 0.5);
  survey.add(25, 0.002);
  constexpr FrequencyGrid grid{0x1p-11, 0x1p-11, 4500};
  std::vector<double> exact;
  exact.reserve(3 * grid.count);
  for (std::int64_t index = 0; index < 3 * grid.count; ++index)
    exact.push_back(survey.exact_power(index / grid.count, (index % grid.count + 1) * 0x1p-11L));
  const auto worst = [&](const auto& power) {
    double most = 0;
    for (std::size_t index = 0; index < exact.size(); ++index) {
      const double error = std::fabs(power[index] - exact[index]);
      if (!(error <= most)) most = error;
    }
    return most;
  };
  for (const double tolerance : {1e-2, 1e-5, 1e-6})
    EXPECT_LE(worst(power_of<float>(survey.curves(), {grid, tolerance, compute()})), tolerance);
  for (const double tolerance : {1e-5, 1e-9, 1e-12})
    EXPECT_LE(worst(power_of<double>(survey.curves(), {grid, tolerance, compute()})), tolerance);
}

TEST_P(LombScargle, TakesCurvesOfVeryUnequalLengths) {
  Survey survey;
  for (const std::int64_t points : {0, 30, 2500, 0, 60, 11}) survey.add(points, 0.5);
  constexpr FrequencyGrid grid{0.01, 3e-5, 100'001};
  const std::vector<float> power = power_of<float>(survey.curves(), {grid, 1e-5, compute()});
  const std::vector<Peak> peaks =
      Periodogram<float>({grid, 1e-5, compute()}).peaks(survey.curves(), 2);
  for (const std::int64_t curve : {1, 2, 4, 5}) {
    const auto own = std::span(power).subspan(curve * grid.count, grid.count);
    for (std::int64_t index = 0; index < grid.count; index += 5000)
      EXPECT_NEAR(own[index], survey.exact_power(curve, grid.start + index * 1.0L * grid.step),
                  1e-5);
    EXPECT_NEAR(peaks[2 * curve].power, std::ranges::max(own), 1e-6);
    EXPECT_NEAR(peaks[2 * curve].frequency, 7.3 / (2 * std::numbers::pi), 0.01);
    EXPECT_LT(peaks[2 * curve + 1].power, peaks[2 * curve].power);
  }
  EXPECT_EQ(std::ranges::max(std::span(power).first(grid.count)), 0);
  EXPECT_TRUE(std::isnan(peaks[0].frequency));
}

TEST(CpuLombScargle, GivesTheSameBitsWhereEachThreadTakesItsOwnCurves) {
  Survey survey;
  for (const std::int64_t points : {30, 0, 2500, 60, 11, 200, 7}) survey.add(points, 0.5);
  for (const std::int64_t frequencies : {900, 140'000}) {
    PeriodogramOptions options{
        {0.01, 3e-5, frequencies}, 1e-5, {.backend = Backend::cpu, .threads = 1}};
    const std::vector<float> power = power_of<float>(survey.curves(), options);
    const std::vector<Peak> peaks = Periodogram<float>(options).peaks(survey.curves(), 2);
    options.compute.threads = 3;
    EXPECT_TRUE(power_of<float>(survey.curves(), options) == power);
    EXPECT_TRUE(std::ranges::equal(Periodogram<float>(options).peaks(survey.curves(), 2), peaks, {},
                                   &Peak::power, &Peak::power));
  }
}

TEST(CpuLombScargle, StopsEveryThreadWhenItIsInterrupted) {
  Survey survey;
  for (int curve = 0; curve < 200; ++curve) survey.add(30, 0.5);
  const InterruptScope scope([] { throw std::range_error("stopped"); });
  EXPECT_THROW(
      power_of<float>(survey.curves(),
                      {{0.01, 3e-5, 70'000}, 1e-5, {.backend = Backend::cpu, .threads = 3}}),
      std::range_error);
}

TEST_P(LombScargle, LeavesSingularDirectionsOutOfTheFit) {
  const std::vector<double> times{0, 1, 2, 3, 4, 5}, values{1, -1, 1, -1, 2, -2}, level(6, 17.1);
  const PeriodogramOptions options{{0, 0.5, 3}, 1e-9, compute()};
  const std::vector<double> power = power_of<double>({times, values}, options);
  EXPECT_EQ(power[0], 0);
  EXPECT_NEAR(power[1], 64.0 / 6 / 12, 1e-9);  // The cosine alone, at the Nyquist frequency.
  EXPECT_EQ(power[2], 0);
  EXPECT_EQ(power_of<double>({times, level}, options), std::vector<double>(3, 0));
}

}  // namespace
}  // namespace nufft::series

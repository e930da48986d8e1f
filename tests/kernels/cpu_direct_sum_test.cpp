#include "backend/direct_sum.hpp"
#include "cpu/frequency_rows.hpp"
#include "kernels/cpu_support.hpp"

namespace nufft::testing {
namespace {

using Sum = DirectSum<double, double>;

Exact run(Sum sum, const Exact& input, int threads) {
  Exact output(sum.points.sets * sum.vectors * sum.outputs, NAN);
  sum.input = input.data();
  sum.output = output.data();
  sum_directly(*open_host(threads), sum);
  return output;
}

/// Term by term. Coordinates are floats in cycles, so their products are exact in long double.
Exact sum_plainly(const Sum& sum, const Exact& input) {
  Exact result;
  for (std::int64_t item = 0; item < sum.points.sets * sum.vectors; ++item) {
    for (std::int64_t place = 0; place < sum.outputs; ++place) {
      const std::int64_t output = sum.selection != nullptr ? sum.selection[place] : place;
      std::complex<long double> total;
      for (std::int64_t index = 0; index < sum.inputs(); ++index) {
        const std::int64_t point =
            item / sum.vectors * sum.points.count + (sum.towards_points ? output : index);
        double frequency[max_dimensions];
        sum.frequency(sum.towards_points ? index : output, frequency);
        long double turns = 0;
        for (int axis = 0; axis < sum.points.dimensions; ++axis) {
          turns +=
              static_cast<long double>(frequency[axis]) * coordinate_of(sum.points, point, axis);
        }
        const double weight =
            sum.weights != nullptr && !sum.towards_points ? sum.weights[point] : 1;
        const auto angle = static_cast<double>(turns - std::rint(turns)) * 2 * std::numbers::pi;
        total += sum.scale * weight * input[item * sum.inputs() + index] *
                 std::polar(1.0, sum.sign * angle);
      }
      result.emplace_back(total);
    }
  }
  return result;
}

/// In both directions, with all outputs unless `selection` has some.
void expect_plain_results(Sum sum, const std::vector<std::int64_t>& selection = {}) {
  for (const bool towards_points : {false, true}) {
    sum.towards_points = towards_points;
    sum.outputs = towards_points ? sum.points.count : sum.frequency_count();
    if (!selection.empty()) {
      sum.selection = selection.data();
      sum.outputs = std::ssize(selection);
    }
    const Exact input = random_complex<double>(sum.points.sets * sum.vectors * sum.inputs(), 8);
    const Exact expected = sum_plainly(sum, input);
    on_every_simd_target([&](bool) {
      const Exact actual = run(sum, input, 1);
      EXPECT_LE(relative_error(actual, expected), 2e-15) << towards_points;
      EXPECT_TRUE(run(sum, input, 3) == actual) << towards_points;
    });
  }
}

TEST(CpuDirectSum, MatchesPlainSumsOverModes) {
  const auto coordinates = random_reals<float>(2 * 150 * 3, 7);
  const auto weights = random_reals<double>(2 * 150, 9);
  for (const ModeOrder order : {ModeOrder::centered, ModeOrder::fft}) {
    for (const Shape& modes : {Shape{1}, Shape{131}, Shape{70, 1}, Shape{3, 4, 5}, Shape{140, 2}}) {
      SCOPED_TRACE(format_shape(modes));
      Sum sum{
          .points = Points::interleaved(coordinates.data(), 150, static_cast<int>(modes.size()), 2),
          .mode_order = order,
          .sign = order == ModeOrder::fft ? -1 : 1,
          .scale = 0.3,
          .weights = weights.data(),
          .vectors = modes.size() == 3 ? 9 : 1};
      std::ranges::copy(modes, sum.modes.begin());
      expect_plain_results(sum);
    }
  }
}

TEST(CpuDirectSum, MatchesPlainSumsOverTargets) {
  const auto coordinates = random_reals<float>(300 * 2, 7);
  const auto targets = random_reals<float>(200 * 2, 10, -1e4, 1e4);
  const Sum sum{.points = Points::interleaved(coordinates.data(), 300, 2),
                .targets = Points::interleaved(targets.data(), 200, 2),
                .vectors = 2};
  expect_plain_results(sum);
  expect_plain_results(sum, {199, 0, 17, 17});
}

TEST(CpuDirectSum, KeepsItsPhasesAtAMillionModes) {
  const auto coordinates = random_reals<float>(1000, 7);
  expect_plain_results(
      {.points = Points::interleaved(coordinates.data(), 1000, 1), .modes = {1'000'000, 1, 1}},
      {0, 999});
}

TEST(CpuDirectSum, WalksThroughModesAtEvenSteps) {
  const auto coordinates = random_reals<float>(3 * 150, 7);
  for (const ModeOrder order : {ModeOrder::centered, ModeOrder::fft}) {
    for (const Shape& modes : {Shape{1'000'000}, Shape{1000, 1000}, Shape{125, 80, 100}}) {
      SCOPED_TRACE(format_shape(modes));
      std::vector<std::int64_t> selection{17, 999'999, 17};
      while (selection.size() < 200) selection.push_back((selection.back() + 754'569) % 1'000'000);
      Sum sum{
          .points = Points::interleaved(coordinates.data(), 150, static_cast<int>(modes.size())),
          .mode_order = order,
          .sign = -1,
          .selection = selection.data(),
          .outputs = std::ssize(selection),
          .vectors = 2};
      std::ranges::copy(modes, sum.modes.begin());
      EXPECT_LT(cpu::FrequencyRows(sum).count(), 25);
      const Exact input = random_complex<double>(2 * 150, 8);
      const Exact expected = sum_plainly(sum, input);
      on_every_simd_target([&](bool) {
        EXPECT_LE(relative_error(run(sum, input, 1), expected), cpu::max_columns * 2e-16);
      });
    }
  }
}

TEST(CpuDirectSum, DoesNotDrownInEqualTerms) {
  constexpr std::int64_t count = 2'000'000;
  const std::vector<float> origin(count);
  const Exact input(count, {0.1, 0.7});
  const Sum sum{.points = Points::interleaved(origin.data(), count, 1), .outputs = 1};
  EXPECT_LE(relative_error(run(sum, input, 2), Exact{input[0] * double{count}}), 4e-15);
}

TEST(CpuDirectSum, GivesZerosForNoPoints) {
  const Sum sum{
      .points = Points::interleaved<float>(nullptr, 0, 1), .modes = {5, 1, 1}, .outputs = 5};
  EXPECT_EQ(run(sum, {}, 1), Exact(5));
}

}  // namespace
}  // namespace nufft::testing

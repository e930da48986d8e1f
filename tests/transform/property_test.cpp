// Seeded random problems, each held to its tolerance against the definition.

#include <array>

#include "core/sizes.hpp"
#include "support/backends.hpp"
#include "support/transforms.hpp"

namespace nufft::testing {
namespace {

using std::numbers::pi;
NUFFT_BACKEND_SUITE(Property);

struct Case {
  Options options;
  bool is_double = false;
  bool portable = false;
  std::int64_t count = 0;
  std::int64_t sets = 1;
  std::vector<double> points{};
  std::vector<double> weights{};
};

class Chooser {
 public:
  explicit Chooser(std::uint64_t seed) : generator_(seed) {}
  double real(double low, double high) {
    return std::uniform_real_distribution(low, high)(generator_);
  }
  std::int64_t whole(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution(low, high)(generator_);
  }
  bool one_in(int count) { return whole(1, count) == 1; }

 private:
  std::mt19937_64 generator_;
};

/// Returns the period of each axis.
std::vector<double> choose_units(Chooser& choose, Options& options) {
  const std::int64_t kind = choose.whole(0, 3);
  if (kind < 3) options.units = static_cast<Units>(kind);
  const bool shifted = choose.one_in(3);
  std::vector<double> periods;
  for (const std::int64_t modes : options.modes) {
    if (kind == 3) options.spacing.push_back(choose.real(0.01, 5) * (choose.one_in(3) ? -1 : 1));
    if (shifted) options.origin.push_back(choose.real(-3, 3));
    periods.push_back(std::array{2 * pi, 1.0, static_cast<double>(modes),
                                 kind == 3 ? 1 / options.spacing.back() : 0}[kind]);
  }
  return periods;
}

Case random_case(std::uint64_t seed, const Compute& compute) {
  Chooser choose(seed);
  Case result{
      .options = {.compute = compute}, .is_double = choose.one_in(2), .portable = choose.one_in(2)};
  Options& options = result.options;
  const std::int64_t dimensions = choose.whole(1, 3);
  for (int axis = 0; axis < dimensions; ++axis) {
    options.modes.push_back(
        choose.one_in(12) ? 1 : choose.whole(2, std::array{700, 44, 13}[dimensions - 1]));
  }
  options.tolerance = std::pow(10, -choose.real(1, result.is_double ? 13 : 6));
  options.strict = choose.one_in(6) && options.tolerance > (result.is_double ? 1e-12 : 1e-5);
  options.sign = choose.one_in(2) ? 1 : -1;
  options.mode_order = choose.one_in(2) ? ModeOrder::fft : ModeOrder::centered;
  options.scale = choose.one_in(3) ? choose.real(-2, 2) : 1;
  options.batch = choose.one_in(3) ? choose.whole(2, 6) : 1;
  options.compute.deterministic = choose.one_in(4);
  // A plan for many points grids, however few it then gets.
  if (!choose.one_in(8)) options.expected_points = std::int64_t{1} << choose.whole(14, 24);
  if (choose.one_in(4)) options.oversampling = choose.real(2.3, 3);

  result.count = choose.whole(20, 400);
  result.sets = choose.one_in(5) ? 3 : 1;
  const std::vector<double> periods = choose_units(choose, options);
  const double reach = std::array{0.5, 0.5, 3.0, 0.1}[choose.whole(0, 3)];
  for (std::int64_t point = 0; point < result.count * result.sets; ++point) {
    for (const double period : periods)
      result.points.push_back(period * choose.real(-reach, reach));
  }
  if (choose.one_in(3))
    result.weights =
        rounded_to_single(random_reals<double>(result.count * result.sets, seed, -1, 2));
  return result;
}

template <typename T>
std::vector<T> part(const std::vector<T>& whole, std::int64_t index, std::int64_t parts) {
  const std::int64_t size = std::ssize(whole) / parts;
  return {whole.begin() + index * size, whole.begin() + (index + 1) * size};
}

TEST_P(Property, RandomProblemsKeepTheirTolerance) {
  int gridded = 0;
  constexpr int cases = 200;
  for (int seed = 0; seed < cases; ++seed) {
    const Case problem = random_case(seed, compute());
    const Options& options = problem.options;
    AnyPlan plan(options, problem.is_double, problem.portable);
    plan.set_points(problem.points, problem.sets);
    plan.set_weights(problem.weights);
    gridded += plan.info().gridding ? 1 : 0;
    SCOPED_TRACE("seed " + std::to_string(seed) + ", " + describe(options, plan.info()));

    const std::int64_t vectors = problem.sets * options.batch;
    Exact values = random_input(vectors * problem.count, seed);
    const Exact coefficients = random_input(vectors * mode_count(options), seed + 1);
    const Exact modes = plan.type1(values, options.batch);
    const Exact samples = plan.type2(coefficients, options.batch);
    for (std::int64_t index = 0; index < std::ssize(values) && !problem.weights.empty(); ++index) {
      values[index] *= problem.weights[index / (options.batch * problem.count) * problem.count +
                                       index % problem.count];
    }
    for (std::int64_t set = 0; set < problem.sets; ++set) {
      const auto of_set = [&](const auto& array) { return part(array, set, problem.sets); };
      EXPECT_LE(relative_error(of_set(modes),
                               reference_type1(options, of_set(problem.points), of_set(values))),
                options.tolerance);
      EXPECT_LE(relative_error(of_set(samples), reference_type2(options, of_set(problem.points),
                                                                of_set(coefficients))),
                options.tolerance);
    }
  }
  EXPECT_GT(gridded, cases * 3 / 4);
}

/// Each vector has a size of its own, so that a little of one in another would show.
TEST_P(Property, EveryVectorOfAWideBatchKeepsItsTolerance) {
  constexpr std::int64_t sets = 2;
  constexpr std::int64_t count = 300;
  const std::vector<double> points = random_reals<double>(sets * count * 2, 1);
  const std::vector<double> weights =
      rounded_to_single(random_reals<double>(sets * count, 2, -1, 2));
  for (const bool deterministic : {false, true}) {
    Options options{.modes = {24, 20}, .oversampling = 2, .batch = 19, .compute = compute()};
    options.compute.deterministic = deterministic;
    const std::int64_t vectors = sets * options.batch;
    const auto sized = [&](std::int64_t length) {
      Exact numbers = random_input(vectors * length, length);
      for (std::int64_t index = 0; index < std::ssize(numbers); ++index)
        numbers[index] *= std::exp2(static_cast<double>(index / length % 5 * 20 - 40));
      return numbers;
    };
    const Exact values = sized(count);
    const Exact coefficients = sized(mode_count(options));
    AnyPlan plan(options, false);
    plan.set_points(points, sets);
    plan.set_weights(weights);
    const Exact modes = plan.type1(values, options.batch);
    const Exact samples = plan.type2(coefficients, options.batch);
    for (std::int64_t vector = 0; vector < vectors; ++vector) {
      SCOPED_TRACE("vector " + std::to_string(vector));
      const std::int64_t set = vector / options.batch;
      Exact weighted = part(values, vector, vectors);
      for (std::int64_t point = 0; point < count; ++point)
        weighted[point] *= weights[set * count + point];
      EXPECT_LE(relative_error(part(modes, vector, vectors),
                               reference_type1(options, part(points, set, sets), weighted)),
                options.tolerance);
      EXPECT_LE(relative_error(part(samples, vector, vectors),
                               reference_type2(options, part(points, set, sets),
                                               part(coefficients, vector, vectors))),
                options.tolerance);
    }
  }
}

std::complex<double> inner_product(const Exact& left, const Exact& right) {
  std::complex<double> sum = 0;
  for (std::size_t index = 0; index < left.size(); ++index)
    sum += std::conj(left[index]) * right[index];
  return sum;
}

TEST_P(Property, TypesAreAdjointToRoundingWhateverTheTolerance) {
  for (int seed = 1000; seed < 1060; ++seed) {
    Case problem = random_case(seed, compute());
    problem.options.oversampling = 2.5;
    AnyPlan plan(problem.options, problem.is_double, problem.portable);
    plan.set_points(problem.points);
    const Exact values = random_input(problem.count * problem.sets, seed);
    const Exact coefficients = random_input(mode_count(problem.options), seed + 1);
    const Exact samples = plan.type2(coefficients);
    const double size =
        std::sqrt(std::abs(inner_product(samples, samples) * inner_product(values, values)));
    EXPECT_LE(
        std::abs(inner_product(coefficients, plan.type1(values)) - inner_product(samples, values)) /
            size,
        8 * (problem.is_double ? 0x1p-53 : 0x1p-24))
        << "seed " << seed;
  }
}

TEST_P(Property, LinesKeepTheToleranceWhenTheSpectrumRisesToItsEnds) {
  constexpr int modes = 2000;
  const std::vector<double> points = random_reals<double>(200, 7);
  Exact coefficients = random_input(modes, 8);
  for (int index = 0; index < modes; ++index)
    coefficients[index] *= std::pow(2.0 * index / modes - 1, 2);
  const Exact expected = reference_type2({.modes = {modes}}, points, coefficients);
  for (int step = 10; step <= 60; ++step) {
    const Options options{.modes = {modes},
                          .tolerance = std::pow(10, -step / 5.0),
                          .oversampling = step < 40 ? 1.3 : 1.7,
                          .compute = compute()};
    AnyPlan plan(options, true);
    plan.set_points(points);
    EXPECT_LE(relative_error(plan.type2(coefficients), expected), options.tolerance)
        << describe(options, plan.info());
  }
}

TEST_P(Property, StrictPlansKeepTheToleranceInTheWorstMode) {
  for (const Shape& modes : {Shape{1000}, Shape{40, 50}, Shape{12, 14, 16}}) {
    for (const double tolerance : {1e-2, 1e-4, 1e-6, 1e-9, 1e-12}) {
      const Options options{.modes = modes,
                            .tolerance = tolerance,
                            .strict = true,
                            .expected_points = 1 << 14,
                            .compute = compute()};
      const std::vector<double> points = random_reals<double>(100 * std::ssize(modes), 5);
      Exact corner(mode_count(options));
      corner.front() = 1;
      AnyPlan plan(options, tolerance < 1e-5);
      plan.set_points(points);
      ASSERT_TRUE(plan.info().gridding);
      EXPECT_LE(relative_error(plan.type2(corner), reference_type2(options, points, corner)),
                tolerance)
          << describe(options, plan.info());
    }
  }
}

}  // namespace
}  // namespace nufft::testing

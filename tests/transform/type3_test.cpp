#include "nufft/type3.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include "support/backends.hpp"
#include "support/data.hpp"

namespace nufft::testing {
namespace {

NUFFT_BACKEND_SUITE(Type3);

struct CloudPair {
  int dimensions;
  std::vector<double> sources;
  std::vector<double> targets;
  std::int64_t batch = 1;
  bool weighted = false;

  [[nodiscard]] Points source_view() const { return view(sources); }
  [[nodiscard]] Points target_view() const { return view(targets); }
  [[nodiscard]] Points view(const std::vector<double>& cloud) const {
    return Points::interleaved(cloud.data(), std::ssize(cloud) / dimensions, dimensions);
  }
};

/// exp(i left right), with the product's rounding error kept, since phases run to 1e12.
std::complex<double> exponential(double left, double right) {
  const double product = left * right;
  return std::polar(1.0, product) * std::polar(1.0, std::fma(left, right, -product));
}

/// The definition, for radians, on the first `count` targets.
Exact reference_type3(const Options& options, const CloudPair& problem, const Exact& values,
                      std::int64_t count) {
  const std::int64_t sources = problem.source_view().count;
  Exact results(problem.batch * count);
  for (std::int64_t target = 0; target < count; ++target) {
    for (std::int64_t source = 0; source < sources; ++source) {
      std::complex<double> factor = options.scale;
      for (int axis = 0; axis < problem.dimensions; ++axis) {
        factor *= exponential(options.sign * problem.targets[target * problem.dimensions + axis],
                              problem.sources[source * problem.dimensions + axis]);
      }
      for (std::int64_t vector = 0; vector < problem.batch; ++vector)
        results[vector * count + target] += factor * values[vector * sources + source];
    }
  }
  return results;
}

struct Trial {
  double error;
  PlanInfo info;
};

template <typename Real>
Trial run(const Options& options, const CloudPair& problem) {
  const std::int64_t sources = problem.source_view().count;
  const std::int64_t targets = problem.target_view().count;
  const auto values = random_complex<Real>(problem.batch * sources, 5);
  const auto weights = random_reals<Real>(problem.weighted ? sources : 0, 6, 0, 2);
  Type3Plan<Real> plan(options);
  plan.set_points(problem.source_view(), problem.target_view());
  plan.set_weights(weights);
  std::vector<std::complex<Real>> results(problem.batch * targets, 7);
  plan.execute(values, results);

  Exact weighted(values.begin(), values.end());
  for (std::size_t index = 0; index < weighted.size() && problem.weighted; ++index)
    weighted[index] *= weights[index % sources];
  const std::int64_t judged = std::min<std::int64_t>(targets, 100);
  Exact sample;
  for (std::int64_t vector = 0; vector < problem.batch; ++vector) {
    sample.insert(sample.end(), results.begin() + vector * targets,
                  results.begin() + vector * targets + judged);
  }
  return {relative_error(sample, reference_type3(options, problem, weighted, judged)), plan.info()};
}

Trial run_in_fitting_precision(const Options& options, const CloudPair& problem) {
  return options.tolerance >= 1e-6 ? run<float>(options, problem) : run<double>(options, problem);
}

enum class CloudShape { even, two_rims, peaked, count };

std::vector<double> make_cloud(std::int64_t count, int dimensions, double centre, double reach,
                               CloudShape pattern, std::uint64_t seed) {
  std::vector<double> cloud = random_reals<double>(count * dimensions, seed, -1, 1);
  for (std::int64_t index = 0; index < std::ssize(cloud); ++index) {
    double& value = cloud[index];
    if (pattern == CloudShape::two_rims)
      value = (index / dimensions % 2 == 0 ? 1 : -1) * (0.98 + 0.02 * value);
    if (pattern == CloudShape::peaked) value = std::pow(value, 5);
    const auto axis = static_cast<double>(index % dimensions);
    value = centre * (1 - 1.5 * axis) + value * reach / (1 + axis / 4);
  }
  return cloud;
}

TEST_P(Type3, EqualValuesKeepTheToleranceWhereNoOffsetsAverage) {
  const Exact ones(2000, 1);
  for (const int dimensions : {1, 2}) {
    for (const double reach : {0.0, 0.01, 1.0}) {
      const CloudPair problem{dimensions, random_reals<double>(dimensions * 2000, 1, -1, 1),
                              random_reals<double>(dimensions * 300, 2, -reach, reach)};
      const Exact expected = reference_type3({}, problem, ones, 300);
      for (const double tolerance : {1e-1, 5e-2, 2e-2, 1e-2, 1e-3, 1e-5}) {
        for (const bool strict : {false, true}) {
          Type3Plan<double> plan(
              {.tolerance = tolerance, .strict = strict, .oversampling = 2, .compute = compute()});
          plan.set_points(problem.source_view(), problem.target_view());
          Exact results(300);
          plan.execute(ones, results);
          EXPECT_LE(relative_error(results, expected), tolerance)
              << dimensions << "D, " << reach << ", " << strict;
        }
      }
    }
  }
}

TEST_P(Type3, KeepsItsToleranceOnRandomProblems) {
  for (std::uint64_t seed = 0; seed < 72; ++seed) {
    std::mt19937_64 random(seed);
    const auto pick = [&](std::initializer_list<double> choices) {
      return choices.begin()[random() % choices.size()];
    };
    const auto pattern = [&] {
      return static_cast<CloudShape>(random() % static_cast<int>(CloudShape::count));
    };
    const int dimensions = 1 + static_cast<int>(seed % 3);
    const double reach = pick({1e-3, 1, 250});
    const double band = pick({0.01, 0.3, 1}) * std::array{3000, 80, 12}[dimensions - 1] / reach;
    CloudPair problem{.dimensions = dimensions,
                      .sources = {},
                      .targets = {},
                      .batch = 1 + static_cast<int>(random() % 3),
                      .weighted = seed % 2 == 0};
    problem.sources =
        make_cloud(400, dimensions, pick({0, 2, -1e5}) * reach, reach, pattern(), seed + 100);
    problem.targets =
        make_cloud(300, dimensions, pick({0, -2, 1e4}) * band, band, pattern(), seed + 200);
    Options options{.tolerance = pick({1e-1, 1e-3, 1e-5, 1e-6, 1e-9, 1e-12, 1e-13}),
                    .sign = seed % 5 < 2 ? -1 : 1,
                    .scale = pick({1, -0.25}),
                    .compute = compute()};
    // Either of these forces gridding, and leaves the other to the planner.
    const bool tightest = options.tolerance == 1e-6 || options.tolerance == 1e-13;
    if (seed % 4 == 0 && !tightest) {
      options.oversampling = 2;
    } else {
      options.width = static_cast<int>(std::min(2.5 - std::log10(options.tolerance), 16.0));
    }
    const Trial trial = run_in_fitting_precision(options, problem);
    EXPECT_TRUE(trial.info.gridding);
    EXPECT_LE(trial.error, options.tolerance) << "seed " << seed;
  }
}

TEST_P(Type3, KeepsItsToleranceWhereBothCloudsLieInTheCorners) {
  const auto corners = [](double reach, std::uint64_t seed) {
    std::vector<double> cloud = random_reals<double>(3 * 300, seed);
    for (double& value : cloud) value = std::copysign(reach, value);
    return cloud;
  };
  for (int step = 1; step <= 24; ++step) {
    const Options options{.tolerance = step % 2 == 0 ? 1e-2 : 1e-4,
                          .strict = step % 3 == 0,
                          .oversampling = 1.5,
                          .compute = compute()};
    EXPECT_LE(run<double>(options, {3, corners(1, 1), corners(0.4 * step, 2)}).error,
              options.tolerance)
        << step;
  }
}

TEST_P(Type3, AGriddingPlanKeepsNoCopyOfTheCoordinates) {
  constexpr std::int64_t count = 100000;
  const auto bytes_with = [&]<typename Coordinate>(std::vector<Coordinate> points) {
    Type3Plan<float> plan({.oversampling = 2, .compute = compute()});
    const Points view = Points::interleaved(points.data(), count, 2);
    plan.set_points(view, view);
    return plan.info().memory_bytes;
  };
  const std::vector<float> points = random_reals<float>(2 * count, 1);
  EXPECT_EQ(bytes_with(points), bytes_with(std::vector<double>(points.begin(), points.end())));
}

TEST_P(Type3, ChoosesGriddingForManyPointsAndKeepsItsTolerance) {
  for (const double tolerance : {1e-4, 1e-10}) {
    for (int dimensions = 1; dimensions <= 3; ++dimensions) {
      const CloudPair problem{dimensions, make_cloud(6000, dimensions, 1, 3, CloudShape::even, 1),
                              make_cloud(50000, dimensions, -9, 8, CloudShape::even, 2)};
      const Trial trial =
          run_in_fitting_precision({.tolerance = tolerance, .compute = compute()}, problem);
      EXPECT_TRUE(trial.info.gridding);
      EXPECT_LE(trial.error, tolerance) << dimensions << "D";
    }
  }
}

TEST_P(Type3, SinglePointsAndFlatAxesAreCorrect) {
  const auto flat = [](std::vector<double> cloud, int axis) {
    for (std::size_t index = axis; index < cloud.size(); index += 3) cloud[index] = 41.5;
    return cloud;
  };
  const auto many = make_cloud(90, 3, 5, 2, CloudShape::even, 3);
  const std::vector<double> one{0.3, -700, 2};
  const std::vector<double> zero{0, 0, 0};
  const std::vector<CloudPair> problems{{3, one, many},
                                        {3, many, one},
                                        {3, one, one},
                                        {3, zero, zero},
                                        {3, many, zero},
                                        {3, flat(many, 0), many},
                                        {3, many, flat(many, 1)},
                                        {3, flat(many, 2), flat(many, 0)}};
  for (std::size_t index = 0; index < problems.size(); ++index) {
    for (const double oversampling : {0, 2}) {
      const Trial trial = run<double>(
          {.tolerance = 1e-9, .oversampling = oversampling, .compute = compute()}, problems[index]);
      EXPECT_LE(trial.error, 1e-9) << "problem " << index << ", oversampling " << oversampling;
    }
  }
}

TEST_P(Type3, NoSourcesGiveZerosAndNoTargetsNothing) {
  const std::vector<double> some{1, 2, 3};
  for (const CloudPair& problem : {CloudPair{1, {}, some}, CloudPair{1, some, {}}}) {
    EXPECT_EQ(run<float>({.oversampling = 2, .compute = compute()}, problem).error, 0);
  }
}

template <typename Failure>
std::string refusal(const Options& options, const CloudPair& problem) {
  try {
    Type3Plan<double>(options).set_points(problem.source_view(), problem.target_view());
  } catch (const Failure& error) {
    return error.what();
  }
  return "no refusal";
}

TEST_P(Type3, AnImpossibleGridIsSummedDirectlyOrRefusedWithItsSize) {
  for (const double reach : {100, 100000}) {
    const auto few = make_cloud(50, 3, 0, reach, CloudShape::even, 4);
    const Trial trial = run<double>({.tolerance = 1e-12, .compute = compute()}, {3, few, few});
    EXPECT_FALSE(trial.info.gridding);
    EXPECT_LE(trial.error, 1e-12);

    const auto many = make_cloud(600000, 3, 0, reach, CloudShape::even, 4);
    const std::string message = refusal<ResourceError>({.compute = compute()}, {3, many, many});
    EXPECT_NE(message.find("need a grid of at least"), std::string::npos) << message;
  }
}

TEST_P(Type3, BadInputIsNamed) {
  const std::vector<double> good{1, 2, 3, 4};
  const std::vector<double> bad{1, 2, std::numeric_limits<double>::quiet_NaN(), 4};
  const Options options{.compute = compute()};
  const auto expect = [](const std::string& message, const char* words) {
    EXPECT_NE(message.find(words), std::string::npos) << message;
  };
  expect(refusal<InputError>(options, {2, good, bad}), "targets: coordinate 0 of point 1 is nan");
  expect(refusal<InputError>(options, {1, bad, good}), "points: coordinate 0 of point 2 is nan");
  expect(refusal<InputError>(options, {1, {1e9}, {1e9}}), "2^48 cycles");
  expect(refusal<InputError>({.modes = {4}}, {1, good, good}), "leave modes empty");
  expect(refusal<InputError>({.units = Units::cycles_per_fov}, {1, good, good}),
         "\"radians\" or \"cycles\"");
  expect(
      refusal<InputError>({.tolerance = 1e-9, .width = 2, .compute = compute()}, {1, good, good}),
      "the best that can is");
}

}  // namespace
}  // namespace nufft::testing

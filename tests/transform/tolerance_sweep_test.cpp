// The tolerance on the point sets where errors do not average out: lattices, clusters, and sets of
// a few points. Set NUFFT_SWEEP_PROBLEMS to try more problems than the default.

#include <array>
#include <cstdlib>

#include "core/sizes.hpp"
#include "nufft/type3.hpp"
#include "support/backends.hpp"
#include "support/transforms.hpp"

namespace nufft::testing {
namespace {

NUFFT_BACKEND_SUITE(ToleranceSweep);

enum class Pattern { uniform, lattice, clusters, line, few };
constexpr std::array patterns{Pattern::uniform, Pattern::lattice, Pattern::clusters, Pattern::line,
                              Pattern::few};

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : generator_(seed) {}
  double real(double low, double high) {
    return std::uniform_real_distribution(low, high)(generator_);
  }
  /// Each octave is as likely as any other.
  std::int64_t size(double low, double high) {
    return std::llround(std::exp(real(std::log(low), std::log(high))));
  }
  bool one_in(int count) { return real(0, count) < 1; }

 private:
  std::mt19937_64 generator_;
};

/// [count, dimensions] in cycles, for a band of `modes`.
std::vector<double> make_points(Pattern pattern, const Shape& modes, Dice& dice) {
  const std::int64_t count = pattern == Pattern::few ? dice.size(1, 16) : dice.size(16, 3000);
  const double shift = dice.one_in(2) ? 0 : dice.real(0, 1);
  const double spread = std::pow(10, dice.real(-3, 0.7));
  std::vector<double> centres(dice.size(1, 8) * modes.size());
  for (double& centre : centres) centre = dice.real(-0.5, 0.5);

  std::vector<double> points(count * modes.size());
  for (std::size_t index = 0; index < points.size(); ++index) {
    const std::size_t axis = index % modes.size();
    const auto length = static_cast<double>(modes[axis]);
    const double place = dice.real(-0.5, 0.5);
    points[index] = pattern == Pattern::lattice ? (std::floor(place * length) + shift) / length
                    : pattern == Pattern::clusters
                        ? centres[index % centres.size()] + place * spread / length
                    : pattern == Pattern::line && axis > 0 ? centres[axis]
                                                           : place;
  }
  return points;
}

Options make_options(Dice& dice, bool is_double, const Compute& compute) {
  Options options{.tolerance = std::pow(10, -dice.real(1, is_double ? 13 : 6)),
                  .units = Units::cycles,
                  .compute = compute};
  const int dimensions = static_cast<int>(dice.real(1, 4));
  for (int axis = 0; axis < dimensions; ++axis) {
    options.modes.push_back(dice.size(2, std::array{4000, 90, 24}[dimensions - 1]));
  }
  // This forces gridding, and at 2 it gives all points of a lattice the same offset in their cells.
  if (options.tolerance > (is_double ? 1e-12 : 1e-5) && dice.one_in(2)) {
    options.oversampling = dice.one_in(2) ? 2 : dice.real(1.8, 3);
  }
  return options;
}

Options exactly(Options options) {
  options.compute = {.backend = Backend::direct};
  options.tolerance = 1e-3;
  options.oversampling = 0;
  return options;
}

double norm_of(const Exact& numbers) {
  double sum = 0;
  for (const std::complex<double> number : numbers) sum += std::norm(number);
  return std::sqrt(sum);
}

/// The error relative to the exact result. Where that has cancelled to under half of what is usual
/// for the input, the tolerance promises no more than it does for a result of that half.
double error_of(const Exact& actual, const Exact& exact, const Exact& input) {
  const double usual = norm_of(input) * std::sqrt(static_cast<double>(exact.size()));
  return relative_error(actual, exact) * std::min(1.0, norm_of(exact) / (usual / 2));
}

int problem_count(int usual) {
  const char* wanted = std::getenv("NUFFT_SWEEP_PROBLEMS");
  return wanted == nullptr ? usual : static_cast<int>(std::strtol(wanted, nullptr, 10));
}

TEST_P(ToleranceSweep, LargeNumberOfType1And2Problems) {
  for (int seed = 0; seed < problem_count(1500); ++seed) {
    Dice dice(seed);
    const bool is_double = dice.one_in(2);
    const Options options = make_options(dice, is_double, compute());
    const std::vector<double> points =
        make_points(patterns[seed % patterns.size()], options.modes, dice);
    AnyPlan plan(options, is_double);
    AnyPlan exact(exactly(options), true);
    plan.set_points(points);
    exact.set_points(points);

    const Exact values = random_input(std::ssize(points) / std::ssize(options.modes), seed);
    const Exact coefficients = random_input(mode_count(options), seed + 1);
    const auto context = [&] {
      return ::testing::Message() << "seed " << seed << ", " << values.size() << " points, "
                                  << describe(options, plan.info());
    };
    EXPECT_LE(error_of(plan.type1(values), exact.type1(values), values) / options.tolerance, 1)
        << "type 1, " << context();
    EXPECT_LE(error_of(plan.type2(coefficients), exact.type2(coefficients), coefficients) /
                  options.tolerance,
              1)
        << "type 2, " << context();
  }
}

TEST_P(ToleranceSweep, LargeNumberOfType3Problems) {
  for (int seed = 0; seed < problem_count(300); ++seed) {
    Dice dice(seed);
    Options options = make_options(dice, true, compute());
    options.tolerance = std::max(options.tolerance, 1e-11);
    options.strict = dice.one_in(6);
    const Shape band = std::exchange(options.modes, {});
    const int dimensions = static_cast<int>(band.size());
    const std::vector<double> sources = make_points(patterns[seed % patterns.size()], band, dice);
    std::vector<double> targets = make_points(patterns[seed / 5 % patterns.size()], band, dice);
    for (std::size_t index = 0; index < targets.size(); ++index) {
      targets[index] *= static_cast<double>(band[index % dimensions]);
    }

    const Exact values = random_input(std::ssize(sources) / dimensions, seed);
    const auto transform = [&](const Options& chosen) {
      Exact results(targets.size() / dimensions);
      Type3Plan<double> plan(chosen);
      plan.set_points(Points::interleaved(sources.data(), std::ssize(values), dimensions),
                      Points::interleaved(targets.data(), std::ssize(results), dimensions));
      plan.execute(values, results);
      return results;
    };
    EXPECT_LE(error_of(transform(options), transform(exactly(options)), values) / options.tolerance,
              1)
        << "seed " << seed << ", " << values.size() << " points, " << targets.size() / dimensions
        << " targets, band " << format_shape(band) << ", tolerance " << options.tolerance;
  }
}

TEST_P(ToleranceSweep, StrictHoldsForTheCornerModeOnALattice) {
  for (const Shape& modes : {Shape{64}, Shape{200, 12}, Shape{8, 8, 8}}) {
    Options options{.modes = modes, .strict = true, .units = Units::cycles, .compute = compute()};
    std::vector<double> points;
    for (int point = 0; point < 2000; ++point) {
      for (const std::int64_t length : modes) points.push_back(point % length * 1.0 / length);
    }
    Exact corner(mode_count(options));
    corner[0] = 1;
    const Exact exact = reference_type2(options, points, corner);
    for (int step = 0; step <= 55; ++step) {
      options.tolerance = std::pow(10, -1 - step / 5.0);
      for (const double oversampling : {0.0, 2.0}) {
        options.oversampling = oversampling;
        options.expected_points = 1 << 20;
        AnyPlan plan(options, true);
        plan.set_points(points);
        EXPECT_LE(relative_error(plan.type2(corner), exact), options.tolerance)
            << describe(options, plan.info());
      }
    }
  }
}

TEST_P(ToleranceSweep, FiveModesAndFivePointsAtTheLoosestTolerance) {
  const Options options{.modes = {5}, .tolerance = 0.1, .oversampling = 2, .compute = compute()};
  AnyPlan plan(options, false);
  for (int seed = 0; seed < 2000; ++seed) {
    const std::vector<double> points = random_reals<double>(5, seed);
    const Exact input = random_input(5, seed + 1);
    plan.set_points(points);
    EXPECT_LE(error_of(plan.type1(input), reference_type1(options, points, input), input), 0.1);
    EXPECT_LE(error_of(plan.type2(input), reference_type2(options, points, input), input), 0.1);
  }
}

}  // namespace
}  // namespace nufft::testing

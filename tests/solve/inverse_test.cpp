#include <algorithm>
#include <limits>
#include <numeric>

#include "fields/mri/library/encoding.hpp"
#include "nufft/density.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace nufft::testing {
namespace {

NUFFT_BACKEND_SUITE(Solve);

Points view(const std::vector<double>& points, const Options& options, std::int64_t sets = 1) {
  const int dimensions = static_cast<int>(options.modes.size());
  return Points::interleaved(points.data(), std::ssize(points) / dimensions / sets, dimensions,
                             sets);
}

/// A^H W A x by the definitions, for one image of one set.
Exact reference_normal(const Options& options, const std::vector<double>& points,
                       const std::vector<double>& weights, const Exact& maps, const Exact& image) {
  Exact seen(maps.size());
  for (std::size_t index = 0; index < maps.size(); ++index)
    seen[index] = maps[index] * image[index % image.size()];
  Exact values = reference_type2(options, points, seen);
  for (std::size_t index = 0; index < values.size(); ++index)
    values[index] *= weights[index % weights.size()];
  seen = reference_type1(options, points, values);
  Exact product(image.size());
  for (std::size_t index = 0; index < maps.size(); ++index)
    product[index % image.size()] += std::conj(maps[index]) * seen[index];
  return product;
}

template <typename To, typename From>
std::vector<To> slice(const std::vector<From>& all, std::int64_t part = 0, std::int64_t parts = 1) {
  const std::int64_t length = std::ssize(all) / parts;
  return {all.begin() + part * length, all.begin() + (part + 1) * length};
}

/// The error of the normal operator, over two sets of points with two images each, seen by two
/// coils.
template <typename Real>
double normal_error(const Options& options, Toeplitz toeplitz) {
  using Complex = std::complex<Real>;
  constexpr std::int64_t sets = 2;
  constexpr std::int64_t batch = 2;
  constexpr std::int64_t count = 70;
  const std::int64_t modes = checked_product(options.modes, "modes");
  const auto points = random_reals<double>(sets * count * std::ssize(options.modes), 1, -9, 9);
  const auto weights = random_reals<Real>(sets * count, 2, 0, 3);
  const auto maps = random_complex<Real>(2 * modes, 3);
  const auto images = random_complex<Real>(sets * batch * modes, 4);

  const auto device = open_device(options.compute);
  const SolverOptions solver{.toeplitz = toeplitz};
  InverseDesign design =
      choose_inverse_design(options, solver, {sizeof(Real) == 8, count, sets, batch}, {.coils = 2},
                            device->hardware(), 1e9);
  // Passes that straddle the sets.
  if (design.toeplitz) design.toeplitz->vectors_per_pass = 1 + modes % 3 * 2;
  Encoding<Real> encoding(*device, options, solver, design);
  encoding.set_points(view(points, options, sets));
  encoding.set_weights(weights);
  encoding.set_coil_maps(maps);
  EXPECT_EQ(encoding.design().toeplitz.has_value(), toeplitz == Toeplitz::always);
  const Buffer<Complex> input(*device, images);
  const Buffer<Complex> products(*device, input.size());
  encoding.normal(input.data(), products.data(), sets * batch);

  Exact expected;
  for (std::int64_t image = 0; image < sets * batch; ++image) {
    const Exact product = reference_normal(
        options, slice<double>(points, image / batch, sets),
        slice<double>(weights, image / batch, sets), slice<std::complex<double>>(maps),
        slice<std::complex<double>>(images, image, sets * batch));
    expected.insert(expected.end(), product.begin(), product.end());
  }
  return relative_error(products.download(), expected);
}

TEST_P(Solve, NormalOperatorIsAdjointAfterForwardForEveryShapeScaleAndOversampling) {
  const std::vector<Shape> shapes{{1},      {2},    {31},      {300},     {7, 8},
                                  {20, 15}, {1, 9}, {4, 1, 5}, {3, 4, 5}, {6, 5, 9}};
  int variant = 0;
  for (const Shape& modes : shapes) {
    for (const double oversampling : {0.0, 1.5, 2.0, 3.0}) {
      ++variant;
      Options options{.modes = modes,
                      .sign = variant % 3 == 0 ? -1 : 1,
                      .units = std::array{Units::radians, Units::cycles,
                                          Units::cycles_per_fov}[variant % 5 % 3],
                      .origin = {variant % 2 * 0.7},
                      .mode_order = variant % 7 < 3 ? ModeOrder::fft : ModeOrder::centered,
                      .scale = std::array{1.0, -0.03, 40.0}[variant % 11 % 3],
                      .oversampling = oversampling,
                      .compute = compute()};
      const bool single = variant % 3 == 1;
      options.tolerance = single ? 1e-4 : 1e-9;
      for (const Toeplitz toeplitz : {Toeplitz::always, Toeplitz::never}) {
        // Each of the two transforms may err by the tolerance.
        EXPECT_LE(single ? normal_error<float>(options, toeplitz)
                         : normal_error<double>(options, toeplitz),
                  2 * options.tolerance)
            << "variant " << variant << (toeplitz == Toeplitz::always ? ", Toeplitz" : "");
      }
    }
  }
}

template <typename Real>
struct Scan {
  Options options;
  std::vector<double> points;
  std::vector<std::complex<Real>> image;
  std::vector<std::complex<Real>> values;

  Scan(const Options& given, std::int64_t count, std::int64_t batch = 1)
      : options(given),
        points(random_reals<double>(count * std::ssize(given.modes), 11)),
        image(random_complex<Real>(batch * checked_product(given.modes, "modes"), 12)),
        values(batch * count) {
    Plan<double> exact(
        {.modes = options.modes, .tolerance = 1e-13, .compute = {.backend = Backend::cpu}});
    exact.set_points(view(points, options));
    Exact samples(values.size());
    exact.type2(slice<std::complex<double>>(image), samples);
    values = slice<std::complex<Real>>(samples);
  }

  SolverReport solve(const SolverOptions& solver, std::vector<std::complex<Real>>& found) const {
    InversePlan<Real> plan(options, solver);
    plan.set_points(view(points, options));
    found.assign(image.size(), 7);
    return plan.solve(values, found);
  }
};

TEST_P(Solve, RecoversAnImageFromFourTimesAsManyRandomPoints) {
  const Scan<double> scan({.modes = {64, 64}, .tolerance = 1e-12, .compute = compute()},
                          4 * 64 * 64);
  for (const Toeplitz toeplitz : {Toeplitz::always, Toeplitz::never}) {
    Exact found;
    const SolverReport report =
        scan.solve({.iterations = 400, .residual = 1e-11, .toeplitz = toeplitz}, found);
    EXPECT_TRUE(report.converged);
    EXPECT_LT(report.iterations, 400);
    EXPECT_LE(relative_error(found, scan.image), 1e-8);
  }
}

TEST_P(Solve, EachImageOfABatchHasItsOwnMagnitudeAndStop) {
  Scan<float> scan({.modes = {12, 10}, .tolerance = 1e-6, .oversampling = 2, .compute = compute()},
                   900, 3);
  const std::array magnitudes{1e30F, 0.0F, 1e-30F};
  for (std::size_t index = 0; index < scan.values.size(); ++index)
    scan.values[index] *= magnitudes[index / 900];
  for (std::size_t index = 0; index < scan.image.size(); ++index)
    scan.image[index] *= magnitudes[index / 120];
  std::vector<std::complex<float>> found;
  const SolverReport report = scan.solve({.iterations = 100, .residual = 1e-6}, found);
  EXPECT_TRUE(report.converged);
  for (const int item : {0, 2}) {
    EXPECT_LE(relative_error(slice<std::complex<double>>(found, item, 3),
                             slice<std::complex<double>>(scan.image, item, 3)),
              1e-4);
  }
  EXPECT_EQ(slice<std::complex<double>>(found, 1, 3), Exact(120));
  ASSERT_EQ(report.residuals.size(), 3 * (report.iterations + 1));
  EXPECT_EQ(slice<double>(report.residuals, 1, 3), std::vector<double>(report.iterations + 1));
  EXPECT_EQ(report.residuals.front(), 1);
  EXPECT_LE(report.residuals.back(), 1e-6);
}

TEST_P(Solve, IteratingFarPastConvergenceDoesNoHarm) {
  // With fewer points than modes the normal operator is singular, and its error makes it
  // indefinite.
  const Scan<float> scan(
      {.modes = {16, 16}, .tolerance = 1e-5, .oversampling = 2, .compute = compute()}, 60);
  for (const Toeplitz toeplitz : {Toeplitz::always, Toeplitz::never}) {
    std::vector<std::complex<float>> converged;
    std::vector<std::complex<float>> found;
    EXPECT_TRUE(scan.solve({.iterations = 200, .residual = 2e-5, .toeplitz = toeplitz}, converged)
                    .converged);
    EXPECT_FALSE(
        scan.solve({.iterations = 2000, .residual = 1e-12, .toeplitz = toeplitz}, found).converged);
    EXPECT_LE(relative_error(found, converged), 1e-2);
  }
}

/// With fewer points than modes, the answer is the image of least norm. A short solve at a tight
/// tolerance finds it.
template <typename Real>
void expect_no_ruin(const Options& options, std::int64_t count, Toeplitz toeplitz) {
  SCOPED_TRACE(::testing::Message() << format_shape(options.modes) << ", " << count << " points, "
                                    << options.tolerance << ", " << sizeof(Real) << " bytes"
                                    << (toeplitz == Toeplitz::always ? ", Toeplitz" : ""));
  const Scan<double> reference({.modes = options.modes, .tolerance = 1e-13}, count);
  Exact least_norm;
  ASSERT_TRUE(reference.solve({.iterations = 500, .residual = 1e-11}, least_norm).converged);

  const Scan<Real> scan(options, count);
  double least_error = 1;
  for (const int iterations : {5, 10, 15, 20, 25, 30, 40, 60, 100, 300}) {
    std::vector<std::complex<Real>> found;
    scan.solve({.iterations = iterations, .residual = 0, .toeplitz = toeplitz}, found);
    const double error = relative_error(found, least_norm);
    EXPECT_LE(error, 2 * least_error + 10 * options.tolerance) << iterations << " iterations";
    least_error = std::min(least_error, error);
  }
  EXPECT_LE(least_error, 100 * options.tolerance);
}

TEST_P(Solve, MoreIterationsNeverRuinAnImageAtAnyRankToleranceOrPrecision) {
  for (const auto& [modes, count] : {std::pair{Shape{32, 32}, 60},
                                     {Shape{400}, 9},
                                     {Shape{16, 16}, 100},
                                     {Shape{8, 9, 10}, 150}}) {
    for (const Toeplitz toeplitz : {Toeplitz::always, Toeplitz::never}) {
      for (const double oversampling : {0.0, 1.25}) {
        Options options{.modes = modes, .oversampling = oversampling, .compute = compute()};
        for (const double tolerance : {1e-3, 1e-5, 1e-8}) {
          options.tolerance = tolerance;
          expect_no_ruin<double>(options, count, toeplitz);
          if (tolerance >= 1e-3) expect_no_ruin<float>(options, count, toeplitz);
        }
      }
    }
  }
}

TEST_P(Solve, ThePartsOfThePlanMakeUpItsSolve) {
  const Scan<double> scan({.modes = {10, 9}, .tolerance = 1e-12, .compute = compute()}, 500, 2);
  InversePlan<double> plan(scan.options, {.iterations = 200, .residual = 1e-10});
  plan.set_points(view(scan.points, scan.options));
  plan.set_weights(random_reals<double>(500, 5, 0.5, 2));
  Exact values(scan.values.size());
  Exact right_hand_sides(scan.image.size());
  Exact found(scan.image.size());
  plan.forward(scan.image, values);
  EXPECT_LE(relative_error(values, scan.values), 1e-11);
  plan.adjoint(values, right_hand_sides);
  plan.normal(scan.image, found);
  EXPECT_LE(relative_error(found, right_hand_sides), 1e-11);
  const int from_zero = plan.solve_normal(right_hand_sides, found).iterations;
  EXPECT_LE(relative_error(found, scan.image), 1e-8);

  for (std::complex<double>& pixel : found) pixel *= 1 + 1e-6;
  const SolverReport report = plan.refine(values, found);
  EXPECT_NEAR(report.residuals.front(), 1e-6, 1e-8);
  EXPECT_LT(report.iterations, from_zero * 2 / 3);
  EXPECT_LE(relative_error(found, scan.image), 1e-8);

  plan.set_regularization(300);
  plan.solve(values, found);
  Exact products(found.size());
  plan.normal(found, products);
  for (std::size_t index = 0; index < found.size(); ++index)
    products[index] += 300.0 * found[index];
  EXPECT_LE(relative_error(products, right_hand_sides), 1e-9);
}

TEST_P(Solve, ABatchLargerThanWasPlannedIsRefusedUnderALimit) {
  Options options{.modes = {32, 32}, .compute = compute()};
  options.compute.memory_limit = 4 << 20;
  options.compute.threads = 1;
  std::vector<std::complex<float>> found;
  EXPECT_EQ(Scan<float>(options, 100, 2).solve({.iterations = 1}, found).iterations, 1);
  EXPECT_THROW(Scan<float>(options, 100, 200).solve({.iterations = 1}, found), ResourceError);
}

TEST_P(Solve, NumbersThatAdmitNoSolutionAreRefused) {
  Scan<double> scan({.modes = {8}, .compute = compute()}, 3);
  InversePlan<double> plan(scan.options);
  EXPECT_THROW(plan.solve(scan.values, scan.image), InputError);
  plan.set_points(view(scan.points, scan.options));
  EXPECT_THROW(plan.set_weights(std::vector<double>{1, -1, 1}), InputError);
  EXPECT_THROW(plan.set_coil_maps(Exact(9)), InputError);
  EXPECT_THROW(plan.solve(Exact(4), scan.image), InputError);
  scan.values[1] = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THROW(plan.solve(scan.values, scan.image), InputError);
  EXPECT_THROW(InversePlan<double>(scan.options, {.regularization = -1}), InputError);
}

TEST_P(Solve, DensityWeightsAreEachPointsShareOfThePeriod) {
  // A Cartesian grid, with the first half of its points measured twice.
  for (const Shape& modes : {Shape{64}, Shape{24, 32}, Shape{12, 1, 16}, Shape{12, 16, 20}}) {
    const std::int64_t total = checked_product(modes, "modes");
    std::vector<double> points;
    for (std::int64_t index = 0; index < total + total / 2; ++index) {
      std::int64_t pitch = total;
      for (const std::int64_t size : modes) {
        pitch /= size;
        points.push_back(static_cast<double>(index / pitch % size));
      }
    }
    const Options options{.modes = modes, .units = Units::cycles_per_fov, .compute = compute()};
    std::vector<float> weights(total + total / 2);
    estimate_density_weights<float>(options, view(points, options), weights);
    EXPECT_NEAR(std::accumulate(weights.begin(), weights.end(), 0.0), 1, 0.01);
    EXPECT_NEAR(weights[total / 4] * total, 0.5, 0.01);
    EXPECT_NEAR(weights[3 * total / 4] * total, 1, 0.02);
  }
}

}  // namespace
}  // namespace nufft::testing

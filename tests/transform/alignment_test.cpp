// A caller who packs real and complex numbers into one allocation may leave the complex ones
// aligned only to their parts, which is all that C and C++ ask; or may transform them in place.
#include "backend/buffer.hpp"
#include "fields/sar/scenario.hpp"
#include "nufft/inverse.hpp"
#include "nufft/plan.hpp"
#include "nufft/type3.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace nufft::testing {
namespace {

NUFFT_BACKEND_SUITE(Alignment);

/// `run(input, output)` must give the same bits from arrays that start one Real later.
template <typename Real, typename Run>
void expect_same_when_shifted(const Compute& compute, std::int64_t inputs, std::int64_t outputs,
                              const Run& run) {
  using Complex = std::complex<Real>;
  const auto device = open_device(compute);
  const std::vector<Complex> numbers = random_complex<Real>(inputs, 1);
  const auto result = [&](int shift) {
    const Buffer<Real> storage(*device, 2 * (inputs + outputs) + 1);
    const std::span input(reinterpret_cast<Complex*>(storage.data() + shift), inputs);
    const std::span output(input.data() + inputs, outputs);
    device->zero(storage.data(), storage.bytes());
    device->copy(input.data(), numbers.data(), inputs * sizeof(Complex));
    device->wait();
    run(input, output);
    std::vector<Complex> found(outputs);
    device->copy(found.data(), output.data(), outputs * sizeof(Complex));
    device->wait();
    return found;
  };
  const std::vector<Complex> aligned = result(0);
  EXPECT_NE(aligned.back(), Complex{});
  EXPECT_TRUE(result(1) == aligned);
}

template <typename Real>
void expect_every_plan_takes_shifted_arrays(Compute compute) {
  compute.deterministic = true;
  constexpr std::int64_t count = 500;
  constexpr std::int64_t modes = std::int64_t{12} * 10;
  const std::vector<double> coordinates = random_reals<double>(2 * count, 2);
  const Points points = Points::interleaved(coordinates.data(), count, 2);
  const Options options{.modes = {12, 10}, .oversampling = 2, .compute = compute};

  Plan<Real> plan(options);
  plan.set_points(points);
  expect_same_when_shifted<Real>(compute, count, modes,
                                 [&](auto from, auto to) { plan.type1(from, to); });
  expect_same_when_shifted<Real>(compute, modes, count,
                                 [&](auto from, auto to) { plan.type2(from, to); });

  Type3Plan<Real> type3({.tolerance = 1e-4, .oversampling = 2, .compute = compute});
  type3.set_points(points, points);
  expect_same_when_shifted<Real>(compute, count, count,
                                 [&](auto from, auto to) { type3.execute(from, to); });

  InversePlan<Real> inverse(options, {.iterations = 3});
  inverse.set_points(points);
  expect_same_when_shifted<Real>(compute, count, modes,
                                 [&](auto from, auto to) { inverse.solve(from, to); });

  const Scenario scenario({});
  Backprojector<Real> backprojector(scenario.aperture(), scenario.scene(), {.compute = compute});
  expect_same_when_shifted<Real>(
      compute, std::ssize(scenario.values), scenario.pixel_count(),
      [&](auto from, auto to) { backprojector.add_pulses(0, from, to); });
}

TEST_P(Alignment, ComplexArraysMayStartAtAnyOfTheirParts) {
  expect_every_plan_takes_shifted_arrays<float>(compute());
  expect_every_plan_takes_shifted_arrays<double>(compute());
}

TEST_P(Alignment, AnOutputMayTakeThePlaceOfItsInput) {
  constexpr std::int64_t count = 5000;
  const std::vector<double> points = random_reals<double>(count, 3);
  const Exact coefficients = random_complex<double>(2 * 2, 4);
  const auto device = open_device(compute());
  for (const double oversampling : {0, 2}) {
    const Options options{.modes = {2}, .oversampling = oversampling, .compute = compute()};
    Plan<double> plan(options);
    plan.set_points(Points::interleaved(points.data(), count, 1));
    Exact numbers = coefficients;
    numbers.resize(2 * count);
    const Buffer<std::complex<double>> both(*device, numbers);
    plan.type2(both.span().first(coefficients.size()), both.span());
    EXPECT_LE(relative_error(both.download(), reference_type2(options, points, coefficients)),
              options.tolerance);
  }
}

}  // namespace
}  // namespace nufft::testing

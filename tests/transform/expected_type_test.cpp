// Plans that expect calls of one type.

#include <gmock/gmock.h>

#include "backend/buffer.hpp"
#include "support/backends.hpp"
#include "support/transforms.hpp"

namespace nufft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

template <typename Real>
struct BothTypes {
  std::int64_t memory_bytes;  ///< Before any call.
  std::vector<std::complex<Real>> coefficients;
  std::vector<std::complex<Real>> values;
};

template <typename Real>
BothTypes<Real> run_expecting(int type, const Options& options, const std::vector<Real>& points) {
  const auto dimensions = static_cast<int>(options.modes.size());
  const std::int64_t count = std::ssize(points) / dimensions;
  Plan<Real> plan(options);
  plan.expect_type(type);
  plan.set_points(Points::interleaved(points.data(), count, dimensions));
  BothTypes<Real> result{plan.info().memory_bytes,
                         random_complex<Real>(options.batch * mode_count(options), 2),
                         random_complex<Real>(options.batch * count, 3)};
  plan.set_weights(random_reals<Real>(count, 4, 0.5, 1));
  const std::vector<std::complex<Real>> values = result.values;
  plan.type2(result.coefficients, result.values);
  plan.type1(values, result.coefficients);
  return result;
}

/// Returns the memory of the plan that expects each type, after that of one for both.
template <typename Real>
std::array<std::int64_t, 3> expect_same_results(const Options& options,
                                                const std::vector<Real>& points, double bound) {
  const BothTypes<Real> both = run_expecting(0, options, points);
  std::array<std::int64_t, 3> bytes{both.memory_bytes};
  for (const int type : {1, 2}) {
    SCOPED_TRACE(format_shape(options.modes) + ", type " + std::to_string(type));
    const BothTypes<Real> one = run_expecting(type, options, points);
    EXPECT_LE(relative_error(one.coefficients, both.coefficients), bound);
    EXPECT_LE(relative_error(one.values, both.values), bound);
    bytes.at(type) = one.memory_bytes;
  }
  return bytes;
}

NUFFT_BACKEND_SUITE(ExpectedType);

TEST_P(ExpectedType, BothTypesStillGiveTheSameResults) {
  for (const Shape& modes : {Shape{300}, Shape{40, 34}, Shape{12, 10, 14}}) {
    for (const std::int64_t batch : {1, 8}) {
      Options options{
          .modes = modes, .oversampling = 2, .batch = batch, .compute = {.backend = GetParam()}};
      const std::vector<float> points = random_reals<float>(5000 * std::ssize(modes), 1);
      expect_same_results(options, points, 1e-6);
      options.compute.deterministic = true;
      expect_same_results(options, points, 0);
    }
  }
}

TEST_P(ExpectedType, OtherTypesAndTheStepsAloneAreRefused) {
  Plan<float> plan({.modes = {16}, .oversampling = 2, .compute = {.backend = GetParam()}});
  for (const int type : {-1, 3})
    EXPECT_THAT([&] { plan.expect_type(type); }, ThrowsMessage<InputError>(HasSubstr("1 or 2")));
  const std::vector<float> points{0.5F, 1};
  const auto set_points = [&] { plan.set_points(Points::interleaved(points.data(), 2, 1)); };
  plan.expect_type(2);
  set_points();
  std::vector<std::complex<float>> values(2, 1);
  std::vector<std::complex<float>> grid(plan.info().fine_grid[0]);
  plan.expect_type(0);  // It holds from the next points on.
  EXPECT_THAT([&] { plan.spread(values, grid); },
              ThrowsMessage<InputError>(HasSubstr("expects type 2")));
  EXPECT_THROW(plan.interpolate(grid, values), InputError);
  set_points();
  plan.spread(values, grid);
  EXPECT_GT(std::abs(grid[3]), 0);
}

TEST_P(ExpectedType, AWorkspaceForType2DoesNotStandInTheWayOfType1) {
  const Options options{.modes = {40, 34},
                        .oversampling = 2,
                        .external_workspace = true,
                        .compute = {.backend = GetParam(), .deterministic = true}};
  const std::vector<float> points = random_reals<float>(2 * 5000, 1);
  Plan<float> plan(options);
  plan.expect_type(2);
  plan.set_points(Points::interleaved(points.data(), 5000, 2));
  const auto device = open_device(options.compute);
  const Buffer<std::byte> memory(*device, plan.info().workspace_bytes + 256);
  void* start = memory.data();
  auto room = static_cast<std::size_t>(memory.size());
  const auto bytes = room - 256;
  plan.set_workspace({static_cast<std::byte*>(std::align(256, bytes, start, room)), bytes});

  const auto modes = random_complex<float>(mode_count(options), 2);
  std::vector<std::complex<float>> before(5000);
  std::vector<std::complex<float>> after(5000);
  std::vector<std::complex<float>> sums(modes.size());
  plan.type2(modes, before);
  plan.type1(before, sums);
  plan.type2(modes, after);
  EXPECT_EQ(after, before);
  EXPECT_LE(relative_error(sums, reference_type1(options, {points.begin(), points.end()},
                                                 {before.begin(), before.end()})),
            options.tolerance);
}

/// The cluster is too dense for the bucket sort, so that its pages are made after a radix sort.
template <typename Real>
void expect_less_memory(const Shape& modes, double reach, std::int64_t batch) {
  const Options options{.modes = modes,
                        .tolerance = sizeof(Real) == 4 ? 1e-5 : 1e-9,
                        .batch = batch,
                        .compute = {.backend = Backend::gpu}};
  constexpr std::int64_t value_bytes = sizeof(std::complex<Real>);
  const std::int64_t count =
      open_device(options.compute)->hardware().cache_bytes / value_bytes + 12345;
  const auto bytes =
      expect_same_results(options, random_reals<Real>(count * std::ssize(modes), 1, -reach, reach),
                          options.tolerance / 2);
  // Type 1 copies at most 72% of the values in single precision, and 84% in double.
  EXPECT_LE(bytes[1], bytes[0] - count * value_bytes * (sizeof(Real) == 4 ? 27 : 16) / 100);
  EXPECT_LE(bytes[2], bytes[0] - count * value_bytes);
}

TEST(GpuExpectedType, ManyScatteredValuesAreCopiedInPartOrNotAtAll) {
  NUFFT_REQUIRE_GPU();
  expect_less_memory<float>({1 << 20}, 3, 2);
  expect_less_memory<double>({1 << 20}, 3, 1);
  expect_less_memory<float>({700, 600}, 3, 1);
  expect_less_memory<double>({700, 600}, 3, 1);
  expect_less_memory<double>({1 << 20}, 0.02, 2);
}

}  // namespace
}  // namespace nufft::testing

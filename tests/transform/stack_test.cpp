// Points that lie on the modes' grid along one axis, which are gridded in partitions.

#include <numbers>

#include "support/backends.hpp"
#include "support/transforms.hpp"
#include "transform/transform.hpp"

namespace nufft::testing {
namespace {

constexpr std::int64_t point_count = 20000;

/// The partitions hold unequal numbers of points, one holds none, and some lie a period away.
std::vector<double> stacked_points(const Shape& modes, int axis, std::int64_t sets = 1) {
  std::vector<double> points = random_reals<double>(3 * point_count * sets, 1);
  const auto partitions = static_cast<double>(modes[axis]);
  for (std::size_t index = axis; index < points.size(); index += 3) {
    const double partition = std::rint(points[index] * std::fabs(points[index]) * partitions / 12);
    points[index] = (partition == 1 ? 0 : partition) * 2 * std::numbers::pi / partitions;
  }
  return rounded_to_single(points);
}

/// Runs the same calls on a backend and, with a far tighter tolerance and a window on every axis,
/// on the CPU.
template <typename Real>
class Twins {
 public:
  Twins(const Options& options, const std::vector<double>& points, std::int64_t sets = 1)
      : device_(open_device(options.compute)),
        transform(*device_, options),
        exact_(tightened(options), true) {
    set_points(points, sets);
  }

  void set_points(const std::vector<double>& points, std::int64_t sets = 1) {
    transform.set_points(Points::interleaved(points.data(), point_count, 3, sets));
    exact_.set_points(points, sets);
    const std::vector<double> weights =
        rounded_to_single(random_reals<double>(point_count * sets, 2, 0, 1));
    transform.set_weights(std::vector<Real>(weights.begin(), weights.end()));
    exact_.set_weights(weights);
  }

  void expect_both_types() {
    const Options& options = transform.options();
    const std::int64_t vectors = options.batch * transform.workload().sets;
    const Exact values = random_input(vectors * point_count, 3);
    const Exact modes = random_input(vectors * mode_count(options), 4);
    const Buffer<Complex> points_array(*device_,
                                       std::vector<Complex>(values.begin(), values.end()));
    Buffer<Complex> modes_array(*device_, std::ssize(modes));
    transform.type1(points_array.data(), modes_array.data(), options.batch);
    EXPECT_LE(relative_error(modes_array.download(), exact_.type1(values, options.batch)),
              options.tolerance);
    modes_array.upload(std::vector<Complex>(modes.begin(), modes.end()));
    transform.type2(modes_array.data(), points_array.data(), options.batch);
    EXPECT_LE(relative_error(points_array.download(), exact_.type2(modes, options.batch)),
              options.tolerance);
  }

 private:
  using Complex = std::complex<Real>;

  static Options tightened(Options options) {
    options.tolerance = 1e-9;
    options.oversampling = 2;
    options.compute = {.backend = Backend::cpu};
    return options;
  }

  std::unique_ptr<Device> device_;

 public:
  Transform<Real> transform;

 private:
  AnyPlan exact_;
};

NUFFT_BACKEND_SUITE(Stack);

TEST_P(Stack, AnyAxisMayLieOnTheGrid) {
  for (int turn = 0; turn < 6; ++turn) {
    const int axis = turn % 3;
    const Options options{.modes = {22, 15, 26},
                          .tolerance = 1e-4,
                          .sign = turn % 2 == 0 ? 1 : -1,
                          .mode_order = turn < 3 ? ModeOrder::centered : ModeOrder::fft,
                          .scale = 0.5,
                          .batch = turn < 3 ? 9 : 2,
                          .compute = {.backend = GetParam(), .deterministic = turn % 4 == 1}};
    const std::int64_t sets = turn == 4 ? 2 : 1;
    Twins<float> single(options, stacked_points(options.modes, axis, sets), sets);
    ASSERT_TRUE(single.transform.stack());
    EXPECT_EQ(single.transform.stack()->axis.coordinate, axis);
    single.expect_both_types();
    Twins<double>(options, stacked_points(options.modes, axis, sets), sets).expect_both_types();
  }
}

TEST_P(Stack, OnePointOffItsPartitionBringsBackTheWindow) {
  const Options options{
      .modes = {12, 20, 18}, .tolerance = 1e-4, .compute = {.backend = GetParam()}};
  std::vector<double> points = stacked_points(options.modes, 0);
  Twins<float> twins(options, points);
  points[3 * 7777] += 1e-4;
  twins.set_points(points);
  EXPECT_FALSE(twins.transform.stack());
  twins.expect_both_types();
  twins.set_points(random_reals<double>(std::ssize(points), 5, -3, 3));
  EXPECT_FALSE(twins.transform.stack());
  twins.expect_both_types();
  twins.set_points(stacked_points(options.modes, 2));
  EXPECT_TRUE(twins.transform.stack());
  twins.expect_both_types();
  points[3 * 7777] = NAN;
  EXPECT_THROW(twins.set_points(points), CoordinateError);
}

TEST_P(Stack, SpreadingAloneStillUsesTheWindowOnEveryAxis) {
  const Options options{
      .modes = {12, 20, 18}, .tolerance = 1e-4, .compute = {.backend = GetParam()}};
  Twins<float> twins(options, stacked_points(options.modes, 0));
  ASSERT_TRUE(twins.transform.stack());
  const auto device = open_device(options.compute);
  const Buffer<std::complex<float>> values(*device, random_complex<float>(point_count, 5));
  const Buffer<std::complex<float>> grid(*device, twins.transform.design().grid.cell_count());
  twins.transform.spread(values.data(), grid.data(), 1);
  EXPECT_FALSE(twins.transform.stack());
  twins.expect_both_types();
}

TEST(StackDesign, TheMissAndThePartitionsShareTheTolerance) {
  constexpr Hardware gpu{.is_gpu = true, .multiprocessors = 100};
  const Options options{.modes = {64, 48, 34}, .tolerance = 1e-3};
  const Workload workload{.points = 1000000};
  const std::optional<StackDesign> stack =
      design_stack(options, stack_axis(options, 1), workload, gpu, 1e10);
  ASSERT_TRUE(stack);
  EXPECT_EQ(stack->whole.grid.axes[0].cells, 48);
  EXPECT_LE(stack->partition.predicted_error + std::numbers::pi * stack->axis.largest_miss,
            options.tolerance);
  EXPECT_FALSE(design_stack(options, stack_axis(options, 1), workload, gpu, 1e6));
  EXPECT_FALSE(design_stack(options, stack_axis(options, 2), workload, gpu, 1e10))
      << "17 is no radix";
}

}  // namespace
}  // namespace nufft::testing

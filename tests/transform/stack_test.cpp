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

/// `sampled` partitions from `first` on take turns, each with the same `run` points.
struct Turns {
  int axis;
  std::int64_t run;
  int sampled;
  int first;
};

std::vector<double> repeated_points(const Shape& modes, const Turns& turns) {
  std::vector<double> points = random_reals<double>(3 * point_count, 1);
  for (std::int64_t index = 0; index < point_count; ++index) {
    const std::int64_t turn = index / turns.run % turns.sampled;
    for (int axis = 0; axis < 3; ++axis)
      points[3 * index + axis] = points[3 * (index - turn * turns.run) + axis];
    points[3 * index + turns.axis] = static_cast<double>(turns.first + turn) * 2 *
                                     std::numbers::pi / static_cast<double>(modes[turns.axis]);
  }
  return rounded_to_single(points);
}

/// Runs the same calls on a backend and, with a far tighter tolerance and a window on every axis,
/// on the CPU.
template <typename Real>
class Twins {
 public:
  Twins(const Options& options, const std::vector<double>& points, std::int64_t sets = 1,
        const GpuSettings& settings = {})
      : device_(open_device(options.compute, settings)),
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

  [[nodiscard]] std::int64_t held_bytes() const { return device_->held_bytes(); }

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

TEST_P(Stack, TheAxisDoesNotDependOnEarlierPoints) {
  const Options options{
      .modes = {12, 20, 18}, .tolerance = 1e-4, .compute = {.backend = GetParam()}};
  Twins<float> twins(options, stacked_points(options.modes, 2));
  std::vector<double> both = stacked_points(options.modes, 2);
  const std::vector<double> first = stacked_points(options.modes, 0);
  for (std::size_t index = 0; index < both.size(); index += 3) both[index] = first[index];
  for (int turn = 0; turn < 2; ++turn) {
    twins.set_points(both);
    ASSERT_TRUE(twins.transform.stack());
    EXPECT_EQ(twins.transform.stack()->axis.coordinate, 0);
  }
  twins.set_points(stacked_points(options.modes, 1));
  ASSERT_TRUE(twins.transform.stack());
  EXPECT_EQ(twins.transform.stack()->axis.coordinate, 1);
  twins.expect_both_types();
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

/// Operators, and so `nufft run` and the solvers, bring a grid that was chosen beforehand.
TEST_P(Stack, AFixedGridLosesItsWindowOnlyWhereItsStepsAreForgone) {
  using Complex = std::complex<float>;
  for (int axis = 0; axis < 3; ++axis) {
    const Options options{
        .modes = {22, 15, 26}, .tolerance = 1e-4, .scale = 0.5, .compute = {.backend = GetParam()}};
    const auto device = open_device(options.compute);
    Options tighter = options;
    tighter.tolerance = 7e-5;
    const GridPlan grid =
        choose_design(tighter, {.points = 1 << 20}, device->hardware(), 1e10).grid;
    const std::vector<double> points = axis == 1 ? repeated_points(options.modes, {1, 50, 10, 9})
                                                 : stacked_points(options.modes, axis);
    const Exact values = random_input(point_count, 3);
    const Exact expected = reference_type1(options, points, values);
    const Buffer<Complex> input(*device, std::vector<Complex>(values.begin(), values.end()));
    const Buffer<Complex> output(*device, std::ssize(expected));
    std::array<std::int64_t, 2> bytes{};
    for (const bool forgoes : {false, true}) {
      Transform<float> transform(*device, options, grid);
      if (forgoes) transform.forgo_steps();
      transform.set_points(Points::interleaved(points.data(), point_count, 3));
      EXPECT_EQ(transform.stack().has_value(), forgoes);
      transform.type1(input.data(), output.data(), 1);
      EXPECT_LE(relative_error(output.download(), expected), options.tolerance);
      bytes.at(forgoes ? 1 : 0) = device->held_bytes();
    }
    EXPECT_LT(bytes[1], bytes[0]);
  }
}

TEST(GpuStack, PartitionsThatRepeatATrajectoryShareItsPoints) {
  NUFFT_REQUIRE_GPU();
  int turn = 0;
  for (const Turns& turns : {Turns{0, 50, 20, -10}, Turns{0, 1000, 20, 0}, Turns{1, 2000, 10, 15},
                             Turns{2, 1, 16, -3}, Turns{1, 125, 8, 0}, Turns{0, 5, 20, 7}}) {
    for (const bool portable : {false, true}) {
      SCOPED_TRACE(::testing::Message() << "run " << turns.run << ", portable " << portable);
      const Options options{.modes = {20, 21, 26},
                            .tolerance = 1e-4,
                            .sign = turn % 2 == 0 ? 1 : -1,
                            .mode_order = turn % 3 == 0 ? ModeOrder::fft : ModeOrder::centered,
                            .batch = 1 + turn / 2 % 2,
                            .compute = {.backend = Backend::gpu}};
      ++turn;
      std::vector<double> points = repeated_points(options.modes, turns);
      Twins<float> twins(options, points, 1, {.portable = portable});
      ASSERT_TRUE(twins.transform.stack());
      twins.expect_both_types();
      const std::int64_t sharing_bytes = twins.held_bytes();

      // One point that differs, within its partition or by lying in the next, ends the sharing.
      points[3 * 19777 + turn % 3] +=
          turn % 3 == turns.axis
              ? 2 * std::numbers::pi / static_cast<double>(options.modes[turns.axis])
              : 0.5;
      twins.set_points(rounded_to_single(points));
      ASSERT_TRUE(twins.transform.stack());
      twins.expect_both_types();
      EXPECT_GT(twins.held_bytes(), sharing_bytes + 8 * point_count);

      // The plan then expects a layout: wrongly, rightly, and on the wrong axis.
      for (const Turns& next :
           {Turns{turns.axis, 100, 10, 3}, turns, turns, Turns{(turns.axis + 1) % 3, 250, 8, 1}}) {
        twins.set_points(repeated_points(options.modes, next));
        ASSERT_TRUE(twins.transform.stack());
        EXPECT_EQ(twins.transform.stack()->axis.coordinate, next.axis);
        twins.expect_both_types();
      }
    }
  }
}

TEST(GpuStack, AFaultyPointIsFoundInEveryPartitionOfARepeatedTrajectory) {
  NUFFT_REQUIRE_GPU();
  const Options options{.modes = {20, 21, 26}, .compute = {.backend = Backend::gpu}};
  const std::vector<double> points = repeated_points(options.modes, {0, 50, 20, -10});
  Twins<float> twins(options, points);
  for (const std::int64_t step : {point_count, std::int64_t{50}}) {
    for (const double fault : {NAN, INFINITY}) {
      std::vector<double> faulty = points;
      for (std::int64_t index = 1007; index < 2000; index += step) faulty[3 * index + 1] = fault;
      EXPECT_THROW(twins.set_points(faulty), CoordinateError);
    }
  }
}

TEST(StackDesign, TheMissAndThePartitionsShareTheTolerance) {
  constexpr Hardware gpu{.is_gpu = true, .multiprocessors = 100};
  const Options options{.modes = {64, 48, 34}, .tolerance = 1e-3};
  const Workload workload{.points = 1000000};
  const StackRequest request{options, workload, gpu};
  const std::optional<StackDesign> stack = design_stack(request, stack_axis(request, 1), 1e10);
  ASSERT_TRUE(stack);
  EXPECT_EQ(stack->whole.grid.axes[0].cells, 48);
  EXPECT_LE(stack->partition.predicted_error + std::numbers::pi * stack->axis.largest_miss,
            options.tolerance);
  EXPECT_FALSE(design_stack(request, stack_axis(request, 1), 1e6));
  EXPECT_FALSE(design_stack(request, stack_axis(request, 2), 1e10)) << "17 is no radix";
}

TEST(StackDesign, PartitionsThatShareTheirPointsLeaveRoomForMoreGrids) {
  constexpr Hardware gpu{.is_gpu = true, .multiprocessors = 100};
  const Options options{.modes = {32, 192, 192}, .tolerance = 1e-3, .batch = 8};
  const Workload workload{.points = 1 << 22, .batch = 8, .is_frugal = true};
  const StackRequest request{options, workload, gpu};
  const std::optional<StackDesign> apart = design_stack(request, stack_axis(request, 0), 1e10);
  ASSERT_TRUE(apart);
  StackDesign sharing = *apart;
  share_points(sharing, 32, request);
  EXPECT_GT(sharing.whole.vectors_per_pass, apart->whole.vectors_per_pass);
  EXPECT_EQ(sharing.whole.grid.cell_count(), apart->whole.grid.cell_count());
}

TEST(StackDesign, AJobsChoiceDoesNotDependOnHowItIsCutIntoPieces) {
  const Options options{.modes = {32, 32, 32}, .tolerance = 1e-3};
  const Workload many_small_sets{.points = 1000, .sets = 100};
  const Workload large{.points = 100000};
  constexpr Hardware usual;
  constexpr Hardware repeatable{.deterministic = true};
  const GridPlan grid = choose_design(options, large, usual, 1e10).grid;
  EXPECT_TRUE(may_be_stacked({options, many_small_sets, usual}));
  EXPECT_FALSE(may_be_stacked({options, many_small_sets, usual, grid}));
  EXPECT_TRUE(may_be_stacked({options, large, usual, grid}));
  EXPECT_TRUE(may_be_stacked({options, large, repeatable}));
  EXPECT_FALSE(may_be_stacked({options, large, repeatable, grid}));
}

}  // namespace
}  // namespace nufft::testing

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>

#include "backend/spreader.hpp"
#include "core/dispatch.hpp"
#include "cpu/sorted_points.hpp"
#include "kernels/cpu_support.hpp"

namespace nufft::testing {
namespace {

template <typename Real>
constexpr double rounding = std::numeric_limits<Real>::epsilon() / 2;

template <typename Real>
struct SpreadingCase {
  using Array = std::vector<std::complex<Real>>;

  /// Coordinates lie within `reach` cycles of 0.
  SpreadingCase(const Shape& shape, int width, std::int64_t points, double reach = 1.5,
                std::int64_t set_count = 1, std::int64_t vector_count = 1)
      : plan(plan_on(shape, width)),
        windows(fit_windows<Real>(plan)),
        count(points),
        sets(set_count),
        vectors(vector_count),
        coordinates(random_reals<double>(sets * count * plan.dimensions, 1, -reach, reach)),
        values(random_complex<Real>(sets * vectors * count, 2)),
        cells(random_complex<Real>(sets * vectors * plan.cell_count(), 3)) {}

  [[nodiscard]] Points points() const {
    return Points::interleaved(coordinates.data(), count, plan.dimensions, sets);
  }

  /// The spread cells and the interpolated values.
  [[nodiscard]] std::pair<Array, Array> grid(int threads) const {
    const auto device = open_host(threads);
    const auto spreader = make_spreader<Real>(*device, plan, windows);
    EXPECT_TRUE(spreader->set_points(points()));
    spreader->set_weights(weights.empty() ? nullptr : weights.data());
    std::vector<std::byte> scratch = poisoned(spreader->prepare(vectors));
    Array grids = laid_out(plan, cells);
    Array interpolated(values.size(), NAN);
    spreader->interpolate(grids.data(), interpolated.data(), vectors, scratch.data());
    std::ranges::fill(grids, NAN);
    spreader->spread(values.data(), grids.data(), vectors, scratch.data());
    return {in_c_order(plan, sets * vectors, grids), interpolated};
  }

  /// Appends what the shared mathematics gives for a point.
  void locate_plainly(std::int64_t point, PointProbe<Real>& probe) const {
    for (int axis = 0; axis < plan.dimensions; ++axis) {
      const auto [cell, fraction] =
          locate<Real>(coordinates[point * plan.dimensions + axis], plan.cell_map(axis));
      probe.cells.push_back(cell);
      probe.offsets.push_back(window_offset<Real>(fraction));
      with_constant<min_width, max_width<Real>>(plan.width, [&](auto width) {
        Real taps[width];
        evaluate_window(windows[axis], probe.offsets.back(), taps);
        for (const Real tap : taps) probe.taps.push_back(tap);
      });
    }
  }

  /// One point and one cell at a time, in long double.
  [[nodiscard]] std::pair<Exact, Exact> grid_plainly() const {
    using Long = std::complex<long double>;
    std::vector<Long> spread(cells.size());
    std::vector<Long> interpolated(values.size());
    const auto terms = static_cast<int>(std::pow(plan.width, plan.dimensions));
    for (std::int64_t point = 0; point < sets * count; ++point) {
      PointProbe<Real> probe;
      locate_plainly(point, probe);
      const long double weight = weights.empty() ? 1 : weights[point];
      for (int term = 0; term < terms; ++term) {
        std::int64_t cell = 0;
        long double window = 1;
        for (int axis = 0, rest = term; axis < plan.dimensions; ++axis, rest /= plan.width) {
          const std::int64_t length = plan.axes[axis].cells;
          cell = cell * length + (probe.cells[axis] + rest % plan.width) % length;
          window *= probe.taps[axis * plan.width + rest % plan.width];
        }
        for (std::int64_t vector = 0; vector < vectors; ++vector) {
          const std::int64_t item = point / count * vectors + vector;
          const std::int64_t value = item * count + point % count;
          spread[item * plan.cell_count() + cell] += window * weight * Long(values[value]);
          interpolated[value] += window * Long(cells[item * plan.cell_count() + cell]);
        }
      }
    }
    return {Exact(spread.begin(), spread.end()), Exact(interpolated.begin(), interpolated.end())};
  }

  void expect_plain_results_on_every_target(int threads = 1) const {
    SCOPED_TRACE(fmt::format("{}D, width {}, {} points", plan.dimensions, plan.width, count));
    const auto expected = grid_plainly();
    // A few roundings in each term, and a random walk of those of the additions.
    const double bound = (5 + std::pow(plan.width, plan.dimensions / 2.0) / 8) * rounding<Real>;
    on_every_simd_target([&](bool) {
      const auto [spread, interpolated] = grid(threads);
      EXPECT_LE(relative_error(spread, expected.first), bound);
      EXPECT_LE(relative_error(interpolated, expected.second), bound);
    });
  }

  GridPlan plan;
  Windows<Real> windows;
  std::int64_t count, sets, vectors;
  std::vector<double> coordinates;
  Array values;
  Array cells;
  std::vector<Real> weights;
};

template <typename Real>
class CpuSpreader : public ::testing::Test {};
using Precisions = ::testing::Types<float, double>;
TYPED_TEST_SUITE(CpuSpreader, Precisions);

TYPED_TEST(CpuSpreader, MatchesAPlainGridderAtEveryWidthAndDensity) {
  for (int width = min_width; width <= max_width<TypeParam>; ++width) {
    const std::int64_t least = 2 * width;
    for (const Shape& shape : {Shape{least}, Shape{1250}, Shape{least, 70}, Shape{98, least},
                               Shape{least, least + 2, least + 18}}) {
      for (const std::int64_t count : {3, 400}) {
        SpreadingCase<TypeParam>(shape, width, count).expect_plain_results_on_every_target();
      }
    }
    SpreadingCase<TypeParam>({least, least}, width, 2000).expect_plain_results_on_every_target();
  }
}

TYPED_TEST(CpuSpreader, GridsDenseLinesByCellPolynomials) {
  for (int width = min_width; width <= max_width<TypeParam>; ++width) {
    std::set<std::pair<bool, bool>> ways;
    for (const std::int64_t count : {30, 250, 500, 1200, 2500, 9000, 30000}) {
      SpreadingCase<TypeParam> problem({1250}, width, count, 0.5, 1, 2);
      problem.weights = random_reals<TypeParam>(count, 4);
      problem.expect_plain_results_on_every_target();
      const CpuTiling tiling = choose_cpu_tiling(problem.plan, sizeof(TypeParam) == 8, count, 32);
      ways.emplace(tiling.interpolates_by_cells, tiling.spreads_by_cells);
    }
    EXPECT_EQ(ways, (std::set<std::pair<bool, bool>>{{false, false}, {true, false}, {true, true}}))
        << width;
  }
}

TYPED_TEST(CpuSpreader, KeepsSetsVectorsAndWeightsApart) {
  for (const Shape& shape : {Shape{600}, Shape{72, 90}, Shape{14, 50, 36}}) {
    SpreadingCase<TypeParam> problem(shape, 5, 2500, 0.3, 3, 2);
    problem.weights = random_reals<TypeParam>(3 * 2500, 4);
    problem.expect_plain_results_on_every_target(3);
  }
}

TYPED_TEST(CpuSpreader, ClearsTheGridWhenThereAreNoPoints) {
  const SpreadingCase<TypeParam> problem({70, 36, 50}, 4, 0);
  EXPECT_EQ(problem.grid(2).first, typename SpreadingCase<TypeParam>::Array(problem.cells.size()));
}

TYPED_TEST(CpuSpreader, GivesTheSameBitsOnAnyNumberOfThreads) {
  for (const Shape& shape : {Shape{6000}, Shape{150, 200}, Shape{40, 64, 70}}) {
    SpreadingCase<TypeParam> problem(shape, 4, 50000, 0.8, 1, 2);
    for (double& coordinate : problem.coordinates) coordinate *= std::pow(coordinate, 4);
    const auto expected = problem.grid(1);
    for (const int threads : {2, 3, 16}) EXPECT_TRUE(problem.grid(threads) == expected) << threads;
  }
}

TYPED_TEST(CpuSpreader, DoesNotDrownInAClusterOfEqualPoints) {
  for (const Shape& shape : {Shape{8}, Shape{64}, Shape{32, 32}, Shape{16, 16, 16}}) {
    SpreadingCase<TypeParam> one(shape, 3, 1);
    Exact expected = one.grid_plainly().first;
    for (const std::int64_t count : {100, 5000, shape == Shape{64} ? 10'000'000 : 500'000}) {
      SpreadingCase<TypeParam> many = one;
      many.count = count;
      many.values.assign(count, one.values[0]);
      many.coordinates.resize(count * shape.size());
      for (std::size_t index = shape.size(); index < many.coordinates.size(); ++index) {
        many.coordinates[index] = many.coordinates[index - shape.size()];
      }
      const auto spread = many.grid(2).first;
      Exact mean(spread.begin(), spread.end());
      for (auto& cell : mean) cell /= static_cast<double>(count);
      // Equal terms round alike, so a plain sum of n loses about n / 8 roundings; n is at most 64.
      EXPECT_LE(relative_error(mean, expected), 12 * rounding<TypeParam>) << count;
    }
  }
}

TYPED_TEST(CpuSpreader, ProbesTheBitsOfTheSharedMathematics) {
  for (int width = min_width; width <= max_width<TypeParam>; ++width) {
    const SpreadingCase<TypeParam> problem({32, 90, 120}, width, 200, 1e6);
    PointProbe<TypeParam> expected;
    for (int point = 0; point < 150; ++point) problem.locate_plainly(point, expected);
    on_every_simd_target([&](bool has_fma) {
      const auto device = open_host(1);
      const auto spreader = make_spreader<TypeParam>(*device, problem.plan, problem.windows);
      ASSERT_TRUE(spreader->set_points(problem.points()));
      const PointProbe<TypeParam> probe = spreader->probe(150);
      EXPECT_TRUE(probe.cells == expected.cells);
      EXPECT_TRUE(probe.offsets == expected.offsets);
      EXPECT_LE(relative_error(probe.taps, expected.taps), has_fma ? 0 : 2 * rounding<TypeParam>);
    });
  }
}

TEST(CpuSortedPoints, TakesManyScatteredValuesThroughBuckets) {
  SpreadingCase<double> problem({3000}, 2, 600'000, 1.5, 1, 2);
  problem.weights = random_reals<double>(problem.count, 4);
  const auto device = open_host(2);
  cpu::SortedPoints<double> sorted(*device);
  ASSERT_TRUE(sorted.assign(problem.points(), problem.plan,
                            choose_cpu_tiling(problem.plan, true, problem.count, 32)));
  ASSERT_TRUE(sorted.has_buckets());
  problem.expect_plain_results_on_every_target(3);

  const auto spreader = make_spreader<double>(*device, problem.plan, problem.windows);
  ASSERT_TRUE(spreader->set_points(problem.points()));
  PointProbe<double> expected;
  for (int point = 0; point < 20; ++point) problem.locate_plainly(point, expected);
  EXPECT_EQ(spreader->probe(20).cells, expected.cells);
}

TEST(CpuSortedPoints, RefusesUnusableCoordinatesAndThenHoldsNone) {
  SpreadingCase<float> problem({40, 40}, 4, 1000);
  const auto device = open_host(1);
  const auto spreader = make_spreader<float>(*device, problem.plan, problem.windows);
  ASSERT_TRUE(spreader->set_points(problem.points()));
  for (const double bad : {double{NAN}, double{-INFINITY}, 1e15}) {
    problem.coordinates.back() = bad;
    EXPECT_FALSE(spreader->set_points(problem.points()));
    EXPECT_TRUE(spreader->probe(10).cells.empty());
  }
}

TEST(CpuSortedPoints, ReachesPointsBeyondWhatAnIndexCanCount) {
  constexpr int index_bits = 7;
  const SpreadingCase<float> problem({70, 70}, 4, 1000, 0.5, 2);
  const CpuTiling tiling = choose_cpu_tiling(problem.plan, false, problem.count, 32);
  const auto device = open_host(1);
  cpu::SortedPoints<float> sorted(*device, index_bits);
  ASSERT_TRUE(sorted.assign(problem.points(), problem.plan, tiling));

  std::vector<int> seen(2000);
  for (std::int64_t bucket = 0; bucket < 2 * tiling.tile_count(); ++bucket) {
    for (const cpu::Segment& segment : sorted.segments(bucket % 2, bucket / 2)) {
      const cpu::SegmentView<float> view = sorted.view(segment);
      for (int point = 0; point < view.count; ++point) {
        ASSERT_LT(view.indices[point], 1 << index_bits);
        const std::int64_t index = segment.set * 1000 + segment.origin + view.indices[point];
        ++seen.at(index);
        EXPECT_EQ(
            view.coordinates[2][point] & fraction_mask<float>,
            locate<float>(problem.coordinates[2 * index + 1], problem.plan.cell_map(1)).fraction);
      }
    }
  }
  EXPECT_EQ(std::ranges::count(seen, 1), 2000);
}

TEST(Locate, MovesAPointToTheNearestMultipleOfAQuantum) {
  constexpr double quantum = 0x1p-16;
  constexpr int width = 5;
  const CellMap map = make_cell_map({}, 64, width, quantum);
  for (const double multiple : {10.0, 10.5, 10.5 - quantum, 10.5 + quantum, 20 + 77 * quantum}) {
    for (const double miss : {-0.49 * quantum, 0.0, 0.49 * quantum}) {
      const auto [cell, fraction] = locate<float>((multiple + miss) / 64, map);
      EXPECT_EQ(
          static_cast<double>(cell) - std::ldexp(fraction, -fraction_bits<float>) + width / 2.0,
          multiple);
    }
  }
}

}  // namespace
}  // namespace nufft::testing

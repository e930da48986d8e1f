#include "plan/planner.hpp"

#include <gmock/gmock.h>

#include "math/kaiser_bessel.hpp"
#include "plan/cards.hpp"
#include "plan/error_model.hpp"

namespace nufft::testing {
namespace {

using cards::hopper;
using cards::plenty;
using cards::turing;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Planner, AliasingMatchesQuadratureInLongDouble) {
  struct Known {
    int width;
    double oversampling;
    double aliasing;
  };
  for (const Known known : {Known{2, 2, 3.6e-2},
                            {4, 1.25, 4.3e-3},
                            {7, 1.5, 5.2e-6},
                            {11, 1.75, 3.3e-10},
                            {16, 1.125, 4.0e-8},
                            {8, 4, 1.8e-9}}) {
    const double beta = choose_beta(known.width, known.oversampling, false);
    const AxisError error =
        axis_error(8000, static_cast<std::int64_t>(8000 * known.oversampling), known.width, beta);
    EXPECT_NEAR(error.mean_aliasing / known.aliasing, 1, 0.05) << known.width;
  }
}

TEST(Planner, FftSizesAreEvenSmoothAndClose) {
  for (std::int64_t least = 1; least < 100000; least += 1 + least / 50) {
    std::int64_t size = next_fft_size(least);
    EXPECT_GE(size, least);
    EXPECT_LE(size, 2 + least * 108 / 100);
    EXPECT_EQ(size % 2, 0);
    for (const int prime : {2, 3, 5, 7}) {
      while (size % prime == 0) size /= prime;
    }
    EXPECT_EQ(size, 1);
  }
}

TEST(Planner, VeryLongAxesHaveSizesCloserTogether) {
  for (std::int64_t least = (1 << 24) + 1; least < 1 << 26; least += least / 300)
    EXPECT_LE(next_fft_size(least), least * 1051 / 1000);
}

TEST(Planner, EveryPromisedToleranceHasAPlan) {
  for (const Hardware& hardware : {Hardware{}, hopper, turing}) {
    for (const Shape& modes :
         {Shape{2}, Shape{100000}, Shape{3, 500}, Shape{7, 7, 5}, Shape{200, 100, 31}}) {
      for (const bool strict : {false, true}) {
        for (const double tolerance : {0.5, 1e-1, 1e-6, 1e-13}) {
          const Design design =
              choose_design({.modes = modes, .tolerance = tolerance, .strict = strict},
                            {.is_double = tolerance < 1e-6, .points = 1000000}, hardware, plenty);
          EXPECT_LE(design.grid.predicted_error, tolerance);
          EXPECT_GE(design.grid.axes[0].cells, 2 * design.grid.width);
        }
      }
    }
  }
}

TEST(Planner, OversamplingFollowsTheCost) {
  for (const Hardware& hardware : {Hardware{}, hopper}) {
    const auto cells_for = [&](std::int64_t points) {
      return choose_design({.modes = {128, 128, 128}, .tolerance = 1e-8},
                           {.is_double = true, .points = points}, hardware, plenty)
          .grid.cell_count();
    };
    EXPECT_LT(cells_for(10000), cells_for(500000000));
  }
}

TEST(Planner, SumsDirectlyOnlyWhereThatIsCheap) {
  for (const Hardware& hardware : {Hardware{}, hopper, turing}) {
    EXPECT_FALSE(choose_design({.modes = {8}}, {.points = 5}, hardware, plenty).gridding);
    EXPECT_TRUE(
        choose_design({.modes = {8}, .width = 8}, {.points = 5}, hardware, plenty).gridding);
    EXPECT_TRUE(choose_design({.modes = {4096}}, {.points = 4096}, hardware, plenty).gridding);
  }
}

TEST(Planner, TakesASmallerGridWhereTheBestDoesNotFit) {
  const Options options{.modes = {256, 256, 256}, .tolerance = 1e-3};
  const Design best = choose_design(options, {.points = 100000000}, hopper, plenty);
  const Design lean = choose_design(options, {.points = 100000000}, hopper, best.memory_bytes - 1);
  EXPECT_LT(lean.grid.cell_count(), best.grid.cell_count());
  EXPECT_THROW(choose_design(options, {.points = 100000000}, hopper, 1e9), ResourceError);
}

TEST(Planner, NamesTheThreadsWhereFewerWouldFit) {
  const Options options{.modes = {200, 200}, .oversampling = 2};
  const auto design = [&](int threads, double bytes) {
    return choose_design(options, {.points = 10000}, {.threads = threads}, bytes);
  };
  EXPECT_NO_THROW(design(1, 4e6));
  EXPECT_THAT([&] { design(256, 4e6); },
              ThrowsMessage<ResourceError>(HasSubstr("use fewer threads")));
  EXPECT_THAT([&] { design(256, 1e6); },
              ThrowsMessage<ResourceError>(HasSubstr("use fewer modes")));
}

TEST(Planner, RefusesOptionsOutOfRange) {
  for (const Options& options :
       std::vector<Options>{{},
                            {.modes = {4, 4, 4, 4}},
                            {.modes = {4, 0}},
                            {.modes = {4}, .tolerance = NAN},
                            {.modes = {4}, .tolerance = 1},
                            {.modes = {4}, .sign = 0},
                            {.modes = {4}, .spacing = {0}},
                            {.modes = {4}, .spacing = {1, 1}},
                            {.modes = {4}, .units = Units::cycles, .spacing = {1}},
                            {.modes = {4}, .origin = {INFINITY}},
                            {.modes = {4}, .scale = NAN},
                            {.modes = {4}, .width = 17},
                            {.modes = {4}, .oversampling = 1},
                            {.modes = {4}, .batch = 0}}) {
    EXPECT_THROW(validate(options, true), InputError);
  }
}

}  // namespace
}  // namespace nufft::testing

#include <algorithm>
#include <limits>

#include "backend/spectrum.hpp"
#include "kernels/cpu_support.hpp"
#include "math/modes.hpp"
#include "plan/cpu_fft.hpp"

namespace nufft::testing {
namespace {

template <typename Real>
struct Problem {
  using Array = std::vector<std::complex<Real>>;
  static constexpr std::int64_t count = 2;

  Problem(const Shape& shape, const Shape& modes, ModeOrder order, int sign)
      : plan(plan_on(shape, 2)) {
    plan.mode_order = order;
    plan.sign = sign;
    for (int axis = 0; axis < plan.dimensions; ++axis) {
      plan.axes[axis].modes = modes[axis];
      factors.set(axis, random_reals<Real>(modes[axis] / 2 + 1, axis, 1, 2));
    }
    cells = random_complex<Real>(count * plan.cell_count(), 5);
    coefficients = random_complex<Real>(count * plan.mode_count(), 6);
  }

  /// The coefficients of `cells`, and the cells of `coefficients`.
  [[nodiscard]] std::pair<Array, Array> transform(int threads, bool prefers_fftw = false) const {
    const auto device = cpu::open_device({.threads = threads}, prefers_fftw);
    const auto spectrum = make_spectrum<Real>(*device, plan, factors);
    std::vector<std::byte> scratch = poisoned(spectrum->prepare(count));
    Array grids = laid_out(plan, cells);
    Array analysed(coefficients.size(), NAN);
    spectrum->analyse(grids.data(), count, scratch.data());
    spectrum->crop(grids.data(), analysed.data(), count);
    std::ranges::fill(grids, NAN);
    spectrum->pad(coefficients.data(), grids.data(), count);
    spectrum->synthesise(grids.data(), count, scratch.data());
    return {analysed, in_c_order(plan, count, grids)};
  }

  /// What a cell adds to a coefficient.
  [[nodiscard]] std::complex<double> term(std::int64_t coefficient, std::int64_t cell) const {
    double turns = 0;
    double factor = 1;
    for (int index = plan.dimensions - 1; index >= 0; --index) {
      const GridAxis& axis = plan.axes[index];
      const std::int64_t mode =
          mode_at_index(coefficient % axis.modes, axis.modes, plan.mode_order);
      turns += static_cast<double>(mode * (cell % axis.cells) % axis.cells) / axis.cells;
      factor *= factors[index][std::abs(mode)];
      coefficient /= axis.modes;
      cell /= axis.cells;
    }
    return std::polar(factor, 2 * std::numbers::pi * plan.sign * (turns - std::rint(turns)));
  }

  /// Of the last grid, at a sample of places that includes both ends.
  [[nodiscard]] Exact plain_sums(bool analysis, const Array& result, Exact& sampled) const {
    const std::int64_t outputs = analysis ? plan.mode_count() : plan.cell_count();
    const std::int64_t inputs = analysis ? plan.cell_count() : plan.mode_count();
    const auto* input = (analysis ? cells : coefficients).data() + inputs;
    Exact sums;
    for (std::int64_t sample = 0; sample <= 12; ++sample) {
      const std::int64_t output = (outputs - 1) * sample / 12;
      std::complex<long double> sum;
      for (std::int64_t index = 0; index < inputs; ++index) {
        sum += std::complex<double>(input[index]) *
               (analysis ? term(output, index) : std::conj(term(index, output)));
      }
      sums.emplace_back(sum);
      sampled.emplace_back(result[outputs + output]);
    }
    return sums;
  }

  GridPlan plan;
  Deconvolution<Real> factors;
  Array cells;
  Array coefficients;
};

template <typename Real>
class CpuSpectrum : public ::testing::Test {};
using Precisions = ::testing::Types<float, double>;
TYPED_TEST_SUITE(CpuSpectrum, Precisions);

TYPED_TEST(CpuSpectrum, MatchesPlainSumsOnEveryTargetAndThreadCount) {
  constexpr double bound = 8 * std::numeric_limits<TypeParam>::epsilon();
  const std::vector<std::pair<Shape, Shape>> cases{{{1}, {1}},
                                                   {{31}, {31}},
                                                   {{90}, {47}},
                                                   {{40320}, {25001}},
                                                   {{33075}, {33075}},
                                                   {{32771}, {100}},
                                                   {{6, 4}, {1, 3}},
                                                   {{150, 126}, {99, 84}},
                                                   {{13, 17}, {13, 17}},
                                                   {{36, 20, 54}, {23, 12, 37}},
                                                   {{3, 70, 70}, {2, 45, 1}}};
  int sign = 1;
  for (const auto& [cells, modes] : cases) {
    SCOPED_TRACE(format_shape(cells));
    sign = -sign;
    const Problem<TypeParam> problem(cells, modes, sign > 0 ? ModeOrder::fft : ModeOrder::centered,
                                     sign);
    const auto best = problem.transform(1);
    Exact analysed;
    Exact synthesised;
    const Exact analysis = problem.plain_sums(true, best.first, analysed);
    const Exact synthesis = problem.plain_sums(false, best.second, synthesised);
    EXPECT_LE(relative_error(analysed, analysis), bound);
    EXPECT_LE(relative_error(synthesised, synthesis), bound);

    for (const int threads : {2, 7}) EXPECT_TRUE(problem.transform(threads) == best) << threads;
    on_every_simd_target([&](bool) {
      for (const bool prefers_fftw : {false, true}) {
        const auto other = problem.transform(1, prefers_fftw);
        EXPECT_LE(relative_error(other.first, best.first), bound);
        EXPECT_LE(relative_error(other.second, best.second), bound);
      }
    });
  }
}

TEST(CpuFft, FftwTakesSingleLinesAndLargePrimes) {
  const auto is_own = [](const Shape& cells, CpuFft choice = CpuFft::either) {
    return uses_own_cpu_fft(plan_on(cells, 2), {.cpu_fft = choice});
  };
  EXPECT_TRUE(is_own({150, 126}));
  EXPECT_TRUE(is_own({40320}));
  EXPECT_FALSE(is_own({32768}));
  EXPECT_FALSE(is_own({22, 64, 64}));
  EXPECT_TRUE(is_own({22}, CpuFft::own));
  EXPECT_FALSE(is_own({150, 126}, CpuFft::fftw));
}

}  // namespace
}  // namespace nufft::testing

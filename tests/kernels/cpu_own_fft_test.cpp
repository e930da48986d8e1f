#include <gtest/gtest.h>

#include "cpu/axis_fft.hpp"
#include "kernels/cpu_support.hpp"
#include "support/data.hpp"

namespace nufft::cpu {
namespace {

using testing::Exact;

Exact by_definition(const Exact& line, int sign, const Band& input) {
  const std::int64_t cells = input.cells;
  std::vector<std::complex<long double>> roots(cells);
  for (std::int64_t power = 0; power < cells; ++power)
    roots[power] = std::polar(1.0L, sign * 2 * std::numbers::pi_v<long double> * power / cells);
  Exact result;
  for (std::int64_t output = 0; output < cells; ++output) {
    std::complex<long double> sum = 0;
    for (std::int64_t index = 0; index < input.size(); ++index) {
      const std::int64_t cell = input.cell(index);
      sum += roots[output * cell % cells] * std::complex<long double>(line[cell]);
    }
    result.emplace_back(sum);
  }
  return result;
}

/// Nineteen lines fill the lanes of any vector once, and leave a remainder.
template <typename Real>
void expect_right(int sign, const Band& input, const Band& output, bool are_rows) {
  constexpr std::int64_t lines = 19;
  const std::int64_t cells = input.cells;
  const std::int64_t pitch = AxisFft<Real>::line_pitch(are_rows ? cells : lines);
  const auto place = [&](std::int64_t line, std::int64_t cell) {
    return are_rows ? line * pitch + cell : cell * pitch + line;
  };
  const auto before = testing::random_complex<Real>(pitch * (are_rows ? lines : cells), cells);
  auto after = before, untouched = before;
  const auto fft = make_axis_fft<Real>(sign, input, output, FftLibrary::own);
  std::vector<std::complex<Real>> buffer(are_rows ? fft->row_buffer_cells()
                                                  : fft->column_buffer_cells());
  if (are_rows) fft->rows({after.data(), pitch}, lines, buffer.data());
  if (!are_rows)
    fft->columns({after.data(), pitch}, {after.data(), pitch}, lines, nullptr, buffer.data());

  Exact actual, expected;
  for (const std::int64_t line : {std::int64_t{1}, lines - 1}) {
    Exact numbers;
    for (std::int64_t cell = 0; cell < cells; ++cell)
      numbers.emplace_back(before[place(line, cell)]);
    numbers = by_definition(numbers, sign, input);
    for (std::int64_t index = 0; index < output.size(); ++index) {
      expected.push_back(numbers[output.cell(index)]);
      actual.emplace_back(after[place(line, output.cell(index))]);
    }
  }
  EXPECT_LE(testing::relative_error(actual, expected),
            std::numeric_limits<Real>::epsilon() * (1 + std::log2(cells) / 2));
  for (std::int64_t index = 0; index < lines * output.size(); ++index) {
    const std::int64_t written = place(index % lines, output.cell(index / lines));
    untouched[written] = after[written];
  }
  EXPECT_EQ(after, untouched);
}

TEST(CpuOwnFft, EveryRadixMatchesTheDefinitionOnEveryInstructionSet) {
  testing::on_every_simd_target([](bool) {
    for (const std::int64_t cells : {1, 2, 4, 6, 8, 16, 22, 26, 32, 70, 128, 162, 250, 392, 420}) {
      SCOPED_TRACE(cells);
      const Band whole = Band::whole(cells), modes = Band::of_modes(cells / 2 + 1, cells);
      expect_right<float>(1, whole, modes, true);
      expect_right<float>(-1, modes, whole, false);
      expect_right<double>(-1, modes, whole, true);
      expect_right<double>(1, whole, modes, false);
    }
  });
}

}  // namespace
}  // namespace nufft::cpu

// The four-step FFT. With cell j = j1 n2 + j2 and mode k = k2 n1 + k1: FFTs over j1, a twist by
// exp(2 pi i sign k1 j2 / n), and FFTs over j2. It passes through memory twice, and on all threads.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "backend/buffer.hpp"
#include "cpu/axis_fft.hpp"
#include "cpu/grid_fft.hpp"
#include "cpu/lines.hpp"
#include "cpu/parallel.hpp"
#include "math/phasor.hpp"

namespace nufft::cpu {
namespace {

/// Our own FFT needs many lines to fill its lanes.
std::int64_t shortest_line(FftLibrary library) {
  return library == FftLibrary::fftw ? longest_cached_line : 1 << 9;
}
constexpr std::int64_t fewest_rows = 16;

/// The rows of `length` cells that hold any cell of a band.
Band rows_of(const Band& band, std::int64_t length) {
  const std::int64_t low_end = divide_up(band.low_end, length);
  return {low_end, std::max(low_end, band.high_first / length), band.cells / length};
}

/// The same for a range of a line of `cells`.
Band rows_of(const CellRange& range, std::int64_t cells, std::int64_t length) {
  const std::int64_t rows = cells / length;
  const std::int64_t first = range.first / length;
  const std::int64_t end = divide_up(range.first + range.count, length);
  return end <= rows ? Band{end, rows, rows, first}
                     : Band{std::min(end - rows, first), first, rows};
}

template <typename Real>
class LongLineFft final : public GridFft<Real> {
 public:
  using Complex = std::complex<Real>;

  LongLineFft(Device& device, const GridPlan& plan, const GridLayout& layout, std::int64_t n1)
      : sign_(plan.sign),
        library_(fft_library(plan, device.hardware())),
        band_(Band::of_modes(plan.axes[0].modes, plan.axes[0].cells)),
        grid_pitch_(layout.grid_pitch),
        n1_(n1),
        n2_(band_.cells / n1),
        pitch_(AxisFft<Real>::line_pitch(n1)),
        kernels_(line_kernels<Real>()),
        analysis_{{make_step(plan.sign, Band::whole(n1_), Band::whole(n1_)),
                   make_step(plan.sign, Band::whole(n2_), rows_of(band_, n1_))}},
        synthesis_{{make_step(-plan.sign, rows_of(band_, n2_), Band::whole(n1_)),
                    make_step(-plan.sign, Band::whole(n2_), Band::whole(n2_))}},
        buffer_cells_(
            std::max(analysis_[0]->column_buffer_cells(), analysis_[1]->column_buffer_cells())),
        fine_(twists(device, plan.sign, group, 1)),
        coarse_(twists(device, plan.sign, divide_up(n2_, group), group)) {}

  [[nodiscard]] std::int64_t scratch_bytes(std::int64_t, int threads) const override {
    return (n2_ * pitch_ + threads * buffer_cells_) * static_cast<std::int64_t>(sizeof(Complex));
  }

  void run(Direction direction, Complex* grids, std::int64_t count, int threads,
           std::byte* scratch) const override {
    const auto& steps = direction == Direction::analysis ? analysis_ : synthesis_;
    transform(direction, {steps[0].get(), steps[1].get()}, grids, count, threads, scratch);
  }

  std::optional<CellRange> confine_to(const CellRange& footprint) override {
    const Band read = rows_of(footprint, band_.cells, n2_);
    from_footprint_ = make_step(sign_, read, Band::whole(n1_));
    to_footprint_ = make_step(-sign_, Band::whole(n2_), rows_of(footprint, band_.cells, n1_));
    return CellRange{footprint.first / n2_ * n2_, read.size() * n2_};
  }

  void run_confined(Direction direction, Complex* grids, std::int64_t count, int threads,
                    std::byte* scratch) const override {
    transform(direction,
              direction == Direction::analysis ? Steps{from_footprint_.get(), analysis_[1].get()}
                                               : Steps{synthesis_[0].get(), to_footprint_.get()},
              grids, count, threads, scratch);
  }

 private:
  using Steps = std::array<const AxisFft<Real>*, 2>;
  static constexpr std::int64_t block = AxisFft<Real>::block_lines;
  /// A twist is the product of one for the group of its row, and one for the row within that.
  static constexpr std::int64_t group = 32;

  [[nodiscard]] std::unique_ptr<AxisFft<Real>> make_step(int sign, Band input, Band output) const {
    return make_axis_fft<Real>(sign, input, output, library_);
  }

  void transform(Direction direction, const Steps& steps, Complex* grids, std::int64_t count,
                 int threads, std::byte* scratch) const {
    const bool is_analysis = direction == Direction::analysis;
    auto* matrix = reinterpret_cast<Complex*>(scratch);  // [j2, k1]
    Complex* buffers = matrix + n2_ * pitch_;
    for (Complex* grid = grids; count > 0; --count, grid += grid_pitch_) {
      if (!is_analysis) clear_partial_rows(grid);
      for_each_stretch(threads, n2_, [&](int worker, std::int64_t first, std::int64_t end) {
        for (; first < end; first += block) {
          const std::int64_t columns = std::min(block, end - first);
          steps[0]->columns_to_rows({grid + first, n2_}, columns, matrix + first * pitch_,
                                    first + block < end ? grid + first + block : nullptr,
                                    buffers + worker * buffer_cells_);
          for (std::int64_t row = first; row < first + columns; ++row) {
            kernels_.twiddle(matrix + row * pitch_, coarse_.data() + row / group * pitch_,
                             fine_.data() + row % group * pitch_, n1_, !is_analysis);
          }
        }
      });
      for_each_stretch(threads, n1_, [&](int worker, std::int64_t first, std::int64_t end) {
        steps[1]->columns({matrix + first, pitch_}, {grid + first, n1_}, end - first, nullptr,
                          buffers + worker * buffer_cells_);
      });
    }
  }

  [[nodiscard]] Buffer<Complex> twists(Device& device, int sign, std::int64_t rows,
                                       std::int64_t step) const {
    Buffer<Complex> table(device, rows * pitch_);
    const DoubleDouble turn = divide(sign, static_cast<double>(band_.cells));
    for_each_item(threads_for(device, 5e-8 * table.size()), rows, [&](int, std::int64_t row) {
      for (std::int64_t column = 0; column < pitch_; ++column) {
        const double angle =
            2 * std::numbers::pi * fractional_turns(static_cast<double>(row * step * column), turn);
        table.data()[row * pitch_ + column] = Complex(std::polar(1.0, angle));
      }
    });
    return table;
  }

  /// Synthesis reads whole rows, so the rest of the two in which the modes end must be zero.
  void clear_partial_rows(Complex* grid) const {
    const std::int64_t low = std::min(round_up(band_.low_end, n2_), band_.high_first);
    const std::int64_t high = std::max(band_.high_first / n2_ * n2_, low);
    std::fill(grid + band_.low_end, grid + low, Complex{});
    std::fill(grid + high, grid + band_.high_first, Complex{});
  }

  template <typename Work>
  static void for_each_stretch(int threads, std::int64_t columns, const Work& work) {
    const std::int64_t length = round_up(divide_up<std::int64_t>(columns, 4 * threads), block);
    for_each_item(threads, divide_up(columns, length), [&](int worker, std::int64_t item) {
      work(worker, item * length, std::min((item + 1) * length, columns));
    });
  }

  int sign_;
  FftLibrary library_;
  Band band_;
  std::int64_t grid_pitch_, n1_, n2_, pitch_;
  LineKernels<Real> kernels_;
  std::array<std::unique_ptr<AxisFft<Real>>, 2> analysis_;
  std::array<std::unique_ptr<AxisFft<Real>>, 2> synthesis_;
  std::unique_ptr<AxisFft<Real>> from_footprint_;  ///< In place of the first step of analysis.
  std::unique_ptr<AxisFft<Real>> to_footprint_;    ///< Of the second step of synthesis.
  std::int64_t buffer_cells_;
  Buffer<Complex> fine_;
  Buffer<Complex> coarse_;
};

}  // namespace

template <typename Real>
std::unique_ptr<GridFft<Real>> make_long_line_fft(Device& device, const GridPlan& plan,
                                                  const GridLayout& layout) {
  const std::int64_t cells = plan.axes[0].cells;
  if (plan.dimensions != 1 || cells <= shortest_line(fft_library(plan, device.hardware())))
    return nullptr;
  auto rows = static_cast<std::int64_t>(std::sqrt(static_cast<double>(cells)));
  while (cells % rows != 0) --rows;
  if (rows < fewest_rows) return nullptr;
  return std::make_unique<LongLineFft<Real>>(device, plan, layout, rows);
}

template std::unique_ptr<GridFft<float>> make_long_line_fft(Device&, const GridPlan&,
                                                            const GridLayout&);
template std::unique_ptr<GridFft<double>> make_long_line_fft(Device&, const GridPlan&,
                                                             const GridLayout&);

}  // namespace nufft::cpu

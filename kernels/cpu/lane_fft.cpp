// Plans our own FFT, and moves lines to and from its buffer. lane_fft.hpp has the layout.

#include "cpu/lane_fft.hpp"

#include <algorithm>
#include <cstring>
#include <numbers>

#include "core/recent_values.hpp"
#include "cpu/lines.hpp"

namespace nufft::cpu {
namespace {

template <typename Real>
struct LanePlan {
  std::vector<LanePass<Real>> passes;
  std::vector<std::int32_t> places;  ///< Where the passes leave each output.
};

/// The last pass has no twiddles, so the largest radix of two goes there.
std::vector<int> radices_of(std::int64_t cells) {
  std::vector<int> radices;
  int twos = 0;
  for (; cells % 2 == 0; cells /= 2) ++twos;
  for (int prime = 3; cells > 1; prime += 2) {
    for (; cells % prime == 0; cells /= prime) radices.push_back(prime);
  }
  if (twos == 1) radices.push_back(2);
  for (; twos > 1 && twos % 3 != 0; twos -= 2) radices.push_back(4);
  for (; twos >= 3; twos -= 3) radices.push_back(8);
  return radices;
}

/// exp(-2 pi i numerator / denominator), from an angle of at most half a turn.
template <typename Real>
std::complex<Real> root_of_unity(std::int64_t numerator, std::int64_t denominator) {
  if (2 * numerator > denominator) numerator -= denominator;
  const double turns = static_cast<double>(numerator) / static_cast<double>(denominator);
  return std::complex<Real>(std::polar(1.0, -2 * std::numbers::pi * turns));
}

template <typename Real>
LanePlan<Real> make_plan(std::int64_t cells) {
  LanePlan<Real> plan{.passes = {}, .places = {0}};
  std::int64_t span = cells;
  for (const int radix : radices_of(cells)) {
    span /= radix;
    LanePass<Real>& pass = plan.passes.emplace_back(LanePass<Real>{radix, span, {}, {}});
    for (int power = 0; power < radix; ++power)
      pass.roots.push_back(root_of_unity<Real>(power, radix));
    for (std::int64_t cell = 0; cell < span; ++cell) {
      for (int run = 1; run < radix; ++run)
        pass.twiddles.push_back(root_of_unity<Real>(cell * run, span * radix));
    }
    // This pass sorts the outputs by their next digit.
    const std::size_t known = plan.places.size();
    for (std::size_t output = known; output < known * radix; ++output)
      plan.places.push_back(static_cast<std::int32_t>(plan.places[output - known] + span));
  }
  return plan;
}

template <typename Real>
class LaneFft final : public AxisFft<Real> {
 public:
  using Complex = std::complex<Real>;
  using Matrix = typename AxisFft<Real>::Matrix;

  LaneFft(int sign, Band input, Band output) : swaps_(sign > 0), input_(input), output_(output) {
    static auto& plans = RecentValues<std::int64_t, LanePlan<Real>>::create(32, 4 << 20);
    plan_ = plans.get(
        input.cells, [&] { return make_plan<Real>(input.cells); },
        input.cells * std::int64_t{sizeof(Complex) + 4});
    for (const LanePass<Real>& pass : plan_->passes)
      spare_ = std::max<std::int64_t>(spare_, pass.radix);
  }

  [[nodiscard]] std::int64_t row_buffer_cells() const override { return column_buffer_cells(); }
  [[nodiscard]] std::int64_t column_buffer_cells() const override {
    return AxisFft<Real>::line_pitch((input_.cells + spare_) * lanes_);
  }

  void rows(Matrix matrix, std::int64_t count, Complex* buffer) const override {
    for (; count > 0; count -= lanes_, matrix.first += lanes_ * matrix.pitch) {
      load({matrix, std::min(count, lanes_), true}, buffer);
      transform(0, buffer, buffer);
      store(buffer, {matrix, std::min(count, lanes_), true});
    }
  }

  void columns(Matrix from, Matrix to, std::int64_t count, const Complex* /*next*/,
               Complex* buffer) const override {
    for (; count > 0; count -= lanes_, from.first += lanes_, to.first += lanes_) {
      load({from, std::min(count, lanes_), false}, buffer);
      transform(0, buffer, buffer);
      store(buffer, {to, std::min(count, lanes_), false});
    }
  }

  void columns_to_rows(Matrix from, std::int64_t count, Complex* rows, const Complex* /*next*/,
                       Complex* buffer) const override {
    const std::int64_t pitch = AxisFft<Real>::line_pitch(input_.cells);
    for (; count > 0; count -= lanes_, from.first += lanes_, rows += lanes_ * pitch) {
      load({from, std::min(count, lanes_), false}, buffer);
      transform(0, buffer, buffer);
      store(buffer, {{rows, pitch}, std::min(count, lanes_), true});
    }
  }

 private:
  /// Cells that are transposed at a time, within the first-level cache.
  static constexpr std::int64_t chunk = 64;

  /// The lines of one transform. Unless they fill the lanes as columns, they go by way of the spare
  /// cells.
  struct Lines {
    Matrix matrix;
    std::int64_t count;
    bool are_rows;
  };

  [[nodiscard]] Complex* spare(Complex* buffer) const { return buffer + input_.cells * lanes_; }
  [[nodiscard]] bool is_direct(const Lines& lines) const {
    return !lines.are_rows && lines.count == lanes_;
  }

  template <typename Work>
  static void for_each_stretch(const Band& band, std::int64_t longest, const Work& work) {
    for (const auto& [start, end] : band.stretches()) {
      for (std::int64_t first = start; first < end; first += longest)
        work(first, std::min(longest, end - first));
    }
  }

  void clear(Complex* cells, std::int64_t count) const {
    std::memset(static_cast<void*>(cells), 0, count * lanes_ * sizeof(Complex));
  }

  void load(const Lines& lines, Complex* buffer) const {
    const auto [start, pitch] = lines.matrix;
    Complex* const staged = spare(buffer);
    for (const auto& [first, end] : input_.gaps()) clear(buffer + first * lanes_, end - first);
    if (lines.count < lanes_) clear(staged, chunk);
    for_each_stretch(input_, is_direct(lines) ? input_.cells : chunk,
                     [&](std::int64_t first, std::int64_t cells) {
                       if (is_direct(lines))
                         return kernels_.load(start + first * pitch, pitch, cells, swaps_,
                                              buffer + first * lanes_);
                       if (lines.are_rows)
                         transpose_(start + first, pitch, lines.count, cells, staged, lanes_);
                       for (std::int64_t cell = 0; cell < cells && !lines.are_rows; ++cell)
                         std::copy_n(start + (first + cell) * pitch, lines.count,
                                     staged + cell * lanes_);
                       kernels_.load(staged, lanes_, cells, swaps_, buffer + first * lanes_);
                     });
  }

  void store(Complex* buffer, const Lines& lines) const {
    const auto [start, pitch] = lines.matrix;
    Complex* const staged = spare(buffer);
    for_each_stretch(
        output_, is_direct(lines) ? output_.cells : chunk,
        [&](std::int64_t first, std::int64_t cells) {
          const std::int32_t* places = plan_->places.data() + first;
          if (is_direct(lines))
            return kernels_.store(buffer, places, cells, swaps_, start + first * pitch, pitch);
          kernels_.store(buffer, places, cells, swaps_, staged, lanes_);
          if (lines.are_rows) transpose_(staged, lanes_, cells, lines.count, start + first, pitch);
          for (std::int64_t cell = 0; cell < cells && !lines.are_rows; ++cell)
            std::copy_n(staged + cell * lanes_, lines.count, start + (first + cell) * pitch);
        });
  }

  /// The passes from `first` on, over one run. A run that overflows the first-level cache is split
  /// once, and then each part is finished before the next is begun.
  void transform(std::size_t first, Complex* run, Complex* buffer) const {
    constexpr std::int64_t cached_cells = (24 << 10) / sizeof(Complex);
    std::int64_t runs = 1;
    for (std::size_t index = first; index < plan_->passes.size(); ++index) {
      const LanePass<Real>& pass = plan_->passes[index];
      kernels_.pass(pass, run, runs, spare(buffer));
      runs *= pass.radix;
      if (runs * pass.span * lanes_ <= cached_cells) continue;
      for (int part = 0; part < pass.radix; ++part)
        transform(index + 1, run + part * pass.span * lanes_, buffer);
      return;
    }
  }

  LaneKernels<Real> kernels_ = lane_kernels<Real>();
  decltype(LineKernels<Real>::transpose) transpose_ = line_kernels<Real>().transpose;
  std::int64_t lanes_ = kernels_.lanes;
  std::int64_t spare_ = chunk;
  bool swaps_;
  Band input_;
  Band output_;
  std::shared_ptr<const LanePlan<Real>> plan_;
};

}  // namespace

template <typename Real>
std::unique_ptr<AxisFft<Real>> make_lane_fft(int sign, Band input, Band output) {
  return std::make_unique<LaneFft<Real>>(sign, input, output);
}

template std::unique_ptr<AxisFft<float>> make_lane_fft(int, Band, Band);
template std::unique_ptr<AxisFft<double>> make_lane_fft(int, Band, Band);

}  // namespace nufft::cpu

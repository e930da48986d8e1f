// The FFT of a fine grid in C order, one axis after another, in place.
//
// Only the modes are wanted, and they lie at both ends of each axis. So once an axis has been
// transformed, later passes skip the lines that start in its middle. Where there are planes enough,
// one thread takes both passes over a plane while it is in that thread's cache.

#include <algorithm>
#include <vector>

#include "cpu/axis_fft.hpp"
#include "cpu/grid_fft.hpp"
#include "cpu/parallel.hpp"

namespace nufft::cpu {
namespace {

/// Analysis goes from the fastest axis to the slowest, and synthesis back. A pass covers every line
/// of the slower axes, and only the modes of the faster ones.
template <typename Real>
class AxiswiseFft final : public GridFft<Real> {
 public:
  using Complex = std::complex<Real>;

  AxiswiseFft(const GridPlan& plan, const GridLayout& layout, FftLibrary library)
      : dimensions_(plan.dimensions), layout_(layout) {
    for (int axis = 0; axis < dimensions_; ++axis) {
      const std::int64_t cells = plan.axes[axis].cells;
      bands_.push_back(Band::of_modes(plan.axes[axis].modes, cells));
      analysis_.push_back(
          make_axis_fft<Real>(plan.sign, Band::whole(cells), bands_[axis], library));
      synthesis_.push_back(
          make_axis_fft<Real>(-plan.sign, bands_[axis], Band::whole(cells), library));
      buffer_cells_ =
          std::max(buffer_cells_, axis + 1 == dimensions_ ? analysis_[axis]->row_buffer_cells()
                                                          : analysis_[axis]->column_buffer_cells());
    }
  }

  [[nodiscard]] std::int64_t scratch_bytes(std::int64_t count, int threads) const override {
    const int workers = dimensions_ == 1 ? worker_count(threads, count) : threads;
    return workers * buffer_cells_ * static_cast<std::int64_t>(sizeof(Complex));
  }

  void run(Direction direction, Complex* grids, std::int64_t count, int threads,
           std::byte* scratch) const override {
    transform(direction, grids, count, threads, scratch, nullptr);
  }

  bool run_by_sheets(Direction direction, Complex* grids, std::int64_t count, int threads,
                     std::byte* scratch, const SheetWork& work) const override {
    constexpr std::int64_t cached_bytes = 1 << 20;
    const std::int64_t bytes = bands_[0].cells * bands_.back().size() * sizeof(Complex);
    const bool has_whole_sheets =
        dimensions_ == 2
            ? goes_by_plane(count, threads)
            : dimensions_ == 3 && column_pieces(count * bands_[1].size(), threads) == 1;
    if (!has_whole_sheets || bytes > cached_bytes) return false;
    transform(direction, grids, count, threads, scratch, &work);
    return true;
  }

 private:
  struct Call {
    const std::vector<std::unique_ptr<AxisFft<Real>>>& axes;
    bool is_analysis;
    Complex* grids;
    std::int64_t count;
    int threads;
    Complex* buffers;
    const SheetWork* sheet_work;  ///< Or null.

    template <typename Pass>
    void around_sheet(std::int64_t sheet, int axis, const Pass& pass) const {
      const bool has_work = sheet_work != nullptr && axis == 0;
      if (has_work && !is_analysis) (*sheet_work)(sheet);
      pass();
      if (has_work && is_analysis) (*sheet_work)(sheet);
    }
  };

  [[nodiscard]] std::int64_t plane_count(std::int64_t grids) const {
    return grids * (dimensions_ == 3 ? bands_[0].cells : 1);
  }
  /// Whole planes go to one thread, and stay in its cache, if there are enough of them.
  [[nodiscard]] bool goes_by_plane(std::int64_t grids, int threads) const {
    return threads == 1 || plane_count(grids) >= 4 * threads;
  }
  /// Into how many pieces the columns of each of so many rows are cut, to share them out.
  static std::int64_t column_pieces(std::int64_t rows, int threads) {
    return divide_up<std::int64_t>(8 * threads, rows);
  }

  void transform(Direction direction, Complex* grids, std::int64_t count, int threads,
                 std::byte* scratch, const SheetWork* sheet_work) const {
    const bool is_analysis = direction == Direction::analysis;
    const Call call{is_analysis ? analysis_ : synthesis_, is_analysis, grids, count, threads,
                    reinterpret_cast<Complex*>(scratch),  sheet_work};
    if (dimensions_ == 1) return transform_lines(call);
    const bool by_plane = goes_by_plane(count, threads);
    const int stages = by_plane ? dimensions_ - 1 : dimensions_;
    for (int step = 0; step < stages; ++step) {
      const int axis = is_analysis ? stages - 1 - step : step;
      if (axis + 1 < stages) {
        transform_columns(call, axis);
      } else if (by_plane) {
        transform_planes(call);
      } else {
        transform_rows(call);
      }
    }
  }

  /// How many slices the axes before `axis` make of all grids, and where one starts.
  [[nodiscard]] std::int64_t slice_count(const Call& call, int axis) const {
    std::int64_t slices = call.count;
    for (int slower = 0; slower < axis; ++slower) slices *= bands_[slower].cells;
    return slices;
  }
  [[nodiscard]] Complex* slice(const Call& call, int axis, std::int64_t index) const {
    std::int64_t offset = 0;
    for (int slower = axis - 1; slower >= 0; --slower) {
      offset += index % bands_[slower].cells * layout_.pitch[slower];
      index /= bands_[slower].cells;
    }
    return call.grids + index * layout_.grid_pitch + offset;
  }

  /// The columns of modes among those from `first` to before `end`. Blocks start on cache lines.
  void columns_of_modes(const Call& call, int axis, Complex* row, std::int64_t first,
                        std::int64_t end, const Complex* next, int worker) const {
    constexpr std::int64_t line = 64 / sizeof(Complex);
    const Band& band = bands_.back();
    const auto transform = [&](std::int64_t from, std::int64_t to, std::int64_t following) {
      if (from >= to) return;
      const typename AxisFft<Real>::Matrix columns{row + from, layout_.pitch[axis]};
      call.axes[axis]->columns(columns, columns, to - from,
                               following < end ? row + following : next,
                               call.buffers + worker * buffer_cells_);
    };
    const std::int64_t high = std::clamp(band.high_first, first, end);
    const std::int64_t aligned = std::min(round_up(high, line), end);
    transform(first, std::min(end, band.low_end), high);
    transform(high, aligned, aligned);
    transform(aligned, end, end);
  }

  void rows(const Call& call, Complex* row, std::int64_t count, int worker) const {
    const std::int64_t pitch =
        dimensions_ == 1 ? layout_.grid_pitch : layout_.pitch[dimensions_ - 2];
    call.axes.back()->rows({row, pitch}, count, call.buffers + worker * buffer_cells_);
  }

  /// In 1D the rows are the grids.
  void transform_lines(const Call& call) const {
    const std::int64_t length = divide_up<std::int64_t>(call.count, call.threads);
    for_each_item(call.threads, divide_up(call.count, length), [&](int worker, std::int64_t item) {
      rows(call, call.grids + item * length * layout_.grid_pitch,
           std::min(length, call.count - item * length), worker);
    });
  }

  void transform_planes(const Call& call) const {
    const int axis = dimensions_ - 2;
    const std::int64_t length = bands_.back().cells;
    for_each_item(call.threads, plane_count(call.count), [&](int worker, std::int64_t index) {
      Complex* plane = slice(call, axis, index);
      call.around_sheet(index, axis, [&] {
        if (!call.is_analysis) columns_of_modes(call, axis, plane, 0, length, nullptr, worker);
        rows(call, plane, bands_[axis].cells, worker);
        if (call.is_analysis) columns_of_modes(call, axis, plane, 0, length, nullptr, worker);
      });
    });
  }

  void transform_rows(const Call& call) const {
    constexpr std::int64_t piece_rows = 16;
    const int axis = dimensions_ - 2;
    const std::int64_t count = bands_[axis].cells;
    const std::int64_t pieces = divide_up(count, piece_rows);
    for_each_item(call.threads, slice_count(call, axis) * pieces,
                  [&](int worker, std::int64_t item) {
                    const std::int64_t first = item % pieces * piece_rows;
                    rows(call, slice(call, axis, item / pieces) + first * layout_.pitch[axis],
                         std::min(piece_rows, count - first), worker);
                  });
  }

  void transform_columns(const Call& call, int axis) const {
    const bool has_middle = axis + 2 < dimensions_;
    const std::int64_t middles = has_middle ? bands_[1].size() : 1;
    const std::int64_t rows = slice_count(call, axis) * middles;
    const std::int64_t cells = bands_.back().cells;
    const std::int64_t length =
        round_up(divide_up(cells, column_pieces(rows, call.threads)), AxisFft<Real>::block_lines);
    const std::int64_t pieces = divide_up(cells, length);
    for_each_item(call.threads, rows * pieces, [&](int worker, std::int64_t item) {
      const std::int64_t row = item / pieces;
      const std::int64_t first = item % pieces * length;
      Complex* start = slice(call, axis, row / middles);
      if (has_middle) start += bands_[1].cell(row % middles) * layout_.pitch[1];
      call.around_sheet(row, axis, [&] {
        columns_of_modes(call, axis, start, first, std::min(first + length, cells),
                         has_middle && pieces == 1 ? start + layout_.pitch[1] : nullptr, worker);
      });
    });
  }

  int dimensions_;
  GridLayout layout_;
  std::vector<Band> bands_;
  std::vector<std::unique_ptr<AxisFft<Real>>> analysis_;
  std::vector<std::unique_ptr<AxisFft<Real>>> synthesis_;
  std::int64_t buffer_cells_ = 0;
};

}  // namespace

template <typename Real>
std::unique_ptr<GridFft<Real>> make_axiswise_fft(const GridPlan& plan, const GridLayout& layout,
                                                 FftLibrary library) {
  return std::make_unique<AxiswiseFft<Real>>(plan, layout, library);
}

template std::unique_ptr<GridFft<float>> make_axiswise_fft(const GridPlan&, const GridLayout&,
                                                           FftLibrary);
template std::unique_ptr<GridFft<double>> make_axiswise_fft(const GridPlan&, const GridLayout&,
                                                            FftLibrary);

}  // namespace nufft::cpu

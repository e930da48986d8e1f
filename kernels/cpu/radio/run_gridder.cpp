// Grids a plane from runs of channels, a tile at a time, with nothing stored for a single sample.
//
// A thread grids some runs of one tile into a buffer of its own, and adds that to the fine grid.
// Buffers that overlap take turns, in an order that the samples alone decide, so the bits do not
// depend on the threads. A plane below w = 0 is gridded like any other, and only its buffers are
// mirrored, and conjugated, on their way to or from the grid.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <thread>
#include <utility>

#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "cpu/radio/plane_fft.hpp"
#include "cpu/radio/run_index.hpp"
#include "cpu/radio/screens.hpp"
#include "fields/radio/library/plane_gridder.hpp"
#include "plan/cost_model.hpp"

namespace nufft::cpu {
namespace {

/// Sharing a crowded tile among items keeps all threads busy, and its sums short.
constexpr std::size_t runs_per_item = 512;

/// Some runs of one tile. A buffer reaches into the next tile along each axis.
struct TileItem {
  std::span<const ChannelRun> runs;
  int tile[2];
  std::array<int, 4> touched;  ///< Those four tiles.
  std::array<int, 4> turns;    ///< How many earlier items touch each.
};

template <typename Real>
class RunGridder final : public radio::PlaneGridder<Real> {
 public:
  using Complex = std::complex<Real>;

  RunGridder(Device& device, const radio::Design& design)
      : device_(device),
        layout_(cpu_cost_model.layout(design.grid, sizeof(Real) == 8)),
        fft_(device, design.grid, layout_) {
    const Windows<Real> windows = fit_windows<Real>(design.grid);
    setup_.width = design.grid.width;
    for (const int axis : {0, 1})
      setup_.cells[axis] = static_cast<int>(design.grid.axes[axis].cells);
    setup_.row_window = windows[0];
    setup_.plane_window = radio::plane_window<Real>(design.planes);
    tabulate_columns(windows[1]);
  }

  void set_samples(const radio::Samples<Real>& samples) override {
    const std::size_t count = samples.frequencies;
    scales_.assign(2 * (count + scale_padding), 0);
    for (std::size_t index = 0; index < count; ++index) {
      scales_[index] = samples.scales[index].high;
      scales_[count + scale_padding + index] = samples.scales[index].low;
    }
    setup_.samples = samples;
    setup_.channel_bits = std::bit_width(std::max(samples.channels, 1U) - 1);
    setup_.scale_highs = scales_.data();
    setup_.scale_lows = scales_.data() + count + scale_padding;
    index_.assign(setup_, kernels_);
    fft_.forget_rows();
    for (int row = 0; row < index_.tiles(0); ++row) {
      if (!index_.has_any_in_row(row)) continue;
      use_rows(row, false);
      use_rows(row, true);
    }
    fft_.narrow_to_used_rows();
  }

  [[nodiscard]] bool is_empty(int plane) const override {
    return !index_.has_any(slabs_in(setup_.samples, plane)) &&
           !index_.has_any(slabs_in(setup_.samples, -1 - plane));
  }

  void take_values(const Complex* values) override { source_ = values; }

  void add_to_image(int plane, const radio::Screen<Real>& screen,
                    radio::Pixels<Real> image) override {
    list_items(plane);
    fft_.clear();
    Complex* grid = fft_.modes().first;
    for (const int own : {plane, -1 - plane}) {
      for_each_tile(own, [&](const TileItem& item, const TileWork<Real>& work) {
        const auto [rows, columns] = extent_of(item);
        prefetch_tile(work, rows, columns, grid);
        spread_in_groups(work, rows, columns);
        for (int corner = 0; corner < 4; ++corner) {
          while (finished(item.touched[corner]).load(std::memory_order_acquire) <
                 item.turns[corner])
            std::this_thread::yield();
        }
        for_each_cell(item, work, grid, [](Complex& cell, Complex& own_cell, bool is_mirrored) {
          cell += is_mirrored ? std::conj(own_cell) : own_cell;
        });
        for (const int tile : item.touched) finished(tile).fetch_add(1, std::memory_order_release);
      });
    }
    fft_.analyse();
    add_plane(device_, screen, fft_.modes(), image);
  }

  void begin_values(Complex* values) override {
    target_ = values;
    device_.zero(values, std::int64_t{setup_.samples.count()} * std::int64_t{sizeof(Complex)});
    // Vectors reach past a window's end, and their taps of 0 must meet finite numbers there.
    device_.zero(buffers_.data(), buffers_.bytes());
  }

  void add_to_values(int plane, const radio::Screen<Real>& screen,
                     radio::Pixels<const Real> image) override {
    list_items(plane);
    fill_plane(device_, screen, fft_.modes(), image);
    fft_.synthesise();
    const Complex* grid = fft_.modes().first;
    for (const int own : {plane, -1 - plane}) {
      for_each_tile(own, [&](const TileItem& item, const TileWork<Real>& work) {
        const auto [rows, columns] = extent_of(item);
        prefetch_tile(work, rows, columns, grid);
        for_each_cell(item, work, grid,
                      [](const Complex& cell, Complex& own_cell, bool is_mirrored) {
                        own_cell = is_mirrored ? std::conj(cell) : cell;
                      });
        kernels_.interpolate(setup_, work, target_);
      });
    }
  }

  void finish_values() override {}

 private:
  void tabulate_columns(const WindowPolynomial<Real>& window) {
    const int width = setup_.width;
    setup_.span = round_up(width + kernels_.vector_cells - 1, kernels_.vector_cells);
    std::vector<Real> table;
    for (int shift = 0; shift < kernels_.vector_cells; ++shift) {
      for (int power = 0; power <= window_degree(width); ++power) {
        for (int tap = -shift; tap < setup_.span - shift; ++tap) {
          const int mirror = width - 1 - tap;
          const Real stored =
              tap < 0 || mirror < 0 ? 0 : window.coefficients[power][std::min(tap, mirror)];
          table.insert(table.end(), 2, power % 2 == 1 && tap > mirror ? -stored : stored);
        }
      }
    }
    column_table_.upload(table);
    setup_.column_table = column_table_.data();
  }

  /// The rounding error of a sum grows with its terms. So after the first few hundred samples, each
  /// further group is summed on its own, in the worker's second buffer.
  void spread_in_groups(const TileWork<Real>& work, int rows, int columns) const {
    constexpr int group_samples = 512;
    TileWork<Real> group = work;
    for (auto left = work.runs; !left.empty(); group.buffer = work.buffer + tile_cells) {
      std::size_t runs = 0;
      for (int samples = 0; runs < left.size() && samples < group_samples; ++runs)
        samples += left[runs].count;
      group.runs = left.first(runs);
      left = left.subspan(runs);
      std::memset(static_cast<void*>(group.buffer), 0, sizeof(Complex) * rows * tile_pitch);
      kernels_.spread(setup_, group, source_);
      for (int row = 0; row < rows && group.buffer != work.buffer; ++row) {
        Complex* __restrict total = work.buffer + row * tile_pitch;
        const Complex* __restrict part = group.buffer + row * tile_pitch;
        for (int column = 0; column < columns; ++column) total[column] += part[column];
      }
    }
  }

  std::atomic_ref<int> finished(int tile) { return std::atomic_ref(finished_[tile]); }

  /// The rows and columns of a buffer that the tile's windows can reach.
  [[nodiscard]] std::array<int, 2> extent_of(const TileItem& item) const {
    const auto along = [&](int axis) {
      const bool is_last = item.tile[axis] + 1 == index_.tiles(axis);
      return (is_last ? setup_.cells[axis] - item.tile[axis] * tile_edge : tile_edge) +
             setup_.width - 1;
    };
    return {along(0), along(1)};
  }

  /// The grid's row or column for one of the buffer.
  [[nodiscard]] int grid_place(const TileWork<Real>& work, int axis, int index) const {
    const int length = setup_.cells[axis];
    const int cell = work.origin[axis] + index - (work.origin[axis] + index >= length ? length : 0);
    return work.plane < 0 && cell > 0 ? length - cell : cell;
  }

  /// Each row of a tile lies in another page, where no hardware prefetcher looks.
  void prefetch_tile(const TileWork<Real>& work, int rows, int columns, const Complex* grid) const {
    constexpr int line = 64 / sizeof(Complex);
    for (int row = 0; row < rows; ++row) {
      const Complex* cells = grid + grid_place(work, 0, row) * layout_.pitch[0];
      for (int column = 0; column < columns; column += line)
        prefetch<Cache::second>(cells + grid_place(work, 1, column));
    }
  }

  /// Calls `visit(cell of the grid, cell of the buffer, is mirrored)` over the buffer's extent.
  template <typename Cell, typename Visit>
  void for_each_cell(const TileItem& item, const TileWork<Real>& work, Cell* grid,
                     Visit visit) const {
    const auto [rows, columns] = extent_of(item);
    const bool is_mirrored = work.plane < 0;

    for (int column = 0; column < columns;) {
      // As many as lie side by side in the grid.
      const int first = grid_place(work, 1, column);
      const int count =
          std::min(columns - column, is_mirrored ? first + 1 : setup_.cells[1] - first);
      for (int row = 0; row < rows; ++row) {
        Cell* __restrict cells = grid + grid_place(work, 0, row) * layout_.pitch[0] + first;
        Complex* __restrict own = work.buffer + row * tile_pitch + column;
        if (is_mirrored) {
          for (int index = 0; index < count; ++index) visit(cells[-index], own[index], true);
        } else {
          for (int index = 0; index < count; ++index) visit(cells[index], own[index], false);
        }
      }
      column += count;
    }
  }

  /// Tells the FFT of the rows that the buffers of one row of tiles reach.
  void use_rows(int tile_row, bool is_mirrored) {
    const TileWork<Real> work{{}, is_mirrored ? -1 : 0, {tile_row * tile_edge, 0}, nullptr};
    const int rows = extent_of({{}, {tile_row, 0}, {}, {}})[0];
    for (int row = 0; row < rows; ++row) fft_.use_row(grid_place(work, 0, row));
  }

  void list_items(int plane) {
    fft_.forget_rows();
    for (const int own : {plane, -1 - plane}) {
      std::vector<TileItem>& items = items_[own < 0];
      items.clear();
      const radio::SlabRange slabs = slabs_in(setup_.samples, own);
      if (index_.has_any(slabs)) list_items(slabs, items);
      int last_row = -1;
      for (const TileItem& item : items) {
        if (std::exchange(last_row, item.tile[0]) != item.tile[0]) use_rows(last_row, own < 0);
      }
    }
  }

  /// Tiles are listed in four rounds, within which none are neighbours, so few items have to wait.
  void list_items(const radio::SlabRange& slabs, std::vector<TileItem>& items) {
    const int rows = index_.tiles(0), columns = index_.tiles(1);
    finished_.assign(static_cast<std::size_t>(rows) * columns, 0);
    for (int round = 0; round < 4; ++round) {
      for (int row = round / 2; row < rows; row += 2) {
        for (int column = round % 2; column < columns; column += 2) {
          const int below = (row + 1) % rows * columns, beside = (column + 1) % columns;
          TileItem item{
              {},
              {row, column},
              {row * columns + column, row * columns + beside, below + column, below + beside},
              {}};
          for (auto left = index_.runs(row, column, slabs); !left.empty();
               left = left.subspan(item.runs.size())) {
            item.runs = left.first(std::min(left.size(), runs_per_item));
            std::ranges::transform(item.touched, item.turns.begin(),
                                   [&](int tile) { return finished_[tile]; });
            for (const int tile : item.touched) ++finished_[tile];
            items.push_back(item);
          }
        }
      }
    }
  }

  template <typename Work>
  void for_each_tile(int plane, const Work& work) {
    const std::vector<TileItem>& items = items_[plane < 0];
    if (items.empty()) return;
    std::ranges::fill(finished_, 0);
    for_each_item(threads_for(device_, 5e-6 * static_cast<double>(items.size())), std::ssize(items),
                  [&](int worker, std::int64_t number) {
                    const TileItem& item = items[number];
                    work(item,
                         TileWork<Real>{item.runs,
                                        plane,
                                        {item.tile[0] * tile_edge, item.tile[1] * tile_edge},
                                        buffers_.data() + std::int64_t{worker} * 2 * tile_cells});
                  });
  }

  Device& device_;
  GridLayout layout_;
  PlaneFft<Real> fft_;
  RunKernels<Real> kernels_ = run_kernels<Real>();
  RunSetup<Real> setup_;
  Buffer<Real> column_table_{device_};
  std::vector<double> scales_;
  RunIndex index_{device_};
  Buffer<Complex> buffers_{device_, std::int64_t{device_.hardware().threads} * 2 * tile_cells};
  std::vector<TileItem> items_[2];  ///< Of the plane, and of its mirror image.
  std::vector<int> finished_;       ///< For each tile, the items that have added to it.
  const Complex* source_ = nullptr;
  Complex* target_ = nullptr;
};

}  // namespace

template <typename Real>
std::unique_ptr<radio::PlaneGridder<Real>> make_run_gridder(Device& device,
                                                            const radio::Design& design) {
  return std::make_unique<RunGridder<Real>>(device, design);
}

template std::unique_ptr<radio::PlaneGridder<float>> make_run_gridder(Device&,
                                                                      const radio::Design&);
template std::unique_ptr<radio::PlaneGridder<double>> make_run_gridder(Device&,
                                                                       const radio::Design&);

}  // namespace nufft::cpu

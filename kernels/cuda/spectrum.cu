// Between fine grids and modes on the GPU.
//
// Whole transforms go through our own FFT, which crops and deconvolves as it goes (see
// plan/gpu_fft.hpp). cuFFT serves the sizes that ours does not, and callers that want the FFT and
// the deconvolution apart. For those, two kernels here copy rows between the dense coefficients and
// the corners of the grid, where the FFT keeps the low frequencies.

#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include "backend/buffer.hpp"
#include "backend/spectrum.hpp"
#include "cuda/clear.hpp"
#include "cuda/complex.cuh"
#include "cuda/cufft.hpp"
#include "cuda/fused_fft.hpp"
#include "cuda/launch.cuh"
#include "math/modes.hpp"
#include "plan/gpu_policy.hpp"

namespace nufft::cuda {
namespace {

/// The plan's axes, with axes of one mode and one cell in front to make three.
template <typename Real>
struct ModeMap {
  std::int64_t modes[max_dimensions];
  std::int64_t cells[max_dimensions];
  const Real* factors[max_dimensions];  ///< Null on an added axis.
  ModeOrder order;
};

/// A row of modes or of cells, and the row of cells or of modes that it is copied from.
template <typename Real>
struct Row {
  std::int64_t other;
  Real factor;
  bool has_modes;
};

__device__ __forceinline__ std::int64_t magnitude(std::int64_t mode) {
  return mode < 0 ? -mode : mode;
}

/// The mode at a cell; if that is `modes` or more, the cell has none.
__device__ __forceinline__ std::int64_t mode_at_cell(std::int64_t cell, std::int64_t modes,
                                                     std::int64_t cells) {
  if (cell < (modes + 1) / 2) return cell;
  return cell >= cells - modes / 2 ? cell - cells : modes;
}

/// Rows count on through the grids; there are fewer than 2^32 in a launch.
template <bool FromCells, typename Real>
__device__ Row<Real> match_row(const ModeMap<Real>& map, unsigned row) {
  Row<Real> result{0, 1, true};
  std::int64_t pitch = 1;
  for (int axis = 1; axis >= 0; --axis) {
    if (map.factors[axis] == nullptr) continue;
    const std::int64_t modes = map.modes[axis];
    const std::int64_t cells = map.cells[axis];
    const auto length = static_cast<unsigned>(FromCells ? cells : modes);
    const std::int64_t index = row % length;
    row /= length;
    const std::int64_t mode =
        FromCells ? mode_at_cell(index, modes, cells) : mode_at_index(index, modes, map.order);
    if (mode == modes) return {0, 0, false};
    result.other +=
        pitch * (FromCells ? index_of_mode(mode, modes, map.order) : cell_of_mode(mode, cells));
    result.factor *= map.factors[axis][magnitude(mode)];
    pitch *= FromCells ? modes : cells;
  }
  result.other += pitch * row;
  return result;
}

constexpr int columns_per_thread = 4;

/// Blocks are (row group, stretch of the row) with the stretch fastest; threads (column, row).
struct RowWalk {
  unsigned rows;
  unsigned stretches;

  [[nodiscard]] __device__ unsigned row() const {
    return blockIdx.x / stretches * blockDim.y + threadIdx.y;
  }
  [[nodiscard]] __device__ std::int64_t column(int turn) const {
    return (std::int64_t{blockIdx.x % stretches} * columns_per_thread + turn) * blockDim.x +
           threadIdx.x;
  }
};

template <typename Real>
__global__ void __launch_bounds__(plain_block)
    crop_rows(ModeMap<Real> map, RowWalk walk, const Pair<Real>* __restrict__ grids,
              Pair<Real>* __restrict__ coefficients) {
  if (walk.row() >= walk.rows) return;
  const Row<Real> row = match_row<false>(map, walk.row());
  const std::int64_t modes = map.modes[2];
  Pair<Real> results[columns_per_thread];
#pragma unroll
  for (int turn = 0; turn < columns_per_thread; ++turn) {
    const std::int64_t mode = mode_at_index(min(walk.column(turn), modes - 1), modes, map.order);
    results[turn] = grids[row.other * map.cells[2] + cell_of_mode(mode, map.cells[2])] *
                    (row.factor * __ldg(map.factors[2] + magnitude(mode)));
  }
#pragma unroll
  for (int turn = 0; turn < columns_per_thread; ++turn) {
    if (walk.column(turn) < modes)
      coefficients[walk.row() * modes + walk.column(turn)] = results[turn];
  }
}

template <typename Real>
__global__ void __launch_bounds__(plain_block)
    pad_rows(ModeMap<Real> map, RowWalk walk, const Pair<Real>* __restrict__ coefficients,
             Pair<Real>* __restrict__ grids) {
  if (walk.row() >= walk.rows) return;
  const Row<Real> row = match_row<true>(map, walk.row());
  const std::int64_t modes = map.modes[2];
  const std::int64_t cells = map.cells[2];
  Pair<Real> results[columns_per_thread] = {};
#pragma unroll
  for (int turn = 0; turn < columns_per_thread; ++turn) {
    const std::int64_t mode = mode_at_cell(walk.column(turn), modes, cells);
    if (row.has_modes && mode != modes && walk.column(turn) < cells) {
      results[turn] = coefficients[row.other * modes + index_of_mode(mode, modes, map.order)] *
                      (row.factor * __ldg(map.factors[2] + magnitude(mode)));
    }
  }
#pragma unroll
  for (int turn = 0; turn < columns_per_thread; ++turn) {
    if (walk.column(turn) < cells) grids[walk.row() * cells + walk.column(turn)] = results[turn];
  }
}

/// cuFFT transforms either whole grids, or the slowest axis and then the planes that hold modes.
struct LibraryPlans {
  std::map<std::int64_t, FftPlan> whole;  ///< By the number of grids.
  std::optional<FftPlan> across;          ///< Along the slowest axis.
  std::optional<FftPlan> within;          ///< Of the planes at one end of it.
};

template <typename Real>
class GpuSpectrum final : public Spectrum<Real> {
 public:
  using Complex = std::complex<Real>;

  GpuSpectrum(Device& device, const GridPlan& plan, const Deconvolution<Real>& factors)
      : device_(&device),
        plan_(plan),
        factors_(device),
        fused_(plan, device.hardware()),
        tables_(device),
        pruned_(prunes_fft(plan)) {
    std::int64_t total = 0;
    for (int axis = 0; axis < plan.dimensions; ++axis) total += std::ssize(factors[axis]);
    factors_.resize(total);
    map_ = {.modes = {1, 1, 1}, .cells = {1, 1, 1}, .factors = {}, .order = plan.mode_order};
    Real* next = factors_.data();
    for (int axis = 0; axis < plan.dimensions; ++axis) {
      const int place = axis + max_dimensions - plan.dimensions;
      map_.modes[place] = plan.axes[axis].modes;
      map_.cells[place] = plan.axes[axis].cells;
      map_.factors[place] = next;
      device.copy(next, factors[axis].data(),
                  std::ssize(factors[axis]) * std::int64_t{sizeof(Real)});
      next += factors[axis].size();
    }
    device.wait();
  }
  GpuSpectrum(const GpuSpectrum&) = delete;
  GpuSpectrum& operator=(const GpuSpectrum&) = delete;
  ~GpuSpectrum() override {
    if (library_) retire(*device_, std::move(library_));
  }

  std::int64_t prepare_fused(std::int64_t count) override {
    if (!fused_.applies()) return prepare(count);
    if (tables_.empty()) {
      allow_shared_memory<Real>(*device_);
      const std::vector<std::byte>& tables = fused_.make_tables();
      tables_.resize(progress_bytes + std::ssize(tables));
      if (plan_.dimensions > 1) device_->zero(tables_.data(), progress_bytes);
      device_->copy(tables_.data() + progress_bytes, tables.data(), std::ssize(tables));
      device_->wait();
    }
    return 0;
  }
  void confine_to(const std::optional<CellRange>& footprint, int first_partition) override {
    footprint_ = footprint;
    first_partition_ = first_partition;
  }
  void analyse_and_crop(Complex* grids, Complex* coefficients, std::int64_t count,
                        std::byte* scratch) override {
    if (fused_.applies()) return run_fused(grids, coefficients, count, true);
    if (footprint_) {
      const std::int64_t cells = plan_.cell_count();
      clear_cells(*device_, grids, count, cells,
                  {(footprint_->first + footprint_->count) % cells, cells - footprint_->count});
    }
    Spectrum<Real>::analyse_and_crop(grids, coefficients, count, scratch);
  }
  void pad_and_synthesise(const Complex* coefficients, Complex* grids, std::int64_t count,
                          std::byte* scratch) override {
    if (fused_.applies()) return run_fused(grids, const_cast<Complex*>(coefficients), count, false);
    Spectrum<Real>::pad_and_synthesise(coefficients, grids, count, scratch);
  }

  std::int64_t prepare(std::int64_t count) override {
    const DeviceScope scope(*device_);
    if (!library_) library_ = std::make_shared<LibraryPlans>();
    auto& [whole, across, within] = *library_;
    Shape sizes;
    for (int axis = 0; axis < plan_.dimensions; ++axis) sizes.push_back(plan_.axes[axis].cells);
    if (pruned_ && !within) {
      across.emplace(
          FftPlan::Layout{
              .sizes = {sizes[0]}, .stride = plane_cells(), .distance = 1, .count = plane_cells()},
          is_double);
      // A strided plan that wants a work area takes several passes, and loses to the whole one.
      pruned_ = across->scratch_bytes() == 0;
      if (pruned_) {
        within.emplace(FftPlan::Layout{.sizes = {sizes.begin() + 1, sizes.end()},
                                       .distance = plane_cells(),
                                       .count = end_planes()},
                       is_double);
      }
    }
    if (pruned_) return within->scratch_bytes();
    const FftPlan::Layout layout{.sizes = sizes, .distance = plan_.cell_count(), .count = count};
    return whole.try_emplace(count, layout, is_double).first->second.scratch_bytes();
  }

  void analyse(Complex* grids, std::int64_t count, std::byte* scratch) override {
    transform(grids, count, scratch, true);
  }
  void synthesise(Complex* grids, std::int64_t count, std::byte* scratch) override {
    transform(grids, count, scratch, false);
  }

  void crop(const Complex* grids, Complex* coefficients, std::int64_t count) override {
    copy_rows(crop_rows<Real>, grids, plan_.cell_count(), coefficients, map_.modes, count);
  }
  void pad(const Complex* coefficients, Complex* grids, std::int64_t count) override {
    copy_rows(pad_rows<Real>, coefficients, plan_.mode_count(), grids, map_.cells, count);
  }

 private:
  static constexpr bool is_double = sizeof(Real) == 8;
  static constexpr std::int64_t progress_bytes = max_paired_planes * sizeof(unsigned);

  [[nodiscard]] std::int64_t plane_cells() const {
    return plan_.cell_count() / plan_.axes[0].cells;
  }
  /// The planes at each end of the slowest axis that hold its modes.
  [[nodiscard]] std::int64_t end_planes() const { return (plan_.axes[0].modes + 1) / 2; }

  void run_fused(Complex* grids, Complex* coefficients, std::int64_t count, bool towards_modes) {
    FftArrays<Real> arrays{tables_.data() + progress_bytes,
                           {},
                           as_pairs(grids),
                           as_pairs(coefficients),
                           count,
                           footprint_,
                           first_partition_,
                           reinterpret_cast<unsigned*>(tables_.data())};
    std::copy_n(map_.factors + max_dimensions - plan_.dimensions, plan_.dimensions,
                arrays.factors.begin());
    fused_.for_each_launch(arrays, towards_modes, [&](const auto& launch) {
      launch_fft(*device_, launch, towards_modes);
    });
  }

  void transform(Complex* grids, std::int64_t count, std::byte* scratch, bool towards_modes) {
    const DeviceScope scope(*device_);
    const int sign = towards_modes ? plan_.sign : -plan_.sign;
    const auto& [whole, across, within] = *library_;
    if (!pruned_) return whole.at(count).run(grids, sign, scratch, scope.stream());
    for (std::int64_t index = 0; index < count; ++index) {
      Complex* grid = grids + index * plan_.cell_count();
      if (towards_modes) across->run(grid, sign, scratch, scope.stream());
      within->run(grid, sign, scratch, scope.stream());
      within->run(grid + plan_.cell_count() - end_planes() * plane_cells(), sign, scratch,
                  scope.stream());
      if (!towards_modes) across->run(grid, sign, scratch, scope.stream());
    }
  }

  template <typename Kernel>
  void copy_rows(Kernel kernel, const Complex* from, std::int64_t from_size, Complex* to,
                 const std::int64_t (&to_shape)[max_dimensions], std::int64_t count) {
    const DeviceScope scope(*device_);
    const std::int64_t rows = to_shape[0] * to_shape[1];
    const std::int64_t columns = divide_up<std::int64_t>(to_shape[2], columns_per_thread);
    const unsigned width =
        std::bit_ceil(static_cast<unsigned>(std::min<std::int64_t>(columns, plain_block / 4)));
    const unsigned height = rows * count < 4 ? 1 : plain_block / width;
    const dim3 threads(height == 1 ? plain_block : width, height);
    const auto stretches = static_cast<unsigned>(divide_up<std::int64_t>(columns, threads.x));
    const std::int64_t grids_per_launch = std::max<std::int64_t>(1, (1 << 30) / (rows * stretches));
    for (std::int64_t first = 0; first < count; first += grids_per_launch) {
      const RowWalk walk{static_cast<unsigned>(std::min(grids_per_launch, count - first) * rows),
                         stretches};
      Launch{"deconvolving", scope.stream(), divide_up(walk.rows, threads.y) * stretches, threads}(
          kernel, map_, walk, as_pairs(from + first * from_size),
          as_pairs(to + first * rows * to_shape[2]));
    }
  }

  Device* device_;
  GridPlan plan_;
  Buffer<Real> factors_;
  ModeMap<Real> map_{};
  FusedFft<Real> fused_;
  Buffer<std::byte> tables_;  ///< After `FftArrays::progress`.
  std::optional<CellRange> footprint_;
  int first_partition_ = 0;
  bool pruned_;
  std::shared_ptr<LibraryPlans> library_;
};

}  // namespace

template <typename Real>
std::unique_ptr<Spectrum<Real>> make_spectrum(Device& device, const GridPlan& plan,
                                              const Deconvolution<Real>& factors) {
  return std::make_unique<GpuSpectrum<Real>>(device, plan, factors);
}

template std::unique_ptr<Spectrum<float>> make_spectrum(Device&, const GridPlan&,
                                                        const Deconvolution<float>&);
template std::unique_ptr<Spectrum<double>> make_spectrum(Device&, const GridPlan&,
                                                         const Deconvolution<double>&);

}  // namespace nufft::cuda

#pragma once

// The GPU's own FFT with its deconvolution, as a list of launches.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "backend/device.hpp"
#include "cuda/fft_block.hpp"

namespace nufft::cuda {

/// What a transform works on, in the memory of the device that runs it.
template <typename Real>
struct FftArrays {
  const std::byte* tables;
  std::array<const Real*, max_dimensions> factors;
  Pair<Real>* grids;
  Pair<Real>* coefficients;
  std::int64_t count;
  std::optional<CellRange> footprint{};  ///< See `Spectrum::confine_to`.
  int first_partition = 0;  ///< See `Spectrum::shift_planes`. The slowest axis must be one pass.
};

template <typename Real>
class FusedFft {
 public:
  FusedFft(const GridPlan& plan, const Hardware& hardware)
      : plan_(plan),
        hardware_(hardware),
        passes_(plan_fft_passes(plan, sizeof(Real) == 8, hardware)) {}

  /// False where only cuFFT can transform the plan's grid.
  [[nodiscard]] bool applies() const { return !passes_.empty(); }

  /// Call once, and copy the result to `FftArrays::tables`.
  [[nodiscard]] const std::vector<std::byte>& make_tables() {
    tables_ = tables_of<Real>(passes_);
    return tables_->bytes;
  }

  /// Calls `run` with each `FftLaunch` in turn. Towards the modes, the grids are overwritten.
  template <typename Run>
  void for_each_launch(const FftArrays<Real>& arrays, bool towards_modes, Run run) {
    if (std::exchange(shaped_for_, arrays.count) != arrays.count) {
      for (FftPass& pass : passes_)
        shape_fft_blocks(pass, arrays.count, sizeof(Real) == 8, hardware_);
    }
    for (std::size_t turn = 0; turn < passes_.size(); ++turn) {
      const std::size_t index = towards_modes ? turn : passes_.size() - 1 - turn;
      const int axis = passes_[index].axis;
      FftLaunch<Real> launch{.pass = passes_[index],
                             .offsets = tables_->passes[index],
                             .range = mode_range(plan_.axes[axis], plan_.mode_order,
                                                 towards_modes ? plan_.sign : -plan_.sign),
                             .tables = arrays.tables,
                             .factors = arrays.factors[axis],
                             .reads_along = passes_[index].runs_along(!towards_modes),
                             .writes_along = passes_[index].runs_along(towards_modes),
                             .backwards = index % 2 == 0};
      // Once the slowest axis has been through a pass, no plane is empty.
      if (arrays.footprint && (index == 0 || passes_[index - 1].axis > 0))
        confine(launch, *arrays.footprint);
      if (axis == 0 && arrays.first_partition != 0) {
        const auto planes = static_cast<unsigned>(launch.pass.length);
        launch.planes = {planes, static_cast<unsigned>(arrays.first_partition),
                         arrays.footprint ? launch.planes.count : planes};
        launch.plane_step = 1;
        launch.stores_planes_by_rank = true;
      }
      const std::int64_t lines = launch.pass.lines();
      const std::int64_t most_grids = std::numeric_limits<int>::max() / lines;
      for (std::int64_t first = 0; first < arrays.count; first += most_grids) {
        launch.cells = arrays.grids + first * plan_.cell_count();
        launch.modes = launch.pass.reaches_coefficients
                           ? arrays.coefficients + first * plan_.mode_count()
                           : launch.cells;
        launch.lines = static_cast<unsigned>(std::min(most_grids, arrays.count - first) * lines);
        run(launch);
      }
    }
  }

 private:
  /// A pass along the slowest axis leaves out elements of its lines, and any other whole lines.
  void confine(FftLaunch<Real>& launch, const CellRange& footprint) const {
    const std::int64_t planes = plan_.axes[0].cells;
    const std::int64_t pitch = plan_.cell_count() / planes;
    launch.planes = {static_cast<unsigned>(planes), static_cast<unsigned>(footprint.first / pitch),
                     static_cast<unsigned>(footprint.count / pitch)};
    FftPass& pass = launch.pass;
    if (pass.axis == 0) {
      launch.plane_step = static_cast<int>(planes / pass.length);
      pass.blocks_ahead = 0;
      return;
    }
    launch.plane_index = pass.indices - 2;
    pass.index_ends[launch.plane_index] = launch.planes.count;
    if (launch.plane_index == 0) pass.padded_first_end = launch.planes.count;
  }

  GridPlan plan_;
  Hardware hardware_;
  std::int64_t shaped_for_ = 1;  ///< Grids.
  std::vector<FftPass> passes_;
  std::shared_ptr<const FftTables> tables_;
};

/// Lets the GPU's FFT kernels have all of its shared memory. Call it before they are launched.
template <typename Real>
void allow_shared_memory(const Device& device);

template <typename Real>
void launch_fft(const Device& device, const FftLaunch<Real>& launch, bool towards_modes);

}  // namespace nufft::cuda

#pragma once

// The GPU's own FFT with its deconvolution, as a list of launches.

#include <algorithm>
#include <limits>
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
      const FftPass& pass = passes_[index];
      const std::int64_t most_grids = std::numeric_limits<int>::max() / pass.lines();
      for (std::int64_t first = 0; first < arrays.count; first += most_grids) {
        Pair<Real>* const grids = arrays.grids + first * plan_.cell_count();
        run(FftLaunch<Real>{
            pass, tables_->passes[index],
            mode_range(plan_.axes[pass.axis], plan_.mode_order,
                       towards_modes ? plan_.sign : -plan_.sign),
            arrays.tables, arrays.factors[pass.axis], grids,
            pass.reaches_coefficients ? arrays.coefficients + first * plan_.mode_count() : grids,
            static_cast<unsigned>(std::min(most_grids, arrays.count - first) * pass.lines())});
      }
    }
  }

 private:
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

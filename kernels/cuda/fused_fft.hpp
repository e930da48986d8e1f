#pragma once

// The GPU's own FFT with its deconvolution, as a list of launches.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "backend/device.hpp"
#include "cuda/fft_pair.hpp"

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
  int first_partition = 0;               ///< Likewise. The slowest axis must be one pass.
  unsigned* progress = nullptr;          ///< `max_paired_planes` zeros; see `FftPair`.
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

  /// Shapes the passes for so many grids, and says which of them then share a launch.
  [[nodiscard]] const std::optional<FftPairing>& pairing(std::int64_t count, bool towards_modes) {
    if (std::exchange(shaped_for_, count) != count) {
      for (FftPass& pass : passes_) shape_fft_blocks(pass, count, sizeof(Real) == 8, hardware_);
      for (const bool direction : {false, true})
        pairings_[direction ? 1 : 0] =
            pair_fft_passes(passes_, count, direction, sizeof(Real) == 8, hardware_);
    }
    return pairings_[towards_modes ? 1 : 0];
  }

  /// Calls `run` with each `FftLaunch` or `FftPair` in turn. Towards the modes, the grids are
  /// overwritten.
  template <typename Run>
  void for_each_launch(const FftArrays<Real>& arrays, bool towards_modes, Run run) {
    const std::optional<FftPairing>& paired = pairing(arrays.count, towards_modes);
    for (std::size_t turn = 0; turn < passes_.size(); ++turn) {
      const std::size_t index = towards_modes ? turn : passes_.size() - 1 - turn;
      if (paired && index == paired->first_pass) run_pair(*paired, arrays, towards_modes, run);
      if (paired && (index == paired->first_pass || index == paired->first_pass + 1)) continue;
      FftLaunch<Real> launch = launch_of(index, passes_[index], arrays, towards_modes);
      const std::int64_t most_grids = std::numeric_limits<int>::max() / launch.pass.lines();
      for (std::int64_t first = 0; first < arrays.count; first += most_grids) {
        aim(launch, arrays, first, most_grids);
        run(launch);
      }
    }
  }

 private:
  [[nodiscard]] FftLaunch<Real> launch_of(std::size_t index, const FftPass& pass,
                                          const FftArrays<Real>& arrays, bool towards_modes) const {
    const int axis = pass.axis;
    FftLaunch<Real> launch{
        .pass = pass,
        .offsets = tables_->passes[index],
        .range = mode_range(plan_.axes[axis], plan_.mode_order,
                            towards_modes ? plan_.sign : -plan_.sign),
        .tables = arrays.tables,
        .factors = arrays.factors[axis],
        .reads_along = pass.runs_along(!towards_modes),
        .writes_along = pass.runs_along(towards_modes),
        .backwards = index % 2 == 0,
        .from_both_ends = plan_.dimensions == 1 && index > 0 && index + 1 == passes_.size()};
    if (launch.from_both_ends) align_with_modes(launch);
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
    return launch;
  }

  /// Neighbouring lines of a long axis hold neighbouring modes. This starts the count of the lines
  /// where a block's modes then fill whole sectors, whichever their sign and their number.
  static void align_with_modes(FftLaunch<Real>& launch) {
    const ModeRange& range = launch.range;
    const int zero = range.first_index + static_cast<int>(range.rank_of_zero) * range.direction;
    const unsigned lines = launch.pass.index_ends[0];
    const auto first = static_cast<unsigned>(range.direction > 0 ? -zero : zero + 1);
    launch.plane_index = 0;
    launch.planes = {lines, first % (1U << launch.pass.line_bits) % lines, lines};
  }

  /// At up to `most` grids, from `first` on.
  void aim(FftLaunch<Real>& launch, const FftArrays<Real>& arrays, std::int64_t first,
           std::int64_t most) const {
    launch.cells = arrays.grids + first * plan_.cell_count();
    launch.modes = launch.pass.reaches_coefficients
                       ? arrays.coefficients + first * plan_.mode_count()
                       : launch.cells;
    launch.lines =
        static_cast<unsigned>(std::min(most, arrays.count - first) * launch.pass.lines());
  }

  template <typename Run>
  void run_pair(const FftPairing& paired, const FftArrays<Real>& arrays, bool towards_modes,
                Run run) const {
    const auto launch_at = [&](int which) {
      FftLaunch<Real> launch =
          launch_of(paired.first_pass + which, paired.passes[which], arrays, towards_modes);
      launch.backwards = true;
      launch.pass.padded_first_end =
          round_up(launch.pass.index_ends[0], 1U << launch.pass.line_bits);
      return launch;
    };
    FftPair<Real> pair{
        .launches = {launch_at(towards_modes ? 0 : 1), launch_at(towards_modes ? 1 : 0)},
        .blocks = {},
        .planes = 0,
        .lag = static_cast<unsigned>(paired.lag),
        .progress = arrays.progress};
    for (int turn = 0; turn < 2; ++turn)
      pair.blocks[turn] = pair.launches[turn].pass.plane_blocks();
    FftLaunch<Real>& second = pair.launches[1];
    second.pass.blocks_ahead = 0;
    const unsigned plane_lines = pair.blocks[1] << second.pass.line_bits;
    const std::int64_t most_grids = max_paired_planes / (second.pass.lines() / plane_lines);
    for (std::int64_t first = 0; first < arrays.count; first += most_grids) {
      for (FftLaunch<Real>& launch : pair.launches) aim(launch, arrays, first, most_grids);
      pair.planes = second.lines / plane_lines;
      run(pair);
    }
  }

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
  std::int64_t shaped_for_ = 0;  ///< Grids.
  std::vector<FftPass> passes_;
  std::array<std::optional<FftPairing>, 2> pairings_;  ///< Towards the cells, and the modes.
  std::shared_ptr<const FftTables> tables_;
};

/// Lets the GPU's FFT kernels have all of its shared memory. Call it before they are launched.
template <typename Real>
void allow_shared_memory(const Device& device);

template <typename Real>
void launch_fft(const Device& device, const FftLaunch<Real>& launch, bool towards_modes);
template <typename Real>
void launch_fft(const Device& device, const FftPair<Real>& pair, bool towards_modes);

}  // namespace nufft::cuda

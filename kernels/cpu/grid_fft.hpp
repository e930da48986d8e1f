#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "backend/device.hpp"
#include "cpu/axis_fft.hpp"
#include "plan/grid_plan.hpp"

namespace nufft::cpu {

enum class Direction { analysis, synthesis };

/// A sheet is the modes of the slowest and the fastest axis: in 2D those of a whole grid, and in 3D
/// those at one mode of the middle axis. Sheets count through that axis in FFT order, and then
/// through the grids.
using SheetWork = std::function<void(std::int64_t sheet)>;

/// The FFT of whole fine grids in place, pruned to the cells of modes: `Spectrum`'s `analyse` and
/// `synthesise`.
template <typename Real>
class GridFft {
 public:
  virtual ~GridFft() = default;

  [[nodiscard]] virtual std::int64_t scratch_bytes(std::int64_t count, int threads) const = 0;
  virtual void run(Direction direction, std::complex<Real>* grids, std::int64_t count, int threads,
                   std::byte* scratch) const = 0;
  /// `run`, with `work` called for each sheet while it is in the cache: after the last pass of
  /// analysis, or before the first of synthesis. Returns false, and does nothing, where the passes
  /// do not go by sheets.
  virtual bool run_by_sheets(Direction /*direction*/, std::complex<Real>* /*grids*/,
                             std::int64_t /*count*/, int /*threads*/, std::byte* /*scratch*/,
                             const SheetWork& /*work*/) const {
    return false;
  }

  /// Readies `run_confined` for a footprint. Returns the cells that its analysis then reads, which
  /// include the footprint's; or nothing, if it reads them all.
  virtual std::optional<CellRange> confine_to(const CellRange& /*footprint*/) {
    return std::nullopt;
  }
  /// `run`, where synthesis need define no cell outside the footprint.
  virtual void run_confined(Direction direction, std::complex<Real>* grids, std::int64_t count,
                            int threads, std::byte* scratch) const {
    run(direction, grids, count, threads, scratch);
  }
};

/// Axis by axis, skipping the lines that hold no mode.
template <typename Real>
std::unique_ptr<GridFft<Real>> make_axiswise_fft(const GridPlan& plan, const GridLayout& layout,
                                                 FftLibrary library);

/// A line that overflows the cache, as a matrix. Null where the line is short, or nearly prime.
template <typename Real>
std::unique_ptr<GridFft<Real>> make_long_line_fft(Device& device, const GridPlan& plan,
                                                  const GridLayout& layout);

}  // namespace nufft::cpu

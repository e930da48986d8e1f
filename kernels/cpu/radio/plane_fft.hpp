// The fine grid of one plane, and its FFT, which skips the rows that no sample reaches.
//
// A plane's samples lie on a few tracks, so many rows are empty, and need no pass along them. An
// image's pixels are usually a third of the beam or finer, which leaves the rows far from v = 0
// empty in every plane. The pass down the columns leaves those out too, so their memory is never
// touched.

#pragma once

#include <vector>

#include "backend/buffer.hpp"
#include "cpu/axis_fft.hpp"
#include "fields/radio/library/image_steps.hpp"
#include "plan/grid_plan.hpp"

namespace nufft::cpu {

template <typename Real>
class PlaneFft {
 public:
  using Complex = std::complex<Real>;

  PlaneFft(Device& device, const GridPlan& plan, const GridLayout& layout);

  /// The whole grid, in which the modes stay where the FFT leaves them.
  [[nodiscard]] radio::PlaneModes<Real> modes() const {
    return {grid_.data(), mode_rows_.cells, mode_columns_.cells, pitch_};
  }

  void forget_rows() { is_used_.assign(is_used_.size(), false); }
  void use_row(int row) { is_used_[row / group_rows] = true; }
  /// Promises that until the next call, no plane uses a row farther from v = 0 than those in use.
  void narrow_to_used_rows();

  /// Readies the grid for spreading into the used rows.
  void clear();
  /// Defines the modes.
  void analyse();
  /// From the modes. Defines the used rows.
  void synthesise();

 private:
  static constexpr std::int64_t group_rows = 16;

  template <typename Work>
  void for_each_group(const Work& work);
  void transform_rows(const AxisFft<Real>& fft);
  void transform_columns(const AxisFft<Real>& fft);
  [[nodiscard]] Complex* buffer(int worker) const {
    return buffers_.data() + worker * buffer_cells_;
  }

  int sign_;
  int threads_;
  std::int64_t pitch_;
  Band mode_rows_, mode_columns_;
  Band reached_rows_{};
  std::vector<bool> is_used_;  ///< For each group of rows.
  std::unique_ptr<AxisFft<Real>> row_analysis_, row_synthesis_, column_analysis_, column_synthesis_;
  Buffer<Complex> grid_;
  std::int64_t buffer_cells_ = 0;
  Buffer<Complex> buffers_;
};

}  // namespace nufft::cpu

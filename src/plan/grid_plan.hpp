#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/sizes.hpp"
#include "math/coordinates.hpp"
#include "math/window_polynomial.hpp"
#include "nufft/options.hpp"

namespace nufft {

struct GridAxis {
  int coordinate = 0;  ///< Which of a point's coordinates drives this axis.
  std::int64_t modes = 1;
  std::int64_t cells = 1;  ///< Even, and at least 2 `width`.
  double beta = 0;
  CoordinateMap map{};

  [[nodiscard]] double oversampling() const {
    return static_cast<double>(cells) / static_cast<double>(modes);
  }
};

/// Everything that decides the numbers of a gridded transform, alike for every backend. Axes of
/// one mode are left out (but for one, if all are such); the last axis is the fastest.
struct GridPlan {
  int dimensions = 0;
  int width = 0;
  std::array<GridAxis, max_dimensions> axes{};  ///< Those past `dimensions` keep their defaults.
  int sign = +1;                                ///< Of type 1.
  ModeOrder mode_order = ModeOrder::centered;
  double scale = 1;
  /// If not 0, a power of two: each point moves to the nearest multiple of so many cells.
  double position_quantum = 0;
  double predicted_error = 0;

  [[nodiscard]] std::int64_t mode_count() const {
    return axes[0].modes * axes[1].modes * axes[2].modes;
  }
  [[nodiscard]] std::int64_t cell_count() const {
    return axes[0].cells * axes[1].cells * axes[2].cells;
  }
  /// Whether axis 0 alone has no window, since it runs across the partitions of a stack.
  [[nodiscard]] bool is_stack() const {
    return dimensions == 3 && axes[0].cells == axes[0].modes && axes[0].beta == 0 &&
           axes[1].beta > 0;
  }
  [[nodiscard]] CellMap cell_map(int axis) const {
    return make_cell_map(axes[axis].map, axes[axis].cells, width, position_quantum);
  }
};

/// How a backend stores fine grids. Padding between rows, planes and grids holds nothing of value.
struct GridLayout {
  std::array<std::int64_t, max_dimensions>
      pitch{};                  ///< Cells per step on each axis; the last is 1.
  std::int64_t grid_pitch = 0;  ///< Cells from one grid to the next.
};

GridLayout dense_layout(const GridPlan& plan);

/// Consecutive cells of a dense grid, which may wrap from its end to its start.
struct CellRange {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// Whether so much of a grid lies outside a range that skipping it pays.
inline bool is_worth_confining(const CellRange& range, std::int64_t grid_cells) {
  return 16 * range.count < 15 * grid_cells;
}

/// Where a line along the last axis starts. Lines count on from one grid to the next.
NUFFT_HOST_DEVICE std::int64_t row_start(const GridPlan& plan, const GridLayout& layout,
                                         std::int64_t row) {
  std::int64_t offset = 0;
  for (int axis = plan.dimensions - 2; axis >= 0; --axis) {
    offset += row % plan.axes[axis].cells * layout.pitch[axis];
    row /= plan.axes[axis].cells;
  }
  return offset + row * layout.grid_pitch;
}

/// One window per axis. They are fitted once on the CPU, and serve every batch on every backend.
template <typename Real>
using Windows = std::array<WindowPolynomial<Real>, max_dimensions>;
template <typename Real>
Windows<Real> fit_windows(const GridPlan& plan);

/// For each axis, 1 over the window's transform, indexed by |k| from 0 to modes / 2. The first
/// axis's factors carry the plan's scale. Copies share the tables, which in 1D are megabytes.
template <typename Real>
struct Deconvolution {
  std::array<std::shared_ptr<const std::vector<Real>>, max_dimensions> tables{};

  /// Empty on an axis that the plan lacks.
  [[nodiscard]] std::span<const Real> operator[](int axis) const {
    return tables[axis] ? std::span(*tables[axis]) : std::span<const Real>();
  }
  void set(int axis, std::vector<Real> factors) {
    tables[axis] = std::make_shared<const std::vector<Real>>(std::move(factors));
  }
};
template <typename Real>
Deconvolution<Real> deconvolution_factors(const GridPlan& plan);
/// Ones, for a plain FFT.
template <typename Real>
Deconvolution<Real> no_deconvolution(const GridPlan& plan) {
  Deconvolution<Real> factors;
  for (int axis = 0; axis < plan.dimensions; ++axis)
    factors.set(axis, std::vector<Real>(plan.axes[axis].modes / 2 + 1, 1));
  return factors;
}

}  // namespace nufft

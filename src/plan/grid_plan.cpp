#include "plan/grid_plan.hpp"

#include "math/kaiser_bessel.hpp"

namespace nufft {

GridLayout dense_layout(const GridPlan& plan) {
  GridLayout layout{.pitch = {1, 1, 1}, .grid_pitch = 1};
  for (int axis = plan.dimensions - 1; axis >= 0; --axis) {
    layout.pitch[axis] = layout.grid_pitch;
    layout.grid_pitch *= plan.axes[axis].cells;
  }
  return layout;
}

template <typename Real>
Windows<Real> fit_windows(const GridPlan& plan) {
  Windows<Real> windows{};
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    const double beta = plan.axes[axis].beta;
    const bool repeats = axis > 0 && beta == plan.axes[axis - 1].beta;
    windows[axis] = repeats ? windows[axis - 1] : fit_window<Real>(plan.width, beta);
  }
  return windows;
}

template <typename Real>
Deconvolution<Real> deconvolution_factors(const GridPlan& plan) {
  Deconvolution<Real> factors;
  for (int index = 0; index < plan.dimensions; ++index) {
    const GridAxis& axis = plan.axes[index];
    const double scale = index == 0 ? plan.scale : 1;
    factors[index].reserve(axis.modes / 2 + 1);
    for (const double factor :
         inverse_window_transform(axis.modes / 2 + 1, axis.cells, plan.width, axis.beta)) {
      factors[index].push_back(static_cast<Real>(scale * factor));
    }
  }
  return factors;
}

template Windows<float> fit_windows<float>(const GridPlan&);
template Windows<double> fit_windows<double>(const GridPlan&);
template Deconvolution<float> deconvolution_factors<float>(const GridPlan&);
template Deconvolution<double> deconvolution_factors<double>(const GridPlan&);

}  // namespace nufft

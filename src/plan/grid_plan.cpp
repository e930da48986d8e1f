#include "plan/grid_plan.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/recent_values.hpp"
#include "math/kaiser_bessel.hpp"

namespace nufft {
namespace {

/// What is kept of deconvolution factors after their plans have gone, for each precision.
constexpr std::int64_t most_factor_bytes = 16 << 20;

}  // namespace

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
  static auto& fitted = RecentValues<std::pair<int, double>, WindowPolynomial<Real>>::create(64);
  Windows<Real> windows{};
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    const double beta = plan.axes[axis].beta;
    windows[axis] =
        *fitted.get({plan.width, beta}, [&] { return fit_window<Real>(plan.width, beta); });
  }
  return windows;
}

template <typename Real>
Deconvolution<Real> deconvolution_factors(const GridPlan& plan) {
  using Key = std::tuple<std::int64_t, std::int64_t, int, double, double>;
  static auto& tables = RecentValues<Key, std::vector<Real>>::create(32, most_factor_bytes);
  Deconvolution<Real> factors;
  for (int index = 0; index < plan.dimensions; ++index) {
    const GridAxis& axis = plan.axes[index];
    const double scale = index == 0 ? plan.scale : 1;
    const std::int64_t count = axis.modes / 2 + 1;
    const auto tabulate = [&] {
      std::vector<Real> table(count);
      std::ranges::transform(inverse_window_transform(count, axis.cells, plan.width, axis.beta),
                             table.begin(),
                             [&](double factor) { return static_cast<Real>(scale * factor); });
      return table;
    };
    factors.tables[index] = tables.get({count, axis.cells, plan.width, axis.beta, scale}, tabulate,
                                       count * std::int64_t{sizeof(Real)});
  }
  return factors;
}

template Windows<float> fit_windows<float>(const GridPlan&);
template Windows<double> fit_windows<double>(const GridPlan&);
template Deconvolution<float> deconvolution_factors<float>(const GridPlan&);
template Deconvolution<double> deconvolution_factors<double>(const GridPlan&);

}  // namespace nufft

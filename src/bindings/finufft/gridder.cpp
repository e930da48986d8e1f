// Spreading and interpolation alone, on FINUFFT's grid: N cells on each axis, the first at -pi.
//
// Our spreaders need an even number of cells, and at least twice the window's width. Where N is not
// such a number, they work on several periods side by side. Adding those periods up after
// spreading, or repeating the grid before interpolation, gives the same sums. That is done on the
// host.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backend/stream.hpp"
#include "bindings/finufft/engine.hpp"
#include "core/build_info.hpp"
#include "math/kaiser_bessel.hpp"
#include "transform/staging.hpp"
#include "transform/transform.hpp"

namespace nufft::finufft {
namespace {

/// The narrowest window that would reach the tolerance in a transform with this oversampling.
int window_width(double tolerance, double oversampling, bool is_double) {
  const int widest = is_double ? max_width<double> : max_width<float>;
  int width = min_width;
  while (width < widest && aliasing_estimate(width, oversampling) > tolerance) ++width;
  return width;
}

struct GridderDesign {
  Options options;
  GridPlan grid;
};

GridderDesign design_for(const Request& request, double tolerance) {
  const double oversampling =
      request.upsampfac > 1 ? std::clamp(request.upsampfac, 1.125, max_useful_oversampling) : 2;
  GridderDesign design{.options = {.origin = {-std::numbers::pi},
                                   .batch = request.vectors,
                                   .compute = request.compute},
                       .grid = {.dimensions = static_cast<int>(request.modes.size()),
                                .width = window_width(tolerance, oversampling, request.is_double)}};
  GridPlan& grid = design.grid;
  for (int axis = 0; axis < grid.dimensions; ++axis) {
    const std::int64_t size = request.modes[axis];
    std::int64_t periods = divide_up<std::int64_t>(2 * grid.width, size);
    periods += periods * size % 2;
    const CoordinateMap map{
        .origin = -std::numbers::pi,
        .cycles_per_unit = multiply(cycles_per_radian, divide(1, static_cast<double>(periods)))};
    // No FFT is run, so the modes only have to fit.
    grid.axes[axis] = {.coordinate = axis,
                       .modes = 2,
                       .cells = periods * size,
                       .beta = choose_beta(grid.width, oversampling, false),
                       .map = map};
    design.options.modes.push_back(2);
  }
  checked_product({grid.axes[0].cells, grid.axes[1].cells, grid.axes[2].cells}, "the grid");
  grid.predicted_error = tolerance;
  return design;
}

template <typename Real>
class Gridder final : public Method {
 public:
  using Complex = std::complex<Real>;

  Gridder(const Request& request, const GridderDesign& design)
      : grid_(design.grid),
        vectors_(request.vectors),
        device_(open_device(request.compute)),
        transform_(*device_, design.options, design.grid),
        input_(*device_),
        output_(*device_) {
    std::ranges::copy(request.modes, sizes_.begin());
  }

  void set_points(const Points& points, const Points&) override { transform_.set_points(points); }

  void set_stream([[maybe_unused]] void* stream) override {
    if constexpr (built_with_cuda) {
      if (device_->is_gpu()) cuda::set_stream(*device_, stream);
    }
  }

  void run(bool from_points, void* values, std::size_t value_count, void* results,
           std::size_t result_count) override {
    const std::span on_points(static_cast<Complex*>(values), value_count);
    const std::span on_grid(static_cast<Complex*>(results), result_count);
    if (std::ssize(on_grid) == vectors_ * grid_.cell_count()) {
      return from_points ? spread(on_points, on_grid) : interpolate(on_grid, on_points);
    }
    std::vector<Complex> periods(checked_product({vectors_, grid_.cell_count()}, "the grid"));
    std::vector<Complex> one_period(result_count);
    if (from_points) {
      spread(on_points, periods);
      for_each_cell([&](auto cell, auto folded) { one_period[folded] += periods[cell]; });
      copy(one_period, on_grid);
    } else {
      copy(on_grid, one_period);
      for_each_cell([&](auto cell, auto folded) { periods[cell] = one_period[folded]; });
      interpolate(periods, on_points);
      device_->wait();
    }
  }

 private:
  void spread(std::span<const Complex> values, std::span<Complex> grids) {
    transform_.spread(input_.input(values, grids), output_.output(grids), vectors_);
    output_.deliver();
  }

  void interpolate(std::span<const Complex> grids, std::span<Complex> values) {
    transform_.interpolate(input_.input(grids, values), output_.output(values), vectors_);
    output_.deliver();
  }

  void copy(std::span<const Complex> from, std::span<Complex> to) {
    device_->copy(to.data(), from.data(), static_cast<std::int64_t>(from.size_bytes()));
    device_->wait();
  }

  /// Calls `work` with each cell of the repeated grids, and with its place in FINUFFT's.
  template <typename Work>
  void for_each_cell(Work work) const {
    std::int64_t cell = 0;
    for (std::int64_t vector = 0; vector < vectors_; ++vector) {
      for (std::int64_t i = 0; i < grid_.axes[0].cells; ++i) {
        for (std::int64_t j = 0; j < grid_.axes[1].cells; ++j) {
          const std::int64_t row = (vector * sizes_[0] + i % sizes_[0]) * sizes_[1] + j % sizes_[1];
          for (std::int64_t k = 0; k < grid_.axes[2].cells; ++k) {
            work(cell++, row * sizes_[2] + k % sizes_[2]);
          }
        }
      }
    }
  }

  GridPlan grid_;
  std::array<std::int64_t, max_dimensions> sizes_{1, 1, 1};
  std::int64_t vectors_;
  std::unique_ptr<Device> device_;
  Transform<Real> transform_;
  Staging<Complex> input_;
  Staging<Complex> output_;
};

}  // namespace

std::unique_ptr<Method> make_gridder(const Request& request, double tolerance) {
  const GridderDesign design = design_for(request, tolerance);
  if (request.is_double) return std::make_unique<Gridder<double>>(request, design);
  return std::make_unique<Gridder<float>>(request, design);
}

}  // namespace nufft::finufft

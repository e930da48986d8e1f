// Both backends do the same arithmetic in another order, so the bounds here are those of rounding:
// multiples of the unit u, times the cancellation in the sums at hand. Where the tolerance lets
// tensor cores multiply more coarsely, their error is added for spreading and interpolation.

#include "check/stages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "backend/vector_steps.hpp"
#include "backend/vector_work.hpp"
#include "core/noise.hpp"
#include "plan/gpu_rounding.hpp"

namespace nufft::check {
namespace {

/// Stages are compared on at most this many points, and windows on the first of those.
constexpr std::int64_t most_points = 1 << 22;
constexpr std::int64_t most_probed_points = 1 << 16;

bool host_has_fma() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("fma") != 0;
#else
  return true;
#endif
}

template <typename Real>
std::vector<std::complex<Real>> as_complex(const std::vector<Real>& reals) {
  return {reals.begin(), reals.end()};
}

template <typename Real>
class StageComparison {
 public:
  using Array = std::vector<std::complex<Real>>;
  using Runner = StageRunner<Real>;
  static constexpr double unit = std::numeric_limits<Real>::epsilon() / 2;

  StageComparison(const Backends& backends, const Gridding& gridding)
      : gridding_(gridding), plan_(gridding.plan), points_(gridding.points) {
    points_.sets = 1;
    points_.count = std::min(points_.count, most_points);
    for (int axis = 0; axis < plan_.dimensions; ++axis) {
      cells_.push_back(plan_.axes[axis].cells);
      modes_.push_back(plan_.axes[axis].modes);
    }
    if (!backends.has_gpu()) return;
    products_ = tensor_core_error(plan_, sizeof(Real) == 8, backends.gpu.device->hardware());
    const Windows<Real> windows = fit_windows<Real>(plan_);
    const auto factors =
        gridding.has_fft ? deconvolution_factors<Real>(plan_) : Deconvolution<Real>{};
    cpu_.emplace(backends.cpu, plan_, windows, gridding.has_fft ? &factors : nullptr)
        .set_points(points_);
    gpu_.emplace(backends.gpu, plan_, windows, gridding.has_fft ? &factors : nullptr)
        .set_points(points_);
  }

  std::vector<Comparison> run(const Array& values) {
    compare_points();
    using enum Gridding::Input;
    const std::int64_t wanted = gridding_.input == at_modes ? plan_.mode_count() : points_.count;
    const Array input = !gpu_                     ? Array{}
                        : gridding_.input == none ? white_noise<Real>(wanted)
                                                  : Array(values.begin(), values.begin() + wanted);
    if (!gridding_.has_fft) {
      spread(input);
    } else if (gridding_.input == at_modes) {
      to_modes(to_points(input));
    } else {
      to_points(to_modes(input));
    }
    return std::move(stages_);
  }

 private:
  void add(const char* name, std::optional<Difference> difference, double bound) {
    const std::string prefix = gridding_.label.empty() ? "" : gridding_.label + ": ";
    Comparison& stage = stages_.emplace_back(Comparison{prefix + name, std::move(difference)});
    if (!stage.difference) return;
    stage.bound = bound;
    stage.basis = bound == 0 ? "same bits" : "rounding";
  }

  void compare_points() {
    const double bound = host_has_fma() ? 0 : 16 * unit;
    if (!gpu_) {
      add("point location", std::nullopt, bound);
      return add("window values", std::nullopt, bound);
    }
    const std::int64_t count = std::min(points_.count, most_probed_points);
    const PointProbe<Real> expected = cpu_->probe(count);
    const PointProbe<Real> actual = gpu_->probe(count);
    // A cell counts only by its difference, so that a large one does not drown an offset.
    Numbers places(actual.cells.size());
    Numbers wanted(actual.cells.size());
    for (std::size_t index = 0; index < places.size(); ++index) {
      places[index] = {actual.offsets[index],
                       1 + static_cast<double>(actual.cells[index] - expected.cells[index])};
      wanted[index] = {expected.offsets[index], 1};
    }
    const int axes = plan_.dimensions;
    const int width = plan_.width;
    add("point location",
        measure(places, wanted,
                [&](std::int64_t index) {
                  return fmt::format("point {}, axis {}", index / axes, index % axes);
                }),
        bound);
    add("window values",
        measure(as_complex(actual.taps), as_complex(expected.taps),
                [&](std::int64_t index) {
                  return fmt::format("point {}, axis {}, tap {}", index / width / axes,
                                     index / width % axes, index % width);
                }),
        bound);
  }

  /// Runs one stage on both backends, and gives the CPU's output. `bound` is told that output's
  /// norm.
  Array compare(const char* name, Array (Runner::*stage)(const Array&), const Array& input,
                const Namer& place, const std::function<double(double)>& bound) {
    if (!gpu_) {
      add(name, std::nullopt, 0);
      return {};
    }
    Array expected = ((*cpu_).*stage)(input);
    const double norm = norm_of(expected);
    add(name, measure(((*gpu_).*stage)(input), expected, place), norm > 0 ? bound(norm) : unit);
    return expected;
  }

  /// A sum's rounding follows the sizes of its terms, and the root of their number.
  Array spread(const Array& values) {
    double sizes = 0;
    double crowd = 0;
    if (gpu_) {
      const auto* weights = static_cast<const Real*>(gridding_.weights);
      Array probe(values.size());
      for (std::size_t point = 0; point < probe.size(); ++point) {
        probe[point] = {
            std::abs(values[point]) * (weights != nullptr ? std::fabs(weights[point]) : 1), 1};
      }
      Array grid = cpu_->spread(probe);
      for (auto& cell : grid) {
        crowd = std::max<double>(crowd, cell.imag());
        cell.imag(0);
      }
      sizes = norm_of(grid);
      for (auto* backend : {&cpu_, &gpu_})
        (*backend)->set_weights({weights, weights != nullptr ? values.size() : 0});
    }
    const double terms = std::min(crowd * std::pow(3, plan_.dimensions), 0x1p14);
    return compare(
        "spreading", &Runner::spread, values, place_in("cell", cells_),
        [&](double norm) { return unit * (8 * sizes / norm + 2 * std::sqrt(terms)) + products_; });
  }

  /// An FFT spreads its rounding evenly over all cells, however few of them hold the signal.
  [[nodiscard]] double fft_bound(const Array& input, std::int64_t outputs, double norm) const {
    const double levels = std::log2(static_cast<double>(plan_.cell_count())) + 2;
    return 2 * unit * levels *
           std::max(1.0, norm_of(input) * std::sqrt(static_cast<double>(outputs)) / norm);
  }

  /// Each axis's factor is one multiplication, on either backend.
  [[nodiscard]] double product_bound() const { return 2 * unit * plan_.dimensions; }

  Array to_modes(const Array& values) {
    const Namer mode = place_in("index", modes_);
    const Array grid = spread(values);
    const Array spectrum = compare("FFT", &Runner::analyse, grid, mode, [&](double norm) {
      return fft_bound(grid, plan_.mode_count(), norm);
    });
    return compare("deconvolution", &Runner::crop, spectrum, mode,
                   [&](double) { return product_bound(); });
  }

  Array to_points(const Array& coefficients) {
    const Array spectrum =
        compare("deconvolution, padding", &Runner::pad, moderate(coefficients),
                place_in("index", modes_), [&](double) { return product_bound(); });
    const Array grid =
        compare("inverse FFT", &Runner::synthesise, spectrum, place_in("cell", cells_),
                [&](double norm) { return fft_bound(spectrum, plan_.cell_count(), norm); });
    return moderate(compare(
        "interpolation", &Runner::interpolate, grid, place_in("point", {}), [&](double norm) {
          Array sizes(grid.size());
          std::ranges::transform(grid, sizes.begin(), [](auto cell) { return std::abs(cell); });
          return unit * (8 + std::pow(plan_.width, plan_.dimensions / 2.0)) *
                     norm_of(cpu_->interpolate(sizes)) / norm +
                 products_;
        }));
  }

  /// Scaled by a power of two to a norm near 1. The job runs only one of the two directions, and
  /// the other must not overflow on its account.
  static Array moderate(Array numbers) {
    const double norm = norm_of(numbers);
    if (!std::isnormal(norm)) return numbers;
    const double factor = std::ldexp(1.0, -std::ilogb(norm));
    for (auto& number : numbers) number = std::complex<Real>(std::complex<double>(number) * factor);
    return numbers;
  }

  const Gridding& gridding_;
  const GridPlan& plan_;
  Points points_;
  double products_ = 0;
  Shape cells_;
  Shape modes_;
  std::optional<Runner> cpu_;
  std::optional<Runner> gpu_;
  std::vector<Comparison> stages_;
};

template <typename Real>
std::vector<Real> i0_on(Device& device, const std::vector<Real>& arguments) {
  const Buffer<Real> input(device, arguments);
  const Buffer<Real> output(device, 2 * input.size());
  VectorWork(device).apply(1, input.size(), EvaluateI0<Real>{input.data(), output.data()});
  return output.download();
}

}  // namespace

template <typename Real>
Comparison compare_i0(const Backends& backends) {
  Comparison stage{.name = "I0"};
  if (!backends.has_gpu()) return stage;
  constexpr int steps = 1 << 14;
  constexpr double last = sizeof(Real) == 4 ? 91.9 : 713.9;
  std::vector<Real> arguments(steps + 1);
  for (int step = 0; step <= steps; ++step)
    arguments[step] = static_cast<Real>(last * std::pow(1.0 * step / steps, 3));
  const std::vector<Real> expected = i0_on(*backends.cpu.device, arguments);
  const std::vector<Real> actual = i0_on(*backends.gpu.device, arguments);

  // I0 spans the whole exponent range, so each value is measured against itself.
  Numbers ratios(actual.size());
  double worst = 0;
  for (std::size_t index = 0; index < actual.size(); ++index) {
    const double gap = static_cast<double>(actual[index]) - expected[index];
    ratios[index] = {1, gap / expected[index]};
    worst = std::max(worst, std::fabs(gap) / std::ldexp(std::numeric_limits<Real>::epsilon() * 1.0,
                                                        std::ilogb(expected[index])));
  }
  stage.difference = measure(ratios, Numbers(ratios.size(), 1), [&](std::int64_t index) {
    return fmt::format("{}({})", index % 2 == 0 ? "i0" : "i0e", arguments[index / 2]);
  });
  stage.difference->worst = worst;
  stage.difference->unit = "ulp";
  stage.bound = 0;
  stage.basis = "same bits";
  return stage;
}

template <typename Real>
std::vector<Comparison> compare_stages(const Backends& backends, const Gridding& gridding,
                                       const std::vector<std::complex<Real>>& values) {
  return StageComparison<Real>(backends, gridding).run(values);
}

template Comparison compare_i0<float>(const Backends&);
template Comparison compare_i0<double>(const Backends&);
template std::vector<Comparison> compare_stages(const Backends&, const Gridding&,
                                                const std::vector<std::complex<float>>&);
template std::vector<Comparison> compare_stages(const Backends&, const Gridding&, const Numbers&);

}  // namespace nufft::check

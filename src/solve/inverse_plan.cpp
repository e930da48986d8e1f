#include <fmt/format.h>

#include "nufft/inverse.hpp"
#include "solve/inverse.hpp"
#include "transform/staging.hpp"

namespace nufft {

template <Precision Real>
class InversePlan<Real>::State {
 public:
  State(const Options& options, const SolverOptions& solver)
      : device(open_device(options.compute)),
        inverse(*device, options, solver),
        input(*device),
        output(*device) {}

  /// The batch size that the lengths imply.
  [[nodiscard]] std::int64_t batch(std::int64_t values, std::int64_t images) {
    const Encoding<Real>& encoding = inverse.encoding();
    const Points& points = encoding.points();
    const std::int64_t count = images / encoding.modes() / points.sets;
    if (count * points.sets * encoding.modes() != images ||
        checked_product({count, points.sets, encoding.coils(), points.count}, "values") != values) {
      throw InputError(fmt::format(
          "values has {} numbers and images {}, which is not the same multiple of [sets, coils, "
          "points] = {} and of [sets, modes] = {}",
          values, images, format_shape(Shape{points.sets, encoding.coils(), points.count}),
          format_shape(Shape{points.sets, encoding.modes()})));
    }
    return count;
  }

  std::unique_ptr<Device> device;
  Inverse<Real> inverse;
  Staging<Complex> input;
  Staging<Complex> output;
};

template <Precision Real>
InversePlan<Real>::InversePlan(const Options& options, const SolverOptions& solver)
    : state_(std::make_unique<State>(options, solver)) {}
template <Precision Real>
InversePlan<Real>::InversePlan(InversePlan&&) noexcept = default;
template <Precision Real>
InversePlan<Real>& InversePlan<Real>::operator=(InversePlan&&) noexcept = default;
template <Precision Real>
InversePlan<Real>::~InversePlan() = default;

template <Precision Real>
void InversePlan<Real>::set_points(const Points& points) {
  state_->inverse.encoding().set_points(points);
}

template <Precision Real>
void InversePlan<Real>::set_weights(std::span<const Real> weights) {
  state_->inverse.encoding().set_weights(weights);
}

template <Precision Real>
void InversePlan<Real>::set_coil_maps(std::span<const Complex> maps) {
  state_->inverse.encoding().set_coil_maps(maps);
}

template <Precision Real>
SolverReport InversePlan<Real>::solve(std::span<const Complex> values, std::span<Complex> images) {
  const std::int64_t batch = state_->batch(std::ssize(values), std::ssize(images));
  SolverReport report = state_->inverse.solve(state_->input.input(values, images),
                                              state_->output.output(images), batch);
  state_->output.deliver();
  return report;
}

template <Precision Real>
PlanInfo InversePlan<Real>::info() const {
  const Encoding<Real>& encoding = state_->inverse.encoding();
  PlanInfo info =
      describe(encoding.design().transform, encoding.options(), state_->device->hardware());
  info.memory_bytes = state_->device->held_bytes();
  return info;
}

template class InversePlan<float>;
template class InversePlan<double>;

}  // namespace nufft

#include "nufft/real.hpp"
#include "operator/plan_state.hpp"
#include "operator/real_transform.hpp"
#include "transform/staging.hpp"

namespace nufft {

template <Precision Real>
class RealPlan<Real>::State : public PlanState<RealTransform<Real>> {
 public:
  State(const Options& given, RealEnd real_end)
      : PlanState<RealTransform<Real>>(given, sizeof(Real) == 8), end(real_end) {}

  /// The vectors of all sets.
  [[nodiscard]] std::int64_t count(RealEnd real_end, std::size_t values,
                                   std::size_t coefficients) const {
    if (real_end != end) {
      throw InputError(end == RealEnd::values
                           ? "this plan takes real values and complex coefficients"
                           : "this plan takes complex values and real coefficients");
    }
    const RealTransform<Real>& transform = this->map();
    const std::int64_t sets = transform.sets();
    return sets * this->count_vectors(values, sets * transform.rows(), coefficients,
                                      sets * transform.columns());
  }

  RealEnd end;
  Staging<Real> reals{*this->device};
  Staging<Complex> complexes{*this->device};
};

template <Precision Real>
RealPlan<Real>::RealPlan(const Options& options, RealEnd end)
    : state_(std::make_unique<State>(options, end)) {}
template <Precision Real>
RealPlan<Real>::RealPlan(RealPlan&&) noexcept = default;
template <Precision Real>
RealPlan<Real>& RealPlan<Real>::operator=(RealPlan&&) noexcept = default;
template <Precision Real>
RealPlan<Real>::~RealPlan() = default;

template <Precision Real>
void RealPlan<Real>::set_weights(std::span<const Real> weights) {
  state_->map().set_weights(weights);
}

template <Precision Real>
void RealPlan<Real>::set_stream(void* stream) {
  state_->set_stream(stream);
}

template <Precision Real>
void RealPlan<Real>::set_points(const Points& points) {
  const double bytes = state_->start_again();
  const Options& options = state_->options;
  validate_points(points, options);
  const RealDesign design = choose_real_design(
      options, state_->end, {sizeof(Real) == 8, points.count, points.sets, options.batch},
      state_->device->hardware(), bytes);
  auto transform = std::make_unique<RealTransform<Real>>(*state_->device, options, design);
  transform->set_points(points);
  state_->made = std::move(transform);
}

template <Precision Real>
void RealPlan<Real>::type1(std::span<const Real> values, std::span<Complex> half_spectrum) {
  const std::int64_t count = state_->count(RealEnd::values, values.size(), half_spectrum.size());
  state_->map().type1({state_->reals.input(values), false}, state_->complexes.output(half_spectrum),
                      count);
  state_->complexes.deliver();
}

template <Precision Real>
void RealPlan<Real>::type2(std::span<const Complex> half_spectrum, std::span<Real> values) {
  const std::int64_t count = state_->count(RealEnd::values, values.size(), half_spectrum.size());
  state_->map().type2(state_->complexes.input(half_spectrum), {state_->reals.output(values), false},
                      count);
  state_->reals.deliver();
}

template <Precision Real>
void RealPlan<Real>::type1(std::span<const Complex> values, std::span<Real> coefficients) {
  const std::int64_t count = state_->count(RealEnd::modes, values.size(), coefficients.size());
  state_->map().type1(state_->complexes.input(values), {state_->reals.output(coefficients), false},
                      count);
  state_->reals.deliver();
}

template <Precision Real>
void RealPlan<Real>::type2(std::span<const Real> coefficients, std::span<Complex> values) {
  const std::int64_t count = state_->count(RealEnd::modes, values.size(), coefficients.size());
  state_->map().type2({state_->reals.input(coefficients), false}, state_->complexes.output(values),
                      count);
  state_->complexes.deliver();
}

template <Precision Real>
PlanInfo RealPlan<Real>::info() const {
  return state_->describe_with(state_->map().design().design);
}

template class RealPlan<float>;
template class RealPlan<double>;

}  // namespace nufft

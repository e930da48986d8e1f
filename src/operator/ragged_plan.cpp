#include "nufft/ragged.hpp"
#include "operator/plan_state.hpp"
#include "operator/ragged_transform.hpp"
#include "transform/staging.hpp"

namespace nufft {

template <Precision Real>
class RaggedPlan<Real>::State : public PlanState<RaggedTransform<Real>> {
 public:
  explicit State(const Options& given)
      : PlanState<RaggedTransform<Real>>(given, sizeof(Real) == 8) {}

  [[nodiscard]] std::int64_t batch(std::size_t values, std::size_t coefficients) const {
    const RaggedDesign& design = this->map().design();
    return this->count_vectors(values, design.offsets.back(), coefficients,
                               design.sets() * this->map().modes());
  }

  Staging<Complex> input{*this->device};
  Staging<Complex> output{*this->device};
};

template <Precision Real>
RaggedPlan<Real>::RaggedPlan(const Options& options) : state_(std::make_unique<State>(options)) {}
template <Precision Real>
RaggedPlan<Real>::RaggedPlan(RaggedPlan&&) noexcept = default;
template <Precision Real>
RaggedPlan<Real>& RaggedPlan<Real>::operator=(RaggedPlan&&) noexcept = default;
template <Precision Real>
RaggedPlan<Real>::~RaggedPlan() = default;

template <Precision Real>
void RaggedPlan<Real>::set_weights(std::span<const Real> weights) {
  state_->map().set_weights(weights);
}

template <Precision Real>
void RaggedPlan<Real>::set_stream(void* stream) {
  state_->set_stream(stream);
}

template <Precision Real>
void RaggedPlan<Real>::set_points(const Points& points, std::span<const std::int64_t> offsets) {
  const double bytes = state_->start_again();
  const Options& options = state_->options;
  validate_points(points, options);
  if (points.sets != 1)
    throw InputError("with offsets, the points of all sets must be given as one");
  validate_offsets(offsets, points.count, "offsets");
  auto transform = std::make_unique<RaggedTransform<Real>>(
      *state_->device, options,
      choose_ragged_design(options, {offsets.begin(), offsets.end()}, sizeof(Real) == 8,
                           state_->device->hardware(), bytes));
  transform->set_points(points);
  state_->made = std::move(transform);
}

template <Precision Real>
void RaggedPlan<Real>::type1(std::span<const Complex> values, std::span<Complex> coefficients) {
  const std::int64_t batch = state_->batch(values.size(), coefficients.size());
  state_->map().type1(state_->input.input(values, coefficients),
                      state_->output.output(coefficients), batch);
  state_->output.deliver();
}

template <Precision Real>
void RaggedPlan<Real>::type2(std::span<const Complex> coefficients, std::span<Complex> values) {
  const std::int64_t batch = state_->batch(values.size(), coefficients.size());
  state_->map().type2(state_->input.input(coefficients, values), state_->output.output(values),
                      batch);
  state_->output.deliver();
}

template <Precision Real>
PlanInfo RaggedPlan<Real>::info() const {
  return state_->describe_with(state_->map().design().longest());
}

template class RaggedPlan<float>;
template class RaggedPlan<double>;

}  // namespace nufft

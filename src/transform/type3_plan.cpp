#include <fmt/format.h>

#include "backend/stream.hpp"
#include "core/build_info.hpp"
#include "nufft/type3.hpp"
#include "transform/staging.hpp"
#include "transform/type3.hpp"

namespace nufft {

template <Precision Real>
class Type3Plan<Real>::State {
 public:
  explicit State(const Options& options)
      : device(open_device(options.compute)),
        transform(*device, options),
        input(*device),
        output(*device) {}

  /// The batch size that the lengths imply.
  [[nodiscard]] std::int64_t batch(std::int64_t values, std::int64_t results) const {
    static_cast<void>(transform.design());
    const std::int64_t sources = transform.source_count();
    const std::int64_t targets = transform.target_count();
    const std::int64_t vectors = targets > 0   ? results / targets
                                 : sources > 0 ? values / sources
                                               : 0;
    if (vectors * targets != results || checked_product({vectors, sources}, "values") != values) {
      throw InputError(
          fmt::format("values has {} numbers and results {}, which is not the same multiple of {} "
                      "points and {} targets",
                      values, results, sources, targets));
    }
    return vectors;
  }

  std::unique_ptr<Device> device;
  Type3<Real> transform;
  Staging<Complex> input;
  Staging<Complex> output;
};

template <Precision Real>
Type3Plan<Real>::Type3Plan(const Options& options) : state_(std::make_unique<State>(options)) {}
template <Precision Real>
Type3Plan<Real>::Type3Plan(Type3Plan&&) noexcept = default;
template <Precision Real>
Type3Plan<Real>& Type3Plan<Real>::operator=(Type3Plan&&) noexcept = default;
template <Precision Real>
Type3Plan<Real>::~Type3Plan() = default;

template <Precision Real>
void Type3Plan<Real>::set_points(const Points& sources, const Points& targets) {
  state_->transform.set_points(sources, targets);
}

template <Precision Real>
void Type3Plan<Real>::set_weights(std::span<const Real> weights) {
  state_->transform.set_weights(weights);
}

template <Precision Real>
void Type3Plan<Real>::set_stream([[maybe_unused]] void* stream) {
  if constexpr (built_with_cuda) {
    if (state_->device->is_gpu()) cuda::set_stream(*state_->device, stream);
  }
}

template <Precision Real>
void Type3Plan<Real>::execute(std::span<const Complex> values, std::span<Complex> results) {
  const std::int64_t batch = state_->batch(std::ssize(values), std::ssize(results));
  state_->transform.execute(state_->input.input(values, results), state_->output.output(results),
                            batch);
  state_->output.deliver();
}

template <Precision Real>
void Type3Plan<Real>::execute_adjoint(std::span<const Complex> results, std::span<Complex> values) {
  const std::int64_t batch = state_->batch(std::ssize(values), std::ssize(results));
  state_->transform.execute_adjoint(state_->input.input(results, values),
                                    state_->output.output(values), batch);
  state_->output.deliver();
}

template <Precision Real>
PlanInfo Type3Plan<Real>::info() const {
  PlanInfo info = state_->transform.info();
  info.memory_bytes = state_->device->held_bytes();
  return info;
}

template class Type3Plan<float>;
template class Type3Plan<double>;

}  // namespace nufft

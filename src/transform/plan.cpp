#include "nufft/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/stream.hpp"
#include "core/build_info.hpp"
#include "transform/staging.hpp"
#include "transform/transform.hpp"

namespace nufft {

template <Precision Real>
class Plan<Real>::State {
 public:
  explicit State(const Options& options)
      : device(open_device(options.compute)),
        transform(*device, options),
        input(*device),
        output(*device) {}

  /// The batch size that the lengths imply, where one vector of `name` has `length` numbers.
  [[nodiscard]] std::int64_t batch(std::size_t values, const char* name, std::size_t size,
                                   std::int64_t length) const {
    const Workload& workload = transform.workload();
    const auto vector_size = static_cast<std::size_t>(length * workload.sets);
    if (size % vector_size != 0) {
      throw InputError(
          fmt::format("{} has {} numbers, which is no multiple of the {} in one vector", name, size,
                      vector_size));
    }
    const auto vectors = static_cast<std::int64_t>(size / vector_size);
    const std::int64_t wanted =
        checked_product({vectors, workload.sets, workload.points}, "values");
    if (static_cast<std::int64_t>(values) != wanted) {
      throw InputError(fmt::format(
          "values has {} numbers, but {} holds {} vectors and there are {} points, which needs {}",
          values, name, vectors, workload.sets * workload.points, wanted));
    }
    return vectors;
  }

  using Operation = void (Transform<Real>::*)(const Complex*, Complex*, std::int64_t);
  void run(Operation operation, std::span<const Complex> from, std::span<Complex> to,
           std::int64_t vectors) {
    const std::int64_t step = vectors_per_copy(from, to, vectors);
    const auto part = [&](auto array, std::int64_t first) {
      const std::size_t length = array.size() / vectors;
      return array.subspan(first * length, std::min(step, vectors - first) * length);
    };
    for (std::int64_t first = 0; first < vectors; first += step) {
      (transform.*operation)(input.input(part(from, first), part(to, first)),
                             output.output(part(to, first)), std::min(step, vectors - first));
      output.deliver();
    }
  }

  /// Copies of arrays that the device cannot use in place count towards a memory limit, so such a
  /// batch goes through in parts, of one vector at least.
  std::int64_t vectors_per_copy(std::span<const Complex> from, std::span<const Complex> to,
                                std::int64_t vectors) const {
    const std::int64_t limit = transform.options().compute.memory_limit;
    if (limit == 0 || vectors <= 1 || transform.workload().sets > 1 || overlap(from, to))
      return vectors;
    const auto copied_bytes =
        static_cast<std::int64_t>((input.serves_in_place(from) ? 0 : from.size_bytes()) +
                                  (output.serves_in_place(to) ? 0 : to.size_bytes()));
    if (copied_bytes == 0) return vectors;
    const std::int64_t room = limit - device->held_bytes() + input.bytes() + output.bytes();
    return std::clamp<std::int64_t>(room / (copied_bytes / vectors), 1,
                                    std::min(vectors, transform.options().batch));
  }

  [[nodiscard]] std::int64_t modes() const { return transform.design().grid.mode_count(); }
  [[nodiscard]] std::int64_t cells() const { return transform.design().grid.cell_count(); }

  std::unique_ptr<Device> device;
  Transform<Real> transform;
  Staging<Complex> input;
  Staging<Complex> output;
};

template <Precision Real>
Plan<Real>::Plan(const Options& options) : state_(std::make_unique<State>(options)) {}
template <Precision Real>
Plan<Real>::Plan(Plan&&) noexcept = default;
template <Precision Real>
Plan<Real>& Plan<Real>::operator=(Plan&&) noexcept = default;
template <Precision Real>
Plan<Real>::~Plan() = default;

template <Precision Real>
void Plan<Real>::expect_type(int type) {
  state_->transform.expect_type(type);
}

template <Precision Real>
void Plan<Real>::set_points(const Points& points) {
  state_->transform.set_points(points);
}

template <Precision Real>
void Plan<Real>::set_weights(std::span<const Real> weights) {
  state_->transform.set_weights(weights);
}

template <Precision Real>
void Plan<Real>::set_workspace(std::span<std::byte> workspace) {
  state_->transform.set_workspace(workspace);
}

template <Precision Real>
void Plan<Real>::set_stream([[maybe_unused]] void* stream) {
  if constexpr (built_with_cuda) {
    if (state_->device->is_gpu()) cuda::set_stream(*state_->device, stream);
  }
}

template <Precision Real>
void Plan<Real>::type1(std::span<const Complex> values, std::span<Complex> coefficients) {
  state_->run(&Transform<Real>::type1, values, coefficients,
              state_->batch(values.size(), "coefficients", coefficients.size(), state_->modes()));
}

template <Precision Real>
void Plan<Real>::type2(std::span<const Complex> coefficients, std::span<Complex> values) {
  state_->run(&Transform<Real>::type2, coefficients, values,
              state_->batch(values.size(), "coefficients", coefficients.size(), state_->modes()));
}

template <Precision Real>
void Plan<Real>::spread(std::span<const Complex> values, std::span<Complex> grids) {
  state_->run(&Transform<Real>::spread, values, grids,
              state_->batch(values.size(), "grids", grids.size(), state_->cells()));
}

template <Precision Real>
void Plan<Real>::interpolate(std::span<const Complex> grids, std::span<Complex> values) {
  state_->run(&Transform<Real>::interpolate, grids, values,
              state_->batch(values.size(), "grids", grids.size(), state_->cells()));
}

template <Precision Real>
PlanInfo Plan<Real>::info() const {
  PlanInfo info = state_->transform.info();
  if (state_->transform.has_points()) {
    const bool external = state_->transform.options().external_workspace;
    info.memory_bytes = state_->device->held_bytes() + (external ? info.workspace_bytes : 0);
  }
  return info;
}

template class Plan<float>;
template class Plan<double>;

}  // namespace nufft

#include <fmt/format.h>

#include "backend/budget.hpp"
#include "backend/stream.hpp"
#include "fields/mri/library/encoding.hpp"
#include "nufft/inverse.hpp"
#include "solve/conjugate_gradients.hpp"
#include "transform/staging.hpp"

namespace nufft {

template <Precision Real>
class InversePlan<Real>::State {
 public:
  State(const Options& options, const SolverOptions& solver_options)
      : device(open_device(options.compute)),
        encoding(*device, options, solver_options),
        solver(*device, solver_options),
        input(*device),
        output(*device) {}

  /// Calls work(input, output, images) with both arrays in the device's memory. Their lengths are
  /// those that the operator has in this direction.
  template <typename Work>
  void run(Direction direction, std::span<const Complex> from, std::span<Complex> to, Work work) {
    const bool is_forward = direction == Direction::forward;
    const std::int64_t count = count_images(is_forward ? std::ssize(from) : std::ssize(to));
    const std::int64_t others = is_forward ? std::ssize(to) : std::ssize(from);
    if (direction != Direction::normal) {
      require_values(others, count);
    } else if (from.size() != to.size()) {
      throw InputError(fmt::format("the input has {} numbers, but the output has room for {}",
                                   from.size(), to.size()));
    }
    // The plan was made to fit `Options::batch` images.
    if (count > encoding.points().sets * encoding.options().batch) {
      require_memory(
          fmt::format("the inverse of {} images at once", count),
          encoding.bytes_needed(Direction::normal, count) + solver.bytes_needed(encoding, count),
          available_bytes(*device, encoding.options().compute, device->held_bytes()));
    }
    const Complex* staged = input.input(from, to);
    work(staged, output.output(to), count);
    output.deliver();
  }

  void apply(Direction direction, std::span<const Complex> from, std::span<Complex> to) {
    run(direction, from, to, [&](const Complex* vectors, Complex* results, std::int64_t count) {
      encoding.apply(direction, vectors, results, count);
    });
  }

  SolverReport solve(Direction given_as, Start start, std::span<const Complex> given,
                     std::span<Complex> images) {
    SolverReport report;
    run(given_as, given, images, [&](const Complex* vectors, Complex* found, std::int64_t count) {
      if (start == Start::from_images && found != images.data())
        device->copy(found, images.data(), static_cast<std::int64_t>(images.size_bytes()));
      report = given_as == Direction::adjoint
                   ? solver.solve(encoding, vectors, found, count, start)
                   : solver.solve_normal(encoding, vectors, found, count);
    });
    report.toeplitz = encoding.design().toeplitz.has_value();
    return report;
  }

  std::unique_ptr<Device> device;
  Encoding<Real> encoding;
  ConjugateGradients solver;
  Staging<Complex> input;
  Staging<Complex> output;

 private:
  [[nodiscard]] std::int64_t count_images(std::int64_t numbers) const {
    const Shape each{encoding.points().sets, encoding.columns()};
    if (numbers % (each[0] * each[1]) != 0) {
      throw InputError(
          fmt::format("images has {} numbers, which is no multiple of [sets, modes] = {}", numbers,
                      format_shape(each)));
    }
    return numbers / each[1];
  }

  void require_values(std::int64_t numbers, std::int64_t count) const {
    if (numbers == checked_product({count, encoding.rows()}, "values")) return;
    throw InputError(fmt::format(
        "values has {} numbers, but {} images need [images, coils, points] = {}", numbers, count,
        format_shape(Shape{count, encoding.coils(), encoding.points().count})));
  }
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
  state_->encoding.set_points(points);
}

template <Precision Real>
void InversePlan<Real>::set_weights(std::span<const Real> weights) {
  state_->encoding.set_weights(weights);
}

template <Precision Real>
void InversePlan<Real>::set_coil_maps(std::span<const Complex> maps) {
  state_->encoding.set_coil_maps(maps);
}

template <Precision Real>
void InversePlan<Real>::set_regularization(double regularization) {
  state_->solver.set_regularization(regularization);
}

template <Precision Real>
void InversePlan<Real>::set_stream(void* stream) {
  if constexpr (built_with_cuda) {
    if (state_->device->is_gpu()) cuda::set_stream(*state_->device, stream);
  }
}

template <Precision Real>
SolverReport InversePlan<Real>::solve(std::span<const Complex> values, std::span<Complex> images) {
  return state_->solve(Direction::adjoint, Start::from_zero, values, images);
}

template <Precision Real>
SolverReport InversePlan<Real>::refine(std::span<const Complex> values, std::span<Complex> images) {
  return state_->solve(Direction::adjoint, Start::from_images, values, images);
}

template <Precision Real>
SolverReport InversePlan<Real>::solve_normal(std::span<const Complex> right_hand_sides,
                                             std::span<Complex> images) {
  return state_->solve(Direction::normal, Start::from_zero, right_hand_sides, images);
}

template <Precision Real>
void InversePlan<Real>::forward(std::span<const Complex> images, std::span<Complex> values) {
  state_->apply(Direction::forward, images, values);
}

template <Precision Real>
void InversePlan<Real>::adjoint(std::span<const Complex> values, std::span<Complex> images) {
  state_->apply(Direction::adjoint, values, images);
}

template <Precision Real>
void InversePlan<Real>::normal(std::span<const Complex> images, std::span<Complex> products) {
  state_->apply(Direction::normal, images, products);
}

template <Precision Real>
PlanInfo InversePlan<Real>::info() const {
  const Encoding<Real>& encoding = state_->encoding;
  PlanInfo info =
      describe(encoding.design().transform, encoding.options(), state_->device->hardware());
  info.memory_bytes = state_->device->held_bytes();
  return info;
}

template class InversePlan<float>;
template class InversePlan<double>;

}  // namespace nufft

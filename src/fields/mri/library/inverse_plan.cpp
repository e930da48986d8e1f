#include <fmt/format.h>

#include <algorithm>

#include "backend/budget.hpp"
#include "backend/stream.hpp"
#include "fields/mri/library/encoding.hpp"
#include "nufft/inverse.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/proximal_gradient.hpp"
#include "transform/staging.hpp"

namespace nufft {

template <Precision Real>
class InversePlan<Real>::State {
 public:
  State(const Options& options, const SolverOptions& solver_options)
      : device(open_device(options.compute)),
        encoding(*device, options, solver_options),
        solver(*device, solver_options),
        limits(solver_options),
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
      require_memory(fmt::format("the inverse of {} images at once", count),
                     encoding.bytes_needed(Direction::normal, count) + solver_bytes(count),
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
    const bool is_proximal = has_penalty() && given_as == Direction::adjoint;
    if (is_proximal && (start == Start::from_images || limits.regularization > 0))
      throw InputError(
          "a wavelet or total-variation penalty takes no starting image and no regularization");
    SolverReport report;
    run(given_as, given, images, [&](const Complex* vectors, Complex* found, std::int64_t count) {
      if (is_proximal) {
        const std::vector<double> energies = encoding.energies(vectors, count);
        report = solve_with_penalty(
            encoding, {encoding.options().modes, count, limits, penalty, energies}, vectors, found);
        return;
      }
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
  SolverOptions limits;
  PenaltyOptions penalty;
  Staging<Complex> input;
  Staging<Complex> output;

 private:
  [[nodiscard]] bool has_penalty() const { return penalty.penalty != Penalty::tikhonov; }
  [[nodiscard]] double solver_bytes(std::int64_t count) const {
    if (!has_penalty()) return solver.bytes_needed(encoding, count);
    return proximal_bytes(static_cast<double>(count),
                          static_cast<double>(encoding.columns() * encoding.complex_bytes()));
  }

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
  state_->limits.regularization = regularization;
}

template <Precision Real>
void InversePlan<Real>::set_coil_map_sets(std::span<const Complex> maps, std::int64_t coils,
                                          std::span<const std::int64_t> set_of_image) {
  const std::int64_t each =
      checked_product({std::max<std::int64_t>(coils, 1),
                       checked_product(state_->encoding.options().modes, "the modes")},
                      "the coil maps");
  const auto is_missing = [&](std::int64_t set) {
    return set < 0 || set >= std::ssize(maps) / each;
  };
  if (coils < 1 || maps.empty() || std::ssize(maps) % each != 0 ||
      std::ranges::any_of(set_of_image, is_missing)) {
    throw InputError(fmt::format(
        "{} numbers are not a whole set of maps of {} coils for each set that the images name",
        maps.size(), coils));
  }
  state_->encoding.set_coil_maps(
      mri::MapSets<Real>{.whole = std::make_shared<std::vector<Complex>>(maps.begin(), maps.end()),
                         .coils = coils,
                         .set_of_image = {set_of_image.begin(), set_of_image.end()}});
}

template <Precision Real>
void InversePlan<Real>::set_field_map(std::span<const double> hertz,
                                      std::span<const double> seconds) {
  Encoding<Real>& encoding = state_->encoding;
  if (hertz.empty()) return encoding.set_off_resonance(nullptr);
  const Options& options = encoding.options();
  if (std::ssize(hertz) % checked_product(options.modes, "the modes") != 0) {
    throw InputError(
        fmt::format("the field map has {} numbers, which is no multiple of the modes {}",
                    hertz.size(), format_shape(options.modes)));
  }
  auto segmentation = std::make_shared<mri::Segmentation>(
      mri::Interval::of(hertz, "the field map"), mri::Interval::of(seconds, "times"),
      mri::segments_share * std::min(options.tolerance, loosest_tolerance));
  encoding.set_off_resonance(std::make_shared<mri::OffResonance>(mri::OffResonance{
      std::move(segmentation), {hertz.begin(), hertz.end()}, {seconds.begin(), seconds.end()}}));
}

template <Precision Real>
void InversePlan<Real>::set_penalty(const PenaltyOptions& penalty) {
  validate(penalty);
  state_->penalty = penalty;
  using enum EncodingSize::Solver;
  state_->encoding.set_solver(penalty.penalty == Penalty::tikhonov ? least_squares : proximal);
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

#include "fields/mri/library/off_resonance.hpp"

#include <fmt/format.h>

#include "core/interrupt.hpp"
#include "core/thread_pool.hpp"
#include "core/vector_clones.hpp"
#include "fields/mri/library/coil_steps.hpp"

namespace nufft::mri {
namespace {

template <typename Number>
std::vector<Number> download(Device& device, const void* numbers, std::int64_t count) {
  std::vector<Number> copy(count);
  device.copy(copy.data(), numbers, count * sizeof(Number));
  device.wait();
  return copy;
}

/// What the exact sum needs of the points, in host memory: [sets points].
struct ExactPoint {
  std::array<DoubleDouble, max_dimensions> cycles{};
  double weight = 1;
};

template <typename Real>
std::vector<ExactPoint> download_points(const TransformOperator<Real>& transform) {
  const Points& points = transform.points();
  const auto maps = coordinate_maps(transform.options());
  std::vector<ExactPoint> all(points.sets * points.count);
  if (all.empty()) return all;
  for (int axis = 0; axis < points.dimensions; ++axis) {
    with_precision(points.is_double, [&]<typename Coordinate>(Coordinate) {
      const auto coordinates = download<Coordinate>(transform.device(), points.axes[axis],
                                                    (std::ssize(all) - 1) * points.stride + 1);
      for (std::size_t point = 0; point < all.size(); ++point)
        all[point].cycles[axis] = to_cycles(coordinates[point * points.stride], maps[axis]);
    });
  }
  if (const void* given = transform.griddings(Direction::adjoint).front().weights) {
    const auto weights = download<Real>(transform.device(), given, std::ssize(all));
    for (std::size_t point = 0; point < all.size(); ++point) all[point].weight = weights[point];
  }
  return all;
}

/// One element of the forward map's matrix, without its scale.
NUFFT_VECTOR_CLONES Phasor matrix_element(const double (&mode)[max_dimensions],
                                          const ExactPoint& point, int sign, double hertz,
                                          double seconds) {
  double turns = 0;
  for (int axis = 0; axis < max_dimensions; ++axis)
    turns += fractional_turns(mode[axis], point.cycles[axis]);
  return phasor(-sign * turns - fractional_turns(hertz, {seconds, 0}));
}

}  // namespace

template <typename Real>
OffResonanceOperator<Real>::OffResonanceOperator(TransformOperator<Real>& transform,
                                                 std::shared_ptr<const OffResonance> off_resonance)
    : Operator(transform.device(), transform.is_double()),
      transform_(&transform),
      given_(std::move(off_resonance)),
      segments_(given_->segmentation->segments()),
      maps_(std::ssize(given_->field_maps) / columns()),
      time_sets_(std::ssize(given_->times) > rows() ? transform.points().sets : 1),
      work_(device()),
      pixel_factors_(device()),
      time_factors_(device()),
      images_(device()),
      values_(device()) {
  const std::int64_t times = std::ssize(given_->times);
  const bool fits = time_sets_ > 1 ? times == time_sets_ * rows()
                                   : rows() == 0 || (times > 0 && rows() % times == 0);
  if (!fits) {
    throw InputError(fmt::format(
        "there are {} times for {} points; give one for each point, or those of one readout", times,
        rows()));
  }
  const int threads = device().hardware().threads;
  std::vector<Complex> factors(segments_ * given_->field_maps.size());
  given_->segmentation->frequency_factors(given_->field_maps, threads, factors.data());
  pixel_factors_.upload(factors);
  factors.resize(segments_ * times);
  given_->segmentation->time_factors(given_->times, threads, factors.data());
  time_factors_.upload(factors);
}

template <typename Real>
void OffResonanceOperator<Real>::begin(std::int64_t count) {
  if (count % maps_ != 0)
    throw InputError(fmt::format("there are {} field maps for {} vectors", maps_, count));
  images_.resize(checked_product({count, columns()}, "a segment's images"));
  values_.resize(checked_product({count, rows()}, "a segment's values"));
}

template <typename Real>
void OffResonanceOperator<Real>::apply_to_images(std::int64_t segment, bool is_adjoint,
                                                 const Complex* input, Complex* output,
                                                 std::int64_t count) {
  work_.apply(
      count, columns(),
      ApplySegment<Real>{columns(), columns(), count / maps_, is_adjoint, is_adjoint && segment > 0,
                         pixel_factors_.data() + segment * maps_ * columns(), input, output});
}

template <typename Real>
void OffResonanceOperator<Real>::apply_to_values(std::int64_t segment, bool is_adjoint,
                                                 const Complex* input, Complex* output,
                                                 std::int64_t count) {
  const std::int64_t times = std::ssize(given_->times);
  work_.apply(count, rows(),
              ApplySegment<Real>{rows(), times / time_sets_, count / time_sets_, is_adjoint,
                                 !is_adjoint && segment > 0, time_factors_.data() + segment * times,
                                 input, output});
}

template <typename Real>
void OffResonanceOperator<Real>::forward(ConstVectors input, Vectors output, std::int64_t count) {
  begin(count);
  for (std::int64_t segment = 0; segment < segments_; ++segment) {
    poll_interrupt();
    apply_to_images(segment, false, input.as<Real>(), images_.data(), count);
    transform_->forward(images_.data(), values_.data(), count);
    apply_to_values(segment, false, values_.data(), output.as<Real>(), count);
  }
}

template <typename Real>
void OffResonanceOperator<Real>::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  begin(count);
  for (std::int64_t segment = 0; segment < segments_; ++segment) {
    poll_interrupt();
    apply_to_values(segment, true, input.as<Real>(), values_.data(), count);
    transform_->adjoint(values_.data(), images_.data(), count);
    apply_to_images(segment, true, images_.data(), output.as<Real>(), count);
  }
}

template <typename Real>
double OffResonanceOperator<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  return bytes_of(1, pixel_factors_.size() + time_factors_.size()) +
         bytes_of(count, rows() + columns()) + Operator::bytes_needed(direction, count) +
         transform_->bytes_needed(Direction::adjoint, count);
}

template <typename Real>
double OffResonanceOperator<Real>::normal_error() const {
  return transform_->normal_error() + 2 * Operator::normal_error();
}

template <typename Real>
std::vector<Gridding> OffResonanceOperator<Real>::griddings(Direction direction) const {
  return transform_->griddings(direction);
}

template <typename Real>
Numbers OffResonanceOperator<Real>::exact_sum(Direction direction,
                                              std::span<const std::complex<double>> input,
                                              std::int64_t count, const Indices& chosen) const {
  const std::vector<ExactPoint> points = download_points(*transform_);
  const Options& options = transform_->options();
  const auto modes = direct_sum_for<double, double>(options, transform_->points());
  const bool is_forward = direction == Direction::forward;
  const std::int64_t terms = inputs(direction);
  const std::int64_t outputs = std::ssize(chosen);
  Numbers result(count * outputs);
  for_each_item(device().hardware().threads, count * outputs, [&](int, std::int64_t item) {
    const std::int64_t vector = item / outputs;
    const std::int64_t output = chosen[item % outputs];
    const std::int64_t first_point = vector / (count / transform_->points().sets) * rows();
    const double* field = given_->field_maps.data() + vector / (count / maps_) * columns();
    double mode[max_dimensions];
    if (!is_forward) modes.frequency(output, mode);
    Number<double> sum{0, 0};
    for (std::int64_t term = 0; term < terms; ++term) {
      const std::complex<double> value = input[vector * terms + term];
      const std::int64_t point = first_point + (is_forward ? output : term);
      if (value == 0.0 || (!is_forward && points[point].weight == 0)) continue;
      if (is_forward) modes.frequency(term, mode);
      const auto [cosine, sine] =
          matrix_element(mode, points[point], options.sign, field[is_forward ? term : output],
                         given_->times[point % given_->times.size()]);
      const Number<double> element{cosine, sine};
      sum = sum + load(value) * (is_forward ? element : conjugate(element) * points[point].weight);
    }
    store(result[item], sum * options.scale);
  });
  return result;
}

template class OffResonanceOperator<float>;
template class OffResonanceOperator<double>;

}  // namespace nufft::mri

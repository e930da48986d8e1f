#include "fields/sar/library/radar_operator.hpp"

#include <algorithm>

#include "transform/staging.hpp"

namespace nufft::sar {

template <typename Real>
RadarOperator<Real>::RadarOperator(Device& device, const Problem& problem, const Design& design,
                                   const Footprint& footprint)
    : Operator(device, sizeof(Real) == 8),
      problem_(&problem),
      design_(design),
      footprint_(footprint) {}

template <typename Real>
void RadarOperator<Real>::set_pixels(const ScenePart& part) {
  pixels_ = part;
  imager_has_pixels_ = false;
}

template <typename Real>
void RadarOperator<Real>::set_pulses(std::span<const Pulse> pulses,
                                     std::span<const double> frequencies) {
  frequencies_ = frequencies;
  pulses_ = pulses;
  imager_has_pulses_ = false;
}

template <typename Real>
void RadarOperator<Real>::prepare(Direction direction, std::int64_t count) {
  Operator::prepare(direction, count);
  if (!imager_) imager_.emplace(device(), *problem_, design_, footprint_);
  if (!imager_has_pixels_) imager_->set_pixels(pixels_);
  if (!imager_has_pulses_) {
    imager_->set_pulses(pulses_);
    imager_->set_frequencies(frequencies_);
  }
  imager_has_pixels_ = imager_has_pulses_ = true;
}

template <typename Real>
void RadarOperator<Real>::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  prepare(Direction::adjoint, count);
  device().zero(output.as<Real>(), count * columns() * complex_bytes());
  for (std::int64_t vector = 0; vector < count; ++vector) {
    imager_->add(0, std::ssize(pulses_), input.as<Real>() + vector * rows(),
                 output.as<Real>() + vector * columns());
  }
}

template <typename Real>
void RadarOperator<Real>::forward(ConstVectors input, Vectors output, std::int64_t count) {
  prepare(Direction::forward, count);
  for (std::int64_t vector = 0; vector < count; ++vector) {
    imager_->project(0, std::ssize(pulses_), input.as<Real>() + vector * columns(),
                     output.as<Real>() + vector * rows());
  }
}

template <typename Real>
Numbers RadarOperator<Real>::exact_sum(Direction direction,
                                       std::span<const std::complex<double>> input,
                                       std::int64_t count, const Indices& chosen) const {
  Staging<std::complex<double>> staging(device());
  const std::complex<double>* numbers = staging.input(input);
  const std::int64_t outputs = std::ssize(chosen);
  const Buffer<std::complex<double>> sums(device(), count * outputs);
  Imager<double> imager(device(), *problem_, {.is_double = true, .gridding = false}, {});
  imager.set_pulses(pulses_);
  imager.set_frequencies(frequencies_);
  if (direction == Direction::forward) {
    imager.set_pixels(pixels_);
    const Buffer<std::int64_t> samples(device(), chosen);
    for (std::int64_t vector = 0; vector < count; ++vector) {
      imager.project_directly(numbers + vector * columns(), samples.data(), outputs,
                              sums.data() + vector * outputs);
    }
    return sums.download();
  }
  std::vector<ExactPoint> points(outputs);
  std::ranges::transform(chosen, points.begin(),
                         [&](std::int64_t pixel) { return pixels_.point(pixel); });
  imager.set_points(points);
  device().zero(sums.data(), sums.bytes());
  for (std::int64_t vector = 0; vector < count; ++vector) {
    imager.add(0, std::ssize(pulses_), numbers + vector * rows(), sums.data() + vector * outputs);
  }
  return sums.download();
}

template <typename Real>
double RadarOperator<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  return footprint_.bytes + (direction == Direction::adjoint ? 0 : footprint_.projection_bytes) +
         Operator::bytes_needed(direction, count);
}

template <typename Real>
double RadarOperator<Real>::normal_error() const {
  return Operator::normal_error() + design_.predicted_error;
}

template <typename Real>
std::vector<StageSample> RadarOperator<Real>::stages(Direction direction, ConstVectors input) {
  constexpr std::size_t most_pulses = 8;
  const std::span<const Pulse> pulses = pulses_.first(std::min(pulses_.size(), most_pulses));
  if (direction != Direction::adjoint || !design_.gridding || pulses.empty()) return {};
  Imager<Real> imager(device(), *problem_, design_, {.block = std::ssize(pulses)});
  imager.set_pulses(pulses);
  if (problem_->band.varies)
    imager.set_frequencies(frequencies_.first(pulses.size() * problem_->band.size()));
  Stages found = imager.probe(input.as<Real>());
  return {{"weighted samples", std::move(found.weighted), problem_->band.varies ? found.bound : 0},
          {"range profiles", std::move(found.profiles), found.bound},
          {"cell polynomials", std::move(found.coefficients), found.bound}};
}

template class RadarOperator<float>;
template class RadarOperator<double>;

}  // namespace nufft::sar

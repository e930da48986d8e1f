#include "fields/sar/library/radar_operator.hpp"

#include <algorithm>

#include "backend/vector_work.hpp"
#include "fields/sar/library/projection_step.hpp"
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
void RadarOperator<Real>::set_pulses(std::span<const Pulse> pulses) {
  pulses_ = pulses;
  imager_has_pulses_ = false;
}

template <typename Real>
void RadarOperator<Real>::prepare(Direction direction, std::int64_t count) {
  Operator::prepare(direction, count);
  if (direction == Direction::forward) return;
  if (!imager_) imager_.emplace(device(), *problem_, design_, footprint_.block);
  if (!imager_has_pixels_) imager_->set_pixels(pixels_);
  if (!imager_has_pulses_) imager_->set_pulses(pulses_);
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
  project(input.as<Real>(), output.as<Real>(), count, nullptr, rows());
}

template <typename Real>
std::vector<ExactPoint> RadarOperator<Real>::points_of(const Indices& pixels) const {
  std::vector<ExactPoint> points(pixels.size());
  std::ranges::transform(pixels, points.begin(),
                         [&](std::int64_t pixel) { return pixels_.point(pixel); });
  return points;
}

template <typename Real>
template <typename Part>
void RadarOperator<Real>::project(const std::complex<Part>* images, std::complex<Part>* samples,
                                  std::int64_t count, const std::int64_t* chosen,
                                  std::int64_t outputs) const {
  const Buffer<Pulse> pulses(device(), pulses_);
  const Buffer<Tone> tones(device(), problem_->band.tones);
  const Buffer<ExactPoint> points(device(), points_of(all_indices(columns())));
  const PhaseHistory<Part> history{pulses.data(), pulses.size(), tones.data(),
                                   tones.size(),  nullptr,       problem_->options.sign};
  for (std::int64_t vector = 0; vector < count; ++vector) {
    VectorWork(device()).apply(
        1, outputs,
        ProjectSample<Part>{history, points.data(), points.size(), images + vector * columns(),
                            chosen, samples + vector * outputs});
  }
  device().wait();
}

template <typename Real>
Numbers RadarOperator<Real>::exact_sum(Direction direction,
                                       std::span<const std::complex<double>> input,
                                       std::int64_t count, const Indices& chosen) const {
  Staging<std::complex<double>> staging(device());
  const std::complex<double>* numbers = staging.input(input);
  const std::int64_t outputs = std::ssize(chosen);
  const Buffer<std::complex<double>> sums(device(), count * outputs);
  if (direction == Direction::forward) {
    project(numbers, sums.data(), count, Buffer<std::int64_t>(device(), chosen).data(), outputs);
    return sums.download();
  }
  Imager<double> imager(device(), *problem_, {.is_double = true, .gridding = false}, 1);
  imager.set_points(points_of(chosen));
  imager.set_pulses(pulses_);
  device().zero(sums.data(), sums.bytes());
  for (std::int64_t vector = 0; vector < count; ++vector) {
    imager.add(0, std::ssize(pulses_), numbers + vector * rows(), sums.data() + vector * outputs);
  }
  return sums.download();
}

template <typename Real>
double RadarOperator<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  const std::size_t projection =
      pulses_.size_bytes() + problem_->band.size() * sizeof(Tone) + columns() * sizeof(ExactPoint);
  return (direction == Direction::forward ? 0 : footprint_.bytes) +
         (direction == Direction::adjoint ? 0 : static_cast<double>(projection)) +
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
  Imager<Real> imager(device(), *problem_, design_, std::ssize(pulses));
  imager.set_pulses(pulses);
  Stages found = imager.probe(input.as<Real>());
  return {{"weighted samples", std::move(found.weighted), 0},
          {"range profiles", std::move(found.profiles), found.bound},
          {"cell polynomials", std::move(found.coefficients), found.bound}};
}

template class RadarOperator<float>;
template class RadarOperator<double>;

}  // namespace nufft::sar

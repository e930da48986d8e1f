#include "fields/radio/library/sky_operator.hpp"

namespace nufft::radio {

template <typename Real>
void SkyOperator<Real>::set_samples(std::vector<WeightedCoverage<Real>> sets) {
  sets_ = std::move(sets);
  sorted_set_.reset();
}

template <typename Real>
Imager<Real>& SkyOperator<Real>::imager_for(std::int64_t vector, std::int64_t count) {
  const std::int64_t set = set_of(vector, count);
  if (sorted_set_ != set) {
    sorted_set_.reset();
    imager_.set_samples(sets_.at(set));
    sorted_set_ = set;
  }
  return imager_;
}

template <typename Real>
void SkyOperator<Real>::prepare(Direction direction, std::int64_t count) {
  Operator::prepare(direction, count);
  if (count > 0) imager_for(0, count);
}

template <typename Real>
void SkyOperator<Real>::forward(ConstVectors input, Vectors output, std::int64_t count) {
  for (std::int64_t vector = 0; vector < count; ++vector) {
    const auto* image = reinterpret_cast<const Real*>(input.as<Real>() + vector * columns());
    imager_for(vector, count).predict({image, 2}, output.as<Real>() + vector * rows());
  }
}

template <typename Real>
void SkyOperator<Real>::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  device().zero(output.data(), count * columns() * complex_bytes());
  for (std::int64_t vector = 0; vector < count; ++vector) {
    auto* image = reinterpret_cast<Real*>(output.as<Real>() + vector * columns());
    imager_for(vector, count).form_image(input.as<Real>() + vector * rows(), {image, 2});
  }
}

template <typename Real>
void SkyOperator<Real>::add_point_spread(std::complex<Real>* images, std::int64_t count) {
  for (std::int64_t vector = 0; vector < count; ++vector) {
    auto* image = reinterpret_cast<Real*>(images + vector * columns());
    imager_for(vector, count).form_image(nullptr, {image + 1, 2});
  }
}

template <typename Real>
double SkyOperator<Real>::bytes_needed(Direction direction, std::int64_t count) const {
  const Coverage& coverage = sets_.at(0).coverage;
  return Operator::bytes_needed(direction, count) +
         radio::bytes_needed(design_, is_double(), {coverage.rows(), coverage.channels},
                             device().hardware());
}

template <typename Real>
Numbers SkyOperator<Real>::exact_sum(Direction direction,
                                     std::span<const std::complex<double>> input,
                                     std::int64_t count, const Indices& chosen) const {
  const auto host = device().is_gpu() ? open_device({.backend = Backend::cpu}) : nullptr;
  Device& cpu = host ? *host : device();
  Numbers all;
  for (std::int64_t vector = 0; vector < count; ++vector) {
    const WeightedCoverage<Real>& samples = sets_.at(set_of(vector, count));
    const std::complex<double>* own = input.data() + vector * inputs(direction);
    const Numbers sums =
        direction == Direction::adjoint
            ? exact_pixels(cpu, design_.sky, samples, own, chosen)
            : exact_samples(cpu, design_.sky, samples,
                            Pixels<const double>{reinterpret_cast<const double*>(own), 2}, chosen);
    all.insert(all.end(), sums.begin(), sums.end());
  }
  return all;
}

template class SkyOperator<float>;
template class SkyOperator<double>;

}  // namespace nufft::radio

#include "fields/radio/library/imager.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/interrupt.hpp"
#include "plan/grid_plan.hpp"

namespace nufft::radio {
namespace {

/// The array itself where the device can read it, and else a copy.
template <typename T>
const T* on_device(const Device& device, std::span<const T> array, Buffer<T>& copy) {
  if (array.empty()) return nullptr;
  if (device.can_address(array.data())) return array.data();
  copy.upload(array);
  return copy.data();
}

}  // namespace

template <typename Real>
Imager<Real>::Imager(Device& device, const Design& design) : device_(device), design_(design) {
  if (!design.gridding) return;
  gridder_ = design.uses_spreader ? make_batch_gridder<Real>(device, design)
                                  : cpu::make_run_gridder<Real>(device, design);
  const Deconvolution<double> factors = deconvolution_factors<double>(design.grid);
  row_factors_.upload(factors[0]);
  column_factors_.upload(factors[1]);
  device.wait();
}

template <typename Real>
Correction Imager<Real>::correction(double scale) const {
  const Planes& planes = design_.planes;
  if (planes.width > 1) {
    scale *= unscaled_transform(0, planes.width, planes.beta) /
             window_transform(0, planes.width, planes.beta);
  }
  return {quadrant(),   row_factors_.data(), column_factors_.data(),
          planes.width, planes.beta,         planes.spacing,
          scale};
}

template <typename Real>
void Imager<Real>::set_samples(const WeightedCoverage<Real>& samples) {
  samples_ = samples;
  device_weights_ = samples.weights.empty() ? nullptr : samples.weights.data();
  if (!design_.gridding) return;
  const Coverage& coverage = samples.coverage;
  if (coverage.samples() > max_samples) {
    throw ResourceError(fmt::format("there are {} samples, and at most {} are gridded at a time",
                                    coverage.samples(), max_samples));
  }
  const double pixel = design_.sky.pixel;
  std::vector<DoubleDouble> scales(coverage.frequencies.size());
  std::ranges::transform(coverage.frequencies, scales.begin(),
                         [&](double hertz) { return cycles_per_metre(hertz, pixel); });
  scales_.upload(scales);
  const Planes& planes = design_.planes;
  gridder_->set_samples({.uvw = on_device(device_, coverage.uvw, uvw_),
                         .windows = on_device(device_, coverage.windows, windows_),
                         .scales = scales_.data(),
                         .weights = device_weights_ = on_device(device_, samples.weights, weights_),
                         .rows = static_cast<std::uint32_t>(coverage.rows()),
                         .channels = static_cast<std::uint32_t>(coverage.channels),
                         .frequencies = static_cast<std::uint32_t>(scales.size()),
                         .drops_unweighted = samples.drops_unweighted && !samples.weights.empty(),
                         .width = planes.width,
                         .last_plane = static_cast<int>(planes.count - 1),
                         .planes_per_height = planes.width == 1 ? 0 : 1 / (pixel * planes.spacing),
                         .turns_per_height = planes.middle_depth / pixel});
}

template <typename Real>
void Imager<Real>::form_image(const Complex* values, Pixels<Real> image, double scale) {
  const SkyGrid& sky = design_.sky;
  if (!design_.gridding) return form_image_exactly(device_, sky, samples_, values, image, scale);
  work_.apply(1, sky.pixels(), ClearPixel<Real>{image});
  gridder_->take_values(values);
  for (int plane = 0; plane < design_.planes.count; ++plane) {
    if (gridder_->is_empty(plane)) continue;
    poll_interrupt();
    gridder_->add_to_image(plane, {quadrant(), w_of(plane), nullptr}, image);
  }
  work_.apply(quadrant().rows(), quadrant().columns(),
              CorrectImage<Real>{correction(scale), image});
}

template <typename Real>
void Imager<Real>::predict(Pixels<const Real> image, Complex* values) {
  if (!design_.gridding) return predict_exactly(device_, design_.sky, samples_, image, values);
  if (corrections_.empty()) {
    corrections_.resize(quadrant().rows() * quadrant().columns());
    work_.apply(quadrant().rows(), quadrant().columns(),
                TabulateCorrection<Real>{correction(1), corrections_.data()});
  }
  gridder_->begin_values(values);
  for (int plane = 0; plane < design_.planes.count; ++plane) {
    if (gridder_->is_empty(plane)) continue;
    poll_interrupt();
    gridder_->add_to_values(plane, {quadrant(), w_of(plane), corrections_.data()}, image);
  }
  gridder_->finish_values();
}

template class Imager<float>;
template class Imager<double>;

}  // namespace nufft::radio

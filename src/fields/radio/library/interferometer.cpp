// The public face of wide-field imaging: checks, weights, and arrays in any memory.

#include <fmt/format.h>

#include <algorithm>

#include "backend/budget.hpp"
#include "core/thread_pool.hpp"
#include "fields/radio/library/clean.hpp"
#include "fields/radio/library/weighting.hpp"
#include "nufft/radio.hpp"
#include "transform/staging.hpp"

namespace nufft::radio {
namespace {

Coverage checked_coverage(std::span<const double> uvw, std::span<const double> frequencies,
                          int threads) {
  if (uvw.size() % 3 != 0)
    throw InputError(fmt::format("uvw has {} numbers, which is no multiple of 3", uvw.size()));
  const Coverage coverage{
      .uvw = uvw, .frequencies = frequencies, .channels = std::ssize(frequencies)};
  validate(coverage, 0, threads);
  return coverage;
}

Design design_for(const Device& device, const Coverage& coverage, const ImagingOptions& options,
                  bool is_double) {
  if (!(std::fabs(options.robust) <= max_robust)) {
    throw InputError(
        fmt::format("robust must be from -{0} to {0}, not {1}", max_robust, options.robust));
  }
  const Planner planner({options.size[0], options.size[1], options.pixel},
                        reach_of(coverage, threads_or_default(options.compute.threads)),
                        options.tolerance);
  const Load load{coverage.rows(), coverage.channels};
  const double available = available_bytes(device, options.compute);
  Design design = planner.choose(is_double, load, device.hardware(), available);
  design.gridding = options.compute.backend != Backend::direct;
  require_memory("wide-field imaging", bytes_needed(design, is_double, load, device.hardware()),
                 available);
  return design;
}

void require_size(std::string_view name, std::size_t size, std::int64_t wanted,
                  std::string_view things) {
  if (static_cast<std::int64_t>(size) == wanted) return;
  throw InputError(
      fmt::format("{} has {} numbers, but there are {} {}", name, size, wanted, things));
}

}  // namespace

template <Precision Real>
class Interferometer<Real>::State {
 public:
  State(std::span<const double> given_uvw, std::span<const double> given_frequencies,
        const ImagingOptions& given_options)
      : options(given_options),
        copied_uvw(given_uvw.begin(), options.borrows_uvw ? given_uvw.begin() : given_uvw.end()),
        uvw(options.borrows_uvw ? given_uvw : copied_uvw),
        frequencies(given_frequencies.begin(), given_frequencies.end()),
        coverage(checked_coverage(uvw, frequencies, threads_or_default(options.compute.threads))),
        device(open_device(options.compute)),
        design(design_for(*device, coverage, options, sizeof(Real) == 8)),
        imager(*device, design) {}

  /// Works out each sample's imaging weight from its own.
  void weigh(std::span<const Real> own) {
    has_weights = is_sorted = false;
    weights.clear();
    scale = 1;
    if (own.empty() && options.weighting == Weighting::natural) {
      // Equal weights need no array.
      if (coverage.samples() > 0) scale /= static_cast<double>(coverage.samples());
    } else {
      weigh_each(own);
    }
    has_weights = true;
  }

  /// Samples of weight 0 are kept out of the image, since their values may be anything.
  void sort(bool for_imaging) {
    if (for_imaging && !has_weights) weigh({});
    const bool drops = for_imaging && drops_some;
    if (is_sorted && drops == sorted_with_drops) return;
    is_sorted = false;
    imager.set_samples({coverage, weights, drops});
    is_sorted = true;
    sorted_with_drops = drops;
  }

  void form_image(std::span<const Complex> given_values, std::span<Real> result) {
    require_size("image", result.size(), design.sky.pixels(), "pixels");
    sort(true);
    imager.form_image(given_values.empty() ? nullptr : values.input(given_values),
                      {image.output(result), 1}, scale);
    image.deliver();
  }

  Cleaned<Real> clean(std::span<const Complex> given_values, const CleanOptions& how) {
    if (weights.empty()) {  // CLEAN needs even equal weights spelt out.
      is_sorted = false;
      scale = 1;
      weigh_each({});
      has_weights = true;
    }
    sort(true);
    const std::span all(values.input(given_values), given_values.size());
    return radio::clean<Real>(
        *device, design.sky, [&](const PartVisitor<Real>& visit) { visit(imager, all); }, how);
  }

  ImagingOptions options;
  std::vector<double> copied_uvw;
  std::span<const double> uvw;
  std::vector<double> frequencies;
  Coverage coverage;
  std::unique_ptr<Device> device;
  Design design;
  Imager<Real> imager;
  Staging<Complex> values{*device};
  Staging<Real> image{*device};

 private:
  template <typename Visit>
  void for_each_weight(std::span<const Real> own, const Visit& visit) const {
    for (std::int64_t row = 0, index = 0; row < coverage.rows(); ++row) {
      for (std::int64_t channel = 0; channel < coverage.channels; ++channel, ++index)
        visit(index, &uvw[3 * row], frequencies[channel], own.empty() ? 1 : own[index]);
    }
  }

  void weigh_each(std::span<const Real> own) {
    WeightGrid grid(design.sky, options.weighting, options.robust);
    for_each_weight(own, [&](std::int64_t index, const double* metres, double hertz,
                             double weight) {
      if (!std::isfinite(weight)) {
        throw InputError(fmt::format("the weight of row {}, channel {} is {}",
                                     index / coverage.channels, index % coverage.channels, weight));
      }
      if (weight > 0) grid.count(metres, hertz, weight);
    });
    grid.finish_counting();
    weights.resize(coverage.samples());
    for_each_weight(
        own, [&](std::int64_t index, const double* metres, double hertz, double weight) {
          weights[index] = weight > 0 ? static_cast<Real>(grid.weigh(metres, hertz, weight)) : 0;
          drops_some = drops_some || weights[index] == 0;
        });
  }

  std::vector<Real> weights;
  double scale = 1;
  bool has_weights = false;
  bool drops_some = false;
  bool is_sorted = false;
  bool sorted_with_drops = false;
};

template <Precision Real>
Interferometer<Real>::Interferometer(std::span<const double> uvw,
                                     std::span<const double> frequencies,
                                     const ImagingOptions& options)
    : state_(std::make_unique<State>(uvw, frequencies, options)) {}
template <Precision Real>
Interferometer<Real>::Interferometer(Interferometer&&) noexcept = default;
template <Precision Real>
Interferometer<Real>& Interferometer<Real>::operator=(Interferometer&&) noexcept = default;
template <Precision Real>
Interferometer<Real>::~Interferometer() = default;

template <Precision Real>
void Interferometer<Real>::set_weights(std::span<const Real> weights) {
  if (!weights.empty())
    require_size("weights", weights.size(), state_->coverage.samples(), "samples");
  state_->weigh(weights);
}

template <Precision Real>
void Interferometer<Real>::dirty_image(std::span<const Complex> values, std::span<Real> image) {
  require_size("values", values.size(), state_->coverage.samples(), "samples");
  state_->form_image(values, image);
}

template <Precision Real>
void Interferometer<Real>::point_spread_function(std::span<Real> image) {
  state_->form_image({}, image);
}

template <Precision Real>
void Interferometer<Real>::predict(std::span<const Real> image, std::span<Complex> values) {
  require_size("image", image.size(), state_->design.sky.pixels(), "pixels");
  require_size("values", values.size(), state_->coverage.samples(), "samples");
  state_->sort(false);
  state_->imager.predict({state_->image.input(image), 1}, state_->values.output(values));
  state_->values.deliver();
}

template <Precision Real>
Cleaned<Real> Interferometer<Real>::clean(std::span<const Complex> values,
                                          const CleanOptions& options) {
  require_size("values", values.size(), state_->coverage.samples(), "samples");
  return state_->clean(values, options);
}

template <Precision Real>
ImagingInfo Interferometer<Real>::info() const {
  const Design& design = state_->design;
  return {.width = design.grid.width,
          .fine_grid = {design.grid.axes[0].cells, design.grid.axes[1].cells},
          .planes = design.planes.count,
          .plane_width = design.planes.width,
          .predicted_error = design.grid.predicted_error,
          .memory_bytes = state_->device->peak_bytes()};
}

template class Interferometer<float>;
template class Interferometer<double>;

}  // namespace nufft::radio

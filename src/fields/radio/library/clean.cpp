#include "fields/radio/library/clean.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "core/interrupt.hpp"
#include "fields/radio/library/clean_steps.hpp"

namespace nufft::radio {
namespace {

/// Without a threshold, cleaning stops at this many times the noise.
constexpr double noise_multiple = 4;
/// A minor cycle stops at this share of the peak that it began with.
constexpr double cycle_depth = 0.3;
constexpr std::int64_t most_candidates = 1 << 16;
static_assert(most_candidates <= max_candidates);

template <typename Real>
class Cleaner {
 public:
  using Stop = typename Cleaned<Real>::Stop;

  Cleaner(Device& device, const SkyGrid& sky, const Parts<Real>& parts, const CleanOptions& options)
      : device_(device), sky_(sky), parts_(parts), options_(options) {}

  Cleaned<Real> run() && {
    result_.point_spread.resize(sky_.pixels());
    result_.model.resize(sky_.pixels());
    major_cycle();
    point_spread_.upload(result_.point_spread);
    result_.stop = cycle();
    result_.beam = fit_beam<Real>(sky_, result_.point_spread);
    result_.restored = result_.residual;
    restore<Real>(sky_, result_.beam, result_.model, result_.restored);
    return std::move(result_);
  }

 private:
  Stop cycle() {
    const double first_peak = peak();
    double least_peak = first_peak;
    for (double now = first_peak;; now = peak()) {
      const double threshold = options_.threshold.value_or(
          std::max(noise_multiple * noise_, 10 * imaging_error_ * first_peak));
      if (now <= threshold) return Stop::threshold;
      if (!(now <= 2 * least_peak)) return Stop::divergence;
      if (result_.iterations == options_.iterations) return Stop::iterations;
      least_peak = std::min(least_peak, now);
      // A little below the threshold, so that the last cycles do not each gain a few components.
      const std::int64_t before = result_.iterations;
      minor_cycle(std::max(0.95 * threshold, cycle_depth * now));
      if (result_.iterations == before) return Stop::threshold;
      major_cycle();
    }
  }

  [[nodiscard]] double brightness(std::int64_t pixel) const {
    return options_.mask.empty() || options_.mask[pixel] ? std::fabs(result_.residual[pixel]) : 0;
  }

  [[nodiscard]] double peak() const {
    double most = 0;
    for (std::int64_t pixel = 0; pixel < sky_.pixels(); ++pixel)
      most = std::max(most, brightness(pixel));
    return most;
  }

  [[nodiscard]] std::vector<Candidate<Real>> candidates_above(double floor) const {
    std::vector<Candidate<Real>> all;
    const auto keep_brightest = [&] {
      if (std::ssize(all) <= most_candidates) return;
      std::ranges::nth_element(all, all.begin() + most_candidates, std::greater<>(),
                               [](const Candidate<Real>& one) { return std::fabs(one.residual); });
      all.resize(most_candidates);
    };
    for (std::int64_t pixel = 0; pixel < sky_.pixels(); ++pixel) {
      if (brightness(pixel) <= floor) continue;
      all.push_back({static_cast<std::int32_t>(pixel / sky_.columns),
                     static_cast<std::int32_t>(pixel % sky_.columns), result_.residual[pixel], 0});
      if (std::ssize(all) == 2 * most_candidates) keep_brightest();
    }
    keep_brightest();
    return all;
  }

  void minor_cycle(double floor) {
    const std::vector<Candidate<Real>> listed = candidates_above(floor);
    const Buffer<Candidate<Real>> candidates(device_, listed);
    MinorCycle<Real> state{};
    const Buffer<MinorCycle<Real>> cycle(device_, std::span(&state, 1));
    const SubtractAndFindPeak<Real> iterate{
        {},
        sky_,
        point_spread_.data(),
        candidates.data(),
        cycle.data(),
        static_cast<Real>(options_.gain),
        std::max(static_cast<Real>(floor), std::numeric_limits<Real>::min())};
    const std::int64_t allowed = options_.iterations - result_.iterations;
    while (!state.is_over && state.iterations < allowed && !listed.empty()) {
      poll_interrupt();
      const std::int64_t queued = device_.is_gpu() ? 128 : 8;
      for (std::int64_t left = std::min(queued, allowed - state.iterations); left > 0; --left)
        work_.reduce(1, candidates.size(), iterate);
      state = cycle.download().front();
    }
    result_.iterations += state.iterations;
    for (const Candidate<Real>& one : candidates.download())
      result_.model[one.row * sky_.columns + one.column] += one.flux;
  }

  /// The first has no model yet, and also forms the point spread function. The noise is taken from
  /// the residual's visibilities. Its image would overstate it, by the sidelobes of any extended
  /// emission that is left.
  void major_cycle() {
    const bool is_first = result_.iterations == 0;
    result_.residual.assign(sky_.pixels(), 0);
    double variance = 0;
    parts_([&](Imager<Real>& imager, std::span<const std::complex<Real>> values) {
      imaging_error_ = imager.predicted_error();
      if (is_first) add_image(imager, nullptr, result_.point_spread);
      const std::complex<Real>* left = is_first ? values.data() : subtract_model(imager, values);
      work_.reduce(1, std::ssize(values),
                   ImageVariance<Real>{{}, left, imager.weights(), variance_.data()});
      variance += variance_.download().front();
      if (!std::isfinite(variance))
        throw InputError("a value that has a weight is not finite, or overflows");
      add_image(imager, left, result_.residual);
    });
    noise_ = std::sqrt(variance);
  }

  const std::complex<Real>* subtract_model(Imager<Real>& imager,
                                           std::span<const std::complex<Real>> values) {
    image_.upload(result_.model);
    leftover_.resize(std::ssize(values));
    imager.predict({image_.data(), 1}, leftover_.data());
    work_.apply(1, leftover_.size(), SubtractModel<Real>{values.data(), leftover_.data()});
    return leftover_.data();
  }

  void add_image(Imager<Real>& imager, const std::complex<Real>* values, std::vector<Real>& sum) {
    imager.form_image(values, {image_.data(), 1});
    std::ranges::transform(sum, image_.download(), sum.begin(), std::plus<>());
  }

  Device& device_;
  SkyGrid sky_;
  const Parts<Real>& parts_;
  const CleanOptions& options_;
  VectorWork work_{device_};
  Buffer<Real> point_spread_{device_, sky_.pixels()};
  Buffer<Real> image_{device_, sky_.pixels()};
  Buffer<std::complex<Real>> leftover_{device_};
  Buffer<double> variance_{device_, 1};
  double noise_ = 0;
  double imaging_error_ = 0;
  Cleaned<Real> result_;
};

}  // namespace

template <typename Real>
Cleaned<Real> clean(Device& device, const SkyGrid& sky, const Parts<Real>& parts,
                    const CleanOptions& options) {
  if (!(options.iterations >= 0 && options.gain > 0 && options.gain <= 1 &&
        options.threshold.value_or(0) >= 0))
    throw InputError(
        "gain must be above 0 and at most 1, and iterations and threshold not negative");
  if (!options.mask.empty() && std::ssize(options.mask) != sky.pixels())
    throw InputError("mask must have the shape of the image");
  return Cleaner<Real>(device, sky, parts, options).run();
}

double clean_bytes(const SkyGrid& sky, std::int64_t samples, bool is_double) {
  return static_cast<double>((is_double ? 16 : 8) * (sky.pixels() + samples) +
                             24 * std::min(most_candidates, sky.pixels()));
}

template Cleaned<float> clean(Device&, const SkyGrid&, const Parts<float>&, const CleanOptions&);
template Cleaned<double> clean(Device&, const SkyGrid&, const Parts<double>&, const CleanOptions&);

}  // namespace nufft::radio

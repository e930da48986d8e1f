#include "fields/sar/library/imager.hpp"

#include <algorithm>
#include <limits>

#include "core/interrupt.hpp"
#include "fields/sar/library/cell_fit.hpp"
#include "fields/sar/library/factorised/factoriser.hpp"

namespace nufft::sar {

template <typename Real>
Imager<Real>::Imager(Device& device, const Problem& problem, const Design& design,
                     const Footprint& footprint)
    : device_(&device),
      problem_(&problem),
      design_(design),
      block_(footprint.block),
      kernels_(make_backprojection_kernels<Real>(device)),
      work_(device),
      tones_(device),
      pulses_(device),
      frequencies_(device),
      coordinates_(device),
      magnitude_(device),
      dwell_(device),
      points_(device),
      pixels_{.centre = problem.survey.centre(),
              .step_x = problem.survey.step_x,
              .step_y = problem.survey.step_y,
              .antenna_count = problem.survey.bistatic ? 2 : 1,
              .tiled = design.tiled,
              .local_error = design.local_error},
      slots_(device) {
  if (!design.gridding) return;
  fit_ = design.beta != 0 ? fit_kaiser_bessel<Real>(design.width, design.beta, design.terms)
                          : fit_lagrange<Real>(design.width);
  if (footprint.merge_bytes > 0) {
    factoriser_ = std::make_unique<Factoriser<Real>>(device, problem, design, footprint);
  } else {
    compressor();
  }
}

template <typename Real>
Imager<Real>::~Imager() = default;

/// It is made, with the table, when first needed; the factorised method may never need it.
template <typename Real>
RangeCompressor<Real>& Imager<Real>::compressor() {
  if (compressor_) return *compressor_;
  slots_.resize(block_ * design_.cells * design_.planes());
  table_ = {slots_.data(), design_.cells, design_.terms, design_.scale};
  return compressor_.emplace(*device_, design_, problem_->band, problem_->options.sign, block_);
}

template <typename Real>
void Imager<Real>::set_pixels(const ScenePart& part) {
  if (!design_.gridding) {
    std::vector<ExactPoint> points(part.count);
    for (std::int64_t index = 0; index < part.count; ++index) points[index] = part.point(index);
    return set_points(points);
  }
  const Scene& scene = part.scene;
  pixels_.count = part.count;
  pixels_.columns = std::max<std::int64_t>(part.columns(), 1);
  if (scene.pixels.empty()) {
    pixels_.first_row = part.first / scene.x.count;
    pixels_.start = Vector3{scene.x.start, scene.y.start, scene.z} - pixels_.centre;
  }
  if (!scene.pixels.empty() || !scene.heights.empty()) {
    coordinates_.upload(scene.pixels.empty() ? scene.heights : scene.pixels);
    (scene.pixels.empty() ? pixels_.heights : pixels_.list) = coordinates_.data();
  }
  if (!part.dwell.empty()) set_dwell(part.dwell);
  if (factoriser_) factoriser_->set_pixels(part, pixels_);
}

template <typename Real>
void Imager<Real>::set_dwell(std::span<const Dwell> dwell) {
  dwell_.upload(dwell);
  pixels_.dwell = dwell_.data();
  common_dwell_ = {};
  any_dwell_ = {Dwell{}.end, 0};
  for (const Dwell& own : dwell) {
    common_dwell_ = {std::max(common_dwell_.first, own.first),
                     std::min(common_dwell_.end, own.end)};
    if (own.first < own.end)
      any_dwell_ = {std::min(any_dwell_.first, own.first), std::max(any_dwell_.end, own.end)};
  }
}

template <typename Real>
void Imager<Real>::set_pulses(std::span<const Pulse> pulses) {
  pulses_.upload(pulses);
  host_pulses_.assign(pulses.begin(), pulses.end());
}

template <typename Real>
void Imager<Real>::set_points(std::span<const ExactPoint> points) {
  points_.upload(points);
  pixels_.count = points_.size();
}

template <typename Real>
PulseBlock Imager<Real>::pulses(std::int64_t first, std::int64_t count) const {
  return PulseBlock{pulses_.data(), 0, frequencies_.data()}.part(first, count, tone_count());
}

template <typename Real>
PhaseHistory<Real> Imager<Real>::history(const PulseBlock& block, const Complex* values) {
  if (tones_.empty()) tones_.upload(problem_->band.tones);
  return block.history(tones_, values, problem_->options.sign);
}

template <typename Real>
Profiles<Real> Imager<Real>::fill_table(const PulseBlock& block, const Complex* values) {
  const Profiles<Real> profiles = compressor().compress(*kernels_, block, values);
  kernels_->tabulate(profiles, fit_, table_);
  return profiles;
}

template <typename Real>
void Imager<Real>::add_directly(std::int64_t first, std::int64_t end, const Complex* values,
                                Complex* image) {
  for (; first < end; first += block_, values += block_ * tone_count()) {
    poll_interrupt();
    const auto count = static_cast<int>(std::min(block_, end - first));
    if (!any_dwell_.meets(indices_of(&host_pulses_[first], count))) continue;
    const PulseBlock block = pulses(first, count);
    fill_table(block, values);
    kernels_->backproject(table_, block.pulses, count, pixels_, image);
  }
}

template <typename Real>
std::int64_t Imager<Real>::add(std::int64_t first, std::int64_t count, const Complex* values,
                               Complex* image) {
  if (!design_.gridding) {
    kernels_->backproject_directly(history(pulses(first, count), values), points_.data(),
                                   points_.size(), image);
    return 0;
  }
  // Only pulses that every pixel sums can be merged. Those from `left` on are still to be added.
  const auto samples_of = [&](std::int64_t pulse) {
    return values + (pulse - first) * tone_count();
  };
  std::int64_t left = first, merged = 0;
  if (factoriser_ && count > 0) {
    const auto place_of = [&](std::int64_t index) {
      return std::clamp(index - host_pulses_[0].index, first, first + count);
    };
    for (std::int64_t next = place_of(common_dwell_.first), end = place_of(common_dwell_.end);
         next < end;) {
      const auto run = factoriser_->add_run(std::span(host_pulses_).subspan(next, end - next),
                                            pulses(next, 0).frequencies, samples_of(next), image);
      if (run.is_added) {
        add_directly(left, next, samples_of(left), image);
        left = next + run.pulses;
        merged += run.pulses;
      }
      next += run.pulses;
    }
  }
  add_directly(left, first + count, samples_of(left), image);
  return merged;
}

template <typename Real>
void Imager<Real>::project(std::int64_t first, std::int64_t count, const Complex* image,
                           Complex* values) {
  if (!design_.gridding) {
    return work_.apply(1, count * tone_count(),
                       ProjectSample<Real>{history(pulses(first, count), nullptr), points_.data(),
                                           points_.size(), image, nullptr, values});
  }
  if (device_->is_gpu()) {
    magnitude_.resize(1);
    work_.reduce(1, pixels_.count, ImageMagnitude<Real>{{}, pixels_, image, magnitude_.data()});
  }
  // Projection has no kernel for tiles, but a LocalQuadratic can keep the same error.
  Pixels pixels = pixels_;
  pixels.local_error = std::max(design_.local_error, design_.tile_error);
  RangeCompressor<Real>& expander = compressor();
  for (std::int64_t done = 0; done < count; done += block_) {
    poll_interrupt();
    const PulseBlock block = pulses(first + done, std::min(block_, count - done));
    kernels_->project(table_, block.pulses, static_cast<int>(block.count), pixels, image,
                      magnitude_.data());
    expander.expand(table_, fit_, block, values + done * tone_count());
  }
}

template <typename Real>
void Imager<Real>::project_directly(const Complex* image, const std::int64_t* chosen,
                                    std::int64_t count, Complex* values) {
  work_.apply(1, count,
              ProjectSample<Real>{history(pulses(0, pulses_.size()), nullptr), points_.data(),
                                  points_.size(), image, chosen, values});
}

template <typename Real>
std::vector<double> Imager<Real>::position_gradient(std::int64_t first, std::int64_t count,
                                                    const Complex* values, const Complex* weights) {
  const std::int64_t per_pulse = std::int64_t{3} * pixels_.antenna_count;
  const Buffer<double> gradient(*device_, count * per_pulse);
  const Buffer<Complex> slopes(*device_, std::min(block_, count) * tone_count());
  for (std::int64_t done = 0; done < count; done += block_) {
    poll_interrupt();
    const PulseBlock block = pulses(first + done, std::min(block_, count - done));
    work_.apply(
        block.count, tone_count(),
        DifferentiateSamples<Real>{history(block, values + done * tone_count()), slopes.data()});
    if (design_.gridding) fill_table(block, slopes.data());
    work_.reduce(block.count * per_pulse, pixels_.count,
                 PositionGradient<Real>{{},
                                        history(block, slopes.data()),
                                        table_,
                                        pixels_,
                                        points_.data(),
                                        weights,
                                        gradient.data() + done * per_pulse});
  }
  return gradient.download();
}

template <typename Real>
Stages Imager<Real>::probe(const Complex* values) {
  if (!design_.gridding) return {};
  const std::int64_t count = std::min(block_, pulses_.size());
  const Profiles<Real> profiles = fill_table(pulses(0, count), values);
  const auto append = [&](std::vector<std::complex<double>>& to, const Complex* from,
                          std::int64_t size) {
    std::vector<Complex> numbers(size);
    device_->copy(numbers.data(), from, size * sizeof(Complex));
    device_->wait();
    to.insert(to.end(), numbers.begin(), numbers.end());
  };
  // Each backend plans a NUFFT of its own; two FFTs differ by a few roundings in each pass.
  Stages stages;
  stages.bound = 2 * design_.nufft_tolerance + 32 * std::numeric_limits<Real>::epsilon();
  append(stages.weighted, compressor().weighted(), count * tone_count());
  const std::vector<Slot<Real>> slots = slots_.download();
  const int planes = table_.planes();
  for (std::int64_t pulse = 0; pulse < count; ++pulse) {
    append(stages.profiles, profiles.samples + pulse * profiles.pitch, profiles.period);
    for (std::int64_t slot = 0; slot < std::int64_t{table_.cells} * planes; ++slot) {
      const std::int64_t place =
          device_->is_gpu() ? slot % planes * table_.cells + slot / planes : slot;
      const Real* parts = slots[pulse * table_.cells * planes + place].part;
      for (int part = 0; part < Slot<Real>::parts; part += 2) {
        stages.coefficients.emplace_back(parts[part], parts[part + 1]);
      }
    }
  }
  return stages;
}

template class Imager<float>;
template class Imager<double>;

}  // namespace nufft::sar

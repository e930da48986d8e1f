#include "fields/sar/library/imager.hpp"

#include <algorithm>
#include <limits>

#include "core/interrupt.hpp"
#include "fields/sar/library/cell_fit.hpp"

namespace nufft::sar {
namespace {

/// Fewer than a GPU's, so that a block's table has a chance to stay in cache.
constexpr std::int64_t host_block_pulses = 64;

}  // namespace

Footprint choose_footprint(const Problem& problem, const Design& design, const Hardware& hardware,
                           std::int64_t pulses, std::int64_t pixels, double available_bytes,
                           std::int64_t least_block) {
  const double complex_bytes = design.is_double ? 16 : 8;
  const auto tones = static_cast<double>(problem.band.size());
  double fixed = tones * sizeof(Tone) + static_cast<double>(pulses) * sizeof(Pulse);
  if (!design.gridding)
    return {std::max<std::int64_t>(pulses, 1),
            fixed + static_cast<double>(pixels) * sizeof(ExactPoint)};

  const Survey& survey = problem.survey;
  fixed += static_cast<double>(pixels) * survey.coordinates_per_pixel * sizeof(double);
  if (hardware.is_gpu) fixed += complex_bytes * static_cast<double>(partial_image_pixels(pixels));
  const double per_pulse = complex_bytes * tones + static_cast<double>(design.cells) *
                                                       design.planes() * sizeof(Slot<float>);
  for (std::int64_t most = hardware.is_gpu ? max_block_pulses : host_block_pulses;; most /= 2) {
    // Blocks of about one size, rather than a short last one.
    const std::int64_t block = pulses == 0 ? 1 : divide_up(pulses, divide_up(pulses, most));
    const double bytes = fixed + static_cast<double>(block) * per_pulse +
                         compressor_bytes(design, problem.band, hardware, block);
    // A block of more than 2 GiB gains nothing.
    if (block > 1 && bytes > fixed + 0x1p31) continue;
    if (block <= least_block || bytes <= available_bytes) return {block, bytes};
  }
}

template <typename Real>
Imager<Real>::Imager(Device& device, const Problem& problem, const Design& design,
                     std::int64_t block)
    : device_(&device),
      kernels_(make_backprojection_kernels<Real>(device)),
      sign_(problem.options.sign),
      block_(block),
      nufft_tolerance_(design.nufft_tolerance),
      tones_(device, deconvolved_tones(design, problem.band)),
      pulses_(device),
      coordinates_(device),
      points_(device),
      pixels_{.centre = problem.survey.centre(),
              .step_x = problem.survey.step_x,
              .step_y = problem.survey.step_y,
              .antenna_count = problem.survey.bistatic ? 2 : 1,
              .tiled = design.tiled},
      weighted_(device),
      slots_(device) {
  if (!design.gridding) return;
  compressor_.emplace(device, design, problem.band, sign_, block);
  fit_ = design.beta != 0 ? fit_kaiser_bessel<Real>(design.width, design.beta, design.terms)
                          : fit_lagrange<Real>(design.width);
  weighted_.resize(block * problem.band.size());
  slots_.resize(block * design.cells * design.planes());
  table_ = {slots_.data(), design.cells, design.terms, design.scale};
}

template <typename Real>
void Imager<Real>::set_pixels(const ScenePart& part) {
  if (!compressor_) {
    std::vector<ExactPoint> points(part.count);
    for (std::int64_t index = 0; index < part.count; ++index) points[index] = part.point(index);
    return set_points(points);
  }
  const Scene& scene = part.scene;
  pixels_.count = part.count;
  if (!scene.pixels.empty()) {
    coordinates_.upload(scene.pixels);
    pixels_.list = coordinates_.data();
    pixels_.columns = std::max<std::int64_t>(part.list_columns, 1);
    return;
  }
  pixels_.columns = scene.x.count;
  pixels_.first_row = part.first / scene.x.count;
  pixels_.start = Vector3{scene.x.start, scene.y.start, scene.z} - pixels_.centre;
  if (scene.heights.empty()) return;
  coordinates_.upload(scene.heights);
  pixels_.heights = coordinates_.data();
}

template <typename Real>
void Imager<Real>::set_pulses(std::span<const Pulse> pulses) {
  pulses_.upload(pulses);
}

template <typename Real>
void Imager<Real>::set_points(std::span<const ExactPoint> points) {
  points_.upload(points);
}

template <typename Real>
PhaseHistory<Real> Imager<Real>::history(std::int64_t first, std::int64_t count,
                                         const Complex* values) const {
  return {pulses_.data() + first, count, tones_.data(), tones_.size(), values, sign_};
}

template <typename Real>
Profiles<Real> Imager<Real>::fill_table(const PhaseHistory<Real>& history) {
  kernels_->weigh(history, weighted_.data());
  const Profiles<Real> profiles = compressor_->compress(weighted_.data(), history.pulse_count);
  kernels_->tabulate(profiles, fit_, table_);
  return profiles;
}

template <typename Real>
void Imager<Real>::add(std::int64_t first, std::int64_t count, const Complex* values,
                       Complex* image) {
  if (!compressor_) {
    kernels_->project_directly(history(first, count, values), points_.data(), points_.size(),
                               image);
    return;
  }
  for (std::int64_t done = 0; done < count; done += block_) {
    poll_interrupt();
    const PhaseHistory<Real> block =
        history(first + done, std::min(block_, count - done), values + done * tones_.size());
    fill_table(block);
    kernels_->project(table_, block.pulses, static_cast<int>(block.pulse_count), pixels_, image);
  }
}

template <typename Real>
Stages Imager<Real>::probe(const Complex* values) {
  if (!compressor_) return {};
  const std::int64_t count = std::min(block_, pulses_.size());
  const Profiles<Real> profiles = fill_table(history(0, count, values));
  const auto append = [&](std::vector<std::complex<double>>& to, const Complex* from,
                          std::int64_t size) {
    std::vector<Complex> numbers(size);
    device_->copy(numbers.data(), from, size * sizeof(Complex));
    device_->wait();
    to.insert(to.end(), numbers.begin(), numbers.end());
  };
  // Each backend plans a NUFFT of its own; two FFTs differ by a few roundings in each pass.
  Stages stages;
  stages.bound = 2 * nufft_tolerance_ + 32 * std::numeric_limits<Real>::epsilon();
  append(stages.weighted, weighted_.data(), count * tones_.size());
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

#include <fmt/format.h>

#include "fields/sar/library/imager.hpp"
#include "nufft/backproject.hpp"
#include "transform/staging.hpp"

namespace nufft {
namespace {

sar::Problem survey_problem(const Aperture& aperture, const Scene& scene,
                            const BackprojectionOptions& options, bool is_double) {
  sar::validate(options, is_double);
  sar::Problem problem{sar::Survey(options.skip_invalid), sar::Band(aperture.frequencies, options),
                       options};
  problem.survey.add_pixels(sar::whole_scene(scene));
  problem.survey.add_pulses(sar::whole_aperture(aperture));
  return problem;
}

std::int64_t choose_block(const Device& device, const sar::Problem& problem,
                          const sar::Design& design) {
  const auto free = static_cast<double>(device.free_bytes());
  const auto limit = static_cast<double>(problem.options.compute.memory_limit);
  const double available = limit > 0 ? std::min(limit, free) : free;
  const sar::Footprint footprint = sar::choose_footprint(
      problem, design, device.hardware(), problem.survey.pulses, problem.survey.pixels, available);
  if (footprint.bytes > available) {
    throw ResourceError(
        fmt::format("backprojecting one pulse at a time needs {}, and {} is available",
                    format_bytes(footprint.bytes), format_bytes(available)));
  }
  return footprint.block;
}

}  // namespace

template <Precision Real>
class Backprojector<Real>::State {
 public:
  State(const Aperture& aperture, const Scene& scene, const sar::Problem& problem)
      : device(open_device(problem.options.compute)),
        design(sar::choose_design(problem.survey, problem.band, problem.options, sizeof(Real) == 8,
                                  device->hardware())),
        info(sar::describe(design, problem.survey, problem.band, problem.options,
                           device->hardware())),
        pulses(problem.survey.pulses),
        tones(problem.band.size()),
        pixels(problem.survey.pixels),
        block(choose_block(*device, problem, design)),
        imager(*device, problem, design, block),
        input(*device),
        output(*device) {
    imager.set_pixels(sar::whole_scene(scene));
    imager.set_pulses(
        sar::make_pulses(sar::whole_aperture(aperture), problem.survey.centre(), problem.options));
  }

  void run(std::int64_t first, std::span<const Complex> values, std::span<Complex> image,
           bool overwrite) {
    if (std::ssize(image) != pixels) {
      throw InputError(
          fmt::format("image has {} numbers, but there are {} pixels", image.size(), pixels));
    }
    if (overlap<Complex>(values, image)) throw InputError("image shares memory with values");
    Complex* sums = output.output(image);
    const auto bytes = static_cast<std::int64_t>(image.size_bytes());
    if (overwrite) {
      device->zero(sums, bytes);
    } else if (sums != image.data()) {
      device->copy(sums, image.data(), bytes);
    }
    // A block at a time, which is all that has to be copied of samples in host memory.
    for (std::int64_t done = 0, count = std::ssize(values) / tones; done < count; done += block) {
      const std::int64_t pulse_count = std::min(block, count - done);
      imager.add(first + done, pulse_count,
                 input.input(values.subspan(done * tones, pulse_count * tones)), sums);
    }
    output.deliver();
  }

  std::unique_ptr<Device> device;
  sar::Design design;
  BackprojectionInfo info;
  std::int64_t pulses, tones, pixels, block;
  sar::Imager<Real> imager;
  Staging<Complex> input;
  Staging<Complex> output;
};

template <Precision Real>
Backprojector<Real>::Backprojector(const Aperture& aperture, const Scene& scene,
                                   const BackprojectionOptions& options)
    : state_(std::make_unique<State>(
          aperture, scene, survey_problem(aperture, scene, options, sizeof(Real) == 8))) {}
template <Precision Real>
Backprojector<Real>::Backprojector(Backprojector&&) noexcept = default;
template <Precision Real>
Backprojector<Real>& Backprojector<Real>::operator=(Backprojector&&) noexcept = default;
template <Precision Real>
Backprojector<Real>::~Backprojector() = default;

template <Precision Real>
void Backprojector<Real>::form_image(std::span<const Complex> values, std::span<Complex> image) {
  if (std::ssize(values) != state_->pulses * state_->tones) {
    throw InputError(fmt::format("values has {} numbers, but there are {} pulses of {} frequencies",
                                 values.size(), state_->pulses, state_->tones));
  }
  state_->run(0, values, image, true);
}

template <Precision Real>
void Backprojector<Real>::add_pulses(std::int64_t first_pulse, std::span<const Complex> values,
                                     std::span<Complex> image) {
  const std::int64_t count = std::ssize(values) / state_->tones;
  if (std::ssize(values) % state_->tones != 0) {
    throw InputError(
        fmt::format("values has {} numbers, which is no multiple of the {} frequencies",
                    values.size(), state_->tones));
  }
  if (first_pulse < 0 || first_pulse > state_->pulses - count) {
    throw InputError(
        fmt::format("values holds {} pulses from first_pulse {}, but the aperture has {}", count,
                    first_pulse, state_->pulses));
  }
  state_->run(first_pulse, values, image, false);
}

template <Precision Real>
BackprojectionInfo Backprojector<Real>::info() const {
  BackprojectionInfo info = state_->info;
  info.memory_bytes = state_->device->held_bytes();
  return info;
}

template class Backprojector<float>;
template class Backprojector<double>;

}  // namespace nufft

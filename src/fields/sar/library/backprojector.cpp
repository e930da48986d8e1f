#include <fmt/format.h>

#include "backend/budget.hpp"
#include "core/thread_pool.hpp"
#include "fields/sar/library/autofocus.hpp"
#include "nufft/backproject.hpp"
#include "transform/staging.hpp"

namespace nufft {
namespace {

/// What a Backprojector is given, checked, and in the forms that the library takes.
struct Given {
  Given(const Aperture& given_aperture, const Scene& given_scene,
        const BackprojectionOptions& options, const BackprojectionDetails& details)
      : scene(sar::whole_scene(given_scene)),
        aperture(sar::whole_aperture(given_aperture)),
        first_frequencies(given_aperture.frequencies) {
    if (details.pixel_columns < 1 || scene.count % details.pixel_columns != 0) {
      throw InputError(fmt::format("pixel_columns is {}, but there are {} pixels",
                                   details.pixel_columns, scene.count));
    }
    scene.list_columns = details.pixel_columns;
    if (!details.dwell.empty()) read_dwell(details.dwell);
    if (!details.pulse_frequencies.empty())
      read_frequencies(details.pulse_frequencies, options.frequency_model);
  }

  void read_dwell(std::span<const std::int32_t> numbers) {
    if (std::ssize(numbers) != 2 * scene.count) {
      throw InputError(fmt::format("dwell has {} numbers, but needs {}: 2 for each pixel",
                                   numbers.size(), 2 * scene.count));
    }
    for (std::size_t index = 0; index < numbers.size(); index += 2)
      dwell.push_back({numbers[index], numbers[index + 1]});
    scene.dwell = dwell;
  }

  void read_frequencies(std::span<const double> numbers, FrequencyModel model) {
    if (!first_frequencies.empty())
      throw InputError("pulse_frequencies stands in place of frequencies; give one or the other");
    if (aperture.count() == 0 || std::ssize(numbers) % aperture.count() != 0) {
      throw InputError(
          fmt::format("pulse_frequencies has {} numbers, which is no multiple of the {} pulses",
                      numbers.size(), aperture.count()));
    }
    sar::validate_frequencies(numbers, "frequencies");
    const std::int64_t tones = std::ssize(numbers) / aperture.count();
    frequencies.assign(numbers.begin(), numbers.end());
    sar::apply_frequency_model(frequencies, tones, model);
    first_frequencies = numbers.first(tones);
  }

  sar::ScenePart scene;
  sar::AperturePart aperture;
  std::span<const double> first_frequencies;
  std::vector<double> frequencies;  ///< [pulses, tones], where the band varies.
  std::vector<Dwell> dwell;
};

sar::Problem survey_problem(const Given& given, const BackprojectionOptions& options,
                            BackprojectionMethod method) {
  sar::Problem problem{sar::Survey(options.skip_invalid),
                       sar::Band(given.first_frequencies, options), options, method};
  if (!given.frequencies.empty()) problem.band.include(given.frequencies);
  problem.survey.add_pixels(given.scene, threads_or_default(options.compute.threads));
  problem.survey.add_pulses(given.aperture);
  return problem;
}

/// The plan, and how many pulses in host memory are copied at a time. The factorised method needs
/// many, and may spend a quarter of the memory on them.
std::pair<sar::ImagingPlan, std::int64_t> choose_layout(const Device& device,
                                                        const sar::Problem& problem,
                                                        bool is_double) {
  const double available = available_bytes(device, problem.options.compute);
  const double pulse_bytes = static_cast<double>(problem.band.size()) * (is_double ? 16 : 8);
  const auto all = static_cast<double>(std::max<std::int64_t>(problem.survey.pulses, 1));
  const double part =
      device.is_gpu() ? std::clamp(std::floor(available / 4 / pulse_bytes), 1.0, all) : all;
  const double left = available - (device.is_gpu() ? part * pulse_bytes : 0);
  const sar::ImagingPlan plan = sar::choose_plan(
      problem, is_double, device.hardware(),
      {.pulses = problem.survey.pulses, .pixels = problem.survey.pixels, .available_bytes = left});
  if (plan.footprint.bytes > left) {
    throw ResourceError(
        fmt::format("backprojecting one pulse at a time needs {}, and {} is available",
                    format_bytes(plan.footprint.bytes), format_bytes(left)));
  }
  const auto most = static_cast<std::int64_t>(part);
  return {plan, plan.footprint.merge_bytes > 0 ? most : std::min(most, plan.footprint.block)};
}

}  // namespace

template <Precision Real>
class Backprojector<Real>::State {
 public:
  State(Given given, const BackprojectionOptions& options, BackprojectionMethod method)
      : problem(survey_problem(given, options, method)),
        device(open_device(options.compute)),
        layout(choose_layout(*device, problem, sizeof(Real) == 8)),
        pulses(sar::make_pulses(given.aperture, problem.survey.centre(), options)),
        frequencies(std::move(given.frequencies)),
        imager(*device, problem, plan.design, plan.footprint),
        samples(*device),
        pixels(*device) {
    imager.set_pixels(given.scene);
    give_all_pulses();
  }

  void give_all_pulses() {
    imager.set_pulses(pulses);
    imager.set_frequencies(frequencies);
  }

  [[nodiscard]] std::int64_t tones() const { return problem.band.size(); }

  void require_all_pulses(std::span<const Complex> values) const {
    if (std::ssize(values) == std::ssize(pulses) * tones()) return;
    throw InputError(fmt::format("values has {} numbers, but there are {} pulses of {} frequencies",
                                 values.size(), pulses.size(), tones()));
  }

  void require_image(std::span<const Complex> image, std::span<const Complex> values) const {
    if (std::ssize(image) != problem.survey.pixels) {
      throw InputError(fmt::format("image has {} numbers, but there are {} pixels", image.size(),
                                   problem.survey.pixels));
    }
    if (overlap(values, image)) throw InputError("image shares memory with values");
  }

  /// Calls `work(first, count, part)` for parts of the values. Those in the device's memory are
  /// one.
  template <typename Number, typename Work>
  void for_each_part(std::span<Number> values, const Work& work) {
    const std::int64_t count = std::ssize(values) / tones();
    const std::int64_t most = samples.serves_in_place(values) ? count : part_pulses;
    for (std::int64_t first = 0; first < count; first += most) {
      const std::int64_t own = std::min(most, count - first);
      work(first, own, values.subspan(first * tones(), own * tones()));
    }
  }

  void add(std::int64_t first_pulse, std::span<const Complex> values, std::span<Complex> image,
           bool overwrite) {
    require_image(image, values);
    Complex* sums = pixels.output(image);
    const auto bytes = static_cast<std::int64_t>(image.size_bytes());
    if (overwrite) {
      device->zero(sums, bytes);
    } else if (sums != image.data()) {
      device->copy(sums, image.data(), bytes);
    }
    factorised_pulses = 0;
    for_each_part(values, [&](std::int64_t first, std::int64_t count, auto part) {
      factorised_pulses += imager.add(first_pulse + first, count, samples.input(part), sums);
    });
    pixels.deliver();
  }

  sar::Problem problem;
  std::unique_ptr<Device> device;
  std::pair<sar::ImagingPlan, std::int64_t> layout;
  const sar::ImagingPlan& plan = layout.first;
  const std::int64_t part_pulses = layout.second;
  std::vector<Pulse> pulses;
  std::vector<double> frequencies;
  sar::Imager<Real> imager;
  Staging<Complex> samples, pixels;
  std::int64_t factorised_pulses = 0;
};

template <Precision Real>
Backprojector<Real>::Backprojector(const Aperture& aperture, const Scene& scene,
                                   const BackprojectionOptions& options)
    : Backprojector(aperture, scene, options, {}) {}

template <Precision Real>
Backprojector<Real>::Backprojector(const Aperture& aperture, const Scene& scene,
                                   const BackprojectionOptions& options,
                                   const BackprojectionDetails& details) {
  sar::validate(options, sizeof(Real) == 8);
  state_ =
      std::make_unique<State>(Given(aperture, scene, options, details), options, details.method);
}

template <Precision Real>
Backprojector<Real>::Backprojector(Backprojector&&) noexcept = default;
template <Precision Real>
Backprojector<Real>& Backprojector<Real>::operator=(Backprojector&&) noexcept = default;
template <Precision Real>
Backprojector<Real>::~Backprojector() = default;

template <Precision Real>
void Backprojector<Real>::form_image(std::span<const Complex> values, std::span<Complex> image) {
  state_->require_all_pulses(values);
  state_->add(0, values, image, true);
}

template <Precision Real>
void Backprojector<Real>::add_pulses(std::int64_t first_pulse, std::span<const Complex> values,
                                     std::span<Complex> image) {
  const std::int64_t count = std::ssize(values) / state_->tones();
  if (std::ssize(values) % state_->tones() != 0) {
    throw InputError(
        fmt::format("values has {} numbers, which is no multiple of the {} frequencies",
                    values.size(), state_->tones()));
  }
  if (first_pulse < 0 || first_pulse > std::ssize(state_->pulses) - count) {
    throw InputError(
        fmt::format("values holds {} pulses from first_pulse {}, but the aperture has {}", count,
                    first_pulse, state_->pulses.size()));
  }
  state_->add(first_pulse, values, image, false);
}

template <Precision Real>
void Backprojector<Real>::project(std::span<const Complex> image, std::span<Complex> values) {
  State& state = *state_;
  state.require_all_pulses(values);
  state.require_image(image, values);
  const Complex* pixels = state.pixels.input(image);
  state.for_each_part(values, [&](std::int64_t first, std::int64_t count, std::span<Complex> part) {
    state.imager.project(first, count, pixels, state.samples.output(part));
    state.samples.deliver();
  });
}

template <Precision Real>
void Backprojector<Real>::set_phase_correction(std::span<const double> radians) {
  std::vector<Pulse>& pulses = state_->pulses;
  if (!radians.empty() && radians.size() != pulses.size()) {
    throw InputError(
        fmt::format("phase_correction has {} numbers, but needs {}: one for each pulse",
                    radians.size(), pulses.size()));
  }
  for (std::size_t pulse = 0; pulse < radians.size(); ++pulse) {
    if (pulses[pulse].amplitude == 0 || is_valid_length(radians[pulse])) continue;
    throw InputError(fmt::format("phase_correction holds {} for pulse {}; {}", radians[pulse],
                                 pulse, sar::what_is_valid));
  }
  for (std::size_t pulse = 0; pulse < pulses.size(); ++pulse) {
    const bool has_none = radians.empty() || pulses[pulse].amplitude == 0;
    pulses[pulse].turns = has_none ? 0 : fractional_turns(radians[pulse], cycles_per_radian);
  }
  state_->imager.set_pulses(pulses);
}

template <Precision Real>
std::vector<double> Backprojector<Real>::autofocus(std::span<const Complex> values) {
  State& state = *state_;
  state.require_all_pulses(values);
  const auto read = [&](std::int64_t first, std::int64_t count) {
    const std::int64_t tones = state.tones();
    if (!state.frequencies.empty())
      state.imager.set_frequencies(
          std::span(state.frequencies).subspan(first * tones, count * tones));
    return state.samples.input(values.subspan(first * tones, count * tones));
  };
  std::vector<double> radians;
  try {
    radians = sar::find_phase_correction<Real>(state.imager, state.pulses, state.part_pulses, read);
  } catch (...) {
    state.give_all_pulses();
    throw;
  }
  state.give_all_pulses();
  set_phase_correction(radians);
  return radians;
}

template <Precision Real>
std::vector<double> Backprojector<Real>::position_gradient(std::span<const Complex> values,
                                                           std::span<const Complex> weights) {
  State& state = *state_;
  state.require_all_pulses(values);
  state.require_image(weights, {});
  const Complex* pixels = state.pixels.input(weights);
  std::vector<double> gradient;
  state.for_each_part(values, [&](std::int64_t first, std::int64_t count, auto part) {
    const std::vector<double> own =
        state.imager.position_gradient(first, count, state.samples.input(part), pixels);
    gradient.insert(gradient.end(), own.begin(), own.end());
  });
  return gradient;
}

template <Precision Real>
BackprojectionInfo Backprojector<Real>::info() const {
  const sar::Problem& problem = state_->problem;
  BackprojectionInfo info = sar::describe(state_->plan.design, problem.survey, problem.band,
                                          problem.options, state_->device->hardware());
  info.memory_bytes = state_->device->held_bytes();
  return info;
}

template <Precision Real>
std::int64_t Backprojector<Real>::factorised_pulses() const {
  return state_->factorised_pulses;
}

template class Backprojector<float>;
template class Backprojector<double>;

}  // namespace nufft

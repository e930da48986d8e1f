// The C interface: SAR backprojection.

#include "nufft/backproject.hpp"

#include "bindings/c/options.hpp"

using namespace nufft;
using namespace nufft::c;

struct nufft_backprojector {
  EitherPrecision<Backprojector> typed;
  std::int64_t pulses = 0;
  std::int64_t frequencies = 0;
  std::int64_t pixels = 0;
};

namespace {

static_assert(static_cast<int>(Taper::hann) == NUFFT_HANN &&
              static_cast<int>(Taper::hamming) == NUFFT_HAMMING &&
              static_cast<int>(Taper::taylor) == NUFFT_TAYLOR &&
              static_cast<int>(Interpolation::nearest) == NUFFT_NEAREST &&
              static_cast<int>(Interpolation::linear) == NUFFT_LINEAR &&
              static_cast<int>(Interpolation::cubic) == NUFFT_CUBIC);

nufft_backprojection default_backprojection() {
  const BackprojectionOptions defaults;
  nufft_backprojection result{};
  result.x.step = result.y.step = ImageAxis{}.step;
  result.precision = NUFFT_DOUBLE;
  result.sign = defaults.sign;
  result.tolerance = defaults.tolerance;
  result.scale = defaults.scale;
  return result;
}

Aperture aperture_of(const nufft_backprojection& given) {
  const std::int64_t pulses = given.pulse_count;
  return {array<const double>(given.frequencies, {given.frequency_count}, "frequencies"),
          array<const double>(given.positions, {pulses, 3}, "positions"),
          optional_array<const double>(given.receiver_positions, {pulses, 3}, "receiver_positions"),
          optional_array<const double>(given.reference_range, {pulses}, "reference_range"),
          optional_array<const double>(given.range_correction, {pulses}, "range_correction"),
          optional_array<const double>(given.phase_correction, {pulses}, "phase_correction")};
}

Scene scene_of(const nufft_backprojection& given) {
  return {{given.x.start, given.x.step, given.x.count},
          {given.y.start, given.y.step, given.y.count},
          given.z,
          optional_array<const double>(given.heights, {given.y.count, given.x.count}, "heights"),
          array<const double>(given.pixels, {given.pixel_count, 3}, "pixels")};
}

BackprojectionOptions options_of(const nufft_backprojection& given) {
  const auto taper = [](int name) {
    return static_cast<Taper>(within(name, 0, NUFFT_TAYLOR, "taper"));
  };
  return {.tolerance = given.tolerance,
          .sign = given.sign,
          .scale = given.scale,
          .frequency_model =
              given.uniform_frequencies != 0 ? FrequencyModel::uniform : FrequencyModel::stored,
          .taper = {taper(given.taper[0]), taper(given.taper[1])},
          .interpolation = static_cast<Interpolation>(
              within(given.interpolation, 0, NUFFT_CUBIC, "interpolation")),
          .skip_invalid = given.skip_invalid != 0,
          .width = given.width,
          .oversampling = given.oversampling,
          .compute = compute_of(given)};
}

}  // namespace

nufft_status nufft_default_backprojection(nufft_backprojection* job, int64_t size) {
  return guarded([&] { write_struct(default_backprojection(), job, size, "job"); });
}

nufft_status nufft_backprojector_create(const nufft_backprojection* job,
                                        nufft_backprojector** plan) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    const nufft_backprojection given = read_struct(job, default_backprojection(), "job");
    *plan = new nufft_backprojector{
        make_in_precision<Backprojector>(given.precision, aperture_of(given), scene_of(given),
                                         options_of(given)),
        given.pulse_count, given.frequency_count,
        given.pixel_count > 0 ? given.pixel_count
                              : checked_product({given.y.count, given.x.count}, "the image")};
  });
}

void nufft_backprojector_destroy(nufft_backprojector* plan) { delete plan; }

nufft_status nufft_form_image(nufft_backprojector* plan, const void* values, void* image) {
  return with_plan(plan, [&]<typename Real>(Backprojector<Real>& typed) {
    typed.form_image(
        array<const std::complex<Real>>(values, {plan->pulses, plan->frequencies}, "values"),
        array<std::complex<Real>>(image, {plan->pixels}, "image"));
  });
}

nufft_status nufft_add_pulses(nufft_backprojector* plan, int64_t first_pulse, int64_t pulses,
                              const void* values, void* image) {
  return with_plan(plan, [&]<typename Real>(Backprojector<Real>& typed) {
    typed.add_pulses(first_pulse,
                     array<const std::complex<Real>>(values, {pulses, plan->frequencies}, "values"),
                     array<std::complex<Real>>(image, {plan->pixels}, "image"));
  });
}

nufft_status nufft_backprojector_get_info(const nufft_backprojector* plan,
                                          nufft_backprojection_info* info, int64_t size) {
  return with_plan(plan, [&](const auto& typed) {
    const BackprojectionInfo found = typed.info();
    write_struct<nufft_backprojection_info>({.size = size,
                                             .backend = static_cast<int>(found.backend),
                                             .gridding = found.gridding ? 1 : 0,
                                             .width = found.width,
                                             .ambiguous = found.ambiguous ? 1 : 0,
                                             .oversampling = found.oversampling,
                                             .beta = found.beta,
                                             .predicted_error = found.predicted_error,
                                             .unambiguous_range = found.unambiguous_range,
                                             .skipped_pulses = found.skipped_pulses,
                                             .skipped_pixels = found.skipped_pixels,
                                             .memory_bytes = found.memory_bytes},
                                            info, size, "info");
  });
}

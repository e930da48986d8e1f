#include "fields/sar/library/range_compressor.hpp"

#include <limits>

#include "math/kaiser_bessel.hpp"
#include "plan/cost_model.hpp"
#include "plan/planner.hpp"

namespace nufft::sar {
namespace {

/// Where a tone lies in the spectrum of the profiles.
double cycles_per_cell(const Design& design, const Band& band, std::int64_t tone) {
  if (design.period != 0) {
    const std::int64_t mode = tone - band.size() / 2;
    return static_cast<double>(mode) / static_cast<double>(design.period);
  }
  const DoubleDouble hertz = band.tones[tone].hertz;
  const double offset = hertz.high - design.carrier.high + hertz.low;
  return offset * 2 / speed_of_light / design.scale.cells_per_metre;
}

GridPlan fft_plan(const Design& design, const Band& band, int sign) {
  // Synthesis takes the sign opposite to the plan's, and falling frequencies turn it again.
  GridPlan plan{.dimensions = 1, .width = min_width, .sign = band.step > 0 ? -sign : sign};
  plan.axes[0] = {.modes = band.size(), .cells = design.period};
  return plan;
}

Options nufft_options(const Design& design, const Band& band, int sign, std::int64_t block) {
  return {.modes = {design.samples()},
          .tolerance = design.nufft_tolerance,
          .strict = true,
          .sign = sign,
          .units = Units::cycles,
          .batch = block,
          .expected_points = band.size()};
}

}  // namespace

std::vector<Tone> deconvolved_tones(const Design& design, const Band& band) {
  std::vector<Tone> tones = band.tones;
  for (std::int64_t tone = 0; tone < band.size() && design.beta != 0; ++tone) {
    tones[tone].weight /=
        window_transform(cycles_per_cell(design, band, tone), design.width, design.beta);
  }
  return tones;
}

double compressor_bytes(const Design& design, const Band& band, const Hardware& hardware,
                        std::int64_t block) {
  const Workload workload{.is_double = design.is_double, .points = band.size(), .batch = block};
  const auto bytes_per_sample = static_cast<double>(block * workload.complex_bytes());
  if (design.period != 0) {
    // The FFT's scratch is at most another copy.
    const GridLayout layout =
        cost_model(hardware).layout(fft_plan(design, band, 1), design.is_double);
    return 2 * bytes_per_sample * static_cast<double>(layout.grid_pitch);
  }
  return bytes_per_sample * static_cast<double>(design.samples()) +
         nufft::choose_design(nufft_options(design, band, 1, block), workload, hardware,
                              std::numeric_limits<double>::infinity())
             .memory_bytes;
}

template <typename Real>
RangeCompressor<Real>::RangeCompressor(Device& device, const Design& design, const Band& band,
                                       int sign, std::int64_t block)
    : device_(&device), samples_(device), scratch_(device) {
  if (design.period != 0) {
    make_fft(design, band, sign);
    scratch_.resize(spectrum_->prepare(block));
  } else {
    std::vector<double> points(band.size());
    for (std::int64_t tone = 0; tone < band.size(); ++tone) {
      points[tone] = cycles_per_cell(design, band, tone);
    }
    transform_.emplace(device, nufft_options(design, band, sign, block));
    transform_->set_points(Points::interleaved(points.data(), band.size(), 1));
    profiles_.pitch = design.samples();
    profiles_.period = static_cast<std::int32_t>(design.samples());
  }
  samples_.resize(block * profiles_.pitch);
  profiles_.samples = samples_.data();
  profiles_.count = block;
}

template <typename Real>
void RangeCompressor<Real>::make_fft(const Design& design, const Band& band, int sign) {
  const GridPlan plan = fft_plan(design, band, sign);
  const Deconvolution<Real> none{std::vector<Real>(band.size() / 2 + 1, 1), {1}, {1}};
  spectrum_ = make_spectrum<Real>(*device_, plan, none);
  profiles_.pitch = cost_model(device_->hardware()).layout(plan, design.is_double).grid_pitch;
  profiles_.period = static_cast<std::int32_t>(design.period);
  // The FFT leaves the centre of the scene at sample 0, and the table starts half its length
  // before.
  profiles_.shift = static_cast<std::int32_t>(
      (design.period - design.samples() / 2 % design.period) % design.period);
}

template <typename Real>
Profiles<Real> RangeCompressor<Real>::compress(const Complex* weighted, std::int64_t pulses) {
  if (transform_) {
    transform_->type1(weighted, samples_.data(), pulses);
  } else {
    if (pulses != profiles_.count) scratch_.resize(spectrum_->prepare(pulses));
    spectrum_->pad(weighted, samples_.data(), pulses);
    spectrum_->synthesise(samples_.data(), pulses, scratch_.data());
  }
  profiles_.count = pulses;
  return profiles_;
}

template class RangeCompressor<float>;
template class RangeCompressor<double>;

}  // namespace nufft::sar

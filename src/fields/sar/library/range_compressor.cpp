#include "fields/sar/library/range_compressor.hpp"

#include <limits>

#include "backend/vector_work.hpp"
#include "nufft/i0.hpp"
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
          .batch = band.varies ? 1 : block,
          .expected_points = band.size()};
}

}  // namespace

double compressor_bytes(const Design& design, const Band& band, const Hardware& hardware,
                        std::int64_t block) {
  const Workload workload{.is_double = design.is_double,
                          .points = band.size(),
                          .sets = band.varies ? block : 1,
                          .batch = band.varies ? 1 : block};
  const auto bytes_per_sample = static_cast<double>(block * workload.complex_bytes());
  const double bytes_per_tone = sizeof(Tone) + bytes_per_sample +
                                static_cast<double>(band.varies ? block * sizeof(double) : 0);
  const double tone_bytes = bytes_per_tone * static_cast<double>(band.size());
  if (design.period != 0) {
    // The FFT's scratch is at most another copy.
    const GridLayout layout =
        cost_model(hardware).layout(fft_plan(design, band, 1), design.is_double);
    return tone_bytes + 2 * bytes_per_sample * static_cast<double>(layout.grid_pitch);
  }
  return tone_bytes + bytes_per_sample * static_cast<double>(design.samples()) +
         nufft::choose_design(nufft_options(design, band, 1, block), workload, hardware,
                              std::numeric_limits<double>::infinity())
             .memory_bytes;
}

template <typename Real>
RangeCompressor<Real>::RangeCompressor(Device& device, const Design& design, const Band& band,
                                       int sign, std::int64_t block, const WindowPasses& shifts)
    : device_(&device),
      sign_(sign),
      cells_{design.width, design.beta, design.beta != 0 ? 1 : 0, i0(design.beta)},
      shifts_(shifts),
      placing_{nullptr, design.carrier.high, 2 / speed_of_light / design.scale.cells_per_metre,
               nullptr},
      tones_(device),
      places_(device, band.varies ? block * band.size() : 0),
      weighted_(device, block * band.size()),
      samples_(device),
      scratch_(device) {
  std::vector<Tone> tones = band.tones;
  for (std::int64_t tone = 0; tone < band.size() && !band.varies; ++tone) {
    const double place = cycles_per_cell(design, band, tone);
    tones[tone].weight /= cells_.gain(place) * shifts_.gain(place);
  }
  tones_.upload(tones);
  if (design.period != 0) {
    make_fft(design, band);
    scratch_.resize(spectrum_->prepare(block));
  } else {
    make_nufft(design, band, block);
  }
  samples_.resize(block * profiles_.pitch);
  profiles_.samples = samples_.data();
  profiles_.count = block;
}

template <typename Real>
void RangeCompressor<Real>::make_fft(const Design& design, const Band& band) {
  const GridPlan plan = fft_plan(design, band, sign_);
  spectrum_ = make_spectrum<Real>(*device_, plan, no_deconvolution<Real>(plan));
  profiles_.pitch = cost_model(device_->hardware()).layout(plan, design.is_double).grid_pitch;
  profiles_.period = static_cast<std::int32_t>(design.period);
  // The FFT leaves the centre of the scene at sample 0, and the table starts half its length
  // before.
  profiles_.shift = static_cast<std::int32_t>(
      (design.period - design.samples() / 2 % design.period) % design.period);
}

template <typename Real>
void RangeCompressor<Real>::make_nufft(const Design& design, const Band& band, std::int64_t block) {
  transform_.emplace(*device_, nufft_options(design, band, sign_, block));
  profiles_.pitch = design.samples();
  profiles_.period = static_cast<std::int32_t>(design.samples());
  if (band.varies) return;
  std::vector<double> points(band.size());
  for (std::int64_t tone = 0; tone < band.size(); ++tone) {
    points[tone] = cycles_per_cell(design, band, tone);
  }
  transform_->set_points(Points::interleaved(points.data(), band.size(), 1));
}

/// Where the band varies, each pulse is a set of points of its own.
template <typename Real>
void RangeCompressor<Real>::prepare(const PulseBlock& block) {
  if (spectrum_ && block.count != profiles_.count) scratch_.resize(spectrum_->prepare(block.count));
  profiles_.count = block.count;
  if (places_.empty()) return;
  placing_.frequencies = block.frequencies;
  placing_.places = places_.data();
  VectorWork(*device_).apply(1, block.count * tones_.size(), placing_);
  transform_->set_points(Points::interleaved(places_.data(), tones_.size(), 1, block.count));
}

template <typename Real>
void RangeCompressor<Real>::deconvolve_varying(const PulseBlock& block) {
  if (places_.empty()) return;
  VectorWork(*device_).apply(
      1, block.count * tones_.size(),
      DeconvolveSamples<Real>{places_.data(), cells_, shifts_, weighted_.data()});
}

template <typename Real>
Profiles<Real> RangeCompressor<Real>::compress(BackprojectionKernels<Real>& kernels,
                                               const PulseBlock& block, const Complex* values) {
  prepare(block);
  kernels.weigh(block.history(tones_, values, sign_), weighted_.data());
  deconvolve_varying(block);
  if (transform_) {
    transform_->type1(weighted_.data(), samples_.data(), places_.empty() ? block.count : 1);
  } else {
    spectrum_->pad(weighted_.data(), samples_.data(), block.count);
    spectrum_->synthesise(samples_.data(), block.count, scratch_.data());
  }
  return profiles_;
}

template <typename Real>
void RangeCompressor<Real>::expand(const RangeTable<Real>& table, const CellFit<Real>& fit,
                                   const PulseBlock& block, Complex* values) {
  prepare(block);
  const VectorWork work(*device_);
  work.apply(block.count, profiles_.period,
             UntabulateCells<Real>{table, fit, profiles_, samples_.data()});
  if (transform_) {
    transform_->type2(samples_.data(), weighted_.data(), places_.empty() ? block.count : 1);
  } else {
    spectrum_->analyse(samples_.data(), block.count, scratch_.data());
    spectrum_->crop(samples_.data(), weighted_.data(), block.count);
  }
  deconvolve_varying(block);
  work.apply(block.count, tones_.size(),
             UnweighSamples<Real>{block.history<Real>(tones_, weighted_.data(), sign_), values});
}

template class RangeCompressor<float>;
template class RangeCompressor<double>;

}  // namespace nufft::sar

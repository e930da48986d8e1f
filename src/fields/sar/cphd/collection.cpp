#include "fields/sar/cphd/collection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/text.hpp"
#include "io/flat_arrays.hpp"

namespace nufft::sar::cphd {
namespace {

using Records = std::shared_ptr<const std::vector<PulseRecord>>;

/// A pulse on the very edge of a dwell belongs to it, whatever rounding says.
constexpr double dwell_slack_seconds = 1e-9;

io::ArrayPointer stored_samples(const Metadata& metadata, const Channel& channel) {
  if (!metadata.obstacle.empty())
    throw InputError(fmt::format("{} {}", metadata.file.string(), metadata.obstacle));
  return io::array_in_file(
      metadata.file, channel.signal_offset,
      {.name = fmt::format("{}:/{}", metadata.file.string(), printable(channel.name)),
       .shape = {channel.vectors, channel.samples},
       .files = {metadata.file}},
      metadata.encoding);
}

/// The stored samples from `first_sample` on, scaled, and cleared outside each pulse's band.
class ScaledSamples final : public io::Array {
 public:
  ScaledSamples(io::ArrayInfo info, io::ArrayPointer stored, Records pulses,
                std::int64_t first_sample)
      : Array(std::move(info)),
        stored_(std::move(stored)),
        pulses_(std::move(pulses)),
        first_sample_(first_sample) {}

 private:
  template <typename Real>
  void read_as(const io::Block& block, std::complex<Real>* out) const {
    const std::int64_t first = first_sample_ + block.start[1], count = block.count[1];
    stored_->read({block.start[0], first}, block.count, std::span(out, block.size()));
    for (const PulseRecord& pulse : std::span(*pulses_).subspan(block.start[0], block.count[0])) {
      for (std::int64_t sample = first; sample < first + count; ++sample, ++out) {
        const bool counts =
            pulse.is_used && sample >= pulse.first_sample && sample < pulse.end_sample;
        *out = counts ? std::complex<Real>(std::complex<double>(*out) * pulse.scale) : 0;
      }
    }
  }

  void read_block(const io::Block& block, io::Element element, std::byte* out) const override {
    if (element.is_double) return read_as(block, reinterpret_cast<std::complex<double>*>(out));
    read_as(block, reinterpret_cast<std::complex<float>*>(out));
  }

  io::ArrayPointer stored_;
  Records pulses_;
  std::int64_t first_sample_;
};

double hertz_of(const PulseRecord& pulse, std::int64_t sample) {
  return pulse.first_hertz + pulse.step_hertz * static_cast<double>(sample);
}

const PulseRecord& first_used(const std::vector<PulseRecord>& pulses) {
  return *std::ranges::find(pulses, true, &PulseRecord::is_used);
}

/// SC0 + n SCSS. A pulse that is not used has the frequencies of one that is.
class SampleFrequencies final : public io::Array {
 public:
  SampleFrequencies(io::ArrayInfo info, Records pulses, std::int64_t first_sample)
      : Array(std::move(info)),
        pulses_(std::move(pulses)),
        stand_in_(first_used(*pulses_)),
        first_sample_(first_sample) {}

 private:
  void read_block(const io::Block& block, io::Element element, std::byte* out) const override {
    if (!element.is_double) throw std::logic_error("frequencies are read in double");
    auto* hertz = reinterpret_cast<double*>(out);
    for (const PulseRecord& pulse : std::span(*pulses_).subspan(block.start[0], block.count[0])) {
      for (std::int64_t sample = 0; sample < block.count[1]; ++sample) {
        *hertz++ =
            hertz_of(pulse.is_used ? pulse : stand_in_, first_sample_ + block.start[1] + sample);
      }
    }
  }

  Records pulses_;
  PulseRecord stand_in_;
  std::int64_t first_sample_;
};

/// The words of one vector's parameters, read as doubles.
struct Words {
  const double* words;
  const Metadata& metadata;

  double operator()(const std::string& name, int part = 0) const {
    return words[metadata.first_words.at(name) + part];
  }
  [[nodiscard]] Vector3 position(const std::string& name) const {
    return {(*this)(name), (*this)(name, 1), (*this)(name, 2)};
  }
};

PulseRecord read_record(const Words& words, std::int64_t samples) {
  PulseRecord pulse{words.position("TxPos"), words.position("RcvPos"), words.position("SRPPos")};
  const double out = length(pulse.transmitter - pulse.reference_point),
               back = length(pulse.receiver - pulse.reference_point);
  pulse.time = words("TxTime") + (words("RcvTime") - words("TxTime")) * out / (out + back);
  pulse.first_hertz = words("SC0");
  pulse.step_hertz = words("SCSS");
  if (words.metadata.first_words.contains("AmpSF")) pulse.scale = words("AmpSF");
  // SIGNAL is an integer, and its bits are all 0 or not whichever way they are read.
  const bool has_signal = !words.metadata.first_words.contains("SIGNAL") ||
                          std::bit_cast<std::uint64_t>(words("SIGNAL")) != 0;
  const double lowest = (words("FX1") - pulse.first_hertz) / pulse.step_hertz,
               highest = (words("FX2") - pulse.first_hertz) / pulse.step_hertz;
  pulse.is_used = has_signal && is_valid_length(out + back) && pulse.step_hertz > 0 &&
                  std::isfinite(pulse.time + pulse.scale + lowest + highest + pulse.step_hertz);
  if (!pulse.is_used) return pulse;
  // A sample stands for half a step each way.
  const auto within = [&](double sample) {
    return static_cast<std::int32_t>(std::clamp(sample, 0.0, static_cast<double>(samples)));
  };
  pulse.first_sample = within(std::ceil(lowest - 0.5));
  pulse.end_sample = within(std::floor(highest + 0.5) + 1);
  pulse.is_used = pulse.first_sample < pulse.end_sample;
  return pulse;
}

io::FileListing list_channels(const std::filesystem::path& file) {
  const Metadata metadata = Metadata::read(file);
  io::FileListing listing{.format = "CPHD " + metadata.version};
  for (const Channel& channel : metadata.channels) {
    listing.datasets.push_back({.dataset = "/" + channel.name,
                                .shape = Shape{channel.vectors, channel.samples},
                                .type = metadata.encoding.name(),
                                .problem = metadata.obstacle,
                                .is_complex = true});
    if (channel.name == metadata.reference_channel)
      listing.datasets.back().notes = {"the reference channel"};
  }
  return listing;
}

}  // namespace

const io::Format format{
    .name = "CPHD",
    .recognises = [](const std::filesystem::path&,
                     std::string_view start) { return start.starts_with("CPHD/"); },
    .open =
        [](const io::DatasetPath& path) {
          const Metadata metadata = Metadata::read(path.file);
          return stored_samples(
              metadata, metadata.channel(path.dataset.empty() ? "" : path.dataset.substr(1)));
        },
    .list = list_channels};

Collection::Collection(const std::filesystem::path& file, const std::string& channel,
                       bool applies_dwell)
    : metadata_(Metadata::read(file)),
      channel_(metadata_.channel(channel)),
      pulses_(std::make_shared<std::vector<PulseRecord>>()),
      samples_(channel_.samples) {
  stored_samples(metadata_, channel_);
  notes.push_back(fmt::format("CPHD {}, channel \"{}\" of {}", metadata_.version,
                              printable(channel_.name), metadata_.channels.size()));
  read_pulses();
  if (applies_dwell) apply_dwell();
}

void Collection::read_pulses() {
  const std::int64_t length = metadata_.parameter_words;
  const io::ArrayPointer stored =
      io::array_in_file(metadata_.file, channel_.parameter_offset,
                        {.name = metadata_.file.string(), .shape = {channel_.vectors, length}},
                        {io::NumberKind::floating, 8, true, false});
  const std::int64_t step = io::slab_bytes / 8 / length;
  std::vector<double> numbers;
  double doppler_turns = 0;
  for (std::int64_t first = 0; first < channel_.vectors; first += step) {
    const std::int64_t count = std::min(step, channel_.vectors - first);
    numbers.resize(count * length);
    stored->read({first, 0}, {count, length}, std::span(numbers));
    for (std::int64_t pulse = 0; pulse < count; ++pulse) {
      const Words words{&numbers[pulse * length], metadata_};
      if (!pulses_->emplace_back(read_record(words, channel_.samples)).is_used) continue;
      const double delay = std::max(std::fabs(words("TOA1")), std::fabs(words("TOA2")));
      doppler_turns = std::max(doppler_turns, std::fabs(words("aFDOP") * words("FX2") * delay));
    }
  }
  const std::int64_t absent = std::ranges::count(*pulses_, false, &PulseRecord::is_used);
  if (absent == channel_.vectors) {
    throw InputError(
        fmt::format("{} has no pulse that can be used in the channel \"{}\": each has SIGNAL 0, "
                    "parameters that "
                    "are not finite, or no sample from FX1 to FX2",
                    metadata_.file.string(), printable(channel_.name)));
  }
  if (absent > 0) {
    warnings.push_back(
        fmt::format("left out {} of {} pulses, which are absent (SIGNAL is 0, or their parameters "
                    "are not valid)",
                    absent, channel_.vectors));
  }
  if (doppler_turns > 0.01) {
    notes.push_back(fmt::format(
        "the Doppler term aFDOP is not applied; it reaches {:.2g} turns at the edge of the swath",
        doppler_turns));
  }
}

void Collection::apply_dwell() {
  for (const PulseRecord& pulse : *pulses_) {
    const double before = times_.empty() ? -HUGE_VAL : times_.back();
    if (pulse.is_used && pulse.time < before) {
      throw InputError(
          fmt::format("{} has pulse {} earlier than the one before it, so its dwell times cannot "
                      "be applied; set "
                      "backprojection.dwell = false",
                      metadata_.file.string(), times_.size()));
    }
    times_.push_back(pulse.is_used ? pulse.time : before);
  }
  has_dwell_ = !channel_.dwell_middle.is_constant() || !channel_.dwell_length.is_constant();
  if (has_dwell_) return notes.push_back("each pixel sums only the pulses within its dwell time");
  const Dwell dwell = dwell_at(metadata_.surface.origin);
  std::int64_t outside = 0, inside = 0;
  for (std::int32_t index = 0; index < channel_.vectors; ++index) {
    bool& is_used = (*pulses_)[index].is_used;
    if (is_used) ++(dwell.holds(index) ? inside : outside);
    is_used = is_used && dwell.holds(index);
  }
  if (inside == 0) {
    throw InputError(fmt::format(
        "{} has no pulse within its dwell time; set backprojection.dwell = false to use them all",
        metadata_.file.string()));
  }
  if (outside > 0)
    notes.push_back(fmt::format("left out {} of {} pulses, which lie outside the dwell time",
                                outside, channel_.vectors));
}

Dwell Collection::dwell_at(const Vector3& position) const {
  if (times_.empty()) return {};
  const MapPoint point = metadata_.surface.coordinates_of(position);
  const double middle = channel_.dwell_middle.at(point);
  const double half = channel_.dwell_length.at(point) / 2 + dwell_slack_seconds;
  if (!std::isfinite(middle + half)) return {0, 0};
  return {
      static_cast<std::int32_t>(std::ranges::lower_bound(times_, middle - half) - times_.begin()),
      static_cast<std::int32_t>(std::ranges::upper_bound(times_, middle + half) - times_.begin())};
}

void Collection::trim_to_band() {
  std::int32_t first = INT32_MAX, end = 0;
  for (const PulseRecord& pulse : *pulses_) {
    if (!pulse.is_used) continue;
    first = std::min(first, pulse.first_sample);
    end = std::max(end, pulse.end_sample);
  }
  first_sample_ = first;
  samples_ = end - first;
}

io::ArrayPointer Collection::values() const {
  const io::ArrayPointer stored = stored_samples(metadata_, channel_);
  io::ArrayInfo info = stored->info();
  info.shape[1] = samples_;
  return std::make_shared<ScaledSamples>(std::move(info), stored, pulses_, first_sample_);
}

std::vector<double> Collection::frequencies() const {
  const PulseRecord& pulse = first_used(*pulses_);
  std::vector<double> hertz(samples_);
  for (std::int64_t sample = 0; sample < samples_; ++sample)
    hertz[sample] = hertz_of(pulse, first_sample_ + sample);
  return hertz;
}

io::ArrayPointer Collection::pulse_frequencies() const {
  const PulseRecord& first = first_used(*pulses_);
  const auto differs = [&](const PulseRecord& pulse) {
    return pulse.is_used &&
           (pulse.first_hertz != first.first_hertz || pulse.step_hertz != first.step_hertz);
  };
  if (std::ranges::none_of(*pulses_, differs)) return nullptr;
  return std::make_shared<SampleFrequencies>(
      io::ArrayInfo{.name = "SC0 + n SCSS of " + metadata_.file.string(),
                    .shape = {channel_.vectors, samples_}},
      pulses_, first_sample_);
}

}  // namespace nufft::sar::cphd

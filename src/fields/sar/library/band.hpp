#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "fields/sar/library/kernels.hpp"
#include "nufft/backproject.hpp"

namespace nufft::sar {

/// Throws an InputError that calls the array `name`.
void validate_frequencies(std::span<const double> frequencies, std::string_view name);

/// For the uniform model, replaces each row of [pulses, tones] by the line through its ends.
void apply_frequency_model(std::span<double> frequencies, std::int64_t tones, FrequencyModel model);

/// The frequencies of a pulse, in hertz, as the frequency model reads them.
struct Band {
  /// A tone's weight is its taper, by rank.
  Band(std::span<const double> frequencies, const BackprojectionOptions& options);

  /// Takes in the frequencies of more pulses, [pulses, size], which `apply_frequency_model` has
  /// seen.
  void include(std::span<const double> frequencies);

  bool varies = false;  ///< From pulse to pulse. Only the weights of `tones` then count.
  std::vector<Tone> tones;
  double lowest = 0, highest = 0;
  double step = 0;         ///< Of the line through the first and the last; signed.
  double straying = 0;     ///< The farthest that a tone lies from that line.
  double median_step = 0;  ///< Between distinct neighbours; 0 if there are none.

  [[nodiscard]] std::int64_t size() const { return std::ssize(tones); }
  [[nodiscard]] double unambiguous_range() const { return speed_of_light / (2 * median_step); }
};

}  // namespace nufft::sar

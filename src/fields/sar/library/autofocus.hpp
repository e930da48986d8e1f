// Autofocus for any flight path: the phase of each pulse that makes the image sharpest, by the sum
// of its squared intensities.
//
// That sum is convex in the pulses' phasors. So it cannot fall when every pulse is turned into line
// with the image weighted by its own intensity, which takes one backprojection and one projection.
// Momentum speeds this up. A phase that grows evenly from pulse to pulse only moves the image, and
// blurs it too little for these steps to notice, so it is settled apart.

#pragma once

#include <functional>

#include "fields/sar/library/imager.hpp"

namespace nufft::sar {

/// Gives the samples of `count` pulses from `first` on, in the device's memory until the next call.
/// Where the band varies, it also gives the imager their frequencies.
template <typename Real>
using PulseReader =
    std::function<const std::complex<Real>*(std::int64_t first, std::int64_t count)>;

/// The correction in radians, including what the pulses have already; 0 for those that are skipped.
/// The imager has its pixels, and is given `part_pulses` of the pulses at a time.
template <typename Real>
std::vector<double> find_phase_correction(Imager<Real>& imager, std::span<const Pulse> pulses,
                                          std::int64_t part_pulses, const PulseReader<Real>& read);

}  // namespace nufft::sar

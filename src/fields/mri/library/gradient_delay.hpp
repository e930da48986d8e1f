// Gradient delays of radial scans. A spoke whose samples lie `step` apart, a vector, is in fact
// moved by S step, where the symmetric matrix S holds the delays in samples.

#pragma once

#include "fields/mri/library/centre.hpp"

namespace nufft::mri {

using Delays = std::array<std::array<double, max_dimensions>, max_dimensions>;

/// Finds the delays with which the spokes agree best, from the middles of an even selection of
/// them. Each source is a whole number of spokes of `samples`. Throws an InputError where those are
/// not evenly spaced along lines, or where too few pass the centre.
Delays estimate_delays(Device& device, std::span<const SampleSource> sources, std::int64_t samples,
                       std::int64_t coils, const Options& options);

/// Moves the points [spokes, samples, dimensions], which are in the caller's own units.
void apply_delays(const Delays& delays, std::int64_t samples, int dimensions,
                  std::span<double> coordinates);

}  // namespace nufft::mri

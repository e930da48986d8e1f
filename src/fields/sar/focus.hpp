// Autofocus for a job whose phase history and image may not fit in memory. The correction is found
// on the middle of the image, and the pulses are read from their file anew for every step.

#pragma once

#include "fields/sar/inputs.hpp"

namespace nufft::sar {

/// Radians for every pulse, including `input.phase_correction`.
std::vector<double> focus(Device& device, const RadarInputs& inputs, const Problem& whole);

/// The most that this holds, on the device and the host together.
double focus_bytes(const Problem& whole, const Hardware& hardware);

}  // namespace nufft::sar

#pragma once

#include "fields/sar/inputs.hpp"

namespace nufft::sar {

/// Backprojection sums over pulses for each pixel. Projection sums over pixels for each sample.
run::TaskInfo describe_task(const RadarInputs& inputs, const Problem& problem,
                            const ImagingKeys& keys);

}  // namespace nufft::sar

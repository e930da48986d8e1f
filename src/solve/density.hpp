#pragma once

#include <cstdint>

#include "backend/device.hpp"
#include "nufft/options.hpp"
#include "nufft/points.hpp"
#include "plan/cost_model.hpp"

namespace nufft {

/// `estimate_density_weights` on a given device. The points may be in host memory too; the weights,
/// [sets, points], are in the device's. Throws a CoordinateError.
template <typename Real>
void estimate_density(Device& device, const Options& options, const Points& points, Real* weights);

/// An upper estimate of what that holds on the device meanwhile.
double density_bytes(const Options& options, const Workload& workload, const Hardware& hardware);

}  // namespace nufft

#pragma once

#include "backend/direct_sum.hpp"
#include "operator/operator.hpp"

namespace nufft {

/// Takes a direct sum at the `chosen` outputs, and gives [sets, vectors, chosen]. Its points,
/// targets, weights and input may each be in host memory or the device's. Every exact sum of a
/// transform that the program, the benchmark or an operator takes is this one.
template <typename Input>
Numbers sum_at(Device& device, DirectSum<Input, double> sum, const Indices& chosen);

/// `Operator::exact` for an operator whose adjoint is the sum `adjoint`, with these weights.
template <typename Real>
Numbers exact_transform(Device& device, DirectSum<double, double> adjoint,
                        std::span<const Real> weights, Direction direction,
                        std::span<const std::complex<double>> input, std::int64_t count,
                        const Indices& chosen);

}  // namespace nufft

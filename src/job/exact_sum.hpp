#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/direct_sum.hpp"

namespace nufft::job {

using ExactSum = DirectSum<double, double>;

/// Takes a sum on the CPU, at the selected outputs. `input` is
/// [sets, vectors, inputs], and so is the result but for its last axis.
std::vector<std::complex<double>> sum_selected(Device& host, ExactSum sum,
                                               std::span<const double> weights,
                                               std::span<const std::complex<double>> input,
                                               std::span<const std::int64_t> selection);

}  // namespace nufft::job

#pragma once

#include <vector>

#include "check/difference.hpp"
#include "check/report.hpp"
#include "check/stage_runner.hpp"
#include "run/task.hpp"

namespace nufft::check {

/// The CPU, and the GPU where there is one.
struct Backends {
  CheckedBackend cpu;
  CheckedBackend gpu{};

  [[nodiscard]] bool has_gpu() const { return gpu.device != nullptr; }
};

/// I0 and its scaled form on both backends, from 0 to where I0 overflows.
template <typename Real>
Comparison compare_i0(const Backends& backends);

/// Every stage of one gridding, in both directions, from the same coefficients. Each stage is fed
/// what the CPU made of the one before. `values` are the job's own for one item, and are not read
/// without a GPU.
template <typename Real>
std::vector<Comparison> compare_stages(const Backends& backends, const Gridding& gridding,
                                       const std::vector<std::complex<Real>>& values);

}  // namespace nufft::check

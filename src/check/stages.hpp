#pragma once

#include <vector>

#include "check/difference.hpp"
#include "check/report.hpp"
#include "check/side.hpp"
#include "job/task.hpp"

namespace nufft::check {

/// The CPU, and the GPU where there is one.
struct Sides {
  Side cpu;
  Side gpu{};

  [[nodiscard]] bool has_gpu() const { return gpu.device != nullptr; }
};

/// I0 and its scaled form on both sides, from 0 to where I0 overflows.
template <typename Real>
Comparison compare_i0(const Sides& sides);

/// Every stage of one gridding, in both directions, from the same coefficients. Each stage is fed
/// what the CPU made of the one before. `values` are the job's own for one item, and are not read
/// without a GPU.
template <typename Real>
std::vector<Comparison> compare_stages(const Sides& sides, const Gridding& gridding,
                                       const std::vector<std::complex<Real>>& values);

}  // namespace nufft::check

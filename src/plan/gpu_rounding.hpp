#pragma once

#include "plan/gpu_policy.hpp"

namespace nufft {

/// The relative error that spreading or interpolation leaves beyond the rounding of its precision,
/// where tensor cores take floats as two halves. It is 0 for all other kernels, and on a CPU.
inline double tensor_core_error(const GridPlan& plan, bool is_double, const Hardware& hardware) {
  return uses_coarse_sums(plan, is_double, hardware) ? coarse_sum_error
         : uses_halves(plan, is_double, hardware)    ? half_product_error
                                                     : 0;
}

}  // namespace nufft

#pragma once

#include "plan/gpu_policy.hpp"

namespace nufft {

/// The relative error that spreading or interpolation leaves beyond the rounding of its precision,
/// where tensor cores multiply floats in two parts. It is 0 for all other kernels, and on a CPU.
inline double split_product_error(const GridPlan& plan, const Workload& workload,
                                  const Hardware& hardware) {
  if (!hardware.is_gpu) return 0;
  const GpuPolicy policy = choose_gpu_policy(plan, workload, hardware, 1);
  if (policy.coarse_products) return coarse_product_error;
  const int capacity = tile_capacity(workload.is_double, plan.width);
  return policy.tensor_cores && splits_single(plan.dimensions, workload.is_double, capacity) ? 3e-7
                                                                                             : 0;
}

}  // namespace nufft

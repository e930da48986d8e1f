#pragma once

#include <memory>

#include "backend/spreader.hpp"
#include "cuda/sorted_points.cuh"

namespace nufft::cuda {

/// A spreader in 2D: for the partitions of `stack`, each with points of its own, or for interleaved
/// values.
template <typename Real>
std::unique_ptr<Spreader<Real>> make_partition_spreader(Device& device, const GridPlan& plan,
                                                        const StackAxis& stack,
                                                        const Interleaving& values);

}  // namespace nufft::cuda

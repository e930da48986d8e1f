#pragma once

#include <algorithm>
#include <cstdint>
#include <variant>

#include "backend/buffer.hpp"
#include "backend/operator_steps.hpp"
#include "backend/point_steps.hpp"
#include "backend/solver_steps.hpp"
#include "core/build_info.hpp"

namespace nufft {

// Work on whole vectors. Each step is written once, for one element, and a backend supplies only
// the loops. Every pointer in a step is in the device's memory.

/// Called as step(row, column).
template <typename Real>
using Step =
    std::variant<SampleCoordinates, PointPhases<Real>, TargetFactors<Real>, RemovePadding<Real>,
                 EvaluateI0<Real>, FillWithOnes<Real>, DivideByDensity<Real>, ScaledRealPart<Real>,
                 Modulate<Real>, Demodulate<Real>, Halve<Real>, AddShiftedBlock<Real>, Filter<Real>,
                 TurnDirection<Real>>;

/// Combines the terms of each row in a fixed order, so that the result repeats bit for bit.
template <typename Real>
using Reduction = std::variant<FindBounds, FindLeastWeight<Real>, MeasureRightSide<Real>,
                               StartSolver<Real>, ChooseStep<Real>, TakeStep<Real>>;

/// Rows of equal length, each cut into parts that one thread or block takes.
struct RowCut {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t part_columns;
  std::int64_t parts;  ///< Per row.
};

namespace cpu {
template <typename Real>
void apply(Device& device, const RowCut& cut, const Step<Real>& step);
template <typename Real>
void reduce(Device& device, const RowCut& cut, const Reduction<Real>& reduction, double* partials);
}  // namespace cpu

namespace cuda {
template <typename Real>
void apply(Device& device, const RowCut& cut, const Step<Real>& step);
template <typename Real>
void reduce(Device& device, const RowCut& cut, const Reduction<Real>& reduction, double* partials);
}  // namespace cuda

template <typename Real>
class VectorWork {
 public:
  explicit VectorWork(Device& device) : device_(&device), partials_(device) {}

  void apply(std::int64_t rows, std::int64_t columns, const Step<Real>& step) const {
    if (rows == 0 || columns == 0) return;
    const RowCut cut{rows, columns, least_part, divide_up(columns, least_part)};
    if constexpr (built_with_cuda) {
      if (device_->is_gpu()) return cuda::apply<Real>(*device_, cut, step);
    }
    cpu::apply<Real>(*device_, cut, step);
  }

  /// So that `reduce` allocates nothing for this shape.
  void reserve(std::int64_t rows, std::int64_t columns) {
    partials_.resize(rows * reduction_cut(rows, columns).parts);
  }

  void reduce(std::int64_t rows, std::int64_t columns, const Reduction<Real>& reduction) {
    if (rows == 0) return;
    reserve(rows, columns);
    const RowCut cut = reduction_cut(rows, columns);
    if constexpr (built_with_cuda) {
      if (device_->is_gpu()) return cuda::reduce<Real>(*device_, cut, reduction, partials_.data());
    }
    cpu::reduce<Real>(*device_, cut, reduction, partials_.data());
  }

 private:
  static constexpr std::int64_t least_part = 1024;
  static constexpr std::int64_t most_parts = 2048;

  static RowCut reduction_cut(std::int64_t rows, std::int64_t columns) {
    const std::int64_t part =
        std::max(least_part, round_up(divide_up(columns, most_parts), least_part));
    return {rows, columns, part, std::max<std::int64_t>(1, divide_up(columns, part))};
  }

  Device* device_;
  Buffer<double> partials_;
};

}  // namespace nufft

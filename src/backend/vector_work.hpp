// Work on whole arrays, one element at a time.
//
// The arithmetic of such work is written once, as a small struct that both backends compile, and a
// backend supplies only the loops. Every pointer in the struct is in the device's memory.
//
// - A step is called as `step(row, column)`.
// - A reduction has `term(row, column)` and `finish(row, total)`; see reductions.hpp.
//
// The CPU's loops are below. For the GPU, name the struct in a .cu file; see
// kernels/cuda/vector_work.cuh.

#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "backend/buffer.hpp"
#include "core/build_info.hpp"

namespace nufft {

/// Rows of equal length, each cut into parts that one thread or block takes.
struct RowCut {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t part_columns;
  std::int64_t parts;  ///< Per row.
};

namespace cuda {
template <typename Step>
void apply(Device& device, const RowCut& cut, const Step& step);
template <typename Reduction>
void reduce(Device& device, const RowCut& cut, const Reduction& reduction, double* partials);
}  // namespace cuda

namespace cpu {

struct RowPart {
  std::int64_t index;  ///< Among the parts of all rows.
  std::int64_t row;
  std::int64_t first;
  std::int64_t end;
};

/// Calls `work`, which must not throw, for every part, on the device's threads.
void for_each_part(const Device& device, const RowCut& cut,
                   const std::function<void(const RowPart&)>& work);

/// The step is copied, so that the compiler knows that no store changes it.
template <typename Step>
[[gnu::always_inline]] inline void apply_to_part(const Step& given, const RowPart& part) {
  const Step step = given;
  for (std::int64_t column = part.first; column < part.end; ++column) step(part.row, column);
}

#if defined(__x86_64__)
template <typename Step>
[[gnu::target("fma")]] void apply_with_fma(const Step& step, const RowPart& part) {
  apply_to_part(step, part);
}
#endif

/// In x86's base instruction set a fused multiply-add is a library call. A step that has many of
/// them declares `static constexpr bool uses_fma = true`, and is compiled for that instruction too.
template <typename Step>
void apply(Device& device, const RowCut& cut, const Step& step) {
  for_each_part(device, cut, [&](const RowPart& part) {
#if defined(__x86_64__)
    if constexpr (requires { Step::uses_fma; }) {
      if (__builtin_cpu_supports("fma")) return apply_with_fma(step, part);
    }
#endif
    apply_to_part(step, part);
  });
}

template <typename Reduction>
void reduce(Device& device, const RowCut& cut, const Reduction& given, double* partials) {
  for_each_part(device, cut, [&](const RowPart& part) {
    const Reduction reduction = given;
    double total = Reduction::identity;
    for (std::int64_t column = part.first; column < part.end; ++column) {
      total = Reduction::combine(total, reduction.term(part.row, column));
    }
    partials[part.index] = total;
  });
  for (std::int64_t row = 0; row < cut.rows; ++row) {
    double total = Reduction::identity;
    for (std::int64_t part = 0; part < cut.parts; ++part) {
      total = Reduction::combine(total, partials[row * cut.parts + part]);
    }
    given.finish(row, total);
  }
}

}  // namespace cpu

class VectorWork {
 public:
  explicit VectorWork(Device& device) : device_(&device), partials_(device) {}

  template <typename Step>
  void apply(std::int64_t rows, std::int64_t columns, const Step& step) const {
    if (rows == 0 || columns == 0) return;
    const RowCut cut{rows, columns, least_part, divide_up(columns, least_part)};
    if constexpr (built_with_cuda) {
      if (device_->is_gpu()) return cuda::apply(*device_, cut, step);
    }
    cpu::apply(*device_, cut, step);
  }

  /// So that `reduce` allocates nothing for this shape.
  void reserve(std::int64_t rows, std::int64_t columns) {
    partials_.resize(rows * reduction_cut(rows, columns).parts);
  }

  /// Combines the terms of each row in a fixed order, so that the result repeats bit for bit.
  template <typename Reduction>
  void reduce(std::int64_t rows, std::int64_t columns, const Reduction& reduction) {
    if (rows == 0) return;
    reserve(rows, columns);
    const RowCut cut = reduction_cut(rows, columns);
    if constexpr (built_with_cuda) {
      if (device_->is_gpu()) return cuda::reduce(*device_, cut, reduction, partials_.data());
    }
    cpu::reduce(*device_, cut, reduction, partials_.data());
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

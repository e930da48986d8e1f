#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "backend/device.hpp"
#include "core/build_info.hpp"
#include "nufft/points.hpp"
#include "plan/grid_plan.hpp"

namespace nufft {

/// What a spreader holds for its first points, in the caller's order, for the consistency check.
template <typename Real>
struct PointProbe {
  std::vector<std::int64_t> cells;  ///< [points, dimensions]: `Location::cell`.
  std::vector<Real> offsets;        ///< [points, dimensions]: `window_offset`.
  std::vector<Real> taps;           ///< [points, dimensions, width], as its kernels evaluate them.
};

/// Where consecutive partitions of a stack repeat one trajectory, a spreader may hold it only once.
struct SharedPoints {
  int partitions = 1;
  int first_partition = 0;  ///< Plane 0 of each grid then holds this one. The others follow.
};

/// Moves values between points and fine grids. Every pointer is in the device's memory. Values are
/// [sets, vectors, points]; grids are [sets, vectors], each in `cost_model(hardware).layout`.
template <typename Real>
class Spreader {
 public:
  using Complex = std::complex<Real>;
  virtual ~Spreader() = default;

  /// The vectors that most calls will have, and their `Workload::type`. It tunes the next
  /// `set_points`, and limits nothing.
  virtual void expect(std::int64_t /*vectors*/, int /*type*/) {}
  /// Locates and sorts the points, and drops the weights. Returns false, and holds no points, when
  /// a coordinate on one of the plan's axes fails `is_usable`.
  [[nodiscard]] virtual bool set_points(const Points& points) = 0;
  /// [sets, points], copied; null for none. Only `spread` applies them.
  virtual void set_weights(const Real* weights) = 0;

  /// Readies calls with this many vectors for the current points, so that they allocate nothing.
  /// Returns the bytes of scratch that they need.
  virtual std::int64_t prepare(std::int64_t vectors) = 0;
  /// The same for `interpolate` alone.
  virtual std::int64_t prepare_interpolation(std::int64_t vectors) { return prepare(vectors); }
  /// The part of `prepare`'s bytes that each vector takes because the points crowd.
  [[nodiscard]] virtual std::int64_t crowd_bytes() const { return 0; }
  /// Overwrites every cell of the grids.
  void spread(const Complex* values, Complex* grids, std::int64_t vectors, std::byte* scratch) {
    spread_over(std::nullopt, values, grids, vectors, scratch);
  }
  /// Given the `footprint`, it leaves the other cells undefined.
  virtual void spread_over(const std::optional<CellRange>& part, const Complex* values,
                           Complex* grids, std::int64_t vectors, std::byte* scratch) = 0;
  virtual void interpolate(const Complex* grids, Complex* values, std::int64_t vectors,
                           std::byte* scratch) = 0;

  /// Where the points lie in a part of the slowest axis, the cells that it reads and adds to.
  [[nodiscard]] virtual std::optional<CellRange> footprint() const { return std::nullopt; }

  /// Whether it has seen that the points lie in partitions along none of three axes.
  [[nodiscard]] virtual bool rules_out_stack() const { return false; }

  [[nodiscard]] virtual SharedPoints shared_points() const { return {}; }

  [[nodiscard]] virtual PointProbe<Real> probe(std::int64_t points) const = 0;
};

namespace cpu {
template <typename Real>
std::unique_ptr<Spreader<Real>> make_spreader(Device&, const GridPlan&, const Windows<Real>&);
}
namespace cuda {
template <typename Real>
std::unique_ptr<Spreader<Real>> make_spreader(Device&, const GridPlan&, const Windows<Real>&);
}

template <typename Real>
std::unique_ptr<Spreader<Real>> make_spreader(Device& device, const GridPlan& plan,
                                              const Windows<Real>& windows) {
  if constexpr (built_with_cuda) {
    if (device.is_gpu()) return cuda::make_spreader<Real>(device, plan, windows);
  }
  return cpu::make_spreader<Real>(device, plan, windows);
}

}  // namespace nufft

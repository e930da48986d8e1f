#pragma once

#include <array>
#include <cstdint>

#include "core/sizes.hpp"
#include "math/coordinates.hpp"

namespace nufft::cpu {

/// The most points that are summed in registers before the sum goes to memory. It bounds the
/// rounding error of a cluster, which grows with the length of a plain sum.
constexpr int max_run(int dimensions) { return dimensions == 3 ? 64 : 32; }

/// Successive points of one block. In 3D the block runs through all planes of its tile.
class Run {
 public:
  Run(int place, int count) : bits_(place << 8 | count) {}

  /// The cell of the tile's buffer at which the block's footprint starts.
  [[nodiscard]] int place() const { return bits_ >> 8; }
  [[nodiscard]] int count() const { return bits_ & 0xff; }

 private:
  std::int32_t bits_;
};

/// Some points of one tile, sorted by block, and in 3D then by plane.
struct Segment {
  std::int64_t first = 0;   ///< Its place among all sorted points.
  std::int64_t origin = 0;  ///< The point of its set from which its indices count.
  std::int64_t set = 0;
  std::int32_t count = 0;
  bool is_crowded = false;  ///< Some block has so many points that sums need compensation.
};

/// What kernels read of a segment.
template <typename Real>
struct SegmentView {
  /// A fraction, with `cell_of` above it. Null on the axes that the grid lacks. A vector's worth
  /// past the end may be read.
  std::array<const Bits<Real>*, max_dimensions> coordinates{};
  const std::uint32_t* indices = nullptr;  ///< Of the points' values.
  const Run* runs = nullptr;
  const Real* weights = nullptr;  ///< Or null.
  int count = 0;
};

/// The cell within its block, or the plane within its tile, at which a point's window starts.
template <typename Real>
NUFFT_HOST_DEVICE int cell_of(Bits<Real> coordinate) {
  return static_cast<int>(coordinate >> fraction_bits<Real>);
}

}  // namespace nufft::cpu

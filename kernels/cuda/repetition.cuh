#pragma once

// Finds out whether the partitions of a stack repeat one trajectory.

#include <array>
#include <optional>

#include "cuda/sorted_points.cuh"

namespace nufft::cuda {

/// Consecutive partitions that all have the same points, in the same order.
struct Repetition {
  Interleaving values;  ///< A vector for each of those partitions.
  int first_partition = 0;
};

class RepetitionSearch {
 public:
  RepetitionSearch(Device& device, const StackDesign& design);

  /// For one set of points. It waits for the device, and has then compared every coordinate.
  [[nodiscard]] std::optional<Repetition> find(const Points& points);
  /// The last points' layout, if these are as many. It is the likeliest, so the caller may go on
  /// with it while the device compares, and then ask whether it `holds`.
  [[nodiscard]] std::optional<Repetition> presume(const Points& points);
  [[nodiscard]] bool holds();
  /// Those of one partition, after `find` or `presume` has given a layout.
  [[nodiscard]] const Points& repeated_points() const { return repeated_; }

 private:
  void start_comparing(const Points& points, const Repetition& guess);

  Device* device_;
  StackAxis stack_;
  std::array<int, 2> within_;  ///< The coordinates within a partition.
  HostNote note_;
  Buffer<double> coordinates_;
  Points repeated_;
  std::optional<Repetition> last_;
};

}  // namespace nufft::cuda

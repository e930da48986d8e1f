// Where the voxels of a result lie in the scanner.

#pragma once

#include <array>

#include "run/task.hpp"

namespace nufft::mri {

struct Placement {
  /// From the indices x, y, z and a 1, to mm towards the patient's right, front and head.
  std::array<std::array<double, 4>, 3> affine{};
  bool has_size = false;            ///< Otherwise the voxels are 1 wide.
  bool has_orientation = false;     ///< Otherwise the image's own axes stand for the scanner's.
  std::optional<int> slice_axis{};  ///< The batch axis that becomes z, for images of two axes.
  Indices slice_order{0};           ///< The index on that axis for each z.
  std::vector<std::string> notes{};
};

/// The middle voxel of an image, N/2 on each axis, lies at the position that its records state.
Placement place_result(const run::TaskInfo& info);

}  // namespace nufft::mri

#pragma once

#include <vector>

#include "config/input_file.hpp"
#include "io/layout.hpp"

namespace nufft {

inline const Keys axis_keys{"input.coordinate_axis", "input.batch_axes", "input.complex_axis",
                            "input.transpose"};

/// What the config says about the axes of its datasets, where their shapes are ambiguous.
struct AxisKeys {
  static AxisKeys read(Config& config);
  [[nodiscard]] io::Layout layout(const InputFile& file) const;

  io::Layout axes{};
  std::vector<DatasetName> transpose{};
};

}  // namespace nufft

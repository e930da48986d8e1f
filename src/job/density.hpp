#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "job/point_inputs.hpp"

namespace nufft::job {

/// `transform.density`, for a task that takes weights.
class DensityKeys {
 public:
  static DensityKeys read(Config& config);

  using MakeTask = std::function<std::unique_ptr<Task>(io::Inputs)>;
  /// The task that `make` gives for these inputs. Where the density is to be estimated, they get
  /// its weights, which are worked out when first read and are saved as /weights.
  [[nodiscard]] std::unique_ptr<Task> apply(io::Inputs inputs, const Options& options,
                                            bool is_double, const MakeTask& make) const;

 private:
  std::optional<Compute> compute_;  ///< Where to estimate; empty for "none".
};

}  // namespace nufft::job

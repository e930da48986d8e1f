// What the tasks of radio astronomy tell the scheduler and the summary about a design.

#include <fmt/format.h>

#include "fields/radio/tasks.hpp"

namespace nufft::radio {

Design design_for(const Planner& planner, bool is_double, const Load& load,
                  const run::Setting& setting, double other_bytes) {
  if (load.samples() > max_samples && !setting.direct) {
    throw ResourceError(fmt::format("there are {} samples, and at most {} are gridded at a time",
                                    load.samples(), max_samples));
  }
  Design design =
      planner.choose(is_double, load, setting.hardware, setting.device_bytes - other_bytes);
  design.gridding = !setting.direct;
  return design;
}

run::Method describe_method(const Design& design, bool is_double, const Load& load,
                            const Hardware& hardware) {
  if (!design.gridding) return {.gridding = false};
  const auto& axes = design.grid.axes;
  const Planes& planes = design.planes;
  return {.width = design.grid.width,
          .fine_grid = {axes[0].cells, axes[1].cells},
          .oversampling = {axes[0].oversampling(), axes[1].oversampling()},
          .beta = {axes[0].beta, axes[1].beta},
          .predicted_error = design.grid.predicted_error,
          .notes = {planes.width == 1
                        ? "one plane: the field is narrow enough for 2D"
                        : fmt::format(
                              "{} planes of w, {:.4g} wavelengths apart, with a window of width {}",
                              planes.count, planes.spacing, planes.width)},
          .device_bytes = bytes_needed(design, is_double, load, hardware)};
}

}  // namespace nufft::radio

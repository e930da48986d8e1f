#pragma once

#include "io/preview.hpp"
#include "job/task.hpp"

namespace nufft::job {

/// How a task's result is drawn.
inline io::PreviewStyle preview_style(const Layout& layout) {
  constexpr double radar_decibels = 50;
  const bool radar = layout.preview == PreviewStyle::radar;
  return {.decibels = radar ? radar_decibels : 0,
          .y_upward = radar && !layout.falling_axes[0],
          .x_leftward = layout.falling_axes[1],
          .fft_order = layout.preview == PreviewStyle::fft_order};
}

}  // namespace nufft::job

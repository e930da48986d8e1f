// The error model of type 3. A window's error grows towards the edge of its band, and here the band
// is just as wide as the points reach, so some always lie at that edge. The spreading window is
// therefore judged at a sample of the targets, and the window of the type 2 at one of the sources.

#pragma once

#include <span>
#include <vector>

#include "math/kaiser_bessel.hpp"
#include "plan/type3_planner.hpp"

namespace nufft {

struct StageError {
  double aliasing = 0;       ///< Relative, over all axes.
  double magnification = 0;  ///< Of whatever error the grid holds, by dividing out the window.
};

struct WindowChoice {
  int width = 0;
  double oversampling = 0;
  double beta = 0;
  StageError spreading{};
  StageError evaluation{};
};

/// A quick search tries a quarter of the windows. It suits transforms that are over sooner than a
/// thorough search would be.
enum class Effort { quick, thorough };

/// The windows worth trying for the tolerance. `axes` are the coordinates that are gridded, and
/// the sources span at least `least_span` cells on each, without oversampling.
std::vector<WindowChoice> rate_windows(const Options& options, bool is_double, const Cloud& sources,
                                       const Cloud& targets, std::span<const int> axes,
                                       double least_span, Effort effort);

/// The relative l2 error to expect of a pair, with its safety margin.
double predict_type3_error(const WindowChoice& spreading, const WindowChoice& evaluation,
                           int dimensions, bool is_double);

}  // namespace nufft

// The error model of type 3. Its windows serve two clouds whose rims are, by definition, occupied:
// the spreading window is judged where the targets lie, and that of the type 2 where the sources
// do.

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

/// The windows worth trying for the tolerance. `axes` are the coordinates that are gridded, and
/// the sources span at least `least_span` cells on each, without oversampling.
std::vector<WindowChoice> rate_windows(const Options& options, bool is_double, const Cloud& sources,
                                       const Cloud& targets, std::span<const int> axes,
                                       double least_span);

/// The relative l2 error to expect of a pair, with its safety margin.
double predict_type3_error(const WindowChoice& spreading, const WindowChoice& evaluation,
                           int dimensions, bool is_double);

}  // namespace nufft

#pragma once

// Python's keyword arguments as the library's options.

#include <nanobind/nanobind.h>

#include "nufft/backproject.hpp"
#include "nufft/inverse.hpp"
#include "nufft/options.hpp"
#include "nufft/radio.hpp"
#include "nufft/series.hpp"

namespace nufft::python {

// Each takes its own keys out of `given`, and raises a TypeError or ValueError that names a key
// whose value does not fit. None stands for the default.

/// This one also refuses a key that is left, so it comes last.
Options take_all_options(nanobind::dict& given, void* stream);
SolverOptions take_solver_options(nanobind::dict& given);
PenaltyOptions take_penalty_options(nanobind::dict& given);
BackprojectionOptions take_backprojection_options(nanobind::dict& given);
void take_compute(nanobind::dict& given, Compute& compute);
/// All but the size.
radio::ImagingOptions take_imaging_options(nanobind::dict& given);
/// All but the mask.
radio::CleanOptions take_clean_options(nanobind::dict& given);
series::PeriodogramOptions take_periodogram_options(nanobind::dict& given);
/// Without arrays.
BackprojectionDetails take_backprojection_details(nanobind::dict& given);
/// The grid of pixels, without heights.
Scene take_scene(nanobind::dict& given);

/// Raises a TypeError for a key that is left.
void require_all_taken(const nanobind::dict& given);

}  // namespace nufft::python

#pragma once

#include <vector>

#include "check/sample.hpp"
#include "check/stages.hpp"

namespace nufft::check {

/// The rms error of a type 1 by this gridding against mode number, along its longest axis, beside
/// the aliasing that its window predicts. White values on the job's first points give every mode
/// the same size, which the job's own need not.
template <typename Real>
std::vector<Curve> mode_error_curves(const Backends& backends, const Gridding& gridding);

/// The window, as the polynomials that both backends evaluate give it, against distance in cells.
Curve window_curve(const GridPlan& plan);

/// The magnitudes of the first item of `numbers`.
Picture result_picture(const run::TaskInfo& info, const Numbers& numbers);
/// Where the first items of two whole results differ.
Picture difference_picture(const run::TaskInfo& info, const Numbers& gpu, const Numbers& cpu);
/// Where `picked` departs from `exact`, as the rms over blocks that hold a few samples each.
Picture sampled_error_picture(const run::TaskInfo& info, const Sample& sample,
                              const Numbers& picked, const Numbers& exact);

}  // namespace nufft::check

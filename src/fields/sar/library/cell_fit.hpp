#pragma once

#include "fields/sar/library/kernels.hpp"

namespace nufft::sar {

// In all of these, `angle` is the most radians by which a range profile turns from cell to cell.
// Each error is the largest over every frequency and every place in the cell, relative to the term.

/// Of the Lagrange polynomial through `width` samples: nearest, linear or cubic for 1, 2 or 4.
double lagrange_error(int width, double angle);
/// Of interpolation at `terms` Chebyshev nodes within a cell.
double chebyshev_error(int terms, double angle);
/// The largest angle at which that is at most `error`.
double chebyshev_angle(int terms, double error);
/// What the aliases of a Kaiser-Bessel window add to that.
double alias_error(int width, double beta, double angle);

template <typename Real>
CellFit<Real> fit_lagrange(int width);
/// Folds the window's sum over `width` samples into a polynomial with this many terms.
template <typename Real>
CellFit<Real> fit_kaiser_bessel(int width, double beta, int terms);

}  // namespace nufft::sar

#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "check/report.hpp"
#include "core/sizes.hpp"

namespace nufft::check {

/// Words for the element at an index.
using Namer = std::function<std::string(std::int64_t)>;
/// Such as "cell [3, 40]", through an array of this shape.
Namer place_in(std::string noun, Shape shape);

/// Measures `actual` against `expected`. `counts`, which repeats along them, says for how many
/// elements of a larger array each one stands; empty for one each.
template <typename Real>
Difference measure(const std::vector<std::complex<Real>>& actual,
                   const std::vector<std::complex<Real>>& expected, const Namer& name,
                   std::span<const double> counts = {});

/// The l2 norm, at any magnitude.
template <typename Real>
double norm_of(const std::vector<std::complex<Real>>& numbers);

}  // namespace nufft::check

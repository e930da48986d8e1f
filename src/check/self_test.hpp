#pragma once

#include <vector>

#include "check/check.hpp"

namespace nufft::check {

/// Checks seeded problems of types 1, 2 and 3 and the inverse, in each dimension and precision,
/// from the loosest tolerance to the tightest.
std::vector<Report> self_test(const Devices& devices);

}  // namespace nufft::check

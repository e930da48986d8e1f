#pragma once

#include "check/self_test.hpp"

namespace nufft::mri {

/// The inverse in each dimension and precision, with and without Toeplitz embedding; each penalty;
/// and the transforms with a field map.
void self_test(const check::CheckCase& check_case);

}  // namespace nufft::mri

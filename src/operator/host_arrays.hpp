#pragma once

#include "operator/operator.hpp"

namespace nufft {

/// Applies an operator to numbers in host memory, which are rounded to its precision. It copies
/// both ways and waits, so it is for checks and tests.
Numbers apply_from_host(Operator& linear_map, Direction direction,
                        std::span<const std::complex<double>> input, std::int64_t count);

}  // namespace nufft

#include "job/rounded_coordinates.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/roles.hpp"

namespace nufft::job {

void warn_of_rounding(const io::Array& coordinates, std::span<const double> frequencies,
                      Layout& layout) {
  const double exact_up_to = coordinates.info().exact_up_to;
  if (std::isinf(exact_up_to)) return;
  double most_rounding = 0;
  double radians = 0;
  auto frequency = frequencies.begin();
  for (const auto& [least, most] : io::coordinate_extents(coordinates)) {
    const double size = std::max(-least, most);
    const bool is_rounded = size > exact_up_to && std::isfinite(size);
    const double rounding = is_rounded ? std::ldexp(0x1p-53, std::ilogb(size)) : 0;
    most_rounding = std::max(most_rounding, rounding);
    radians += 2 * std::numbers::pi * rounding * std::fabs(*frequency++);
  }
  if (radians <= layout.tolerance) return;
  layout.warnings.push_back(fmt::format(
      "{} is wider than double precision, and may be rounded by {:.3g}, which would be an error of "
      "up to {:.1e} in the result; subtract a start from these numbers before saving them",
      coordinates.name(), most_rounding, radians));
}

}  // namespace nufft::job

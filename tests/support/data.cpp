#include "support/data.hpp"

#include <functional>
#include <numeric>

namespace nufft::testing {
namespace {

using Wide = std::complex<long double>;

long double radians_per_unit(const Options& options, std::size_t axis) {
  constexpr long double turn = 2 * std::numbers::pi_v<long double>;
  if (!options.spacing.empty()) return turn * options.spacing[axis % options.spacing.size()];
  if (options.units == Units::radians) return 1;
  return options.units == Units::cycles ? turn : turn / options.modes[axis];
}

/// exp(sign i k.x) for every mode, in the order of storage.
std::vector<Wide> exponentials(const Options& options, const double* point, int sign) {
  std::vector<Wide> result{options.scale};
  for (std::size_t axis = 0; axis < options.modes.size(); ++axis) {
    const std::int64_t modes = options.modes[axis];
    const long double origin =
        options.origin.empty() ? 0 : options.origin[axis % options.origin.size()];
    const long double radians = (point[axis] - origin) * radians_per_unit(options, axis);
    std::vector<Wide> longer(result.size() * modes);
    for (std::int64_t mode = -(modes / 2); mode < (modes + 1) / 2; ++mode) {
      const std::int64_t index =
          options.mode_order == ModeOrder::fft ? (mode + modes) % modes : mode + modes / 2;
      const Wide factor = std::polar(1.0L, sign * mode * radians);
      for (std::size_t outer = 0; outer < result.size(); ++outer) {
        longer[outer * modes + index] = result[outer] * factor;
      }
    }
    result = std::move(longer);
  }
  return result;
}

Exact reference(const Options& options, const std::vector<double>& points, const Exact& input,
                bool towards_points) {
  const std::size_t dimensions = options.modes.size();
  const std::size_t count = points.size() / dimensions;
  const std::size_t modes =
      std::reduce(options.modes.begin(), options.modes.end(), std::int64_t{1}, std::multiplies<>());
  const std::size_t vectors = input.size() / (towards_points ? modes : count);
  std::vector<Wide> sums(vectors * (towards_points ? count : modes));
  for (std::size_t point = 0; point < count; ++point) {
    const std::vector<Wide> terms = exponentials(options, &points[point * dimensions],
                                                 towards_points ? -options.sign : options.sign);
    for (std::size_t vector = 0; vector < vectors; ++vector) {
      const std::size_t at_point = vector * count + point;
      for (std::size_t mode = 0; mode < modes; ++mode) {
        const std::size_t at_mode = vector * modes + mode;
        sums[towards_points ? at_point : at_mode] +=
            terms[mode] * Wide(input[towards_points ? at_mode : at_point]);
      }
    }
  }
  return {sums.begin(), sums.end()};
}

}  // namespace

Exact reference_type1(const Options& options, const std::vector<double>& points,
                      const Exact& values) {
  return reference(options, points, values, false);
}

Exact reference_type2(const Options& options, const std::vector<double>& points,
                      const Exact& coefficients) {
  return reference(options, points, coefficients, true);
}

}  // namespace nufft::testing

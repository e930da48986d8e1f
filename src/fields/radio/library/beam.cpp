#include "fields/radio/library/beam.hpp"

#include <algorithm>
#include <array>
#include <numbers>
#include <set>
#include <utility>
#include <vector>

namespace nufft::radio {
namespace {

/// The main lobe is fitted down to this share of the peak, as CASA's is.
constexpr double lobe_level = 0.35;
/// exp(-this r^2) is a half at r = 1/2.
constexpr double half_maximum = 4 * std::numbers::ln2;

using Offset = std::pair<std::int64_t, std::int64_t>;  ///< Pixels up, and to the right.
using Triple = std::array<double, 3>;

/// The pixels above `lobe_level` that can be reached downhill from the centre, and the centre's
/// neighbours, which are all that an undersampled lobe has.
template <typename Level>
std::set<Offset> main_lobe(const SkyGrid& sky, const Level& level) {
  constexpr std::size_t most_pixels = 1 << 18;
  std::set<Offset> lobe{{0, 0}};
  std::vector<Offset> queue{{0, 0}};
  for (std::size_t next = 0; next < queue.size() && lobe.size() < most_pixels; ++next) {
    const Offset from = queue[next];
    for (int neighbour = 0; neighbour < 9; ++neighbour) {
      const Offset to{from.first + neighbour / 3 - 1, from.second + neighbour % 3 - 1};
      if (2 * std::abs(to.first) >= sky.rows || 2 * std::abs(to.second) >= sky.columns) continue;
      const bool belongs = next == 0 || (level(to) >= lobe_level && level(to) <= level(from));
      if (belongs && lobe.insert(to).second) queue.push_back(to);
    }
  }
  return lobe;
}

double determinant(const Triple& first, const Triple& second, const Triple& third) {
  return first[0] * (second[1] * third[2] - second[2] * third[1]) -
         first[1] * (second[0] * third[2] - second[2] * third[0]) +
         first[2] * (second[0] * third[1] - second[1] * third[0]);
}

/// The beam exp(-(a east^2 + b east north + c north^2)), in pixels. No axis is longer than the
/// image.
Beam beam_of(const SkyGrid& sky, double a, double b, double c) {
  const auto longest = static_cast<double>(std::max(sky.rows, sky.columns));
  const auto width = [&](double curvature) {
    return sky.pixel *
           (curvature > 0 ? std::min(std::sqrt(half_maximum / curvature), longest) : longest);
  };
  const double spread = std::hypot(a - c, b);
  return {width((a + c - spread) / 2), width((a + c + spread) / 2), std::atan2(-b, a - c) / 2};
}

}  // namespace

/// The logarithm of a Gaussian is linear in its three coefficients. Weighting by the square of the
/// level makes that fit one of the levels themselves, to first order.
template <typename Real>
Beam fit_beam(const SkyGrid& sky, std::span<const Real> point_spread) {
  const auto level = [&](const Offset& at) -> double {
    return point_spread[(sky.rows / 2 + at.first) * sky.columns + sky.columns / 2 + at.second];
  };
  const double peak = level({0, 0});
  if (!(peak > 0)) return {};
  std::array<Triple, 3> matrix{};
  Triple sums{};
  for (const Offset& at : main_lobe(sky, level)) {
    const auto north = static_cast<double>(at.first);
    const auto east = static_cast<double>(-at.second);
    const double share = std::max(level(at) / peak, 0.02);
    const Triple terms{east * east, east * north, north * north};
    for (int row = 0; row < 3; ++row) {
      sums[row] -= share * share * terms[row] * std::log(share);
      for (int column = 0; column < 3; ++column)
        matrix[row][column] += share * share * terms[row] * terms[column];
    }
  }
  const double divisor = determinant(matrix[0], matrix[1], matrix[2]);
  if (!(divisor > 0)) return {sky.pixel, sky.pixel, 0};  // The image is a line.
  return beam_of(sky, determinant(sums, matrix[1], matrix[2]) / divisor,
                 determinant(matrix[0], sums, matrix[2]) / divisor,
                 determinant(matrix[0], matrix[1], sums) / divisor);
}

template <typename Real>
void restore(const SkyGrid& sky, const Beam& beam, std::span<const Real> model,
             std::span<Real> image) {
  if (beam.major == 0) return;
  // At 2.5 widths the beam has fallen to 3e-8.
  const std::int64_t reach = std::llround(std::ceil(2.5 * beam.major / sky.pixel));
  const std::int64_t high = std::min(reach, sky.rows - 1);
  const std::int64_t wide = std::min(reach, sky.columns - 1);
  std::vector<Real> stamp;
  for (std::int64_t up = -high; up <= high; ++up) {
    for (std::int64_t right = -wide; right <= wide; ++right) {
      const double north = static_cast<double>(up) * sky.pixel;
      const double east = static_cast<double>(-right) * sky.pixel;
      const double along =
          (north * std::cos(beam.angle) + east * std::sin(beam.angle)) / beam.major;
      const double across =
          (east * std::cos(beam.angle) - north * std::sin(beam.angle)) / beam.minor;
      stamp.push_back(
          static_cast<Real>(std::exp(-half_maximum * (along * along + across * across))));
    }
  }
  for (std::int64_t pixel = 0; pixel < sky.pixels(); ++pixel) {
    if (model[pixel] == 0) continue;
    const std::int64_t row = pixel / sky.columns;
    const std::int64_t column = pixel % sky.columns;
    for (std::int64_t up = -std::min(high, row); up <= std::min(high, sky.rows - 1 - row); ++up) {
      const Real* line = &stamp[(up + high) * (2 * wide + 1) + wide];
      const std::int64_t last = std::min(wide, sky.columns - 1 - column);
      for (std::int64_t right = -std::min(wide, column); right <= last; ++right)
        image[pixel + up * sky.columns + right] += model[pixel] * line[right];
    }
  }
}

template Beam fit_beam(const SkyGrid&, std::span<const float>);
template Beam fit_beam(const SkyGrid&, std::span<const double>);
template void restore(const SkyGrid&, const Beam&, std::span<const float>, std::span<float>);
template void restore(const SkyGrid&, const Beam&, std::span<const double>, std::span<double>);

}  // namespace nufft::radio

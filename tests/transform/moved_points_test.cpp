// The error of a plan whose points move to multiples of a quantum.

#include <numbers>

#include "plan/error_model.hpp"
#include "plan/planner.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"
#include "transform/transform.hpp"

namespace nufft::testing {
namespace {

/// The window is far more accurate than the move, and every point moves as far as it can.
TEST(MovedPoints, ALatticeErrsAsPredicted) {
  constexpr double quantum = 0x1p-16;
  constexpr std::int64_t count = 500;
  const Options options{.modes = {24, 20, 22}, .tolerance = 1e-10, .oversampling = 2};
  const auto cpu = open_device({.backend = Backend::cpu});
  GridPlan plan =
      choose_design(options, {.is_double = true, .points = count}, cpu->hardware(), 1e9).grid;
  plan.position_quantum = quantum;
  std::vector<double> points = random_reals<double>(3 * count, 1, -20, 20);
  for (std::size_t index = 0; index < points.size(); ++index) {
    points[index] = (std::floor(points[index]) + 0.499 * quantum) * 2 * std::numbers::pi /
                    static_cast<double>(plan.axes[index % 3].cells);
  }
  const Exact values = random_complex<double>(count, 2);
  Transform<double> transform(*cpu, options, plan);
  transform.set_points(Points::interleaved(points.data(), count, 3));
  Exact found(plan.mode_count());
  transform.type1(values.data(), found.data(), 1);
  const Exact expected = reference_type1(options, points, values);

  EXPECT_NEAR(relative_error(found, expected) / with_moved_points(0, plan, quantum, false), 1,
              0.05);
  const double corner_error = std::abs(found[0] / expected[0] - 1.0);
  EXPECT_NEAR(corner_error / with_moved_points(0, plan, quantum, true), 0.995, 0.005);
}

}  // namespace
}  // namespace nufft::testing

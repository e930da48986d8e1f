#include "check/self_test.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "core/noise.hpp"
#include "io/views.hpp"
#include "job/inverse_task.hpp"
#include "job/transform_task.hpp"
#include "job/type3_task.hpp"

namespace nufft::check {
namespace {

/// Large enough that gridding is every backend's choice, and odd, so that no loop comes out even.
constexpr std::int64_t point_count = 30011;
constexpr std::int64_t items = 3;

enum class Kind { type1, type2, type3, inverse };

struct Case {
  Kind kind;
  Shape modes;
  bool is_double;
  double tolerance;
};

/// Half of the points lie anywhere, and half crowd the centre as a radial scan's do.
std::vector<double> make_points(int dimensions, std::uint64_t seed) {
  Noise noise(seed);
  std::vector<double> points;
  for (std::int64_t point = 0; point < point_count; ++point) {
    const double reach = std::numbers::pi * (point % 2 == 0 ? 1 : std::pow(noise.real(), 2));
    for (int axis = 0; axis < dimensions; ++axis) points.push_back(reach * noise.real());
  }
  return points;
}

/// Seeded arrays for one shape of modes. Single-precision values serve both precisions.
class Problem {
 public:
  explicit Problem(const Shape& modes)
      : dimensions_(static_cast<int>(modes.size())),
        mode_count_(checked_product(modes, "the modes")),
        points_(make_points(dimensions_, 7)),
        targets_(make_points(dimensions_, 8)),
        values_(white_noise<float>(items * std::max(point_count, mode_count_), 9)),
        maps_(white_noise<float>(items * mode_count_, 10)) {
    for (std::size_t index = 0; index < targets_.size(); ++index) {
      targets_[index] =
          (targets_[index] + 2) * static_cast<double>(modes[index % modes.size()]) / 8;
    }
    Noise noise(11);
    for (std::int64_t point = 0; point < point_count; ++point)
      weights_.push_back(static_cast<float>(1.5 + noise.real()));
  }

  [[nodiscard]] std::unique_ptr<job::Task> task(const Case& one) const {
    const bool is_type2 = one.kind == Kind::type2;
    const Shape cloud{1, point_count, dimensions_};
    io::Inputs inputs{
        .points = io::array_over(std::span(points_), cloud),
        .values = io::array_over(std::span(values_), {items, is_type2 ? mode_count_ : point_count}),
        .weights = is_type2 ? nullptr : io::array_over(std::span(weights_), {1, point_count}),
        .batch_shape = {items},
        .point_shape = {point_count}};
    Options options{.modes = one.modes, .tolerance = one.tolerance};
    if (one.kind == Kind::type3) {
      inputs.targets = io::array_over(std::span(targets_), cloud);
      inputs.target_shape = {point_count};
      options.modes.clear();
      using Choice = job::Accuracy::Choice;
      return job::make_type3_task(
          inputs, options,
          {one.tolerance, one.is_double ? Choice::double_precision : Choice::single});
    }
    if (one.kind == Kind::inverse) {
      inputs.coil_maps = io::array_over(std::span(maps_), {items, mode_count_});
      return std::make_unique<job::InverseTask>(
          inputs, options,
          SolverOptions{.iterations = 5, .residual = 0, .toeplitz = Toeplitz::always},
          one.is_double);
    }
    return std::make_unique<job::TransformTask>(inputs, options, is_type2, one.is_double);
  }

 private:
  int dimensions_;
  std::int64_t mode_count_;
  std::vector<double> points_;
  std::vector<double> targets_;
  std::vector<std::complex<float>> values_;
  std::vector<std::complex<float>> maps_;
  std::vector<float> weights_;
};

std::vector<Case> cases_for(const Shape& modes) {
  std::vector<Case> cases;
  for (const Kind kind : {Kind::type1, Kind::type2, Kind::type3}) {
    for (const double tolerance : {1e-1, 1e-3, 1e-5, 1e-6})
      cases.push_back({kind, modes, false, tolerance});
    for (const double tolerance : {1e-4, 1e-9, 1e-13})
      cases.push_back({kind, modes, true, tolerance});
  }
  cases.push_back({Kind::inverse, modes, false, 1e-5});
  cases.push_back({Kind::inverse, modes, true, 1e-10});
  return cases;
}

}  // namespace

std::vector<Report> self_test(const Devices& devices) {
  std::vector<Report> reports;
  for (const Shape& modes : {Shape{6001}, Shape{96, 75}, Shape{20, 27, 16}}) {
    const Problem problem(modes);
    for (const Case& one : cases_for(modes)) {
      Report& report = reports.emplace_back();
      report.task = std::array{"type1", "type2", "type3", "inverse"}[static_cast<int>(one.kind)];
      report.title = fmt::format("{}D {}, {}, {:.0e}", modes.size(), report.task,
                                 one.is_double ? "double" : "single", one.tolerance);
      report.gpu_obstacle = devices.gpu_obstacle();
      report.sampling.all_files = 1;
      check_task(problem.task(one), devices.sides(), {.least_terms = 0}, report);
    }
  }
  return reports;
}

}  // namespace nufft::check

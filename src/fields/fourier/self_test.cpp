#include "fields/fourier/self_test.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <utility>

#include "core/noise.hpp"
#include "fields/fourier/ragged_task.hpp"
#include "fields/fourier/real_task.hpp"
#include "fields/fourier/type3_task.hpp"
#include "io/views.hpp"

namespace nufft::fourier {

namespace {

/// Large enough that gridding is every backend's choice, and odd, so that no loop comes out even.
constexpr std::int64_t point_count = 30011;
constexpr std::int64_t items = 3;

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

void check_real_and_ragged(const SeededProblem& problem, const check::CheckCase& check_case) {
  const Options options{.modes = problem.modes};
  io::Inputs inputs = problem.inputs();
  check_case("type1", problem.title("type1, real modes"),
             RealTask(inputs, options, RealEnd::modes, Direction::adjoint, false));
  const std::vector<double> offsets{0, 20000, 20000, 21000, point_count};
  check_case("type1", problem.title("type1, unequal sets"),
             RaggedTask(inputs, *io::array_over(std::span(offsets), {5}), options,
                        Direction::adjoint, false));
  inputs.values = inputs.weights;
  inputs.batch_shape = {};
  check_case("type1", problem.title("type1, real values"),
             RealTask(inputs, options, RealEnd::values, Direction::adjoint, false));
}

/// The values outgrow the caches of CPUs and GPUs, which then sort and grid them in other ways.
void check_many_scattered_points(const check::CheckCase& check_case) {
  constexpr std::int64_t count = 4000037;
  constexpr std::int64_t modes = 200003;
  Noise noise(12);
  std::vector<double> points(count);
  for (double& point : points) point = std::numbers::pi * noise.real();
  const std::vector<std::complex<float>> values = white_noise<float>(count, 13);
  for (const bool is_type2 : {false, true}) {
    const char* name = is_type2 ? "type2" : "type1";
    const io::Inputs inputs{
        .points = io::array_over(std::span(std::as_const(points)), {1, count, 1}),
        .values = io::array_over(std::span(values), {1, is_type2 ? modes : count}),
        .point_shape = {count}};
    check_case(name, fmt::format("1D {}, many points", name),
               TransformTask(inputs, {.modes = {modes}, .tolerance = 1e-6},
                             is_type2 ? Direction::forward : Direction::adjoint, true));
  }
}

/// On a grid that is oversampled twice, and in single precision where that will do.
void check_on_usual_grid(const SeededProblem& problem, bool is_type2, double tolerance,
                         const char* remark, const check::CheckCase& check_case) {
  const char* name = is_type2 ? "type2" : "type1";
  check_case(name, problem.title(fmt::format("{}, {}", name, remark)),
             TransformTask(problem.inputs(is_type2),
                           {.modes = problem.modes, .tolerance = tolerance, .oversampling = 2},
                           is_type2 ? Direction::forward : Direction::adjoint, tolerance < 1e-6));
}

/// The fine grids are far larger than a GPU's cache, which then pairs the passes of its FFT.
void check_large_grids(const check::CheckCase& check_case) {
  const SeededProblem volume({111, 112, 109});
  const SeededProblem image({2800, 701});
  for (const auto& [problem, is_type2] :
       {std::pair{&volume, false}, {&volume, true}, {&image, false}}) {
    check_on_usual_grid(*problem, is_type2, 1e-8, "large grid", check_case);
  }
}

/// A few points to a tile, which a GPU still loads whole, and in 3D makes taller.
void check_sparse_points(const check::CheckCase& check_case) {
  for (const SeededProblem& problem : {SeededProblem({400, 301}), SeededProblem({50, 44, 47})}) {
    for (const bool is_type2 : {false, true})
      check_on_usual_grid(problem, is_type2, 1e-9, "sparse points", check_case);
  }
  check_on_usual_grid(SeededProblem({200, 151}), true, 1e-4, "sparse points", check_case);
}

/// Stacks of stars: with the same spokes in every partition, and turned from one to the next.
void check_stacks(const check::CheckCase& check_case) {
  const Shape modes{20, 36, 36};
  constexpr std::int64_t readout = 72;
  constexpr std::int64_t count = 25 * 20 * readout;
  for (const bool is_turned : {false, true}) {
    std::vector<double> points;
    for (std::int64_t point = 0; point < count; ++point) {
      const std::int64_t line = point / readout;
      const std::int64_t spoke = is_turned ? line : line / modes[0];
      const double angle = static_cast<double>(spoke) / std::numbers::phi * std::numbers::pi;
      const double radius =
          std::numbers::pi * (static_cast<double>(2 * (point % readout)) / readout - 1);
      const double height = std::numbers::pi * (static_cast<double>(line % modes[0]) / 10 - 1);
      points.insert(points.end(), {height, radius * std::cos(angle), radius * std::sin(angle)});
    }
    const std::vector<std::complex<float>> values = white_noise<float>(count, 14);
    for (const bool is_type2 : {false, true}) {
      const char* name = is_type2 ? "type2" : "type1";
      const io::Inputs inputs{
          .points = io::array_over(std::span(std::as_const(points)), {1, count, 3}),
          .values = io::array_over(std::span(values),
                                   {1, is_type2 ? checked_product(modes, "the modes") : count}),
          .point_shape = {count}};
      check_case(name,
                 fmt::format("3D {}, {} stack of stars", name, is_turned ? "turned" : "aligned"),
                 TransformTask(inputs, {.modes = modes, .tolerance = 1e-4},
                               is_type2 ? Direction::forward : Direction::adjoint, false));
    }
  }
}

}  // namespace

SeededProblem::SeededProblem(Shape shape)
    : modes(std::move(shape)),
      mode_count_(checked_product(modes, "the modes")),
      points_(make_points(static_cast<int>(modes.size()), 7)),
      targets_(make_points(static_cast<int>(modes.size()), 8)),
      values_(white_noise<float>(items * std::max(point_count, mode_count_), 9)) {
  for (std::size_t index = 0; index < targets_.size(); ++index) {
    targets_[index] = (targets_[index] + 2) * static_cast<double>(modes[index % modes.size()]) / 8;
  }
  Noise noise(11);
  for (std::int64_t point = 0; point < point_count; ++point)
    weights_.push_back(static_cast<float>(1.5 + noise.real()));
}

std::vector<SeededProblem> SeededProblem::all() {
  return {SeededProblem({6001}), SeededProblem({96, 75}), SeededProblem({20, 27, 16})};
}

io::Inputs SeededProblem::inputs(bool values_are_modes) const {
  return {
      .points = io::array_over(std::span(points_), {1, point_count, std::ssize(modes)}),
      .values =
          io::array_over(std::span(values_), {items, values_are_modes ? mode_count_ : point_count}),
      .weights = values_are_modes ? nullptr : io::array_over(std::span(weights_), {1, point_count}),
      .batch_shape = {items},
      .point_shape = {point_count}};
}

io::ArrayPointer SeededProblem::targets() const {
  return io::array_over(std::span(targets_), {1, point_count, std::ssize(modes)});
}

std::string SeededProblem::title(std::string_view task) const {
  return fmt::format("{}D {}", modes.size(), task);
}

void self_test(const check::CheckCase& check_case) {
  constexpr std::pair<bool, double> accuracies[] = {{false, 1e-1}, {false, 1e-3}, {false, 1e-5},
                                                    {false, 1e-6}, {true, 1e-4},  {true, 1e-9},
                                                    {true, 1e-13}};
  for (const SeededProblem& problem : SeededProblem::all()) {
    for (const bool is_type2 : {false, true}) {
      const char* name = is_type2 ? "type2" : "type1";
      for (const auto& [is_double, tolerance] : accuracies) {
        check_case(name, problem.title(name),
                   TransformTask(problem.inputs(is_type2),
                                 {.modes = problem.modes, .tolerance = tolerance},
                                 is_type2 ? Direction::forward : Direction::adjoint, is_double));
      }
    }

    io::Inputs inputs = problem.inputs();
    inputs.weights = nullptr;
    check_case("type1", problem.title("type1, density weights"),
               TransformTask(inputs, {.modes = problem.modes}, Direction::adjoint, false, true));

    check_real_and_ragged(problem, check_case);

    inputs = problem.inputs();
    inputs.targets = problem.targets();
    inputs.target_shape = {point_count};
    for (const auto& [is_double, tolerance] : accuracies) {
      using enum Accuracy::Choice;
      check_case("type3", problem.title("type3"),
                 *make_type3_task(inputs, {.tolerance = tolerance},
                                  {tolerance, is_double ? double_precision : single}));
    }
  }
  check_many_scattered_points(check_case);
  check_large_grids(check_case);
  check_sparse_points(check_case);
  check_stacks(check_case);
}

}  // namespace nufft::fourier

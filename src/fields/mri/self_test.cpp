#include "fields/mri/self_test.hpp"

#include "core/noise.hpp"
#include "fields/fourier/self_test.hpp"
#include "fields/mri/inverse_task.hpp"
#include "io/views.hpp"

namespace nufft::mri {
namespace {

using fourier::SeededProblem;

void check_inverses(const SeededProblem& problem, const check::CheckCase& check_case) {
  io::Inputs inputs = problem.inputs();
  const Shape shape{inputs.items(), checked_product(problem.modes, "the modes")};
  const auto maps = white_noise<float>(shape[0] * shape[1], 10);
  inputs.coil_maps = io::array_over(std::span(maps), shape);
  const auto check = [&](const char* title, const InverseModel& model, bool is_double) {
    check_case("inverse", problem.title(title),
               InverseTask(inputs, {.modes = problem.modes, .tolerance = is_double ? 1e-10 : 1e-5},
                           model, is_double));
  };
  for (const Toeplitz toeplitz : {Toeplitz::always, Toeplitz::never}) {
    for (const bool is_double : {false, true}) {
      check(toeplitz == Toeplitz::always ? "inverse" : "inverse, no Toeplitz",
            {.solver = {.iterations = 5, .residual = 0, .toeplitz = toeplitz}}, is_double);
    }
  }
  const SolverOptions few{.iterations = 3, .residual = 0};
  check("inverse, wavelet", {.solver = few, .penalty = {Penalty::wavelet, 0.05}}, false);
  check("inverse, total variation", {.solver = few, .penalty = {Penalty::total_variation, 0.05}},
        false);
}

/// 200 Hz either way, over 30 ms.
void check_off_resonance(const SeededProblem& problem, const check::CheckCase& check_case) {
  Noise noise(11);
  std::vector<double> hertz(checked_product(problem.modes, "the modes")),
      seconds(problem.inputs().point_count());
  for (double& frequency : hertz) frequency = 200 * noise.real();
  for (double& time : seconds) time = 0.015 * (1 + noise.real());
  for (const bool is_type2 : {false, true}) {
    const Options options{.modes = problem.modes, .tolerance = is_type2 ? 1e-9 : 1e-4};
    const FieldMaps field_maps(io::array_over(std::span(hertz), {1, std::ssize(hertz)}),
                               io::array_over(std::span(seconds), {1, std::ssize(seconds)}), {},
                               options.tolerance);
    check_case(is_type2 ? "type2" : "type1",
               problem.title(is_type2 ? "type2, field map" : "type1, field map"),
               OffResonanceTask(problem.inputs(is_type2), options, field_maps,
                                is_type2 ? Direction::forward : Direction::adjoint, is_type2));
  }
}

}  // namespace

void self_test(const check::CheckCase& check_case) {
  for (const SeededProblem& problem : SeededProblem::all()) {
    check_inverses(problem, check_case);
    if (problem.modes.size() == 2) check_off_resonance(problem, check_case);
  }
}

}  // namespace nufft::mri

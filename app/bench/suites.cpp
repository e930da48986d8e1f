// The problems of types 1 and 2. docs/performance.md says what each suite is for.

#include <cmath>
#include <vector>

#include "bench/transforms.hpp"

namespace nufft::bench {

std::vector<Problem> gpu_problems() {
  std::vector<Problem> problems;
  for (const Shape& modes : {Shape{1 << 22}, Shape{2048, 2048}, Shape{256, 256, 256}}) {
    for (const bool is_double : {false, true}) {
      Problem problem{.modes = modes, .is_double = is_double, .tolerance = is_double ? 1e-9 : 1e-5};
      problems.push_back(problem);
      problem.pattern = Pattern::radial;
      if (modes.size() > 1) problems.push_back(problem);
    }
  }
  problems.push_back({.modes = {128, 128, 128}});
  problems.push_back({.modes = {320, 320},
                      .tolerance = 1e-4,
                      .points = 327680,
                      .pattern = Pattern::radial,
                      .batch = 32});
  return problems;
}

std::vector<Problem> job_problems() {
  const auto job = [](const char* title, const Shape& modes, Pattern pattern, std::int64_t readouts,
                      std::int64_t readout, std::int64_t batch, double tolerance) {
    return Problem{.title = title,
                   .modes = modes,
                   .is_double = tolerance <= 1e-6,
                   .tolerance = tolerance,
                   .points = readouts * readout,
                   .pattern = pattern,
                   .readout = readout,
                   .batch = batch};
  };
  return {job("spiral frames", {220, 220}, Pattern::spiral, 24, 1800, 256, 1e-3),
          job("real-time radial", {192, 192}, Pattern::radial, 13, 384, 30, 1e-3),
          job("stack of stars", {48, 288, 288}, Pattern::stars, 7680, 576, 12, 1e-3),
          job("3D radial", {288, 288, 288}, Pattern::radial, 40000, 576, 6, 1e-3),
          job("undersampled radial", {192, 192, 192}, Pattern::radial, 1500, 384, 16, 1e-2),
          job("cryo-EM", {161, 161, 161}, Pattern::discs, 800, disc_points(161), 1, 1e-4),
          job("tomography", {2048, 2048}, Pattern::radial, 1200, 2048, 12, 1e-3),
          job("radio tracks", {7168, 7168}, Pattern::tracks, 625000, 64, 1, 1e-4),
          job("radio tracks", {4096, 4096}, Pattern::tracks, 156250, 64, 1, 1e-7),
          job("light curve", {12000000}, Pattern::light_curve, 100000, 1, 1, 1e-9),
          job("particle mesh", {80, 80, 80}, Pattern::random, 700000, 1, 1, 1e-6),
          job("tracers", {288, 288, 288}, Pattern::random, 2000000, 1, 3, 1e-6),
          job("spectral method", {1200, 1200}, Pattern::random, 5000000, 1, 1, 1e-12)};
}

namespace {

void measure_all(Context context, Backend backend, const std::vector<Problem>& problems) {
  if (backend != Backend::automatic) context.compute.backend = backend;
  for (const Problem& problem : problems) measure_transforms(context, problem);
}

void gpu_suite(const Context& context) { measure_all(context, Backend::gpu, gpu_problems()); }

void jobs_suite(const Context& context) { measure_all(context, Backend::gpu, job_problems()); }

/// The jobs that would take a core over a second have an eighth of the points and of the modes.
void cpu_jobs_suite(const Context& context) {
  std::vector<Problem> problems = job_problems();
  for (Problem& problem : problems) {
    const auto dimensions = static_cast<double>(problem.modes.size());
    const std::int64_t modes = checked_product(problem.modes, "the modes");
    if (problem.batch * (problem.points + modes) < 12000000) continue;
    for (std::int64_t& length : problem.modes)
      length = std::llround(static_cast<double>(length) / std::pow(8, 1 / dimensions));
    problem.points /= 8;
    if (problem.pattern == Pattern::discs) {
      problem.readout = disc_points(problem.modes[0]);
    } else if (problem.pattern == Pattern::radial || problem.pattern == Pattern::stars) {
      problem.readout =
          std::llround(static_cast<double>(problem.readout) / std::pow(8, 1 / dimensions));
    }
  }
  measure_all(context, Backend::cpu, problems);
}

void deterministic_suite(const Context& context) {
  std::vector<Problem> problems = gpu_problems();
  for (Problem& problem : problems) problem.also_deterministic = true;
  measure_all(context, Backend::gpu, problems);
}

void cpu_suite(const Context& context) {
  std::vector<Problem> problems;
  for (const Shape& modes : {Shape{1 << 20}, Shape{1024, 1024}, Shape{128, 128, 128}}) {
    for (const bool is_double : {false, true}) {
      problems.push_back({.modes = modes,
                          .is_double = is_double,
                          .tolerance = is_double ? 1e-9 : 1e-4,
                          .points = modes.size() == 3 ? 1 << 21 : 1 << 22});
    }
  }
  measure_all(context, Backend::cpu, problems);
}

void small_suite(const Context& context) {
  measure_all(context, Backend::automatic,
              {{.modes = {4096}, .points = 4096, .time_planning = true},
               {.modes = {64, 64}, .points = 4096, .time_planning = true},
               {.modes = {256, 256}, .points = 65536, .time_planning = true}});
}

void sets_suite(const Context& context) {
  measure_all(context, Backend::automatic, {{.modes = {64, 64}, .points = 4096, .sets = 4096}});
}

void range_suite(const Context& context) {
  std::vector<Problem> problems;
  constexpr std::int64_t usual = 1 << 21;
  for (const Shape& modes : {Shape{1 << 20}, Shape{1024, 1024}, Shape{100, 100, 100}}) {
    problems.push_back({.modes = modes, .tolerance = 1e-2, .points = usual});
    problems.push_back({.modes = modes, .tolerance = 1e-6, .points = usual});
    problems.push_back({.modes = modes, .is_double = true, .tolerance = 1e-6, .points = usual});
    problems.push_back({.modes = modes, .is_double = true, .tolerance = 1e-13, .points = usual});
    problems.push_back({.modes = modes, .points = 10000});
    problems.push_back({.modes = modes, .points = 30000000});
    problems.push_back({.modes = modes, .points = usual, .pattern = Pattern::one_cell});
  }
  for (const Shape& modes : {Shape{1000003}, Shape{4099, 251}, Shape{31, 509, 67}})
    problems.push_back({.modes = modes, .points = usual});
  for (Problem& problem : problems) problem.also_at_peer_error = true;
  measure_all(context, Backend::automatic, problems);
}

const SuiteRegistration gpu("gpu", gpu_suite);
const SuiteRegistration jobs("jobs", jobs_suite);
const SuiteRegistration cpu_jobs("cpu-jobs", cpu_jobs_suite);
const SuiteRegistration deterministic("deterministic", deterministic_suite);
const SuiteRegistration cpu("cpu", cpu_suite);
const SuiteRegistration small("small", small_suite);
const SuiteRegistration sets("sets", sets_suite);
const SuiteRegistration range("range", range_suite);

}  // namespace
}  // namespace nufft::bench

// The problems of types 1 and 2. docs/performance.md says what each suite is for.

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

void measure_all(Context context, Backend backend, const std::vector<Problem>& problems) {
  if (backend != Backend::automatic) context.compute.backend = backend;
  for (const Problem& problem : problems) measure_transforms(context, problem);
}

namespace {

void gpu_suite(const Context& context) { measure_all(context, Backend::gpu, gpu_problems()); }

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

/// The problems of scripts/bench_loops.py, which times them from Python.
void loops_suite(const Context& context) {
  std::vector<Problem> problems{
      {.modes = {320, 320}, .points = 40960, .pattern = Pattern::radial, .batch = 8},
      {.modes = {128, 128, 128}, .points = 999936, .pattern = Pattern::radial},
      {.modes = {2048, 2048}, .points = 4000000}};
  for (Problem& problem : problems) {
    problem.tolerance = 1e-4;
    problem.time_planning = true;
  }
  measure_all(context, Backend::automatic, problems);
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
const SuiteRegistration deterministic("deterministic", deterministic_suite);
const SuiteRegistration cpu("cpu", cpu_suite);
const SuiteRegistration small("small", small_suite);
const SuiteRegistration loops("loops", loops_suite);
const SuiteRegistration sets("sets", sets_suite);
const SuiteRegistration range("range", range_suite);

}  // namespace
}  // namespace nufft::bench

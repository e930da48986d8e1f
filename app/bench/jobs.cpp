// Problems of types 1 and 2 that are shaped like users' jobs.

#include <cmath>
#include <vector>

#include "bench/transforms.hpp"

namespace nufft::bench {
namespace {

Problem job(const char* title, const Shape& modes, Pattern pattern, std::int64_t readouts,
            std::int64_t readout, std::int64_t batch, double tolerance) {
  return {.title = title,
          .modes = modes,
          .is_double = tolerance <= 1e-6,
          .tolerance = tolerance,
          .points = readouts * readout,
          .pattern = pattern,
          .readout = readout,
          .batch = batch};
}

}  // namespace

std::vector<Problem> job_problems() {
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

/// The same kinds at other sizes, densities and tolerances. They show whether a gain carries over,
/// so the cost models must not be fitted to them.
std::vector<Problem> other_job_problems() {
  return {job("spiral frames", {160, 160}, Pattern::spiral, 16, 2400, 96, 1e-4),
          job("real-time radial", {256, 256}, Pattern::radial, 21, 512, 16, 1e-3),
          job("stack of stars", {32, 192, 192}, Pattern::stars, 3200, 384, 8, 1e-4),
          job("3D radial", {200, 200, 200}, Pattern::radial, 20000, 400, 8, 1e-4),
          job("undersampled radial", {256, 256, 256}, Pattern::radial, 3000, 512, 8, 1e-2),
          job("cryo-EM", {257, 257, 257}, Pattern::discs, 200, disc_points(257), 1, 1e-3),
          job("tomography", {1536, 1536}, Pattern::radial, 1800, 1536, 8, 1e-4),
          job("radio tracks", {5000, 5000}, Pattern::tracks, 500000, 32, 1, 1e-5),
          job("radio tracks", {3000, 3000}, Pattern::tracks, 160000, 128, 1, 1e-8),
          job("light curve", {4000000}, Pattern::light_curve, 500000, 1, 2, 1e-10),
          job("particle mesh", {128, 128, 128}, Pattern::random, 2000000, 1, 1, 1e-7),
          job("tracers", {192, 192, 192}, Pattern::random, 500000, 1, 3, 1e-8),
          job("spectral method", {2000, 2000}, Pattern::random, 4000000, 1, 1, 1e-10)};
}

/// The jobs that would take a core over a second have an eighth of the points and of the modes.
std::vector<Problem> shrink_for_cpu(std::vector<Problem> problems) {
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
  return problems;
}

template <std::vector<Problem> (*List)()>
void gpu_jobs_suite(const Context& context) {
  measure_all(context, Backend::gpu, List());
}

template <std::vector<Problem> (*List)()>
void cpu_jobs_suite(const Context& context) {
  measure_all(context, Backend::cpu, shrink_for_cpu(List()));
}

const SuiteRegistration jobs("jobs", gpu_jobs_suite<job_problems>);
const SuiteRegistration other_jobs("other-jobs", gpu_jobs_suite<other_job_problems>);
const SuiteRegistration cpu_jobs("cpu-jobs", cpu_jobs_suite<job_problems>);
const SuiteRegistration cpu_other_jobs("cpu-other-jobs", cpu_jobs_suite<other_job_problems>);

}  // namespace
}  // namespace nufft::bench

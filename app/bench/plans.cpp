// Times the windows and grids that the planner could have chosen for each problem. The GPU's cost
// model is fitted to these rows, and they show how far its choice is from the best on any card.

#include <fmt/format.h>

#include <algorithm>

#include "bench/transforms.hpp"
#include "transform/transform.hpp"

namespace nufft::bench {
namespace {

/// For each width, the smallest few grids that keep the tolerance.
std::vector<Options> plausible_plans(const Options& free, bool is_double) {
  constexpr int grids_per_width = 4;
  constexpr int widths = 4;
  const auto longest = std::ranges::max(free.modes);
  std::vector<Options> plans;
  for (Options options = free; options.width < (is_double ? max_width<double> : max_width<float>) &&
                               plans.size() < widths * grids_per_width;) {
    options.width = std::max(options.width + 1, min_width);
    int found = 0;
    for (std::int64_t cells = next_fft_size(longest + longest / 8);
         10 * cells <= 22 * longest && found < grids_per_width; cells = next_fft_size(cells + 1)) {
      options.oversampling = static_cast<double>(cells) / static_cast<double>(longest);
      if (!can_keep_tolerance(options, is_double)) continue;
      plans.push_back(options);
      ++found;
    }
  }
  return plans;
}

template <typename Real>
void time_plans(const Context& context, const Problem& problem, const std::string& name) {
  using Complex = std::complex<Real>;
  Compute compute = context.compute;
  compute.backend = Backend::gpu;
  const std::unique_ptr<Device> device = open_device(compute);
  const Buffer<Real> points(*device, make_points<Real>(problem));
  const std::int64_t modes = checked_product(problem.modes, "the modes");
  const Buffer<Complex> values(*device, random_values<Real>(problem.batch * problem.points, 2));
  const Buffer<Complex> coefficients(*device, problem.batch * modes);

  const Options free{
      .modes = problem.modes, .tolerance = problem.tolerance, .batch = problem.batch};
  std::vector<Options> plans = plausible_plans(free, problem.is_double);
  plans.insert(plans.begin(), free);
  for (const Options& options : plans) {
    Transform<Real> transform(*device, options);
    transform.set_points(
        Points::interleaved(points.data(), problem.points, static_cast<int>(problem.modes.size())));
    const auto least_seconds = [&](const std::function<void()>& work) {
      return std::min({device->time(work), device->time(work), device->time(work)});
    };
    const PlanInfo info = transform.info();
    Row row{.name =
                fmt::format("{}: width {}, grid {}{}", name, info.width,
                            fmt::join(info.fine_grid, "x"), options.width == 0 ? " (chosen)" : "")};
    const double type1 =
        least_seconds([&] { transform.type1(values.data(), coefficients.data(), problem.batch); });
    const double type2 =
        least_seconds([&] { transform.type2(coefficients.data(), values.data(), problem.batch); });
    row.ours.execute = (type1 + type2) / 2;

    const GridPlan& plan = transform.design().grid;
    const std::int64_t vectors = transform.design().vectors_per_pass;
    const auto spectrum = make_spectrum<Real>(*device, plan, deconvolution_factors<Real>(plan));
    const Buffer<Complex> grids(*device, vectors * plan.cell_count());
    const Buffer<std::byte> scratch(*device, spectrum->prepare_fused(vectors));
    const double passes = static_cast<double>(problem.batch) / static_cast<double>(vectors);
    row.figures = {
        {"type1_seconds", type1},
        {"type2_seconds", type2},
        {"synthesis_seconds", passes * least_seconds([&] {
                                spectrum->pad_and_synthesise(coefficients.data(), grids.data(),
                                                             vectors, scratch.data());
                              })},
        {"analysis_seconds", passes * least_seconds([&] {
                               spectrum->analyse_and_crop(grids.data(), coefficients.data(),
                                                          vectors, scratch.data());
                             })}};
    context.report(row);
  }
}

void plans_suite(const Context& context) {
  std::vector<Problem> problems = gpu_problems();
  std::ranges::copy(job_problems(), std::back_inserter(problems));
  for (const Problem& problem : problems) {
    const std::string name =
        fmt::format("{} {} x{}, {} points, {} {:.0e}",
                    !problem.title.empty()               ? problem.title
                    : problem.pattern == Pattern::random ? "random"
                                                         : "radial",
                    fmt::join(problem.modes, "x"), problem.batch, problem.points,
                    problem.is_double ? "double" : "single", problem.tolerance);
    if (context.wants(name))
      (problem.is_double ? time_plans<double> : time_plans<float>)(context, problem, name);
  }
}

const SuiteRegistration plans_registration("plans", plans_suite);

}  // namespace
}  // namespace nufft::bench

#include "check/solution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/noise.hpp"
#include "operator/host_arrays.hpp"

namespace nufft::check {

namespace {

/// The same for every item, and in numbers that single precision holds exactly. The exact normal
/// operator is affordable only for an image of few pixels.
Numbers test_images(Direction direction, std::int64_t pixels, std::int64_t items) {
  constexpr std::int64_t lit_pixels = 64;
  std::vector<std::complex<float>> image = white_noise<float>(pixels);
  if (direction == Direction::normal) {
    image.assign(pixels, 0);
    Noise noise(4);
    for (std::int64_t pixel = 0; pixel < lit_pixels; ++pixel) {
      const std::int64_t index = noise.index(pixels);
      image[index] = std::complex<float>(noise.complex());
    }
  }
  Numbers images;
  for (std::int64_t item = 0; item < items; ++item)
    images.insert(images.end(), image.begin(), image.end());
  return images;
}

/// `on_gpu` may be null.
void judge_operator(const Subject& subject, Direction direction, const Numbers& input,
                    Operator& on_cpu, Operator* on_gpu, Report& report,
                    std::vector<Picture>* pictures) {
  const std::int64_t items = subject.part.items.count;
  run::TaskInfo info = subject.task.info();
  info.terms = on_cpu.inputs(direction);
  // A procedure's result need not have the shape of the operator's columns.
  if (direction == Direction::forward || info.extent().outputs != on_cpu.columns())
    info.output_shape = {on_cpu.outputs(direction)};
  if (direction == Direction::normal) info.tolerance *= 2;  // It is two transforms.
  const Numbers cpu = apply_from_host(on_cpu, direction, input, items);
  const Numbers gpu =
      on_gpu != nullptr ? apply_from_host(*on_gpu, direction, input, items) : Numbers{};
  judge({.name = std::array{"forward operator", "adjoint operator",
                            "normal operator"}[static_cast<int>(direction)],
         .info = info,
         .part = {subject.part.items, {0, info.terms}, {0, on_cpu.outputs(direction)}},
         .cpu = cpu,
         .gpu = on_gpu != nullptr ? &gpu : nullptr,
         .exact =
             [&](const Indices& chosen) { return on_cpu.exact(direction, input, items, chosen); }},
        subject.request, report, pictures);
}

/// How the solver says that it left its images.
struct Stops {
  Indices iterations;  ///< For each image, those after which its residual was the last.
  double largest_residual = 0;
};

Stops stops_of(const Subject& subject, const Computed& computed) {
  Stops stops;
  const std::vector<double>& rows = computed.outcome.extras.front().numbers;
  const std::int64_t length = std::ssize(rows) / subject.part.items.count;
  for (auto first = rows.begin(); first != rows.end(); first += length) {
    const auto end =
        std::find_if(first, first + length, [](double number) { return std::isnan(number); });
    stops.iterations.push_back(std::find(first, end, end[-1]) - first);
    stops.largest_residual = std::max(stops.largest_residual, end[-1]);
  }
  return stops;
}

/// The solver knows its residual only from a recurrence, over a normal operator that may be a
/// shortcut. Here it is found anew from the forward map and the adjoint, which have been judged.
/// Their errors grow with the image, for which the tolerance is allowed many times over.
Comparison judge_residual(const Subject& subject, const Computed& computed, const Numbers& values,
                          Operator& on_cpu, const Namer& place) {
  const run::TaskInfo& info = subject.task.info();
  const auto apply = [&](Direction direction, const Numbers& input) {
    return apply_from_host(on_cpu, direction, input, subject.part.items.count);
  };
  Numbers products = apply(Direction::adjoint, apply(Direction::forward, computed.numbers));
  for (std::size_t index = 0; index < products.size(); ++index)
    products[index] += info.solver->regularization * computed.numbers[index];
  return {.name = {},
          .difference = measure(products, apply(Direction::adjoint, values), place),
          .bound = 2 * stops_of(subject, computed).largest_residual + 30 * info.tolerance,
          .basis = "reported residual"};
}

/// A solver magnifies its operator's errors by a factor that only the problem knows. So the CPU
/// solves again from values that are off by the tolerance, and the backends may differ by ten times
/// what that changes. Where they stop at different iterations, they differ by a whole step, which
/// is the residual so magnified.
double agreement_bound(const Subject& subject, const Computed& cpu, const Computed& gpu,
                       const Namer& place) {
  const double tolerance = subject.task.info().tolerance;
  const Computed disturbed = compute(subject, *subject.backends.cpu.device, tolerance);
  const double change = measure(disturbed.numbers, cpu.numbers, place).relative;
  if (!subject.task.info().solver) return 10 * std::max(tolerance, change);
  const Stops stops = stops_of(subject, cpu);
  const bool stop_alike = stops.iterations == stops_of(subject, gpu).iterations;
  return 10 * std::max(tolerance, change) + (stop_alike ? 0 : 100 * stops.largest_residual);
}

}  // namespace

void judge_solution(const Subject& subject, const Computed& cpu, const Computed* gpu,
                    Report& report, std::vector<Picture>* pictures) {
  const Evidence solutions{"solution", subject.task.info(), subject.part, cpu.numbers,
                           gpu != nullptr ? &gpu->numbers : nullptr};
  if (pictures != nullptr) solutions.draw(*pictures);

  const Numbers values = subject.read_values(subject.part);
  const auto cpu_runner = subject.runner_for(*subject.backends.cpu.device, subject.part);
  const auto gpu_runner =
      gpu != nullptr ? subject.runner_for(*subject.backends.gpu.device, subject.part) : nullptr;
  Operator& on_cpu = cpu_runner->piece_operator();
  for (const Direction direction : {Direction::forward, Direction::adjoint, Direction::normal}) {
    const bool takes_values = direction == Direction::adjoint;
    judge_operator(
        subject, direction,
        takes_values ? values : test_images(direction, on_cpu.columns(), subject.part.items.count),
        on_cpu, gpu_runner ? &gpu_runner->piece_operator() : nullptr, report,
        takes_values ? pictures : nullptr);
  }

  Comparison agreement{.name = "solution: GPU against CPU",
                       .difference = solutions.gpu_against_cpu(),
                       .pair = Pair::gpu_vs_cpu};
  if (gpu != nullptr) {
    agreement.bound = agreement_bound(subject, cpu, *gpu, solutions.place());
    agreement.basis = "sensitivity";
  }
  report.add_result(agreement);
  if (!subject.task.info().solver) return;
  for (const auto& [backend, computed] : {std::pair{"CPU", &cpu}, {"GPU", gpu}}) {
    Comparison residual;
    if (computed != nullptr)
      residual = judge_residual(subject, *computed, values, on_cpu, solutions.place());
    residual.name = fmt::format("solution: residual of the {}'s", backend);
    report.add_result(residual);
  }
}

}  // namespace nufft::check

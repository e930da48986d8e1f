#include "check/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "check/figures.hpp"
#include "check/sample.hpp"
#include "core/noise.hpp"
#include "job/forwarding_task.hpp"

namespace nufft::check {
namespace {

/// Names an element of [items, `outputs`], or of [items, all of the piece's] without them.
Namer result_place(const Subject& subject, const std::vector<std::int64_t>* outputs) {
  return [&subject, outputs](std::int64_t index) {
    const std::int64_t length =
        outputs != nullptr ? std::ssize(*outputs) : subject.piece.outputs.count;
    const job::Layout& layout = subject.task->layout();
    const std::string place = place_in("output", layout.output_shape)(
        outputs != nullptr ? (*outputs)[index % length] : index % length);
    return layout.extent().items == 1
               ? place
               : fmt::format("item {}, {}", subject.piece.items.first + index / length, place);
  };
}

std::optional<Difference> gpu_against_cpu(const Subject& subject, const Trial& trial) {
  if (!trial.gpu) return std::nullopt;
  return measure(trial.gpu->numbers, trial.cpu.numbers, result_place(subject, nullptr));
}

bool can_be_drawn(const Subject& subject, const Trial& trial) {
  return !trial.cpu.numbers.empty() &&
         subject.piece.outputs.count == subject.task->layout().extent().outputs;
}

void draw(const Subject& subject, const Trial& trial, std::vector<Picture>& pictures) {
  const job::Layout& layout = subject.task->layout();
  pictures.push_back(result_picture(layout, trial.gpu ? trial.gpu->numbers : trial.cpu.numbers));
  if (trial.gpu)
    pictures.push_back(difference_picture(layout, trial.gpu->numbers, trial.cpu.numbers));
}

/// An estimate that comes near the tolerance, from either side, is made again from a larger sample.
std::pair<Sample, Numbers> sum_sample(const Subject& subject, const Trial& trial) {
  constexpr std::int64_t large_sample = 1024;
  const job::Layout& layout = subject.task->layout();
  const std::int64_t length = subject.piece.outputs.count;
  std::int64_t size = subject.request.everything
                          ? length
                          : sample_size(layout, subject.piece, subject.request.least_terms);
  for (;; size *= 4) {
    Sample sample = choose_sample(trial.cpu.numbers, trial.gpu ? &trial.gpu->numbers : nullptr,
                                  layout.output_shape, length, size);
    Numbers exact = subject.task->exact(*subject.sides.cpu.device, subject.piece, sample.outputs);
    const double share =
        sample.error(trial.cpu.numbers, length, exact, result_place(subject, &sample.outputs))
            .relative /
        layout.tolerance;
    const bool is_close = share > 0.75 && share < 2;
    if (!is_close || size >= std::min(length, large_sample))
      return {std::move(sample), std::move(exact)};
  }
}

/// `name` is that of an operator, or empty for the job's own result.
void judge(const Subject& subject, const Trial& trial, const std::string& name, Report& report,
           std::vector<Picture>* pictures) {
  const job::Layout& layout = subject.task->layout();
  const std::int64_t length = subject.piece.outputs.count;
  const auto [sample, exact] = sum_sample(subject, trial);
  const Namer place = result_place(subject, &sample.outputs);
  if (layout.output_shape == report.sampling.output_shape)
    report.sampling.checked.outputs = std::ssize(sample.outputs);

  // An operator that is two transforms has a bound of its own, and is not among the report's
  // errors.
  const bool is_usual = layout.tolerance == report.tolerance;
  const auto add = [&](const char* sides, std::optional<Difference> difference,
                       std::optional<double> bound, Pair pair) {
    const char* basis = !bound                       ? "none promised"
                        : !layout.promises_tolerance ? "interpolation"
                        : is_usual                   ? "tolerance"
                                                     : "two tolerances";
    report.add_result({name.empty() ? sides : fmt::format("{}: {}", name, sides),
                       std::move(difference), bound, basis, is_usual ? pair : Pair::none});
  };
  const auto promise = layout.promises_tolerance ? std::optional(layout.tolerance) : std::nullopt;
  // The sides alias alike, but each may spend nearly all of the tolerance on rounding of its own.
  const double agreement = promise ? std::numbers::sqrt2 * *promise : layout.agreement;
  add("GPU against CPU", gpu_against_cpu(subject, trial), agreement,
      name.empty() ? Pair::gpu_vs_cpu : Pair::none);
  add("CPU against exact", sample.error(trial.cpu.numbers, length, exact, place), promise,
      Pair::cpu_vs_exact);
  add("GPU against exact",
      trial.gpu ? std::optional(sample.error(trial.gpu->numbers, length, exact, place))
                : std::nullopt,
      promise, Pair::gpu_vs_exact);

  if (pictures == nullptr || !can_be_drawn(subject, trial)) return;
  if (name.empty()) draw(subject, trial, *pictures);
  pictures->push_back(
      sampled_error_picture(layout, sample, sample.pick(trial.cpu.numbers, length), exact));
  if (!name.empty()) pictures->back().title = fmt::format("{} ({})", pictures->back().title, name);
}

/// The same task with each value off by about its tolerance.
class DisturbedTask : public job::ForwardingTask {
 public:
  using ForwardingTask::ForwardingTask;

  void read_values(const job::Piece& piece, void* values) const override {
    ForwardingTask::read_values(piece, values);
    const auto disturb = [&]<typename Real>(std::complex<Real>* numbers) {
      Noise noise(5);
      for (auto& number : std::span(numbers, piece.items.count * piece.terms.count)) {
        number *= std::complex<Real>(1.0 + layout().tolerance * noise.complex());
      }
    };
    if (layout().is_double) {
      disturb(static_cast<std::complex<double>*>(values));
    } else {
      disturb(static_cast<std::complex<float>*>(values));
    }
  }
};

/// For each image, the iterations after which its residual was the last.
std::vector<std::int64_t> stops(const job::Outcome& outcome) {
  std::vector<std::int64_t> iterations;
  for (const auto& [name, offset, history] : outcome.extras) {
    if (name == "/residuals")
      iterations.push_back(std::ranges::find(history, history.back()) - history.begin());
  }
  return iterations;
}

double largest_residual(const job::Outcome& outcome) {
  double largest = 0;
  for (const auto& [name, offset, history] : outcome.extras) {
    if (name == "/residuals") largest = std::max(largest, history.back());
  }
  return largest;
}

/// A solver magnifies its operators' errors by a factor that only the problem knows. So the CPU
/// solves again from values that are off by the tolerance, and the two sides may differ by ten
/// times what that changes. Where they stop at different iterations, they differ by a whole step,
/// which is the residual so magnified.
double solution_bound(const Subject& subject, const Trial& trial) {
  const double tolerance = subject.task->layout().tolerance;
  const job::PieceResult disturbed = job::compute_in_memory(
      DisturbedTask(subject.task), *subject.sides.cpu.device, subject.setting, subject.piece);
  const double change =
      measure(disturbed.numbers, trial.cpu.numbers, result_place(subject, nullptr)).relative;
  const double step = stops(trial.cpu.outcome) == stops(trial.gpu->outcome)
                          ? 0
                          : 100 * largest_residual(trial.cpu.outcome);
  return 10 * std::max(tolerance, change) + step;
}

}  // namespace

Trial::Trial(const job::Task& task, const Sides& sides, const job::Setting& setting,
             const job::Piece& piece)
    : cpu(job::compute_in_memory(task, *sides.cpu.device, setting, piece)) {
  if (sides.has_gpu()) gpu = job::compute_in_memory(task, *sides.gpu.device, setting, piece);
}

void judge_transform(const Subject& subject, const Trial& trial, Report& report,
                     std::vector<Picture>* pictures) {
  judge(subject, trial, "", report, pictures);
}

void judge_solver(const Subject& subject, const Trial& trial, Report& report,
                  std::vector<Picture>* pictures) {
  if (pictures != nullptr && can_be_drawn(subject, trial)) draw(subject, trial, *pictures);
  for (const auto& task : subject.task->operators()) {
    const job::Layout& layout = task->layout();
    const job::Extent extent = layout.extent();
    const Subject part{task,
                       subject.sides,
                       subject.request,
                       subject.setting,
                       {subject.piece.items, {0, extent.terms}, {0, extent.outputs}}};
    const bool is_drawn = layout.description == "adjoint operator";
    judge(part, Trial(*task, part.sides, part.setting, part.piece), layout.description, report,
          is_drawn ? pictures : nullptr);
  }
  Comparison solutions{.name = "solution: GPU against CPU",
                       .difference = gpu_against_cpu(subject, trial),
                       .pair = Pair::gpu_vs_cpu};
  if (trial.gpu) {
    solutions.bound = solution_bound(subject, trial);
    solutions.basis = "sensitivity";
  }
  report.add_result(solutions);
  // The CPU's solution has no judge without a GPU, but it can at least be finite.
  const Difference itself =
      measure(trial.cpu.numbers, trial.cpu.numbers, result_place(subject, nullptr));
  if (!std::isfinite(itself.relative)) report.add_result({"solution: finite on the CPU", itself});
}

}  // namespace nufft::check

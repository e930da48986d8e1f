#include "check/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "check/figures.hpp"
#include "check/sample.hpp"
#include "check/solution.hpp"
#include "core/noise.hpp"

namespace nufft::check {

namespace {

/// Enough to run the kernels that take several vectors at a time.
constexpr std::int64_t sampled_items = 8;

/// The first items of a piece, with all their terms, and as many of their outputs as the host can
/// hold beside the work on one piece.
run::Piece choose_part(const run::TaskInfo& info, const run::Schedule& schedule,
                       const run::Method& method, const Device& host) {
  const run::Extent& piece = schedule.piece;
  const std::int64_t items = std::min(piece.items, round_up(sampled_items, info.multiple.items));
  // Values are held in double for the exact sum, and the stages' grids pass through the host.
  const double working = 48 * static_cast<double>(items * piece.terms * info.values_per_term) +
                         3 * (method.device_bytes + method.geometry_bytes);
  const double block = 64 * static_cast<double>(items * piece.outputs);
  const auto free = static_cast<double>(host.free_bytes());
  require_memory("the check", working + block, free);
  const double fitting =
      std::floor((free - working) / (block + 1)) * static_cast<double>(piece.outputs);
  const auto outputs = static_cast<double>(schedule.total.outputs);
  return {{0, items},
          {0, schedule.total.terms},
          {0, static_cast<std::int64_t>(std::min(fitting, outputs))}};
}

void add_window_figures(const Subject& subject, std::span<const Gridding> griddings,
                        Report& report) {
  for (const Gridding& gridding : griddings) {
    Curve window = window_curve(gridding.plan);
    if (!gridding.label.empty()) window.label = fmt::format("{}: {}", gridding.label, window.label);
    report.figures.window.push_back(std::move(window));
    if (!gridding.has_fft) continue;
    report.figures.mode_errors =
        (report.is_double ? mode_error_curves<double> : mode_error_curves<float>)(subject.backends,
                                                                                  gridding);
  }
  const run::Method& method = report.method;
  if (griddings.empty() && method.gridding && !method.beta.empty()) {
    report.figures.window.push_back(
        window_curve({.width = method.width, .axes = {{{.beta = method.beta.front()}}}}));
  }
}

/// Those of the task and of its operator that are no gridding.
template <typename Real>
std::vector<StageSample> other_stages(const Subject& subject, Operator& piece_operator,
                                      const std::vector<std::complex<Real>>& values) {
  Device& device = piece_operator.device();
  std::vector<StageSample> stages = subject.task.stages(device);
  const Buffer<std::complex<Real>> input(device, values);
  for (StageSample& stage : piece_operator.stages(subject.task.info().direction, input.data()))
    stages.push_back(std::move(stage));
  return stages;
}

/// Over the first item of the first piece.
template <typename Real>
void follow_stages(const Subject& subject, Report& report) {
  const run::TaskInfo& info = subject.task.info();
  const Backends& backends = subject.backends;
  run::Piece first = subject.pieces().front();
  first.items.count = std::min(first.items.count, info.multiple.items);
  std::vector<std::complex<Real>> values(info.value_count(first));
  if (backends.has_gpu()) subject.task.read_values(first, values.data());

  report.stages.push_back(compare_i0<Real>(backends));
  const auto runner = subject.runner_for(*backends.cpu.device, first);
  const std::vector<Gridding> griddings = runner->piece_operator().griddings(info.direction);
  for (const Gridding& gridding : griddings) {
    for (Comparison& stage : compare_stages<Real>(backends, gridding, values))
      report.stages.push_back(std::move(stage));
  }
  if (subject.request.figures) add_window_figures(subject, griddings, report);

  const std::vector<StageSample> expected = other_stages(subject, runner->piece_operator(), values);
  std::vector<StageSample> actual;
  if (backends.has_gpu()) {
    actual = other_stages(
        subject, subject.runner_for(*backends.gpu.device, first)->piece_operator(), values);
  }
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const auto& [name, numbers, bound] = expected[index];
    Comparison stage{.name = name, .bound = bound, .basis = bound == 0 ? "same bits" : "rounding"};
    if (!actual.empty())
      stage.difference = measure(actual[index].numbers, numbers, place_in("number", {}));
    report.stages.push_back(std::move(stage));
  }
}

void add_note(Report& report, std::string note) {
  if (std::ranges::count(report.notes, note) == 0) report.notes.push_back(std::move(note));
}

void check_part(const Subject& subject, Report& report) {
  const run::TaskInfo& info = subject.task.info();
  const Backends& backends = subject.backends;
  const bool is_first = report.stages.empty();
  if (is_first) (info.is_double ? follow_stages<double> : follow_stages<float>)(subject, report);

  const Computed cpu = compute(subject, *backends.cpu.device);
  std::optional<Computed> gpu;
  // A GPU loads its kernels when they are first used, which is no part of the job's time.
  for (int round = 0; round < (is_first ? 2 : 1) && backends.has_gpu(); ++round)
    gpu = compute(subject, *backends.gpu.device);
  if (is_first) {
    report.cpu_timing = cpu.timing;
    if (gpu) report.gpu_timing = gpu->timing;
    for (const std::string& warning : run::spell_out(cpu.outcome.warnings))
      add_note(report, warning);
  }

  std::vector<Picture>* pictures =
      is_first && subject.request.figures ? &report.figures.pictures : nullptr;
  if (info.has_procedure)
    return judge_solution(subject, cpu, gpu ? &*gpu : nullptr, report, pictures);
  const Evidence result{"",
                        info,
                        subject.part,
                        cpu.numbers,
                        gpu ? &gpu->numbers : nullptr,
                        [&](const Indices& chosen) { return exact_result(subject, chosen); }};
  if (pictures != nullptr) result.draw(*pictures);
  judge(result, subject.request, report, pictures);
}

}  // namespace

void check_task(const run::Task& task, const run::Schedule& schedule, const Backends& backends,
                const Request& request, Report& report) {
  const run::TaskInfo& info = task.info();
  const run::Extent whole = info.extent();
  if (schedule.count() == 0)
    throw InputError("the result would hold no item or no output, so there is nothing to check");
  const run::Method method = task.plan(schedule.setting);
  run::Piece part = choose_part(info, schedule, method, *backends.cpu.device);
  const std::int64_t items = part.items.count;

  if (report.sampling.files++ == 0) {
    report.description = info.description;
    report.tolerance = info.tolerance;
    report.is_double = info.is_double;
    report.method = method;
    report.sampling.whole = whole;
    report.sampling.output_shape = info.output_shape;
    report.sampling.checked = {
        request.everything ? whole.items : items, whole.terms,
        request.everything ? part.outputs.count : sample_size(info, part, request.least_terms)};
    for (const std::string& note : task.describe_geometry()) add_note(report, note);
  }
  for (const auto* notes : {&info.notes, &info.warnings}) {
    for (const std::string& note : *notes) add_note(report, note);
  }
  if (part.outputs.count < whole.outputs) {
    add_note(report,
             fmt::format("for want of memory, only the first {} of {} outputs were computed",
                         part.outputs.count, whole.outputs));
  }
  if (request.plan_only) return;

  if (!request.everything) {
    part.items.first =
        Noise(6).index((whole.items - items) / info.multiple.items + 1) * info.multiple.items;
    return check_part({task, schedule, backends, request, part}, report);
  }
  for (; part.items.first < whole.items; part.items.first += items) {
    part.items.count = std::min(items, whole.items - part.items.first);
    check_part({task, schedule, backends, request, part}, report);
  }
}

Report check_job(const run::Job& job, const Devices& devices, const Request& request,
                 const std::function<void(std::span<const std::filesystem::path>)>& read) {
  Report report{
      .title = job.config.name(), .task = job.task_name, .gpu_obstacle = devices.gpu_obstacle()};
  report.sampling.all_files = std::ssize(job.subjobs);
  for (const run::Subjob& subjob : job.subjobs) {
    const std::unique_ptr<const run::Task> task = job.open(subjob.inputs);
    read(task->info().files);
    check_task(*task, run::make_schedule(*task, devices.budget(), job.root_sum_of_squares),
               devices.backends(), request, report);
    if (report.inputs.empty()) {
      for (const auto& file : task->info().files) report.inputs.push_back(file.string());
      report.config = job.config_text(subjob);
    }
    if (!request.everything) break;
  }
  return report;
}

}  // namespace nufft::check

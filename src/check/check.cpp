#include "check/check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/budget.hpp"
#include "check/figures.hpp"
#include "check/results.hpp"
#include "check/sample.hpp"
#include "core/noise.hpp"

namespace nufft::check {
namespace {

/// Enough to run the kernels that take several vectors at a time.
constexpr std::int64_t sampled_items = 8;

/// Both sides follow the GPU's plan, where there is one.
job::Setting setting_for(const Sides& sides, const Request& request, const job::Extent& piece,
                         double device_bytes) {
  const Device& planner = sides.has_gpu() ? *sides.gpu.device : *sides.cpu.device;
  return {planner.hardware(), request.direct, piece, device_bytes};
}

/// The setting of the largest piece that fits: as many of `sampled_items` whole items as do, or
/// else the start of one.
job::Setting choose_setting(const job::Task& task, const Sides& sides, const Request& request) {
  const job::Layout& layout = task.layout();
  const job::Extent whole = layout.extent();
  const auto host = static_cast<double>(sides.cpu.device->free_bytes());
  const double device = available_bytes(sides.has_gpu() ? *sides.gpu.device : *sides.cpu.device,
                                        {.memory_limit = request.memory_limit});
  const auto halve = [](std::int64_t& count, std::int64_t multiple) {
    multiple = std::max<std::int64_t>(multiple, 1);
    if (count <= multiple) return false;
    count = round_up(divide_up<std::int64_t>(count, 2), multiple);
    return true;
  };

  job::Extent piece{std::min(whole.items, round_up(sampled_items, layout.multiple.items)),
                    whole.terms, whole.outputs};
  for (;;) {
    const double values = static_cast<double>(piece.items) * static_cast<double>(piece.terms) *
                          static_cast<double>(layout.values_per_term);
    const double results = static_cast<double>(piece.items) * static_cast<double>(piece.outputs);
    const double buffers = (values + results) * static_cast<double>(layout.complex_bytes());
    try {
      require_memory("holding the values and the result", buffers + 1, device);
      const job::Setting setting = setting_for(sides, request, piece, device - buffers);
      const job::Method method = task.plan(setting);
      require_memory("the check", buffers + method.device_bytes, device);
      // Each side's result and the exact sum's values are held in double, and so are stages' grids.
      require_memory(
          "the check",
          2 * buffers + 32 * (values + results) + 3 * (method.device_bytes + method.geometry_bytes),
          host);
      return setting;
    } catch (const ResourceError&) {
      const auto halve_terms = [&] {
        return layout.splits_terms && halve(piece.terms, layout.multiple.terms);
      };
      const auto halve_outputs = [&] {
        return layout.splits_outputs && halve(piece.outputs, layout.multiple.outputs);
      };
      if (!halve(piece.items, layout.multiple.items) && !(values >= results && halve_terms()) &&
          !halve_outputs() && !halve_terms())
        throw;
    }
  }
}

template <typename Real>
void follow_stages(const Subject& subject, Report& report) {
  const job::Task& task = *subject.task;
  const Sides& sides = subject.sides;
  report.stages.push_back(compare_i0<Real>(sides));

  job::Piece first = subject.piece;
  first.items.count = std::min(first.items.count, task.layout().multiple.items);
  const auto geometry = task.read_geometry(first, nullptr);
  const std::vector<Gridding> griddings = task.griddings(subject.setting, *geometry);
  std::vector<std::complex<Real>> values;
  if (!griddings.empty() && sides.has_gpu()) {
    values.resize(first.items.count * first.terms.count * task.layout().values_per_term);
    task.read_values(first, values.data());
  }
  for (const Gridding& gridding : griddings) {
    for (Comparison& stage : compare_stages<Real>(sides, gridding, values))
      report.stages.push_back(std::move(stage));
    if (!subject.request.figures) continue;
    Curve window = window_curve(gridding.plan);
    if (!gridding.label.empty()) window.label = fmt::format("{}: {}", gridding.label, window.label);
    report.figures.window.push_back(std::move(window));
    if (gridding.has_fft) report.figures.mode_errors = mode_error_curves<Real>(sides, gridding);
  }
  const job::Method& method = report.method;
  if (subject.request.figures && griddings.empty() && method.gridding && !method.beta.empty()) {
    report.figures.window.push_back(
        window_curve({.width = method.width, .axes = {{{.beta = method.beta.front()}}}}));
  }
}

void follow_intermediates(const Subject& subject, Report& report) {
  const auto of = [&](const Side& side) {
    return subject.task->intermediates(*side.device, subject.setting, subject.piece);
  };
  const std::vector<StageSample> expected = of(subject.sides.cpu);
  const std::vector<StageSample> actual =
      subject.sides.has_gpu() ? of(subject.sides.gpu) : std::vector<StageSample>{};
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

void check_piece(const Subject& subject, Report& report) {
  const bool is_first = report.stages.empty();
  if (is_first) {
    (subject.task->layout().is_double ? follow_stages<double> : follow_stages<float>)(subject,
                                                                                      report);
    follow_intermediates(subject, report);
  }
  // A GPU loads its kernels when they are first used, which is no part of the job's time.
  if (is_first && subject.sides.has_gpu())
    job::compute_in_memory(*subject.task, *subject.sides.gpu.device, subject.setting,
                           subject.piece);
  const Trial trial(*subject.task, subject.sides, subject.setting, subject.piece);
  if (is_first) {
    report.cpu_timing = {trial.cpu.setup_seconds, trial.cpu.compute_seconds};
    if (trial.gpu) report.gpu_timing = {trial.gpu->setup_seconds, trial.gpu->compute_seconds};
    for (const auto& [text, count] : trial.cpu.outcome.warnings) {
      std::string note = text;
      if (const auto mark = note.find("{}"); mark != std::string::npos)
        note.replace(mark, 2, std::to_string(count));
      add_note(report, note);
    }
  }
  const auto judge = subject.task->operators().empty() ? judge_transform : judge_solver;
  judge(subject, trial, report,
        is_first && subject.request.figures ? &report.figures.pictures : nullptr);
}

}  // namespace

void check_task(const std::shared_ptr<const job::Task>& task, const Sides& sides,
                const Request& request, Report& report) {
  const job::Layout& layout = task->layout();
  const job::Extent whole = layout.extent();
  if (whole.items == 0) throw InputError("the values hold no item, so there is nothing to check");
  const job::Setting setting = choose_setting(*task, sides, request);
  const job::Extent& size = setting.piece;
  job::Piece piece{{0, size.items}, {0, size.terms}, {0, size.outputs}};
  if (report.sampling.files++ == 0) {
    report.description = layout.description;
    report.tolerance = layout.tolerance;
    report.is_double = layout.is_double;
    report.method = task->plan(setting);
    report.sampling.whole = whole;
    report.sampling.output_shape = layout.output_shape;
    report.sampling.checked = {
        request.everything ? whole.items : size.items, size.terms,
        request.everything ? size.outputs : sample_size(layout, piece, request.least_terms)};
  }
  for (const auto* notes : {&layout.notes, &layout.warnings}) {
    for (const std::string& note : *notes) add_note(report, note);
  }
  if (size.terms < whole.terms || size.outputs < whole.outputs) {
    add_note(
        report,
        fmt::format(
            "for want of memory, only the first {} of {} terms and {} of {} outputs were computed",
            size.terms, whole.terms, size.outputs, whole.outputs));
  }
  if (request.plan_only) return;

  if (!request.everything) {
    piece.items.first = Noise(6).index((whole.items - size.items) / layout.multiple.items + 1) *
                        layout.multiple.items;
    return check_piece({task, sides, request, setting, piece}, report);
  }
  for (; piece.items.first < whole.items; piece.items.first += size.items) {
    piece.items.count = std::min(size.items, whole.items - piece.items.first);
    check_piece({task, sides, request, setting, piece}, report);
  }
}

Report check_job(const job::Job& job, const Devices& devices, const Request& request,
                 const std::function<void(std::span<const std::filesystem::path>)>& read) {
  Report report{
      .title = job.config.name(), .task = job.task_name, .gpu_obstacle = devices.gpu_obstacle()};
  report.sampling.all_files = std::ssize(job.units);
  for (const job::Unit& unit : job.units) {
    const std::shared_ptr<const job::Task> task = job.open(unit.inputs);
    read(task->layout().files);
    check_task(task, devices.sides(), request, report);
    if (report.inputs.empty()) {
      for (const auto& file : task->layout().files) report.inputs.push_back(file.string());
      report.config = job.config_text(unit);
    }
    if (!request.everything) break;
  }
  return report;
}

}  // namespace nufft::check

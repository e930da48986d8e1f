#include "run/run_subjob.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "io/picture.hpp"
#include "run/output/collector.hpp"
#include "run/output/safety.hpp"

namespace nufft::run {
namespace {

namespace fs = std::filesystem;

/// What the root tells the other ranks before the first piece.
struct Start {
  Schedule schedule{};
  std::int64_t first = 0;
};

/// What a rank sends for a piece; unless it failed, the numbers follow.
struct Delivery {
  std::optional<Failure> failure{};
  Outcome outcome{};
  void members(auto& visit) { visit(failure, outcome); }
};

/// Piece `start.first + n` goes to worker n, round all workers of all ranks. The root alone writes.
/// It asks for each piece in turn and says when it wants no more, so no failure leaves a rank
/// waiting.
class SubjobRun {
 public:
  SubjobRun(const Job& job, const Subjob& subjob, ProcessDevices& devices,
            const RunOptions& options)
      : job_(job), subjob_(subjob), devices_(devices), ranks_(devices.ranks), options_(options) {}

  void compute(const ProgressListener& listener) {
    try {
      report_.failure = attempt_all(listener);
    } catch (const Interrupted&) {
      if (collector_) collector_->suspend();
      throw;
    }
    pipelines_.clear();
    received_ = std::vector<std::byte>();
  }

  /// Needs neither the workers nor the other ranks.
  SubjobReport finish() {
    if (!streaming_ || !collector_) return report_;
    if (!report_.failure) report_.failure = ranks_.attempt([&] { publish(); });
    if (!report_.failure) return report_;
    // More memory or disk lets the job go on; mending the input does not.
    if (report_.failure->kind == Failure::Kind::resource && collector_->checkpoint().finished > 0) {
      collector_->suspend();
    } else {
      collector_->abandon();
    }
    return report_;
  }

 private:
  std::optional<Failure> attempt_all(const ProgressListener& listener) {
    if (auto failure = ranks_.together([&] { task_ = job_.open(subjob_.inputs); })) return failure;
    if (auto failure = ranks_.together([&] { ranks_.is_root() ? prepare() : void(); }))
      return failure;
    if (options_.dry_run || ranks_.broadcast(report_.was_finished)) return std::nullopt;
    start_ = ranks_.broadcast(start_);
    streaming_ = true;
    if (auto failure = ranks_.together([&] { start_pipelines(); })) return failure;
    return ranks_.together([&] { ranks_.is_root() ? collect(listener) : serve(); });
  }

  [[nodiscard]] ResultDescription describe_result() const {
    const TaskInfo& info = task_->info();
    std::vector<fs::path> files = job_.named_inputs(subjob_);
    files.insert(files.end(), info.files.begin(), info.files.end());
    require_inputs_safe({&subjob_, 1}, files);
    for (const ExtraDataset& extra : info.extras) {
      if ((job_.dataset + "/").starts_with(extra.name + "/")) {
        job_.config.fail("output.dataset",
                         fmt::format("cannot be {}, which this task also writes", extra.name));
      }
    }
    Shape shape = info.batch_shape;
    if (job_.root_sum_of_squares && !shape.empty()) shape.pop_back();
    shape.insert(shape.end(), info.output_shape.begin(), info.output_shape.end());
    return {.identity = {job_.config_text(subjob_), stamp_files(files)},
            .dataset = job_.dataset,
            .shape = shape,
            .axes = info.axes,
            .element = {.is_double = info.is_double,
                        .is_complex = !job_.root_sum_of_squares && !info.is_real},
            .backend = devices_.backend,
            .tolerance = info.tolerance,
            .root_sum_of_squares = job_.root_sum_of_squares};
  }

  [[nodiscard]] bool is_finished(const Identity& identity) const {
    if (fs::exists(WorkFolder::path_for(subjob_.output) / "result")) return false;
    const auto earlier = read_identity(subjob_.output, subjob_.format);
    return earlier && earlier->inputs == identity.inputs &&
           !config_change(earlier->config, identity.config) &&
           (subjob_.preview.empty() || io::is_own_png(subjob_.preview));
  }

  [[nodiscard]] int ranks_with_a_piece(std::int64_t pieces) const {
    const std::int64_t workers = std::clamp<std::int64_t>(pieces, 1, devices_.budget.all_workers);
    return devices_.worker_ranks[workers - 1] + 1;
  }

  void prepare() {
    const TaskInfo& info = task_->info();
    start_.schedule = make_schedule(*task_, devices_.budget, job_.root_sum_of_squares);
    ResultDescription result = describe_result();
    result.method = task_->plan(start_.schedule.setting);
    result.ranks = ranks_with_a_piece(start_.schedule.count());
    report_ = {.was_finished = options_.resume && is_finished(result.identity),
               .description = info.description,
               .batch_shape = info.batch_shape,
               .result_shape = result.shape,
               .element = result.element,
               .tolerance = info.promises_tolerance ? info.tolerance : 0,
               .method = result.method,
               .schedule = start_.schedule,
               .notes = info.notes,
               .warnings = info.warnings};
    if (subjob_.format != nullptr && subjob_.format->notes != nullptr) {
      for (std::string& note : subjob_.format->notes(info))
        report_.notes.push_back(std::move(note));
    }
    if (&subjob_ == &job_.subjobs.front()) {
      for (std::string& note : task_->describe_geometry()) report_.notes.push_back(std::move(note));
    }
    require_replaceable(subjob_, options_.force);
    if (!report_.was_finished) require_writable(subjob_);
    if (options_.dry_run) return;

    // Even for a finished result: its run may have been killed before it could tidy up.
    collector_.emplace(subjob_, *task_, std::move(result));
    if (report_.was_finished) return collector_->abandon();
    if (options_.resume && collector_->resume(start_.schedule, devices_.budget, report_.warnings)) {
      start_ = {collector_->checkpoint().schedule, collector_->checkpoint().finished};
      report_.schedule = start_.schedule;
      report_.method = task_->plan(start_.schedule.setting);
      report_.resumed_pieces = start_.schedule.earlier_pieces + start_.first;
    } else {
      collector_->begin(start_.schedule);
    }
  }

  void start_pipelines() {
    if (task_->info().extent() != start_.schedule.total) {
      throw InputError(
          "the input has other shapes than on rank 0; every host must see the same files");
    }
    std::int64_t first = start_.first + devices_.first_worker;
    for (DeviceWorker& worker : devices_.workers) {
      pipelines_.emplace_back(worker, *task_, start_.schedule, first++, devices_.budget.all_workers,
                              subjob_.output.parent_path());
    }
  }

  [[nodiscard]] std::int64_t worker_of(std::int64_t index) const {
    return (index - start_.first) % devices_.budget.all_workers;
  }
  [[nodiscard]] std::int64_t result_bytes(std::int64_t index) const {
    const Piece piece = start_.schedule.at(index);
    return piece.items.count * piece.outputs.count * task_->info().complex_bytes();
  }

  void serve() {
    for (std::int64_t index = 0; (index = ranks_.receive<std::int64_t>(0)) >= 0;) {
      Pipeline& pipeline = pipelines_[worker_of(index) - devices_.first_worker];
      Computed computed{};
      const auto failure = ranks_.attempt([&] { computed = pipeline.take(ranks_.stop()); });
      ranks_.send(0, Delivery{failure, std::move(computed.outcome)});
      if (failure) continue;
      ranks_.send_bytes(0, computed.numbers, result_bytes(index));
      pipeline.release();
    }
  }

  Computed fetch(int rank, std::int64_t index) {
    received_.resize(result_bytes(index));
    ranks_.send(rank, index);
    auto delivery = ranks_.receive<Delivery>(rank);
    if (delivery.failure) delivery.failure->raise();
    ranks_.receive_bytes(rank, received_.data(), std::ssize(received_));
    return {received_.data(), std::move(delivery.outcome)};
  }

  void collect_pieces(const ProgressListener& listener) {
    const Schedule& schedule = start_.schedule;
    const auto count = static_cast<double>(schedule.count());
    Progress progress{.skipped = static_cast<double>(start_.first) / std::max(count, 1.0)};
    const TaskInfo& info = task_->info();
    for (std::int64_t index = start_.first; index < schedule.count(); ++index) {
      const int rank = devices_.worker_ranks[worker_of(index)];
      const Computed computed =
          rank == 0 ? pipelines_[worker_of(index)].take(ranks_.stop()) : fetch(rank, index);
      const Stopwatch writing;
      collector_->add(computed.numbers, computed.outcome);
      report_.timings.writing += writing.seconds();
      if (rank == 0) pipelines_[worker_of(index)].release();

      const Piece piece = schedule.at(index);
      progress.done = static_cast<double>(index + 1) / count;
      progress.items =
          (progress.done - progress.skipped) * static_cast<double>(schedule.total.items);
      progress.bytes +=
          static_cast<double>(result_bytes(index) + info.value_count(piece) * info.complex_bytes());
      listener(progress);
    }
  }

  void collect(const ProgressListener& listener) {
    const auto failure = ranks_.attempt([&] { collect_pieces(listener); });
    for (int rank = 1; rank < ranks_.size(); ++rank) ranks_.send(rank, std::int64_t{-1});
    if (failure) failure->raise();
    const double writing = report_.timings.writing;
    report_.timings = pipelines_.front().timings();
    report_.timings.writing = writing;
  }

  void publish() {
    if (const auto change = input_change(collector_->checkpoint().identity.inputs)) {
      throw InputError(*change + " while it was being read; run again once it is complete");
    }
    const Stopwatch writing;
    report_.findings = collector_->finish();
    report_.timings.writing += writing.seconds();
    for (std::string& warning : spell_out(collector_->checkpoint().warnings))
      report_.warnings.push_back(std::move(warning));
    warn_of_cancellation();
  }

  /// The error follows the size of the terms, so where they cancel it is relatively larger.
  void warn_of_cancellation() {
    constexpr double least_factor = 4;
    const Checkpoint& totals = collector_->checkpoint();
    if (!report_.method.gridding || !std::isnormal(totals.expected_energy)) return;
    const double factor = std::sqrt(totals.expected_energy / totals.energy);
    if (!(factor >= least_factor &&
          factor * report_.method.predicted_error > 2 * report_.tolerance))
      return;
    report_.warnings.push_back(fmt::format(
        "the result is {:.3g} times smaller than is usual for values of this size, since their "
        "terms "
        "cancel, so its relative error may be up to that many times the tolerance; tighten "
        "transform.tolerance by that factor, or measure the error with 'nufft check'",
        factor));
  }

  const Job& job_;
  const Subjob& subjob_;
  ProcessDevices& devices_;
  const Ranks& ranks_;
  const RunOptions& options_;

  std::unique_ptr<Task> task_;
  SubjobReport report_;
  Start start_;
  bool streaming_ = false;
  std::deque<Pipeline> pipelines_;
  std::optional<Collector> collector_;
  std::vector<std::byte> received_;
};

}  // namespace

std::future<SubjobReport> run_subjob(const Job& job, const Subjob& subjob, ProcessDevices& devices,
                                     const RunOptions& options, const ProgressListener& listener) {
  throw_if_stopped(devices.ranks.stop());
  auto run = std::make_unique<SubjobRun>(job, subjob, devices, options);
  run->compute(listener);
  return std::async(std::launch::async,
                    [run = std::move(run)]() mutable { return std::exchange(run, {})->finish(); });
}

}  // namespace nufft::run

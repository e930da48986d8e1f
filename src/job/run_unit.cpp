#include "job/run_unit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "job/collector.hpp"
#include "job/outputs.hpp"

namespace nufft::job {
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

/// Piece `start.first + n` goes to lane n, round all lanes of all ranks. The root alone writes. It
/// asks for each piece in turn and says when it wants no more, so no failure leaves a rank waiting.
class UnitRun {
 public:
  UnitRun(const Job& job, const Unit& unit, Crew& crew, const RunOptions& options)
      : job_(job), unit_(unit), crew_(crew), ranks_(crew.ranks), options_(options) {}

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

  /// Needs neither the lanes nor the other ranks.
  Report finish() {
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
    if (auto failure = ranks_.together([&] { task_ = job_.open(unit_.inputs); })) return failure;
    if (auto failure = ranks_.together([&] { ranks_.is_root() ? prepare() : void(); }))
      return failure;
    if (options_.dry_run || ranks_.broadcast(report_.was_finished)) return std::nullopt;
    start_ = ranks_.broadcast(start_);
    streaming_ = true;
    if (auto failure = ranks_.together([&] { start_pipelines(); })) return failure;
    return ranks_.together([&] { ranks_.is_root() ? collect(listener) : serve(); });
  }

  [[nodiscard]] ResultDescription describe_result() const {
    const Layout& layout = task_->layout();
    std::vector<fs::path> files = job_.named_inputs(unit_);
    files.insert(files.end(), layout.files.begin(), layout.files.end());
    require_inputs_safe({&unit_, 1}, files);
    for (const ExtraDataset& extra : layout.extras) {
      if ((job_.dataset + "/").starts_with(extra.name + "/")) {
        job_.config.fail("output.dataset",
                         fmt::format("cannot be {}, which this task also writes", extra.name));
      }
    }
    if (!unit_.preview.empty() && layout.preview == PreviewStyle::none) {
      job_.config.fail("output.preview",
                       "cannot be drawn, since this result is not an image; remove it");
    }
    Shape shape = layout.batch_shape;
    if (job_.root_sum_of_squares && !shape.empty()) shape.pop_back();
    shape.insert(shape.end(), layout.output_shape.begin(), layout.output_shape.end());
    return {.identity = {job_.config_text(unit_), stamp_files(files)},
            .dataset = job_.dataset,
            .shape = shape,
            .element = {.is_double = layout.is_double, .is_complex = !job_.root_sum_of_squares},
            .backend = crew_.backend,
            .tolerance = layout.tolerance};
  }

  [[nodiscard]] bool is_finished(const Identity& identity) const {
    if (fs::exists(WorkFolder::path_for(unit_.output) / "result")) return false;
    const auto earlier = read_identity(unit_.output);
    return earlier && earlier->inputs == identity.inputs &&
           !config_change(earlier->config, identity.config) &&
           (unit_.preview.empty() || is_preview(unit_.preview));
  }

  [[nodiscard]] int ranks_with_a_piece(std::int64_t pieces) const {
    const std::int64_t lanes = std::clamp<std::int64_t>(pieces, 1, crew_.budget.all_lanes);
    return crew_.lane_ranks[lanes - 1] + 1;
  }

  void prepare() {
    const Layout& layout = task_->layout();
    start_.schedule = make_schedule(*task_, crew_.budget, job_.root_sum_of_squares);
    ResultDescription result = describe_result();
    result.method = task_->plan(start_.schedule.setting);
    result.ranks = ranks_with_a_piece(start_.schedule.count());
    report_ = {.was_finished = options_.resume && is_finished(result.identity),
               .description = layout.description,
               .batch_shape = layout.batch_shape,
               .result_shape = result.shape,
               .element = result.element,
               .tolerance = layout.promises_tolerance ? layout.tolerance : 0,
               .method = result.method,
               .schedule = start_.schedule,
               .notes = layout.notes,
               .warnings = layout.warnings};
    require_replaceable(unit_, options_.force);
    if (options_.dry_run) return;

    // Even for a finished result: its run may have been killed before it could tidy up.
    collector_.emplace(unit_, layout, std::move(result));
    if (report_.was_finished) return collector_->abandon();
    if (options_.resume && collector_->resume(crew_.budget.hardware.is_gpu)) {
      start_ = {collector_->checkpoint().schedule, collector_->checkpoint().finished};
      report_.schedule = start_.schedule;
      report_.method = task_->plan(start_.schedule.setting);
      report_.resumed_pieces = start_.first;
    } else {
      collector_->begin(start_.schedule);
    }
  }

  void start_pipelines() {
    if (task_->layout().extent() != start_.schedule.total) {
      throw InputError(
          "the input has other shapes than on rank 0; every host must see the same files");
    }
    std::int64_t first = start_.first + crew_.first_lane;
    for (Lane& lane : crew_.lanes) {
      pipelines_.emplace_back(lane, *task_, start_.schedule, first++, crew_.budget.all_lanes,
                              unit_.output.parent_path());
    }
  }

  [[nodiscard]] std::int64_t lane_of(std::int64_t index) const {
    return (index - start_.first) % crew_.budget.all_lanes;
  }
  [[nodiscard]] std::int64_t result_bytes(std::int64_t index) const {
    const Piece piece = start_.schedule.at(index);
    return piece.items.count * piece.outputs.count * task_->layout().complex_bytes();
  }

  void serve() {
    for (std::int64_t index = 0; (index = ranks_.receive<std::int64_t>(0)) >= 0;) {
      Pipeline& pipeline = pipelines_[lane_of(index) - crew_.first_lane];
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
    const Layout& layout = task_->layout();
    for (std::int64_t index = start_.first; index < schedule.count(); ++index) {
      const int rank = crew_.lane_ranks[lane_of(index)];
      const Computed computed =
          rank == 0 ? pipelines_[lane_of(index)].take(ranks_.stop()) : fetch(rank, index);
      const Stopwatch writing;
      collector_->add(computed.numbers, computed.outcome);
      report_.timings.writing += writing.seconds();
      if (rank == 0) pipelines_[lane_of(index)].release();

      const Piece piece = schedule.at(index);
      progress.done = static_cast<double>(index + 1) / count;
      progress.items =
          (progress.done - progress.skipped) * static_cast<double>(schedule.total.items);
      progress.bytes += static_cast<double>(result_bytes(index) +
                                            piece.items.count * piece.terms.count *
                                                layout.values_per_term * layout.complex_bytes());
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
    collector_->finish();
    report_.timings.writing += writing.seconds();
    for (const auto& [text, count] : collector_->checkpoint().warnings) {
      std::string warning = text;
      if (const auto at = warning.find("{}"); at != warning.npos)
        warning.replace(at, 2, std::to_string(count));
      report_.warnings.push_back(warning);
    }
  }

  const Job& job_;
  const Unit& unit_;
  Crew& crew_;
  const Ranks& ranks_;
  const RunOptions& options_;

  std::unique_ptr<Task> task_;
  Report report_;
  Start start_;
  bool streaming_ = false;
  std::deque<Pipeline> pipelines_;
  std::optional<Collector> collector_;
  std::vector<std::byte> received_;
};

}  // namespace

std::future<Report> run_unit(const Job& job, const Unit& unit, Crew& crew,
                             const RunOptions& options, const ProgressListener& listener) {
  throw_if_stopped(crew.ranks.stop());
  auto run = std::make_unique<UnitRun>(job, unit, crew, options);
  run->compute(listener);
  return std::async(std::launch::async,
                    [run = std::move(run)]() mutable { return std::exchange(run, {})->finish(); });
}

}  // namespace nufft::job

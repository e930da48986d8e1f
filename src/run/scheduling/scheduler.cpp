// Chooses how to cut a job. It tries piece sizes from large to small, asks the task what each would
// need, and takes the first that fits in memory. It prefers several pieces under way at once, so
// that reading, computing and writing overlap; whole items, which need no partial sums; and cuts
// along the file's compressed chunks, which are then unpacked only once.

#include "run/scheduling/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "nufft/errors.hpp"

namespace nufft::run {
namespace {

/// Large enough to hide the cost of a piece, and small enough that the first read and the last
/// write, which overlap nothing, are short.
constexpr double preferred_piece_bytes = 32 << 20;
/// A piece with this many times more terms than outputs, or the reverse, is worth cutting.
constexpr double lopsided = 8;
constexpr std::int64_t most_lopsided = 16;
/// Where the points go in pieces, each piece's are sorted once for this many items.
constexpr std::int64_t items_per_sorting = 32;
constexpr double least_values_to_share = 1 << 20;
/// The program itself, its libraries and the readers' slabs, left aside where the job allows.
constexpr double process_bytes = 32 << 20;
/// Overlap is not worth cutting an item into this many times as many pieces.
constexpr double most_extra_cuts = 16;
/// Nor this many, where each cut repeats work.
constexpr double most_repeating_cuts = 1.5;

/// The items, the terms or the outputs.
using Dimension = std::int64_t Extent::*;
constexpr Dimension dimensions[] = {&Extent::items, &Extent::terms, &Extent::outputs};

double product(std::int64_t left, std::int64_t right) {
  return static_cast<double>(left) * static_cast<double>(right);
}

double cuts_per_item(const Schedule& schedule) {
  return product(blocks(schedule.total.terms, schedule.setting.piece.terms),
                 blocks(schedule.total.outputs, schedule.setting.piece.outputs));
}

class Scheduler {
 public:
  Scheduler(const Task& task, const Budget& budget, bool root_sum_of_squares)
      : task_(task),
        info_(task.info()),
        total_(info_.extent()),
        budget_(budget),
        root_sum_of_squares_(root_sum_of_squares) {}

  /// A schedule that overlaps its stages and wastes little, if one fits.
  [[nodiscard]] std::optional<Schedule> choose_fast() const {
    const Extent finest = least_piece({});
    if (!anything_fits()) return std::nullopt;
    // Reading, computing and writing; on a GPU, the copies too.
    for (int slots = budget_.hardware.is_gpu ? 4 : 3; slots > 1; --slots) {
      const auto schedule = cut_somehow(slots, finest);
      if (schedule && is_efficient(schedule->piece)) return share(*schedule);
    }
    return std::nullopt;
  }

  /// One piece at a time, as large as fits.
  [[nodiscard]] std::optional<Schedule> choose_frugal() const {
    if (!anything_fits()) return std::nullopt;
    return share(cut_somehow(1, least_piece({})).value());
  }

  /// Finds, to about a tenth, the least memory that would do.
  [[noreturn]] void refuse() const {
    const Extent finest = least_piece({});
    const bool on_gpu = budget_.hardware.is_gpu;
    Budget ample = budget_;
    ample.host_bytes = ample.device_bytes = 0x1p80;
    Schedule least = measure(finest, 1, ample);
    // A whole item needs no partial sums, and may take less.
    const Schedule whole = measure({finest.items, total_.terms, total_.outputs}, 1, ample);
    if (std::max(whole.host_bytes, whole.device_bytes) <
        std::max(least.host_bytes, least.device_bytes))
      least = whole;
    for (int attempt = 0; attempt < 8; ++attempt) {
      (on_gpu ? ample.device_bytes : ample.host_bytes) =
          0.9 * (on_gpu ? least.device_bytes : least.host_bytes);
      const auto tighter = Scheduler(task_, ample, root_sum_of_squares_).fit(least.piece, 1);
      if (!tighter) break;
      least = *tighter;
    }
    const bool gpu_is_short =
        on_gpu && least.device_bytes * budget_.host_bytes > least.host_bytes * budget_.device_bytes;
    // One more, since a Method's figure may have lost a fraction.
    const double needed = 1 + (gpu_is_short ? least.device_bytes : least.host_bytes);
    const double available = gpu_is_short ? budget_.device_bytes : budget_.host_bytes;
    // With ample memory the task chose a way that it refuses with this much, and can say why.
    if (needed <= available) static_cast<void>(measure(least.piece, 1, budget_));
    const Method method = task_.plan(least.setting);
    throw ResourceError(fmt::format(
        "the smallest piece of this job ({}{}) needs {} ({:.0f} bytes) of {} memory, but {} is "
        "available; {}, or allow more in compute.memory_limit",
        info_.description,
        method.gridding ? ", on a grid of " + format_shape(method.fine_grid) : "",
        format_bytes(needed), std::ceil(needed), gpu_is_short ? "GPU" : "host",
        format_bytes(available), advice()));
  }

 private:
  [[nodiscard]] std::string advice() const {
    Budget alone = budget_;
    alone.hardware.threads = 1;
    if (!Scheduler(task_, alone, root_sum_of_squares_).anything_fits())
      return info_.advice_on_memory;
    return fmt::format("each of its {} threads has buffers, so lower compute.threads",
                       budget_.hardware.threads);
  }

  [[nodiscard]] bool anything_fits() const {
    const Extent finest = least_piece({});
    return fit(finest, 1) || fit({finest.items, total_.terms, total_.outputs}, 1);
  }

  [[nodiscard]] double value_bytes(const Extent& piece) const {
    return product(piece.items, piece.terms) *
           product(info_.values_per_term, info_.complex_bytes());
  }
  [[nodiscard]] double result_bytes(const Extent& piece) const {
    return product(piece.items, piece.outputs) * static_cast<double>(info_.complex_bytes());
  }

  /// The smallest piece that keeps to the task's multiples and to `chunk`.
  [[nodiscard]] Extent least_piece(const Extent& chunk) const {
    Extent result;
    for (const Dimension dimension : dimensions) {
      const std::int64_t multiple = std::max<std::int64_t>(info_.multiple.*dimension, 1);
      const std::int64_t grain = std::max<std::int64_t>(chunk.*dimension, 1);
      const bool whole = product(multiple / std::gcd(multiple, grain), grain) >=
                         static_cast<double>(total_.*dimension);
      result.*dimension = whole ? total_.*dimension : std::lcm(multiple, grain);
    }
    result.items = std::max<std::int64_t>(result.items, 1);
    if (!info_.splits_terms) result.terms = total_.terms;
    if (!info_.splits_outputs) result.outputs = total_.outputs;
    const auto raise = [&](Dimension dimension, std::int64_t least) {
      if (result.*dimension == 0 || result.*dimension >= least) return;
      result.*dimension = std::min(round_up(least, result.*dimension), total_.*dimension);
    };
    for (const Dimension dimension : dimensions) raise(dimension, info_.least.*dimension);
    // Each piece pays for the dimension that cannot be cut, so the other may not shrink without
    // end.
    if (!info_.splits_outputs)
      raise(&Extent::terms, total_.outputs / info_.values_per_term / most_lopsided);
    if (!info_.splits_terms) raise(&Extent::outputs, total_.terms / most_lopsided);
    return result;
  }

  /// The memory that pieces of this size take, whether or not it is there. Throws a ResourceError
  /// where the task finds that it is not.
  [[nodiscard]] Schedule measure(const Extent& piece, int slots, const Budget& budget) const {
    Schedule schedule{.total = total_, .piece = piece};
    schedule.slots = static_cast<int>(std::clamp<std::int64_t>(schedule.count(), 1, slots));
    const double buffers = schedule.slots * (value_bytes(piece) + result_bytes(piece));
    double collector = piece.terms < total_.terms ? 16 * product(piece.items, piece.outputs) : 0;
    if (root_sum_of_squares_) collector += product(piece.outputs, 16);
    // Room for another rank's piece, even with none, so that the cut does not depend on the ranks.
    if (schedule.slots > 1 || (schedule.count() > 1 && budget.all_workers > budget.workers))
      collector += result_bytes(piece);
    schedule.host_bytes = budget.workers * buffers + collector;

    const bool on_gpu = budget.hardware.is_gpu;
    const bool geometry_changes = piece.terms < total_.terms || piece.outputs < total_.outputs ||
                                  (info_.geometry_per_item && piece.items < total_.items);
    const int geometries = budget.workers * (geometry_changes ? schedule.slots + 1 : 1);
    schedule.setting = {.hardware = budget.hardware, .direct = budget.direct, .piece = piece};
    double& available = schedule.setting.device_bytes;
    available = std::max(
        1.0, on_gpu ? budget.device_bytes - buffers : budget.host_bytes - schedule.host_bytes);
    Method method = task_.plan(schedule.setting);
    schedule.host_bytes += geometries * method.geometry_bytes;
    if (!on_gpu && schedule.host_bytes + method.device_bytes > budget.host_bytes) {
      available = std::max(1.0, budget.host_bytes - schedule.host_bytes);
      method = task_.plan(schedule.setting);
    }
    if (on_gpu) schedule.device_bytes = buffers + method.device_bytes;
    if (!on_gpu) schedule.host_bytes += method.device_bytes;
    return schedule;
  }

  [[nodiscard]] std::optional<Schedule> fit(const Extent& piece, int slots) const {
    if (value_bytes(piece) + result_bytes(piece) > budget_.host_bytes) return std::nullopt;
    try {
      const Schedule schedule = measure(piece, slots, budget_);
      if (schedule.host_bytes <= budget_.host_bytes &&
          schedule.device_bytes <= budget_.device_bytes) {
        return schedule;
      }
    } catch (const ResourceError&) {
      return std::nullopt;
    }
    return std::nullopt;
  }

  /// Halves one dimension, keeping to multiples of `step`. False when it is that small already.
  static bool halve(Extent& piece, Dimension dimension, const Extent& step) {
    if (piece.*dimension <= step.*dimension) return false;
    piece.*dimension = round_up(divide_up<std::int64_t>(piece.*dimension, 2), step.*dimension);
    return true;
  }

  /// Halves the terms or the outputs, whichever take more memory and can be halved.
  bool halve_item(Extent& piece, const Extent& step) const {
    if (value_bytes(piece) >= result_bytes(piece)) {
      return halve(piece, &Extent::terms, step) || halve(piece, &Extent::outputs, step);
    }
    return halve(piece, &Extent::outputs, step) || halve(piece, &Extent::terms, step);
  }

  /// A piece of whole items, where the fewest of them fit.
  [[nodiscard]] std::optional<Schedule> cut_between_items(int slots, const Extent& step) const {
    Extent piece{step.items, total_.terms, total_.outputs};
    const double steps = preferred_piece_bytes / (value_bytes(piece) + result_bytes(piece) + 1);
    piece.items = std::min(step.items * std::max<std::int64_t>(std::llround(steps), 1),
                           std::max<std::int64_t>(total_.items, 1));
    if (piece.items >= total_.items && !info_.has_procedure) {
      // Nothing would be sorted twice, so cut what is large, for overlap and to resume from.
      while (value_bytes(piece) >
                 std::max(2 * preferred_piece_bytes, 2 * lopsided * result_bytes(piece)) &&
             halve(piece, &Extent::terms, step)) {
      }
      while (result_bytes(piece) >
                 std::max(2 * preferred_piece_bytes, 2 * lopsided * value_bytes(piece)) &&
             halve(piece, &Extent::outputs, step)) {
      }
    }
    do {
      if (auto schedule = fit(piece, slots)) return schedule;
    } while (halve(piece, &Extent::items, step));
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Schedule> cut_within_items(int slots, const Extent& step) const {
    Extent first{step.items, total_.terms, total_.outputs};
    if (!info_.geometry_per_item && !info_.splits_outputs) {
      // With its slots and its sum in double, a result takes up to 6 times its own size.
      const double memory = budget_.hardware.is_gpu
                                ? std::min(budget_.host_bytes, budget_.device_bytes)
                                : budget_.host_bytes;
      const double steps = std::min<double>(memory / 24 / (result_bytes(first) + 1),
                                            divide_up(items_per_sorting, step.items));
      first.items = std::min(step.items * std::max<std::int64_t>(std::llround(steps), 1),
                             std::max<std::int64_t>(total_.items, 1));
    }
    for (const std::int64_t items : {first.items, step.items}) {
      Extent piece{items, total_.terms, total_.outputs};
      while (halve_item(piece, step)) {
        if (auto schedule = fit(piece, slots)) return schedule;
      }
    }
    return std::nullopt;
  }

  /// Whether the cost of each piece, such as a whole FFT for a few points, stays in proportion.
  [[nodiscard]] bool is_efficient(const Extent& piece) const {
    const double values = value_bytes(piece);
    const double results = result_bytes(piece);
    return (piece.terms == total_.terms || lopsided * values >= results) &&
           (piece.outputs == total_.outputs || lopsided * results >= values);
  }

  [[nodiscard]] std::optional<Schedule> cut(int slots, const Extent& step) const {
    const auto schedule = cut_between_items(slots, step);
    return schedule ? schedule : cut_within_items(slots, step);
  }

  /// Along the file's chunks where that fits, and else across them.
  [[nodiscard]] std::optional<Schedule> cut_somehow(int slots, const Extent& finest) const {
    if (const Extent chunked = least_piece(info_.chunk); chunked != finest) {
      if (const auto schedule = cut(slots, chunked); schedule && is_efficient(schedule->piece))
        return schedule;
    }
    auto schedule = cut(slots, finest);
    if (schedule && info_.reads_any_terms) {
      schedule->unpacks = std::min(info_.chunk.items, total_.items) > schedule->piece.items ||
                          std::min(info_.chunk.terms, total_.terms) > schedule->piece.terms;
    }
    return schedule;
  }

  /// Cuts further, until every worker has a piece.
  [[nodiscard]] Schedule share(Schedule schedule) const {
    // A cut within items changes the rounding, so `deterministic` makes one only where a job of
    // one item could not be shared otherwise.
    const bool may_round = !budget_.hardware.deterministic;
    const bool shares_outputs = may_round || total_.items == 1;
    const bool shares_terms = may_round && !info_.has_procedure &&
                              product(total_.terms, info_.values_per_term) >= least_values_to_share;
    const Extent finest = least_piece({});
    for (const Dimension dimension : {&Extent::items, &Extent::outputs, &Extent::terms}) {
      if (schedule.count() == 0 || schedule.count() >= budget_.all_workers) break;
      if (dimension == &Extent::outputs && !shares_outputs) continue;
      if (finest.*dimension >= total_.*dimension || (dimension == &Extent::terms && !shares_terms))
        continue;
      const std::int64_t others =
          schedule.count() / blocks(total_.*dimension, schedule.piece.*dimension);
      const std::int64_t wanted = divide_up<std::int64_t>(budget_.all_workers, others);
      const std::int64_t steps = divide_up(total_.*dimension, finest.*dimension);
      const std::int64_t even = divide_up(steps, wanted);
      const std::int64_t size =
          divide_up(steps, even) >= wanted ? even : std::max<std::int64_t>(even - 1, 1);
      schedule.piece.*dimension = std::min(schedule.piece.*dimension, size * finest.*dimension);
    }
    return schedule;
  }

  const Task& task_;
  const TaskInfo& info_;
  Extent total_;
  Budget budget_;
  bool root_sum_of_squares_;
};

}  // namespace

Schedule make_schedule(const Task& task, const Budget& budget, bool root_sum_of_squares) {
  Budget modest = budget;
  modest.host_bytes -= std::min(process_bytes, budget.host_bytes / 2);
  const Scheduler within_all(task, budget, root_sum_of_squares);
  const auto fast = Scheduler(task, modest, root_sum_of_squares).choose_fast();
  const double most = task.info().cuts_repeat_work ? most_repeating_cuts : most_extra_cuts;
  if (fast && cuts_per_item(*fast) < most) return *fast;
  const auto frugal = within_all.choose_frugal();
  if (fast && (!frugal || cuts_per_item(*fast) < most * cuts_per_item(*frugal))) return *fast;
  if (!frugal) within_all.refuse();
  return *frugal;
}

}  // namespace nufft::run

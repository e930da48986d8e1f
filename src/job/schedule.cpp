#include "job/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "nufft/errors.hpp"

namespace nufft::job {
namespace {

/// Large enough to hide the cost of a piece, and small enough that the first read and the last
/// write, which overlap nothing, are short.
constexpr double preferred_piece_bytes = 32 << 20;
/// One that has this many times more terms than outputs, or the reverse, is worth cutting.
constexpr double lopsided = 8;
constexpr std::int64_t most_lopsided = 16;
/// Items that share a sorting of the points, when those go in pieces.
constexpr std::int64_t items_per_sorting = 32;
constexpr double least_values_to_share = 1 << 20;
/// The program itself, its libraries and the readers' slabs, left aside where the job allows.
constexpr double process_bytes = 32 << 20;
/// Overlap is not worth cutting an item into this many times as many pieces.
constexpr double most_extra_cuts = 16;

using Side = std::int64_t Extent::*;
constexpr Side sides[] = {&Extent::items, &Extent::terms, &Extent::outputs};

std::int64_t blocks(std::int64_t total, std::int64_t piece) {
  return piece > 0 ? divide_up(total, piece) : 0;
}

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
        layout_(task.layout()),
        total_(layout_.extent()),
        budget_(budget),
        root_sum_of_squares_(root_sum_of_squares) {}

  /// A schedule that overlaps its stages and wastes little, if one fits.
  [[nodiscard]] std::optional<Schedule> choose_fast() const {
    const Extent finest = unit({});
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
    return share(cut_somehow(1, unit({})).value());
  }

  /// Finds, to about a tenth, the least memory that would do.
  [[noreturn]] void refuse() const {
    const Extent finest = unit({});
    const bool on_gpu = budget_.hardware.is_gpu;
    Budget ample = budget_;
    ample.host_bytes = ample.device_bytes = 0x1p80;
    Schedule least = measure(finest, 1, ample);
    // A whole item needs no partial sums, and may take less.
    const Schedule whole = measure({finest.items, total_.terms, total_.outputs}, 1, ample);
    if (std::max(whole.host_bytes, whole.device_bytes) <
        std::max(least.host_bytes, least.device_bytes))
      least = whole;
    for (int step = 0; step < 8; ++step) {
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
        layout_.description,
        method.gridding ? ", on a grid of " + format_shape(method.fine_grid) : "",
        format_bytes(needed), std::ceil(needed), gpu_is_short ? "GPU" : "host",
        format_bytes(available), advice()));
  }

 private:
  [[nodiscard]] std::string advice() const {
    Budget alone = budget_;
    alone.hardware.threads = 1;
    if (!Scheduler(task_, alone, root_sum_of_squares_).anything_fits())
      return layout_.advice_on_memory;
    return fmt::format("each of its {} threads has buffers, so lower compute.threads",
                       budget_.hardware.threads);
  }

  [[nodiscard]] bool anything_fits() const {
    const Extent finest = unit({});
    return fit(finest, 1) || fit({finest.items, total_.terms, total_.outputs}, 1);
  }

  [[nodiscard]] double value_bytes(const Extent& piece) const {
    return product(piece.items, piece.terms) *
           product(layout_.values_per_term, layout_.complex_bytes());
  }
  [[nodiscard]] double result_bytes(const Extent& piece) const {
    return product(piece.items, piece.outputs) * static_cast<double>(layout_.complex_bytes());
  }

  /// The smallest piece that keeps to the task's multiples and to `chunk`.
  [[nodiscard]] Extent unit(const Extent& chunk) const {
    Extent result;
    for (const Side side : sides) {
      const std::int64_t multiple = std::max<std::int64_t>(layout_.multiple.*side, 1);
      const std::int64_t grain = std::max<std::int64_t>(chunk.*side, 1);
      const bool whole =
          product(multiple / std::gcd(multiple, grain), grain) >= static_cast<double>(total_.*side);
      result.*side = whole ? total_.*side : std::lcm(multiple, grain);
    }
    result.items = std::max<std::int64_t>(result.items, 1);
    if (!layout_.splits_terms) result.terms = total_.terms;
    if (!layout_.splits_outputs) result.outputs = total_.outputs;
    const auto raise = [&](Side side, std::int64_t least) {
      if (result.*side == 0 || result.*side >= least) return;
      result.*side = std::min(round_up(least, result.*side), total_.*side);
    };
    for (const Side side : sides) raise(side, layout_.least.*side);
    // Each piece pays for the side that cannot be cut, so the other may not shrink without end.
    if (!layout_.splits_outputs)
      raise(&Extent::terms, total_.outputs / layout_.values_per_term / most_lopsided);
    if (!layout_.splits_terms) raise(&Extent::outputs, total_.terms / most_lopsided);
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
    if (schedule.slots > 1 || (schedule.count() > 1 && budget.all_lanes > budget.lanes))
      collector += result_bytes(piece);
    schedule.host_bytes = budget.lanes * buffers + collector;

    const bool on_gpu = budget.hardware.is_gpu;
    const bool geometry_changes = piece.terms < total_.terms || piece.outputs < total_.outputs ||
                                  (layout_.geometry_per_item && piece.items < total_.items);
    const int geometries = budget.lanes * (geometry_changes ? schedule.slots + 1 : 1);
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

  /// Halves one side, keeping to multiples of the unit's. False when it is that small already.
  static bool halve(Extent& piece, Side side, const Extent& unit) {
    if (piece.*side <= unit.*side) return false;
    piece.*side = round_up(divide_up<std::int64_t>(piece.*side, 2), unit.*side);
    return true;
  }

  /// Halves the terms or the outputs, whichever take more memory and can be halved.
  bool halve_item(Extent& piece, const Extent& unit) const {
    if (value_bytes(piece) >= result_bytes(piece)) {
      return halve(piece, &Extent::terms, unit) || halve(piece, &Extent::outputs, unit);
    }
    return halve(piece, &Extent::outputs, unit) || halve(piece, &Extent::terms, unit);
  }

  /// A piece of whole items, where one unit of them fits.
  [[nodiscard]] std::optional<Schedule> cut_between_items(int slots, const Extent& unit) const {
    Extent piece{unit.items, total_.terms, total_.outputs};
    const double units = preferred_piece_bytes / (value_bytes(piece) + result_bytes(piece) + 1);
    piece.items = std::min(unit.items * std::max<std::int64_t>(std::llround(units), 1),
                           std::max<std::int64_t>(total_.items, 1));
    if (piece.items >= total_.items) {
      // Nothing would be sorted twice, so cut what is large, for overlap and to resume from.
      while (value_bytes(piece) >
                 std::max(2 * preferred_piece_bytes, 2 * lopsided * result_bytes(piece)) &&
             halve(piece, &Extent::terms, unit)) {
      }
      while (result_bytes(piece) >
                 std::max(2 * preferred_piece_bytes, 2 * lopsided * value_bytes(piece)) &&
             halve(piece, &Extent::outputs, unit)) {
      }
    }
    do {
      if (auto schedule = fit(piece, slots)) return schedule;
    } while (halve(piece, &Extent::items, unit));
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Schedule> cut_within_items(int slots, const Extent& unit) const {
    Extent first{unit.items, total_.terms, total_.outputs};
    if (!layout_.geometry_per_item && !layout_.splits_outputs) {
      // With its slots and its sum in double, a result takes up to 6 times its own size.
      const double memory = budget_.hardware.is_gpu
                                ? std::min(budget_.host_bytes, budget_.device_bytes)
                                : budget_.host_bytes;
      const double units = std::min<double>(memory / 24 / (result_bytes(first) + 1),
                                            divide_up(items_per_sorting, unit.items));
      first.items = std::min(unit.items * std::max<std::int64_t>(std::llround(units), 1),
                             std::max<std::int64_t>(total_.items, 1));
    }
    for (const std::int64_t items : {first.items, unit.items}) {
      Extent piece{items, total_.terms, total_.outputs};
      while (halve_item(piece, unit)) {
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

  [[nodiscard]] std::optional<Schedule> cut(int slots, const Extent& unit) const {
    const auto schedule = cut_between_items(slots, unit);
    return schedule ? schedule : cut_within_items(slots, unit);
  }

  /// Along the file's chunks where that fits, and else across them.
  [[nodiscard]] std::optional<Schedule> cut_somehow(int slots, const Extent& finest) const {
    if (const Extent chunked = unit(layout_.chunk); chunked != finest) {
      if (const auto schedule = cut(slots, chunked); schedule && is_efficient(schedule->piece))
        return schedule;
    }
    auto schedule = cut(slots, finest);
    if (schedule && layout_.reads_any_terms) {
      schedule->unpacks = std::min(layout_.chunk.items, total_.items) > schedule->piece.items ||
                          std::min(layout_.chunk.terms, total_.terms) > schedule->piece.terms;
    }
    return schedule;
  }

  /// Cuts further, until every lane has a piece.
  [[nodiscard]] Schedule share(Schedule schedule) const {
    // A cut within items changes the rounding, so `deterministic` makes one only where a job of
    // one item could not be shared otherwise.
    const bool may_round = !budget_.hardware.deterministic;
    const bool shares_outputs = may_round || total_.items == 1;
    const bool shares_terms =
        may_round && product(total_.terms, layout_.values_per_term) >= least_values_to_share;
    const Extent finest = unit({});
    for (const Side side : {&Extent::items, &Extent::outputs, &Extent::terms}) {
      if (schedule.count() == 0 || schedule.count() >= budget_.all_lanes) break;
      if (side == &Extent::outputs && !shares_outputs) continue;
      if (finest.*side >= total_.*side || (side == &Extent::terms && !shares_terms)) continue;
      const std::int64_t others = schedule.count() / blocks(total_.*side, schedule.piece.*side);
      const std::int64_t wanted = divide_up<std::int64_t>(budget_.all_lanes, others);
      const std::int64_t units = divide_up(total_.*side, finest.*side);
      const std::int64_t even = divide_up(units, wanted);
      const std::int64_t size =
          divide_up(units, even) >= wanted ? even : std::max<std::int64_t>(even - 1, 1);
      schedule.piece.*side = std::min(schedule.piece.*side, size * finest.*side);
    }
    return schedule;
  }

  const Task& task_;
  const Layout& layout_;
  Extent total_;
  Budget budget_;
  bool root_sum_of_squares_;
};

}  // namespace

std::int64_t Schedule::count() const {
  // With no terms at all, the sum is still a piece: of zeros.
  return checked_product({blocks(total.items, piece.items), blocks(total.outputs, piece.outputs),
                          std::max<std::int64_t>(blocks(total.terms, piece.terms), 1)},
                         "the job's pieces");
}

Piece Schedule::at(std::int64_t index) const {
  const auto next = [&](Side side) {
    const std::int64_t count = std::max<std::int64_t>(blocks(total.*side, piece.*side), 1);
    const std::int64_t first = index % count * piece.*side;
    index /= count;
    return Range{first, std::min(piece.*side, total.*side - first)};
  };
  const Range terms = next(&Extent::terms);
  const Range items = next(&Extent::items);
  return {items, terms, next(&Extent::outputs)};
}

Schedule make_schedule(const Task& task, const Budget& budget, bool root_sum_of_squares) {
  Budget modest = budget;
  modest.host_bytes -= std::min(process_bytes, budget.host_bytes / 2);
  const Scheduler within_all(task, budget, root_sum_of_squares);
  const auto fast = Scheduler(task, modest, root_sum_of_squares).choose_fast();
  if (fast && cuts_per_item(*fast) < most_extra_cuts) return *fast;
  const auto frugal = within_all.choose_frugal();
  if (fast && (!frugal || cuts_per_item(*fast) < most_extra_cuts * cuts_per_item(*frugal)))
    return *fast;
  if (!frugal) within_all.refuse();
  return *frugal;
}

}  // namespace nufft::job

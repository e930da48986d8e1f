#pragma once

// One block's work in a pass of the GPU's own FFT; plan/gpu_fft.hpp says what a pass is.
//
// The block's lines are transformed in place in shared memory, by decimation in frequency. A thread
// does one butterfly at a time. The first stage reads its numbers straight from the card's memory
// and the last writes straight to it, so two stages cost one trip through shared memory. Lengths
// are known only at run time, and each stage picks its radix by a branch.
//
// Every transform has the sign -1. The other sign is the same transform with the modes mirrored.
// The lines pass by the L1 cache: shared memory leaves little of it, and the tables need that.
// The code also compiles for the host, where a test runs it thread by thread.

#include <algorithm>

#include "cuda/butterflies.hpp"
#include "cuda/cache.hpp"
#include "cuda/fft_tables.hpp"
#include "cuda/integers.hpp"

namespace nufft::cuda {

/// Consecutive places on an axis, which may wrap from its end to its start.
struct AxisRange {
  unsigned length = 0;  ///< Of the axis.
  unsigned first = 0;
  unsigned count = 0;

  /// How far a place lies from `first`. It is within the range if that is below `count`.
  [[nodiscard]] NUFFT_HOST_DEVICE unsigned rank_of(unsigned place) const {
    return wrap_from_below(place - first, length);
  }
  [[nodiscard]] NUFFT_HOST_DEVICE unsigned rank_after(unsigned rank, unsigned step) const {
    return wrap_from_below(rank + (step - length), length);
  }
};

/// Which frequencies of an axis are modes, and where those are stored.
struct ModeRange {
  AxisRange frequencies;
  unsigned rank_of_zero;
  unsigned largest_mode;  ///< In size.
  int direction;          ///< The mode is the frequency times this: 1 or -1.
  /// Of the first of `frequencies`. In FFT order, a negative index counts from the end.
  int first_index;
};

inline ModeRange mode_range(const GridAxis& axis, ModeOrder order, int sign) {
  const auto modes = static_cast<int>(axis.modes);
  const int negative = sign < 0 ? modes / 2 : (modes - 1) / 2;
  return {{static_cast<unsigned>(axis.cells), static_cast<unsigned>(axis.cells - negative),
           static_cast<unsigned>(modes)},
          static_cast<unsigned>(negative),
          static_cast<unsigned>(modes / 2),
          -sign,
          sign * negative + (order == ModeOrder::centered ? modes / 2 : 0)};
}

/// The argument of one launch.
template <typename Real>
struct FftLaunch {
  FftPass pass;
  PassTables offsets;
  ModeRange range;
  const std::byte* tables;
  const Real* factors;  ///< Of the axis's deconvolution, by the size of the mode.
  bool reads_along;     ///< See `FftPass::runs_along`.
  bool writes_along;
  /// Whether the blocks start at the last line. Each kernel starts where the one before it ended,
  /// since the L2 cache still holds those cells.
  bool backwards;
  /// Whether they start at both ends instead. The modes k and -k of a long axis then pass together,
  /// and their deconvolution factor is fetched from memory once.
  bool from_both_ends;
  Pair<Real>* cells = nullptr;
  Pair<Real>* modes = nullptr;
  unsigned lines = 0;  ///< Of all the grids.

  /// Where only these hold cells, or their count starts elsewhere, one of the next two is set.
  AxisRange planes{};
  int plane_index = -1;                ///< Which of a line's indices counts through them.
  int plane_step = 0;                  ///< The planes from one element of a line to the next.
  bool stores_planes_by_rank = false;  ///< Whether the first of `planes` lies at the grid's start.
};

template <typename Real, bool TowardsModes>
class FftBlock {
 public:
  NUFFT_HOST_DEVICE FftBlock(const FftLaunch<Real>& launch, std::byte* shared, unsigned block,
                             int thread)
      : launch_(launch),
        pass_(launch.pass),
        numbers_(reinterpret_cast<Pair<Real>*>(shared)),
        rotations_(numbers_ + (pass_.line_pitch << pass_.line_bits)),
        starts_(reinterpret_cast<LineStart*>(
            rotations_ + (pass_.rotation_period > 0 ? max_radix << pass_.line_bits : 0))),
        block_(block),
        thread_(thread) {}

  /// Comes before the stages. All threads must finish it, and each stage, before any goes on.
  NUFFT_HOST_DEVICE void find_lines() const {
    const int stage = TowardsModes ? pass_.stages - 1 : 0;
    const int entries = (pass_.rotation_period > 0 ? pass_.radices[stage] : 1) << pass_.line_bits;
    const int ahead = launch_.backwards ? -pass_.blocks_ahead : pass_.blocks_ahead;
    for (int entry = thread_; entry < (ahead != 0 ? 2 * entries : entries);
         entry += pass_.threads) {
      const int line = entry & ((1 << pass_.line_bits) - 1);
      unsigned block = entry < entries ? block_ : block_ + ahead;
      if (launch_.from_both_ends)
        block = block % 2 == 0 ? block / 2 : ((launch_.lines - 1) >> pass_.line_bits) - block / 2;
      const LineStart start = find_line((block << pass_.line_bits) + line);
      if (entry == line || entry >= entries) starts_[entry] = start;
      if (pass_.rotation_period == 0) continue;
      const int element = (entry >> pass_.line_bits) * launch_.offsets.stages[stage].butterflies;
      rotations_[entry] = rotation(static_cast<int>(start.position) * element);
    }
  }

#ifdef __CUDACC__
  /// See `FftPass::blocks_ahead`. It asks once for each cache line. Where that is wider than a
  /// block's lines, the neighbouring blocks share out the elements.
  __device__ __forceinline__ void prefetch_later_lines() const {
    constexpr int cache_line_bits = sizeof(Real) == 4 ? 4 : 3;
    const int line_bits = launch_.reads_along ? 0 : min(cache_line_bits, pass_.line_bits);
    const int element_bits = cache_line_bits - line_bits;
    const int group_bits = pass_.line_bits - line_bits;
    const LineStart start =
        starts_[(1 << pass_.line_bits) + ((thread_ & ((1 << group_bits) - 1)) << line_bits)];
    if (start.cells < 0) return;
    const Pair<Real>* const origin =
        TowardsModes ? launch_.cells + start.cells : launch_.modes + start.modes;
    const auto stride_bytes = static_cast<unsigned>(
        (TowardsModes ? pass_.cell_end : pass_.mode_end).element_stride * sizeof *origin);
    const unsigned count = TowardsModes ? pass_.length : launch_.range.frequencies.count;
    const unsigned own = launch_.reads_along ? 0 : block_ & ((1U << element_bits) - 1);
#pragma unroll 1
    for (unsigned element = own + (thread_ >> group_bits << element_bits); element < count;
         element += pass_.threads >> group_bits << element_bits) {
      prefetch(advanced(origin, element, stride_bytes));
    }
  }
#endif

  NUFFT_HOST_DEVICE void run_stage(int stage) const {
    const int radix = pass_.radices[stage];
    for_constants<max_radix>([&](auto index) {
      constexpr int constant = decltype(index)::value + 1;
      if (radix != constant) return;
      if (stage == 0) {
        first_stage<constant>();
      } else if (stage + 1 < pass_.stages) {
        middle_stage<constant>(launch_.offsets.stages[stage]);
      } else {
        last_stage<constant>(launch_.offsets.stages[stage]);
      }
    });
  }

 private:
  [[nodiscard]] NUFFT_HOST_DEVICE LineStart find_line(unsigned line) const {
    LineStart start{};
    bool exists = line < launch_.lines;
    unsigned across_strips = 0;
    for (int index = 0; index < pass_.indices; ++index) {
      unsigned digit = line;
      if (index + 1 < pass_.indices) {
        const unsigned end = index == 0 ? pass_.padded_first_end : pass_.index_ends[index];
        line /= end;
        digit -= line * end;
        exists = exists && digit < pass_.index_ends[index];
      }
      across_strips += index == 0 ? digit : index == 2 ? digit * pass_.index_ends[0] : 0;
      if (index == launch_.plane_index) {
        const AxisRange& planes = launch_.planes;
        digit = wrap_from_below(digit + planes.first - planes.length, planes.length);
      }
      start.cells += digit * pass_.cell_end.line_strides[index];
      start.modes += digit * pass_.mode_end.line_strides[index];
      start.position += digit * std::int64_t{pass_.position_steps[index]};
    }
    return exists && across_strips < pass_.end_of_strips ? start : LineStart{-1, 0, 0};
  }

  template <typename Entry>
  [[nodiscard]] NUFFT_HOST_DEVICE const Entry* table(unsigned offset) const {
    return reinterpret_cast<const Entry*>(launch_.tables + offset);
  }

  [[nodiscard]] NUFFT_HOST_DEVICE Pair<Real> rotation(int part) const {
    const PassTables& offsets = launch_.offsets;
    return load_table(table<Pair<Real>>(offsets.coarse_rotations) + (part >> offsets.fine_bits)) *
           load_table(table<Pair<Real>>(offsets.fine_rotations) +
                      (part & ((1 << offsets.fine_bits) - 1)));
  }

  /// Calls `work(line, butterfly)` for this thread's share. Neighbouring threads take neighbouring
  /// butterflies where a line runs `along` memory, and neighbouring lines elsewhere.
  template <typename Work>
  NUFFT_HOST_DEVICE void for_own_butterflies(const StageTables& stage, bool along,
                                             Work work) const {
    const int butterflies = stage.butterflies;
    const float inverse = stage.inverse_butterflies;
    for (int task = thread_; task < butterflies << pass_.line_bits; task += pass_.threads) {
      const int line = along ? static_cast<int>((static_cast<float>(task) + 0.5F) * inverse)
                             : task & ((1 << pass_.line_bits) - 1);
      const int index = along ? task - line * butterflies : task >> pass_.line_bits;
      if (starts_[line].cells >= 0) work(line, index);
    }
  }

  /// An element that does not exist reads as zero.
  template <bool Reads>
  static NUFFT_HOST_DEVICE void move_one(Pair<Real>& value, Pair<Real>* element, bool exists) {
    if constexpr (Reads) {
      value = exists ? load_past_l1(element) : Pair<Real>{};
    } else if (exists) {
      store_past_l1(element, value);
    }
  }

  /// Reads or writes the elements `first`, `first + step`... of a line, at the end that is due.
  template <bool Reads, int Radix>
  NUFFT_HOST_DEVICE void move(Pair<Real> (&values)[Radix], int line, int first, int step) const {
    constexpr bool at_modes = Reads != TowardsModes;
    const LineStart& start = starts_[line];
    Pair<Real>* const origin = at_modes ? launch_.modes + start.modes : launch_.cells + start.cells;
    const auto stride_bytes = static_cast<unsigned>(
        (at_modes ? pass_.mode_end : pass_.cell_end).element_stride * sizeof *origin);
    const auto position = static_cast<int>(start.position);
    if (at_modes && pass_.rotation_period == 0) {
      return move_modes<Reads>(values, origin, stride_bytes,
                               position + first * pass_.frequency_step,
                               step * pass_.frequency_step);
    }
    const auto element = [&](int index) {
      return advanced(origin, first + index * step, stride_bytes);
    };
    if (!at_modes && launch_.plane_step > 0) {
      const AxisRange& planes = launch_.planes;
      unsigned rank = planes.rank_of(position + first * launch_.plane_step);
      for (int index = 0; index < Radix; ++index) {
        const unsigned place = launch_.stores_planes_by_rank ? rank : first + index * step;
        move_one<Reads>(values[index], advanced(origin, place, stride_bytes), rank < planes.count);
        rank = planes.rank_after(rank, step * launch_.plane_step);
      }
      return;
    }
    if constexpr (Reads) {
      for (int index = 0; index < Radix; ++index) values[index] = load_past_l1(element(index));
    }
    if constexpr (at_modes) {
      const Pair<Real> common = rotation(position * first);
      for (int index = 0; index < Radix; ++index)
        values[index] = values[index] * (common * rotations_[(index << pass_.line_bits) + line]);
    }
    if constexpr (!Reads) {
      for (int index = 0; index < Radix; ++index) store_past_l1(element(index), values[index]);
    }
  }

  template <bool Reads, int Radix>
  NUFFT_HOST_DEVICE void move_modes(Pair<Real> (&values)[Radix], Pair<Real>* origin,
                                    unsigned stride_bytes, int first, int step) const {
    const ModeRange& range = launch_.range;
    const unsigned modes = range.frequencies.count;
    Real factors[Radix];
    unsigned rank = range.frequencies.rank_of(first);
    for_constants<Radix>([&](auto index) {
      const unsigned place = wrap_from_below(range.first_index + rank * range.direction, modes);
      // Frequencies that are no modes take some factor too, which saves a test.
      const unsigned size = std::min(distance(rank, range.rank_of_zero), range.largest_mode);
      factors[index] = load_table(advanced(launch_.factors, size, sizeof(Real)));
      if constexpr (!Reads) values[index] = values[index] * factors[index];
      move_one<Reads>(values[index], advanced(origin, place, stride_bytes), rank < modes);
      rank = range.frequencies.rank_after(rank, step);
    });
    if constexpr (Reads) {
      for (int index = 0; index < Radix; ++index) values[index] = values[index] * factors[index];
    }
  }

  template <int Radix>
  NUFFT_HOST_DEVICE void twiddle(Pair<Real> (&values)[Radix], const StageTables& stage,
                                 unsigned place) const {
    const Pair<Real>* const factors =
        table<Pair<Real>>(stage.twiddles) +
        (place / twiddle_group * Radix * twiddle_group + place % twiddle_group);
    for (int index = 1; index < Radix; ++index)
      values[index] = values[index] * load_table(factors + index * twiddle_group);
  }

  template <int Radix>
  NUFFT_HOST_DEVICE void first_stage() const {
    const StageTables& stage = launch_.offsets.stages[0];
    const bool along = launch_.reads_along;
    for_own_butterflies(stage, along, [&](int line, int place) {
      Pair<Real> values[Radix];
      move<true>(values, line, place, stage.butterflies);
      butterfly(values);
      twiddle(values, stage, place);
      Pair<Real>* const first = numbers_ + line * pass_.line_pitch + place;
      for (int index = 0; index < Radix; ++index) first[index * pass_.part_pitch] = values[index];
    });
  }

  template <int Radix>
  NUFFT_HOST_DEVICE void middle_stage(const StageTables& stage) const {
    for_own_butterflies(stage, false, [&](int line, int which) {
      const ButterflyPlace place = load_table(table<ButterflyPlace>(stage.places) + which);
      Pair<Real>* const first = numbers_ + line * pass_.line_pitch + place.start;
      Pair<Real> values[Radix];
      for (int index = 0; index < Radix; ++index) values[index] = first[index * stage.step];
      butterfly(values);
      twiddle(values, stage, place.twiddle);
      for (int index = 0; index < Radix; ++index) first[index * stage.step] = values[index];
    });
  }

  template <int Radix>
  NUFFT_HOST_DEVICE void last_stage(const StageTables& stage) const {
    const bool along = launch_.writes_along;
    for_own_butterflies(stage, along, [&](int line, int which) {
      const ButterflyPlace place = load_table(table<ButterflyPlace>(stage.places) + which);
      const Pair<Real>* const first = numbers_ + line * pass_.line_pitch + place.start;
      Pair<Real> values[Radix];
      for (int index = 0; index < Radix; ++index) values[index] = first[index];
      butterfly(values);
      move<false>(values, line, which, stage.butterflies);
    });
  }

  const FftLaunch<Real>& launch_;
  const FftPass& pass_;
  Pair<Real>* numbers_;    ///< [line][part][place], with the pass's pitches.
  Pair<Real>* rotations_;  ///< [number of a butterfly][line]
  LineStart* starts_;      ///< Of its own lines, and then of those that it prefetches.
  unsigned block_;
  int thread_;
};

}  // namespace nufft::cuda

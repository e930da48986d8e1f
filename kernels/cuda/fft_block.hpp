#pragma once

// One block's work in a pass of the GPU's own FFT; plan/gpu_fft.hpp says what a pass is.
//
// The block's lines are transformed in place in shared memory, by decimation in frequency. A thread
// does one butterfly at a time. The first stage reads its numbers straight from the card's memory
// and the last writes straight to it, so two stages cost one trip through shared memory. Lengths
// are known only at run time, and each stage picks its radix by a branch.
//
// Every transform has the sign -1. The other sign is the same transform with the modes mirrored.
// The code also compiles for the host, where a test runs it thread by thread.

#include "cuda/butterflies.hpp"
#include "cuda/fft_tables.hpp"

namespace nufft::cuda {

/// Which frequencies of an axis are modes, and where those are stored.
struct ModeRange {
  int cells;
  int rising_end;     ///< Frequencies below this are modes,
  int falling_start;  ///< and so are those from here on, less `cells`.
  int direction;      ///< The mode is the frequency times this: 1 or -1.
  int index_of_zero;  ///< Added to a mode that is not negative, to give its index.
  int negative_shift;
};

inline ModeRange mode_range(const GridAxis& axis, ModeOrder order, int sign) {
  const auto modes = static_cast<int>(axis.modes);
  const auto cells = static_cast<int>(axis.cells);
  const int rising = sign < 0 ? (modes + 1) / 2 : modes / 2 + 1;
  const bool centered = order == ModeOrder::centered;
  return {cells,
          rising,
          cells - (modes - rising),
          -sign,
          centered ? modes / 2 : 0,
          centered ? modes / 2 : modes};
}

/// The argument of one launch.
template <typename Real>
struct FftLaunch {
  FftPass pass;
  PassTables offsets;
  ModeRange range;
  const std::byte* tables;
  const Real* factors;  ///< Of the axis's deconvolution, by the size of the mode.
  Pair<Real>* cells;
  Pair<Real>* modes;
  unsigned lines;  ///< Of all the grids.
};

/// Reads memory that no kernel writes.
template <typename Entry>
NUFFT_HOST_DEVICE Entry read_table(const Entry* entry) {
#ifdef __CUDA_ARCH__
  using Word = std::conditional_t<sizeof(Entry) == 4, unsigned,
                                  std::conditional_t<sizeof(Entry) == 8, uint2, uint4>>;
  const Word word = __ldg(reinterpret_cast<const Word*>(entry));
  Entry result;
  memcpy(&result, &word, sizeof result);
  return result;
#else
  return *entry;
#endif
}

// The lines pass by the L1 cache. Shared memory leaves little of it, and the tables need that.

template <typename Real>
NUFFT_HOST_DEVICE Pair<Real> read_element(const Pair<Real>* from) {
#ifdef __CUDA_ARCH__
  Pair<Real> value;
  if constexpr (sizeof(Real) == 4) {
    asm("ld.global.L1::no_allocate.v2.f32 {%0, %1}, [%2];"
        : "=f"(value.real), "=f"(value.imaginary)
        : "l"(from));
  } else {
    asm("ld.global.L1::no_allocate.v2.f64 {%0, %1}, [%2];"
        : "=d"(value.real), "=d"(value.imaginary)
        : "l"(from));
  }
  return value;
#else
  return *from;
#endif
}

template <typename Real>
NUFFT_HOST_DEVICE void write_element(Pair<Real>* to, Pair<Real> value) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Real) == 4) {
    asm volatile("st.global.L1::no_allocate.v2.f32 [%2], {%0, %1};" ::"f"(value.real),
                 "f"(value.imaginary), "l"(to));
  } else {
    asm volatile("st.global.L1::no_allocate.v2.f64 [%2], {%0, %1};" ::"d"(value.real),
                 "d"(value.imaginary), "l"(to));
  }
#else
  *to = value;
#endif
}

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
    for (int entry = thread_; entry < entries; entry += pass_.threads) {
      const int line = entry & ((1 << pass_.line_bits) - 1);
      const LineStart start = find_line((block_ << pass_.line_bits) + line);
      if (entry == line) starts_[line] = start;
      if (pass_.rotation_period == 0) continue;
      const int element = (entry >> pass_.line_bits) * launch_.offsets.stages[stage].butterflies;
      rotations_[entry] = rotation(static_cast<int>(start.position) * element);
    }
  }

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
    for (int index = 0; index < pass_.indices; ++index) {
      unsigned digit = line;
      if (index + 1 < pass_.indices) {
        const unsigned end = index == 0 ? pass_.padded_first_end : pass_.index_ends[index];
        line /= end;
        digit -= line * end;
        exists = exists && digit < pass_.index_ends[index];
      }
      start.cells += digit * pass_.cell_end.line_strides[index];
      start.modes += digit * pass_.mode_end.line_strides[index];
      start.position += digit * std::int64_t{pass_.position_steps[index]};
    }
    return exists ? start : LineStart{-1, 0, 0};
  }

  template <typename Entry>
  [[nodiscard]] NUFFT_HOST_DEVICE const Entry* table(unsigned offset) const {
    return reinterpret_cast<const Entry*>(launch_.tables + offset);
  }

  [[nodiscard]] NUFFT_HOST_DEVICE Pair<Real> rotation(int part) const {
    const PassTables& offsets = launch_.offsets;
    return read_table(table<Pair<Real>>(offsets.coarse_rotations) + (part >> offsets.fine_bits)) *
           read_table(table<Pair<Real>>(offsets.fine_rotations) +
                      (part & ((1 << offsets.fine_bits) - 1)));
  }

  /// Calls `work(line, butterfly)` for this thread's share. Neighbouring threads take neighbouring
  /// butterflies where a line runs `along` memory, and neighbouring lines elsewhere.
  template <typename Work>
  NUFFT_HOST_DEVICE void for_own_butterflies(int butterflies, bool along, Work work) const {
    const float inverse = 1 / static_cast<float>(butterflies);
    for (int task = thread_; task < butterflies << pass_.line_bits; task += pass_.threads) {
      const int line = along ? static_cast<int>((static_cast<float>(task) + 0.5F) * inverse)
                             : task & ((1 << pass_.line_bits) - 1);
      const int index = along ? task - line * butterflies : task >> pass_.line_bits;
      if (starts_[line].cells >= 0) work(line, index);
    }
  }

  /// Reads or writes the elements `first`, `first + step`... of a line, at the end that is due.
  template <bool Reads, int Radix>
  NUFFT_HOST_DEVICE void move(Pair<Real> (&values)[Radix], int line, int first, int step) const {
    constexpr bool at_modes = Reads != TowardsModes;
    const LineStart& start = starts_[line];
    Pair<Real>* const origin = at_modes ? launch_.modes + start.modes : launch_.cells + start.cells;
    const auto stride =
        static_cast<int>((at_modes ? pass_.mode_end : pass_.cell_end).element_stride);
    const auto position = static_cast<int>(start.position);
    if (at_modes && pass_.rotation_period == 0) {
      return move_modes<Reads>(values, origin, stride, position + first * pass_.frequency_step,
                               step * pass_.frequency_step);
    }
    Pair<Real>* element = origin + std::int64_t{first} * stride;
    const std::int64_t distance = std::int64_t{step} * stride;
    if constexpr (Reads) {
      for (int index = 0; index < Radix; ++index, element += distance)
        values[index] = read_element(element);
    }
    if constexpr (at_modes) {
      const Pair<Real> common = rotation(position * first);
      for (int index = 0; index < Radix; ++index)
        values[index] = values[index] * (common * rotations_[(index << pass_.line_bits) + line]);
    }
    if constexpr (!Reads) {
      for (int index = 0; index < Radix; ++index, element += distance)
        write_element(element, values[index]);
    }
  }

  template <bool Reads, int Radix>
  NUFFT_HOST_DEVICE void move_modes(Pair<Real> (&values)[Radix], Pair<Real>* origin, int stride,
                                    int first, int step) const {
    const ModeRange& range = launch_.range;
    Real factors[Radix];
    for_constants<Radix>([&](auto index) {
      const int frequency = first + index * step;
      const bool rising = frequency < range.rising_end;
      const bool is_mode = rising || frequency >= range.falling_start;
      const int size = rising ? frequency : range.cells - frequency;
      const int mode = (rising ? size : -size) * range.direction;
      Pair<Real>* const element =
          origin +
          std::int64_t{mode + (mode < 0 ? range.negative_shift : range.index_of_zero)} * stride;
      factors[index] = is_mode ? read_table(launch_.factors + static_cast<unsigned>(size)) : 0;
      if constexpr (Reads) {
        values[index] = is_mode ? read_element(element) : Pair<Real>{};
      } else {
        const Pair<Real> value = values[index] * factors[index];
        if (is_mode) write_element(element, value);
      }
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
      values[index] = values[index] * read_table(factors + index * twiddle_group);
  }

  template <int Radix>
  NUFFT_HOST_DEVICE void first_stage() const {
    const StageTables& stage = launch_.offsets.stages[0];
    const bool along = pass_.runs_along(!TowardsModes);
    for_own_butterflies(stage.butterflies, along, [&](int line, int place) {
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
    for_own_butterflies(stage.butterflies, false, [&](int line, int which) {
      const ButterflyPlace place = read_table(table<ButterflyPlace>(stage.places) + which);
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
    const bool along = pass_.runs_along(TowardsModes);
    for_own_butterflies(stage.butterflies, along, [&](int line, int which) {
      const ButterflyPlace place = read_table(table<ButterflyPlace>(stage.places) + which);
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
  LineStart* starts_;
  unsigned block_;
  int thread_;
};

}  // namespace nufft::cuda

#pragma once

// The tables that one pass of the GPU's own FFT reads. They are made on the host.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>
#include <tuple>
#include <vector>

#include "core/recent_values.hpp"
#include "cuda/complex.cuh"
#include "plan/gpu_fft.hpp"

namespace nufft::cuda {

/// A stage's twiddle factors lie in groups of this many butterflies: [group][output][butterfly]. So
/// neighbouring threads read neighbouring factors, at offsets that the compiler knows.
inline constexpr int twiddle_group = 32;

/// Where a butterfly's first number lies within its line in shared memory, and its place among the
/// twiddle factors.
struct alignas(4) ButterflyPlace {
  std::uint16_t start;
  std::uint16_t twiddle;
};

/// Bytes into the tables.
struct StageTables {
  unsigned places = 0;    ///< Of every stage but the first.
  unsigned twiddles = 0;  ///< Of every stage but the last.
  int butterflies = 0;    ///< To a line.
  float inverse_butterflies = 0;
  int step = 0;  ///< Between a butterfly's numbers.
};

struct PassTables {
  std::array<StageTables, max_fft_stages> stages{};
  /// A rotation by p / `rotation_period` turns is the product of a coarse one, for the high bits of
  /// p, and a fine one for its low `fine_bits`.
  unsigned coarse_rotations = 0;
  unsigned fine_rotations = 0;
  int fine_bits = 0;
};

/// exp(-2 pi i part / whole)
template <typename Real>
Pair<Real> root_of_unity(std::int64_t part, std::int64_t whole) {
  using Wider = std::conditional_t<sizeof(Real) == 4, double, long double>;
  const Wider angle = 2 * std::numbers::pi_v<Wider> * static_cast<Wider>(part) / whole;
  return {static_cast<Real>(std::cos(angle)), static_cast<Real>(-std::sin(angle))};
}

template <typename Entry>
unsigned append_table(std::vector<std::byte>& bytes, const std::vector<Entry>& table) {
  bytes.resize(round_up<std::size_t>(bytes.size(), 128));
  const auto offset = static_cast<unsigned>(bytes.size());
  const std::span<const std::byte> added = std::as_bytes(std::span(table));
  bytes.insert(bytes.end(), added.begin(), added.end());
  return offset;
}

template <typename Real>
std::vector<Pair<Real>> twiddles_of(int radix, int step) {
  std::vector<Pair<Real>> table(static_cast<std::size_t>(round_up(step, twiddle_group)) * radix);
  for (int place = 0; place < step; ++place) {
    for (int output = 1; output < radix; ++output) {
      table[(place / twiddle_group * radix + output) * twiddle_group + place % twiddle_group] =
          root_of_unity<Real>(std::int64_t{place} * output, std::int64_t{step} * radix);
    }
  }
  return table;
}

/// Each stage leaves `radix` shorter transforms in place of each one that it found. Butterflies go
/// through those with the first stage's digit fastest, which is the order of the final outputs.
inline std::vector<ButterflyPlace> places_of(const FftPass& pass, const PassTables& tables,
                                             int stage) {
  const int step = tables.stages[stage].step;
  std::vector<ButterflyPlace> table;
  for (int butterfly = 0; butterfly < tables.stages[stage].butterflies; ++butterfly) {
    int start = butterfly % step;
    int digits = butterfly / step;
    for (int earlier = 0; earlier < stage; ++earlier) {
      start += digits % pass.radices[earlier] *
               (earlier == 0 ? pass.part_pitch : tables.stages[earlier].step);
      digits /= pass.radices[earlier];
    }
    table.push_back(
        {static_cast<std::uint16_t>(start), static_cast<std::uint16_t>(butterfly % step)});
  }
  return table;
}

/// Appends a pass's tables to `bytes`.
template <typename Real>
PassTables append_tables(const FftPass& pass, std::vector<std::byte>& bytes) {
  PassTables tables;
  int step = pass.length;
  for (int index = 0; index < pass.stages; ++index) {
    const int radix = pass.radices[index];
    StageTables& stage = tables.stages[index];
    step /= radix;
    stage.step = step;
    stage.butterflies = pass.length / radix;
    stage.inverse_butterflies = 1 / static_cast<float>(stage.butterflies);
    if (index > 0) stage.places = append_table(bytes, places_of(pass, tables, index));
    if (index + 1 < pass.stages)
      stage.twiddles = append_table(bytes, twiddles_of<Real>(radix, step));
  }
  const int period = pass.rotation_period;
  if (period == 0) return tables;
  tables.fine_bits = static_cast<int>(std::bit_width(static_cast<unsigned>(period))) / 2;
  std::vector<Pair<Real>> coarse;
  std::vector<Pair<Real>> fine(1 << tables.fine_bits);
  for (std::int64_t part = 0; part < period; part += 1 << tables.fine_bits)
    coarse.push_back(root_of_unity<Real>(part, period));
  for (int part = 0; part < 1 << tables.fine_bits; ++part)
    fine[part] = root_of_unity<Real>(part, period);
  tables.coarse_rotations = append_table(bytes, coarse);
  tables.fine_rotations = append_table(bytes, fine);
  return tables;
}

struct FftTables {
  std::vector<std::byte> bytes;
  std::vector<PassTables> passes;
};

/// Those of a whole transform. They are remembered, since their sines slow down every new plan.
template <typename Real>
std::shared_ptr<const FftTables> tables_of(const std::vector<FftPass>& passes) {
  using Key = std::vector<std::tuple<int, decltype(FftPass::radices), int, int>>;
  static auto& recent = RecentValues<Key, FftTables>::create(16);
  Key key;
  for (const FftPass& pass : passes)
    key.emplace_back(pass.length, pass.radices, pass.part_pitch, pass.rotation_period);
  return recent.get(key, [&] {
    FftTables tables;
    for (const FftPass& pass : passes)
      tables.passes.push_back(append_tables<Real>(pass, tables.bytes));
    return tables;
  });
}

}  // namespace nufft::cuda

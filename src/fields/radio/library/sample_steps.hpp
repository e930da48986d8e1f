// The steps that feed the spreader one plane at a time.
//
// The samples are put in order of their slabs once, so the samples of a plane are one stretch of
// that order, and near w = 0 a second one that is mirrored. A sample's "place" is its position in
// the order. Values are held in that order too, already weighted, turned and rotated.

#pragma once

#include "fields/radio/library/samples.hpp"

namespace nufft::radio {

/// The sort takes the samples in chunks, and the chunks in groups of this many.
inline constexpr std::int64_t group_chunks = 256;

/// Both passes of a counting sort. Each element takes one chunk of samples and has counters of its
/// own, so the order is the same on every run.
template <typename Real>
struct SortChunk {
  static constexpr bool uses_fma = true;
  Samples<Real> samples;
  std::uint32_t chunk_samples;
  std::int64_t chunks;
  std::uint32_t* counters;  ///< [chunks, slabs]: counted up from 0, or from `AddUpGroup`'s sums.
  const std::uint32_t* group_places = nullptr;  ///< [groups, slabs]
  std::uint32_t* order = nullptr;               ///< Null in the pass that counts.

  NUFFT_HOST_DEVICE void operator()(std::int64_t group, std::int64_t member) const {
    const std::int64_t chunk = group * group_chunks + member;
    if (chunk >= chunks) return;
    const auto first = static_cast<std::uint32_t>(chunk * chunk_samples);
    std::uint32_t* own = counters + chunk * samples.slabs();
    // Neighbouring channels mostly share a slab, whose counter is then kept at hand.
    int held = -1;
    std::uint32_t counter = 0;
    std::uint32_t group_place = 0;
    for (std::uint32_t index = first; index < first + chunk_samples && index < samples.count();
         ++index) {
      if (samples.is_dropped(index)) continue;
      const int slab = samples.slab_of_plane(samples.window_at(samples.at(index).height()).first);
      if (slab != held) {
        if (held >= 0) own[held] = counter;
        held = slab;
        counter = own[slab];
        if (order != nullptr) group_place = group_places[group * samples.slabs() + slab];
      }
      if (order != nullptr) order[group_place + counter] = index;
      ++counter;
    }
    if (held >= 0) own[held] = counter;
  }
};

/// Replaces each chunk's count by the sum of those before it in its group.
struct AddUpGroup {
  std::int64_t chunks;
  std::int64_t slabs;
  std::uint32_t* counters;
  std::uint32_t* totals;  ///< [groups, slabs]

  NUFFT_HOST_DEVICE void operator()(std::int64_t group, std::int64_t slab) const {
    std::uint32_t total = 0;
    for (std::int64_t chunk = group * group_chunks;
         chunk < chunks && chunk < (group + 1) * group_chunks; ++chunk) {
      const std::uint32_t count = counters[chunk * slabs + slab];
      counters[chunk * slabs + slab] = total;
      total += count;
    }
    totals[group * slabs + slab] = total;
  }
};

template <typename Real>
struct GatherValue {
  static constexpr bool uses_fma = true;
  Samples<Real> samples;
  const std::uint32_t* order;
  const std::complex<Real>* values;  ///< Null for ones.
  std::complex<Real>* ordered;

  NUFFT_HOST_DEVICE void operator()(std::int64_t /*row*/, std::int64_t place) const {
    const std::uint32_t index = order[place];
    const Sample sample = samples.at(index);
    Number<Real> value = values == nullptr ? Number<Real>{1, 0} : load(values[index]);
    if (samples.weights != nullptr) value = value * samples.weights[index];
    if (sample.is_turned()) value = conjugate(value);
    store(ordered[place], value * turned_by<Real>(-sample.height() * samples.turns_per_height));
  }
};

template <typename Real>
struct ScatterValue {
  static constexpr bool uses_fma = true;
  Samples<Real> samples;
  const std::uint32_t* order;
  const std::complex<Real>* ordered;
  std::complex<Real>* values;

  NUFFT_HOST_DEVICE void operator()(std::int64_t /*row*/, std::int64_t place) const {
    const std::uint32_t index = order[place];
    const Sample sample = samples.at(index);
    const Number<Real> value =
        load(ordered[place]) * turned_by<Real>(sample.height() * samples.turns_per_height);
    store(values[index], sample.is_turned() ? conjugate(value) : value);
  }
};

/// Writes the spreader's coordinates for a stretch of the order, and the window along w there.
template <typename Real>
struct PlaceSample {
  static constexpr bool uses_fma = true;
  Samples<Real> samples;
  WindowPolynomial<Real> window;
  int plane;
  const std::uint32_t* order;
  std::complex<double>* points;  ///< The two coordinates, as one pair.
  Real* taps;

  NUFFT_HOST_DEVICE void operator()(std::int64_t /*row*/, std::int64_t place) const {
    const Sample sample = samples.at(order[place]);
    const double sign = plane < 0 ? -1 : 1;
    store(points[place], Number<double>{sign * sample.row_cycles(), sign * sample.column_cycles()});
    const PlaneWindow own = samples.window_at(sample.height());
    taps[place] = tap_at(window, samples.width, static_cast<Real>(own.offset), plane - own.first);
  }
};

/// Multiplies values by their taps, on their way to the spreader or from it.
template <typename Real>
struct ApplyTap {
  const Real* taps;
  const std::complex<Real>* from;
  std::complex<Real>* to;
  bool is_mirrored;
  bool adds;

  NUFFT_HOST_DEVICE void operator()(std::int64_t /*row*/, std::int64_t place) const {
    Number<Real> value = load(from[place]) * taps[place];
    if (is_mirrored) value = conjugate(value);
    store(to[place], adds ? load(to[place]) + value : value);
  }
};

template <typename Real>
struct AddGrid {
  const std::complex<Real>* from;
  std::complex<Real>* to;

  NUFFT_HOST_DEVICE void operator()(std::int64_t /*row*/, std::int64_t cell) const {
    store(to[cell], load(to[cell]) + load(from[cell]));
  }
};

}  // namespace nufft::radio

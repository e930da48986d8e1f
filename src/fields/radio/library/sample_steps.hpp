// The steps that feed the spreader one plane at a time.
//
// The samples are put in order of their slabs once, so the samples of a plane are one stretch of
// that order, and near w = 0 a second one that is mirrored. A sample's "place" is its position in
// the order. Values are held in that order too, already weighted, turned and rotated.

#pragma once

#include "fields/radio/library/samples.hpp"

namespace nufft::radio {

/// Both passes of a counting sort. Each element takes one chunk of samples and has counters of its
/// own, so the order is the same on every run.
template <typename Real>
struct SortChunk {
  static constexpr bool uses_fma = true;
  static constexpr std::int64_t chunks_per_row = 256;
  Samples<Real> samples;
  std::uint32_t chunk_samples;
  std::int64_t chunks;
  std::uint32_t* counters;  ///< [chunks, slabs]: counted up from 0, or from the first place.
  std::uint32_t* order;     ///< Null in the pass that counts.

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t column) const {
    const std::int64_t chunk = row * chunks_per_row + column;
    if (chunk >= chunks) return;
    const auto first = static_cast<std::uint32_t>(chunk * chunk_samples);
    std::uint32_t* own = counters + chunk * samples.slabs();
    for (std::uint32_t index = first; index < first + chunk_samples && index < samples.count();
         ++index) {
      if (samples.is_dropped(index)) continue;
      const int slab = samples.slab_of_plane(samples.window_at(samples.at(index).height()).first);
      const std::uint32_t place = own[slab]++;
      if (order != nullptr) order[place] = index;
    }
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

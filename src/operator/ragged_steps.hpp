// The copies between point sets of unequal length and a group of them that is padded to one length.

#pragma once

#include "backend/direct_sum.hpp"
#include "backend/number.hpp"

namespace nufft {

struct RaggedSet {
  std::int64_t number;  ///< Among the caller's sets.
  std::int64_t first;   ///< Of its points, among the caller's.
  std::int64_t count;
};

/// The caller's arrays, and those of a group: its values are [sets, batch, length].
struct RaggedLayout {
  const RaggedSet* sets;
  std::int64_t length;
  std::int64_t batch;
  std::int64_t all_points;

  /// Where a point of one of the group's vectors is among the caller's values; -1 for padding.
  [[nodiscard]] NUFFT_HOST_DEVICE std::int64_t source(std::int64_t vector,
                                                      std::int64_t point) const {
    const RaggedSet set = sets[vector / batch];
    return point < set.count ? vector % batch * all_points + set.first + point : -1;
  }
};

/// A set is padded with its own points over again, since one repeated point would be a crowd. A row
/// is a set, which is not empty.
struct PadPoints {
  RaggedLayout layout;
  Points points;
  double* padded;  ///< [sets, length, dimensions]

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t point) const {
    const RaggedSet set = layout.sets[row];
    for (int axis = 0; axis < points.dimensions; ++axis) {
      padded[(row * layout.length + point) * points.dimensions + axis] =
          coordinate_of(points, set.first + point % set.count, axis);
    }
  }
};

/// Applies the weights too, which may be null.
template <typename Real>
struct PadValues {
  RaggedLayout layout;
  const std::complex<Real>* values;
  const Real* weights;
  std::complex<Real>* padded;

  NUFFT_HOST_DEVICE void operator()(std::int64_t vector, std::int64_t point) const {
    const std::int64_t source = layout.source(vector, point);
    const Real weight = source < 0           ? 0
                        : weights == nullptr ? 1
                                             : weights[source % layout.all_points];
    store(padded[vector * layout.length + point],
          weight == 0 ? Number<Real>{0, 0} : load(values[source]) * weight);
  }
};

template <typename Real>
struct UnpadValues {
  RaggedLayout layout;
  const std::complex<Real>* padded;
  std::complex<Real>* values;

  NUFFT_HOST_DEVICE void operator()(std::int64_t vector, std::int64_t point) const {
    const std::int64_t source = layout.source(vector, point);
    if (source >= 0) store(values[source], load(padded[vector * layout.length + point]));
  }
};

/// Between the coefficients of a group's sets and those of all sets. A row is a set of the group.
template <typename Real>
struct MoveSets {
  const RaggedSet* sets;
  std::int64_t length;
  bool from_group;
  const std::complex<Real>* from;
  std::complex<Real>* to;

  NUFFT_HOST_DEVICE void operator()(std::int64_t row, std::int64_t index) const {
    const std::int64_t own = row * length + index, whole = sets[row].number * length + index;
    store(to[from_group ? whole : own], load(from[from_group ? own : whole]));
  }
};

}  // namespace nufft

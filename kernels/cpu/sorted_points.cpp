// Puts points in the order in which the gridding kernels take them.
//
// One counting sort deals all points to their tiles. A second, in segment_sort.cpp, orders each
// tile's points within the cache. Both keep equal points in their order, so the result does not
// depend on the threads. Where the caller's order is random, reading each value at its own place
// would miss the cache. Values are then first copied to one bucket for each tile, in a pass of
// their own.

#include "cpu/sorted_points.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "core/dispatch.hpp"
#include "cpu/counting.hpp"
#include "cpu/locate.hpp"
#include "cpu/parallel.hpp"
#include "cpu/prefetch.hpp"
#include "cpu/segment_sort.hpp"
#include "cpu/weighted.hpp"

namespace nufft::cpu {
namespace {

constexpr double seconds_per_point = 4e-9;

}  // namespace

/// The first sort. A bucket holds the points of one set and tile that come from one slab, which is
/// as many points as an index can count. Each thread takes a chunk of a slab.
template <typename Real>
class SortedPoints<Real>::Distribution {
 public:
  Distribution(const SortedPoints& owner, const Points& points, const GridPlan& plan,
               const CpuTiling& tiling, const StackAxis& stack)
      : locator_(points, plan, tiling, stack),
        sets_(points.sets),
        count_(points.count),
        tiles_(tiling.tile_count()),
        slab_points_(std::int64_t{1} << owner.index_bits_),
        slabs_(std::max<std::int64_t>(1, divide_up(count_, slab_points_))),
        threads_(threads_for(*owner.device_, seconds_per_point * sets_ * count_)),
        // No more counters than an eighth of the points.
        chunks_(std::clamp<std::int64_t>(count_ / (8 * tiles_ * slabs_), 1,
                                         divide_up<std::int64_t>(threads_, sets_))),
        places_(checked_product({sets_, slabs_, chunks_, tiles_ + padding}, "the table of tiles")) {
  }

  [[nodiscard]] std::int64_t slabs() const { return slabs_; }

  /// Whether most points lie in another tile than the point before them.
  [[nodiscard]] bool is_scattered() const { return 2 * jumps_ > count_; }

  [[nodiscard]] bool count() {
    const auto use = [](const LocatedBatch<Real>& batch, std::int64_t, std::int64_t* counts) {
      take_places(
          batch.count, counts, [&](std::ptrdiff_t point) { return batch.tiles[point]; },
          [](std::ptrdiff_t, std::ptrdiff_t) {});
      // The first few points of each batch are sample enough.
      const int sample = std::min(batch.count, 17);
      int jumps = 0;
      for (int point = 1; point < sample; ++point)
        jumps += batch.tiles[point] != batch.tiles[point - 1] ? 1 : 0;
      return jumps * batch.count / sample;
    };
    return for_each_batch(true, use);
  }

  /// Turns the counts into places. Returns where each bucket ends: [sets, tiles, slabs].
  std::vector<std::int64_t> scan() {
    std::vector<std::int64_t> ends(sets_ * tiles_ * slabs_);
    std::int64_t total = 0;
    std::int64_t bucket = 0;
    for (std::int64_t set = 0; set < sets_; ++set) {
      for (std::int64_t tile = 0; tile < tiles_; ++tile) {
        for (std::int64_t slab = set * slabs_; slab < (set + 1) * slabs_; ++slab) {
          for (std::int64_t chunk = slab * chunks_; chunk < (slab + 1) * chunks_; ++chunk) {
            total += std::exchange(counters(chunk)[tile], total);
          }
          ends[bucket++] = total;
        }
      }
    }
    return ends;
  }

  /// With `bucket_places`, a record's index is its own place, and that array leads to it.
  template <int Dimensions>
  void scatter(std::byte* bytes, std::uint32_t* bucket_places) {
    auto* records = reinterpret_cast<Record<Real, Dimensions>*>(bytes);
    const auto use = [=](const LocatedBatch<Real>& batch, std::int64_t first,
                         std::int64_t* places) {
      const auto write = [=, &batch](std::ptrdiff_t point, std::ptrdiff_t place) {
        Record<Real, Dimensions>& record = records[place];
        prefetch<Cache::first>(reinterpret_cast<std::byte*>(&record + 1) + 64);
        for (int axis = 0; axis < Dimensions; ++axis) {
          record.coordinates[axis] = batch.coordinates[axis][point];
        }
        record.bin = batch.bins[point];
        record.index = static_cast<std::uint32_t>(bucket_places != nullptr ? place : first + point);
        if (bucket_places != nullptr) bucket_places[first + point] = record.index;
      };
      take_places(
          batch.count, places, [&](std::ptrdiff_t point) { return batch.tiles[point]; }, write);
      return 0;
    };
    for_each_batch(false, use);
  }

 private:
  /// Adds `use(batch, its first index within the slab, its chunk's counters)` to the jumps.
  template <typename Use>
  bool for_each_batch(bool tiles_only, const Use& use) {
    std::atomic<bool> usable = true;
    for_each_item(threads_, sets_ * slabs_ * chunks_, [&](int, std::int64_t item) {
      const std::int64_t set = item / (slabs_ * chunks_);
      const std::int64_t origin = item / chunks_ % slabs_ * slab_points_;
      const std::int64_t length = std::min(slab_points_, count_ - origin);
      const std::int64_t chunk = item % chunks_;
      const std::int64_t end = length * (chunk + 1) / chunks_;
      LocatedBatch<Real> batch;
      batch.tiles_only = tiles_only;
      std::int64_t jumps = 0;
      for (std::int64_t index = length * chunk / chunks_; index < end; index += batch.count) {
        batch.count = static_cast<int>(std::min<std::int64_t>(batch.capacity, end - index));
        if (!locator_.locate(set * count_ + origin + index, batch)) {
          usable = false;
          return;
        }
        jumps += use(batch, index, counters(item));
      }
      jumps_ += jumps;
    });
    return usable;
  }

  /// Keeps the counters of two threads out of one cache line.
  static constexpr std::int64_t padding = 16;
  std::int64_t* counters(std::int64_t chunk) { return places_.data() + chunk * (tiles_ + padding); }

  Locator<Real> locator_;
  std::int64_t sets_, count_, tiles_, slab_points_, slabs_;
  int threads_;
  std::int64_t chunks_;
  std::vector<std::int64_t> places_;  ///< [sets, slabs, chunks, tiles]
  std::atomic<std::int64_t> jumps_ = 0;
};

template <typename Real>
SortedPoints<Real>::SortedPoints(Device& device, int index_bits)
    : device_(&device),
      index_bits_(index_bits),
      records_(device),
      bucket_places_(device),
      weights_(device) {}

template <typename Real>
bool SortedPoints<Real>::assign(const Points& points, const GridPlan& plan, const CpuTiling& tiling,
                                const StackAxis& stack) {
  sets_ = count_ = 0;
  segments_.clear();
  weights_.resize(0);
  bucket_places_.resize(0);
  if (points.sets == 0) return true;
  Distribution distribution(*this, points, plan, tiling, stack);
  if (!distribution.count()) return false;

  constexpr std::int64_t overrun = 64;
  const std::int64_t bytes =
      checked_product({points.sets, points.count, SegmentSort<Real>::point_bytes(plan.dimensions)},
                      "the sorted points");
  records_.resize(bytes + overrun);
  std::memset(records_.data() + bytes, 0, overrun);
  if (distribution.slabs() == 1 && distribution.is_scattered() &&
      is_worth_bucketing(tiling, sizeof(Real) == 8, points.count, points.sets)) {
    bucket_places_.resize(points.count);
  }
  const std::vector<std::int64_t> bucket_ends = distribution.scan();
  with_constant<1, max_dimensions>(plan.dimensions, [&](auto dimensions) {
    distribution.template scatter<dimensions>(records_.data(),
                                              has_buckets() ? bucket_places_.data() : nullptr);
  });

  dimensions_ = plan.dimensions;
  tiles_ = tiling.tile_count();
  count_ = points.count;
  cut_into_segments(bucket_ends, distribution.slabs());
  sort_segments(tiling);
  sets_ = points.sets;
  return true;
}

template <typename Real>
void SortedPoints<Real>::cut_into_segments(std::span<const std::int64_t> bucket_ends,
                                           std::int64_t slabs) {
  const std::int64_t longest = longest_segment(count_);
  first_segments_.assign(1, 0);
  std::int64_t first = 0;
  for (std::int64_t bucket = 0; bucket < std::ssize(bucket_ends); ++bucket) {
    const std::int64_t slab = bucket % slabs;
    for (std::int64_t left = divide_up(bucket_ends[bucket] - first, longest); left > 0; --left) {
      const std::int64_t count = (bucket_ends[bucket] - first) / left;
      segments_.push_back({.first = first,
                           .origin = slab << index_bits_,
                           .set = bucket / (slabs * tiles_),
                           .count = static_cast<std::int32_t>(count)});
      first += count;
    }
    if (slab + 1 == slabs) first_segments_.push_back(std::ssize(segments_));
  }
}

template <typename Real>
void SortedPoints<Real>::sort_segments(const CpuTiling& tiling) {
  if (segments_.empty()) return;
  const SegmentSort<Real> sort(tiling);
  const std::int64_t bytes =
      sort.scratch_bytes(std::ranges::max(segments_, {}, &Segment::count).count);
  const int threads = threads_for(*device_, seconds_per_point * segments_.back().first);
  const Buffer<std::byte> scratch(*device_, worker_count(threads, std::ssize(segments_)) * bytes);
  for_each_item(threads, std::ssize(segments_), [&](int worker, std::int64_t index) {
    Segment& segment = segments_[index];
    segment.is_crowded = sort(records_.data() + segment.first * sort.point_bytes(dimensions_),
                              segment.count, scratch.data() + worker * bytes);
  });
}

template <typename Real>
void SortedPoints<Real>::set_weights(const Real* weights) {
  weights_.resize(weights == nullptr ? 0 : sets_ * count_);
  if (weights_.empty()) return;
  if (has_buckets()) return device_->copy(weights_.data(), weights, weights_.bytes());
  const int threads = threads_for(*device_, seconds_per_point * weights_.size());
  for_each_item(threads, std::ssize(segments_), [&](int, std::int64_t index) {
    const Segment& segment = segments_[index];
    const Real* from = weights + segment.set * count_ + segment.origin;
    const std::uint32_t* indices = view(segment).indices;
    Real* to = weights_.data() + segment.first;
    for (int point = 0; point < segment.count; ++point) to[point] = from[indices[point]];
  });
}

template <typename Real>
SegmentView<Real> SortedPoints<Real>::view(const Segment& segment) const {
  SegmentView<Real> result = SegmentSort<Real>::view(
      records_.data() + segment.first * SegmentSort<Real>::point_bytes(dimensions_), segment.count,
      dimensions_);
  if (!weights_.empty() && !has_buckets()) result.weights = weights_.data() + segment.first;
  return result;
}

template <typename Real>
template <typename Move>
void SortedPoints<Real>::for_each_bucket_place(const std::complex<Real>* buckets,
                                               const Move& move) const {
  const int threads = device_->hardware().threads;
  const std::int64_t pieces = threads == 1 ? 1 : 2 * threads;
  for_each_item(threads, pieces, [&](int, std::int64_t piece) {
    const std::uint32_t* places = bucket_places_.data();
    const Move own_move = move;
    constexpr int line = 32 / sizeof(Real);
    const std::complex<Real>* next_lines = buckets + line;
    const std::int64_t end = count_ * (piece + 1) / pieces;
    for (std::int64_t point = count_ * piece / pieces; point < end; ++point) {
      prefetch<Cache::first>(next_lines + places[point]);
      own_move(point, places[point]);
    }
  });
}

template <typename Real>
void SortedPoints<Real>::fill_buckets(const std::complex<Real>* values,
                                      std::complex<Real>* buckets) const {
  const Real* weights = weights_.empty() ? nullptr : weights_.data();
  for_each_bucket_place(buckets, [=](std::int64_t point, std::int64_t place) {
    if (weights == nullptr) {
      std::memcpy(buckets + place, values + point, sizeof *values);
    } else {
      buckets[place] = weighted(values[point], weights[point]);
    }
  });
}

template <typename Real>
void SortedPoints<Real>::empty_buckets(const std::complex<Real>* buckets,
                                       std::complex<Real>* values) const {
  for_each_bucket_place(buckets, [=](std::int64_t point, std::int64_t place) {
    std::memcpy(values + point, buckets + place, sizeof *values);
  });
}

template class SortedPoints<float>;
template class SortedPoints<double>;

}  // namespace nufft::cpu

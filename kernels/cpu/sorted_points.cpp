// Two stable counting sorts: all points into tiles, then each segment of a tile within the cache.
#include "cpu/sorted_points.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/dispatch.hpp"
#include "cpu/locate.hpp"
#include "cpu/parallel.hpp"

namespace nufft::cpu {
namespace {

constexpr double seconds_per_point = 4e-9;
constexpr std::int64_t longest_segment = 32768;
/// A cell takes a few plain additions from a block of this many points.
constexpr std::uint32_t crowded_block = 128;

/// Numbers the bins of a tile in the order in which kernels visit them: planes are the fastest.
template <typename Real>
struct BinKey {
  explicit BinKey(const CpuTiling& tiling) {
    for (const int axis : {CpuTiling::plane_axis, CpuTiling::column_axis, CpuTiling::row_axis}) {
      if (axis < tiling.first_axis()) continue;
      shifts[axis - tiling.first_axis()] = fraction_bits<Real> + tiling.axes[axis].shift;
      strides[axis - tiling.first_axis()] = bins;
      bins *= tiling.axes[axis].blocks();
    }
    planes = tiling.axes[CpuTiling::plane_axis].blocks();
  }

  std::array<int, max_dimensions> shifts{};
  std::array<std::uint32_t, max_dimensions> strides{};
  std::uint32_t bins = 1;
  std::uint32_t planes = 1;
};

/// Turns counts into starts, and lists the runs. Returns whether any bin is crowded.
bool scan_bins(std::uint32_t* bins, std::uint32_t bin_count, std::uint32_t planes,
               std::uint32_t longest_run, std::uint8_t* runs) {
  std::uint32_t total = 0;
  std::uint32_t fullest = 0;
  for (std::uint32_t block = 0; block < bin_count; block += planes) {
    const std::uint32_t start = total;
    for (std::uint32_t bin = block; bin < block + planes; ++bin) {
      fullest = std::max(fullest, bins[bin]);
      total += std::exchange(bins[bin], total);
    }
    std::uint32_t left = total - start;
    for (; left > longest_run; left -= longest_run) *runs++ = longest_run;
    if (left > 0) *runs++ = left;
  }
  return fullest > crowded_block;
}

/// Sorts the records [point][word] at `words` into arrays [word][point].
template <int Dimensions, typename Real>
bool sort_segment(const BinKey<Real> key, std::int64_t count, Bits<Real>* words, std::uint8_t* runs,
                  Bits<Real>* records, std::uint32_t* keys, std::uint32_t* bins) {
  constexpr int record = Dimensions + 1;
  std::fill_n(bins, key.bins, 0);
  std::memcpy(records, words, count * record * sizeof *words);
  for (std::int64_t point = 0; point < count; ++point) {
    std::uint32_t bin = 0;
    for (int axis = 0; axis < Dimensions; ++axis) {
      bin += (records[point * record + axis] >> key.shifts[axis]) * key.strides[axis];
    }
    keys[point] = bin;
    ++bins[bin];
  }
  const bool is_crowded = scan_bins(bins, key.bins, key.planes, max_run(Dimensions), runs);
  for (std::int64_t point = 0; point < count; ++point) {
    const std::int64_t place = bins[keys[point]]++;
    for (int word = 0; word < record; ++word) {
      words[word * count + place] = records[point * record + word];
    }
  }
  return is_crowded;
}

}  // namespace

/// The first sort. A bucket holds the points of one set and tile that come from one slab, which is
/// as many points as an index can count. Each thread takes a chunk of a slab.
template <typename Real>
class SortedPoints<Real>::Distribution {
 public:
  Distribution(const SortedPoints& owner, const Points& points, const GridPlan& plan,
               const CpuTiling& tiling)
      : locator_(points, plan, tiling),
        sets_(points.sets),
        count_(points.count),
        tiles_(tiling.tile_count()),
        slab_points_(std::int64_t{1} << owner.index_bits_),
        slabs_(std::max<std::int64_t>(1, divide_up(count_, slab_points_))),
        threads_(threads_for(*owner.device_, seconds_per_point * sets_ * count_)),
        // No more counters than an eighth of the points.
        chunks_(std::clamp<std::int64_t>(count_ / (8 * tiles_ * slabs_), 1,
                                         divide_up<std::int64_t>(threads_, sets_))),
        places_(checked_product({sets_, slabs_, chunks_, tiles_}, "the table of tiles")) {}

  [[nodiscard]] std::int64_t slabs() const { return slabs_; }

  [[nodiscard]] bool count() {
    return for_each_batch([](const LocatedBatch<Real>& batch, std::int64_t, std::int64_t* counts) {
      for (int point = 0; point < batch.count; ++point) ++counts[batch.tiles[point]];
    });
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
            total += std::exchange(places_[chunk * tiles_ + tile], total);
          }
          ends[bucket++] = total;
        }
      }
    }
    return ends;
  }

  template <int Dimensions>
  void scatter(Bits<Real>* words) {
    for_each_batch(
        [words](const LocatedBatch<Real>& batch, std::int64_t index, std::int64_t* places) {
          for (int point = 0; point < batch.count; ++point) {
            Bits<Real>* record = words + places[batch.tiles[point]]++ * (Dimensions + 1);
            __builtin_prefetch(record + 64 / sizeof *record, 1, 2);
            for (int axis = 0; axis < Dimensions; ++axis)
              record[axis] = batch.coordinates[axis][point];
            record[Dimensions] = static_cast<Bits<Real>>(index + point);
          }
        });
  }

 private:
  /// Calls `use(batch, its first index within the slab, its chunk's counters)`.
  template <typename Use>
  bool for_each_batch(const Use& use) {
    std::atomic<bool> usable = true;
    for_each_item(threads_, sets_ * slabs_ * chunks_, [&](int, std::int64_t item) {
      const std::int64_t set = item / (slabs_ * chunks_);
      const std::int64_t origin = item / chunks_ % slabs_ * slab_points_;
      const std::int64_t length = std::min(slab_points_, count_ - origin);
      const std::int64_t chunk = item % chunks_;
      const std::int64_t end = length * (chunk + 1) / chunks_;
      LocatedBatch<Real> batch;
      for (std::int64_t index = length * chunk / chunks_; index < end; index += batch.count) {
        batch.count = static_cast<int>(std::min<std::int64_t>(batch.capacity, end - index));
        if (!locator_.locate(set * count_ + origin + index, batch)) {
          usable = false;
          return;
        }
        use(batch, index, places_.data() + item * tiles_);
      }
    });
    return usable;
  }

  Locator<Real> locator_;
  std::int64_t sets_, count_, tiles_, slab_points_, slabs_;
  int threads_;
  std::int64_t chunks_;
  std::vector<std::int64_t> places_;  ///< [sets, slabs, chunks, tiles]
};

template <typename Real>
SortedPoints<Real>::SortedPoints(Device& device, int index_bits)
    : device_(&device), index_bits_(index_bits), words_(device), runs_(device), weights_(device) {}

template <typename Real>
bool SortedPoints<Real>::assign(const Points& points, const GridPlan& plan,
                                const CpuTiling& tiling) {
  sets_ = count_ = 0;
  segments_.clear();
  weights_.resize(0);
  if (points.sets == 0) return true;
  Distribution distribution(*this, points, plan, tiling);
  if (!distribution.count()) return false;

  constexpr std::int64_t overrun = 128 / sizeof(Bits<Real>);
  const std::int64_t words =
      checked_product({points.sets, points.count, plan.dimensions + 1}, "the sorted points");
  words_.resize(words + overrun);
  std::fill_n(words_.data() + words, overrun, 0);
  runs_.resize(points.sets * points.count);
  const std::vector<std::int64_t> bucket_ends = distribution.scan();
  with_constant<1, max_dimensions>(plan.dimensions, [&](auto dimensions) {
    distribution.template scatter<dimensions>(words_.data());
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
  // Short enough that a set has many to share among threads, however its points cluster.
  const std::int64_t longest = std::clamp<std::int64_t>(count_ / 64, 2048, longest_segment);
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
  const BinKey<Real> key(tiling);
  const std::int64_t longest = std::ranges::max(segments_, {}, &Segment::count).count;
  const std::int64_t record_words = round_up<std::int64_t>(longest * (dimensions_ + 1), 32);
  const std::int64_t counter_words = round_up<std::int64_t>(longest + key.bins, 32);
  const int threads = threads_for(*device_, seconds_per_point * runs_.size());
  const int workers = worker_count(threads, std::ssize(segments_));
  const Buffer<Bits<Real>> records(*device_, workers * record_words);
  const Buffer<std::uint32_t> counters(*device_, workers * counter_words);

  with_constant<1, max_dimensions>(dimensions_, [&](auto dimensions) {
    for_each_item(threads, std::ssize(segments_), [&](int worker, std::int64_t index) {
      Segment& segment = segments_[index];
      std::uint32_t* keys = counters.data() + worker * counter_words;
      segment.is_crowded = sort_segment<decltype(dimensions)::value, Real>(
          key, segment.count, words_.data() + segment.first * (dimensions_ + 1),
          runs_.data() + segment.first, records.data() + worker * record_words, keys,
          keys + longest);
    });
  });
}

template <typename Real>
void SortedPoints<Real>::set_weights(const Real* weights) {
  weights_.resize(weights == nullptr ? 0 : sets_ * count_);
  if (weights_.empty()) return;
  const int threads = threads_for(*device_, seconds_per_point * weights_.size());
  for_each_item(threads, std::ssize(segments_), [&](int, std::int64_t index) {
    const Segment& segment = segments_[index];
    const Real* from = weights + segment.set * count_ + segment.origin;
    const Bits<Real>* indices = view(segment).indices;
    Real* to = weights_.data() + segment.first;
    for (int point = 0; point < segment.count; ++point) to[point] = from[indices[point]];
  });
}

template <typename Real>
SegmentView<Real> SortedPoints<Real>::view(const Segment& segment) const {
  SegmentView<Real> result{.runs = runs_.data() + segment.first,
                           .weights = weights_.empty() ? nullptr : weights_.data() + segment.first,
                           .count = segment.count};
  const Bits<Real>* words = words_.data() + segment.first * (dimensions_ + 1);
  for (int axis = max_dimensions - dimensions_; axis < max_dimensions; ++axis) {
    result.coordinates[axis] = words;
    words += segment.count;
  }
  result.indices = words;
  return result;
}

template class SortedPoints<float>;
template class SortedPoints<double>;

}  // namespace nufft::cpu

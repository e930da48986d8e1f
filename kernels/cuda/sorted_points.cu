// Sets points: locates them, sorts them, and cuts them into work items.
//
// The counting sort and the radix sort order the points' indices by a key, their column and step.
// A last pass then locates each point again, now in sorted order, and writes its words.
// Many points whose keys seldom repeat take the bucket sort instead, which carries the words along.
//
// The host waits at the end, to learn whether every coordinate was usable. For many points it may
// also wait at the start, for a sample of their order, which decides how they are sorted.

#include <bit>
#include <string>
#include <utility>

#include "core/dispatch.hpp"
#include "cuda/bucket_sort.cuh"
#include "cuda/counting_sort.cuh"
#include "cuda/point_passes.cuh"
#include "nufft/errors.hpp"

namespace nufft::cuda {
namespace {

template <typename Real, int Dimensions>
__global__ void __launch_bounds__(plain_block)
    sample_jumps(const __grid_constant__ Placement placement, Findings* findings) {
  sample_order<Real, Dimensions>(
      placement, std::int64_t{placement.total} * blockIdx.x / gridDim.x + threadIdx.x, findings);
}

template <typename Real, int Dimensions>
__global__ void __launch_bounds__(plain_block)
    make_keys(const __grid_constant__ Placement placement, unsigned* keys, unsigned* indices,
              Findings* findings) {
  find_keys<Real, Dimensions>(placement, blockIdx.x, findings,
                              [&](unsigned index, bool has_point, unsigned key) {
                                if (!has_point) return;
                                keys[index] = key;
                                indices[index] = index;
                              });
}

__global__ void __launch_bounds__(plain_block)
    interleave_places(unsigned* places, unsigned count, Interleaving values) {
  if (thread_index() >= count) return;
  unsigned& place = places[thread_index()];
  place += place / values.run * values.run * (values.vectors - 1);
}

/// It follows another kernel sooner than a copy would.
__global__ void report_findings(const Findings* findings, Findings* note) {
  await_earlier_kernels();
  *note = *findings;
}

std::int64_t pitch_of(const Placement& placement) {
  return round_up<std::int64_t>(placement.total, 64);
}

void require_within_limits(const Tiling& tiling, const Points& points) {
  constexpr std::int64_t limit = std::int64_t{1} << 30;
  if (points.count * points.sets >= 2 * limit) {
    throw ResourceError("a GPU plan takes fewer than 2^31 points at a time, but was given " +
                        std::to_string(points.count * points.sets) + "; pass them in pieces");
  }
  const double columns =
      static_cast<double>(tiling.columns() * tiling.partitions) * static_cast<double>(points.sets);
  if (tiling.plane_pitch >= limit || tiling.planes >= limit || columns >= limit ||
      columns * tiling.slab_steps() > 4.0 * limit) {
    throw ResourceError(
        "the fine grids, " + std::to_string(points.sets) + " of " +
        std::to_string(tiling.grid_cells) +
        " cells, are too large for a GPU plan; use fewer sets, or put the longest axis first");
  }
}

/// Those that tiles cover, whose steps start within `count` planes from `first` on.
CellRange cells_under_tiles(const Tiling& tiling, std::int64_t first, std::int64_t count) {
  // In 1D a tile is wider than the planes, which are its bins.
  const std::int64_t cells = (count + tiling.shape.planes()) * tiling.plane_pitch +
                             (tiling.dimensions == 1 ? tiling.shape.cells_x() : 0);
  if (cells >= tiling.grid_cells) return {0, tiling.grid_cells};
  return {first % tiling.planes * tiling.plane_pitch, cells};
}

CellRange crowded_cells(const Tiling& tiling, const PlaneFindings& found) {
  if (found.last_crowded_plus_one == 0) return {};
  const std::int64_t first = tiling.planes - std::int64_t{found.planes_from_first_crowded};
  return cells_under_tiles(tiling, first + tiling.planes - tiling.planes / 2,
                           found.last_crowded_plus_one - first);
}

/// All but the longest run of empty zones, if that is worth leaving out.
std::optional<CellRange> footprint_of(const Tiling& tiling, Zones occupied) {
  if (occupied == 0) return std::nullopt;
  const auto empty_before = [&](int zone) { return std::countl_zero(std::rotr(occupied, zone)); };
  int first = 0;
  for (int zone = 1; zone < zones; ++zone) {
    if (empty_before(zone) > empty_before(first)) first = zone;
  }
  const auto start_of = [&](std::int64_t zone) {
    return divide_up<std::int64_t>(zone * tiling.planes, zones);
  };
  const CellRange range = cells_under_tiles(
      tiling, start_of(first), start_of(first + zones - empty_before(first)) - start_of(first));
  return is_worth_confining(range, tiling.grid_cells) ? std::optional(range) : std::nullopt;
}

}  // namespace

template <typename Real>
SortedPoints<Real>::SortedPoints(Device& device, const GridPlan& plan, const StackAxis& stack)
    : device_(&device),
      plan_(plan),
      stack_(stack),
      note_(device.number()),
      storage_(device),
      counters_(device),
      items_(device) {}

template <typename Real>
Findings* SortedPoints<Real>::findings() const {
  return reinterpret_cast<Findings*>(counters_.data());
}

template <typename Real>
Findings* SortedPoints<Real>::clear_findings() {
  counters_.resize(sizeof(Findings));
  device_->zero(counters_.data(), sizeof(Findings));
  return findings();
}

template <typename Real>
Findings SortedPoints<Real>::read_findings() const {
  const DeviceScope scope(*device_);
  Launch{"recording the points", scope.stream(), 1, 1}.overlapping(device_->hardware(), 1)(
      report_findings, findings(), note_.as<Findings>());
  device_->wait();
  return *note_.as<Findings>();
}

template <typename Real>
Findings SortedPoints<Real>::sample(const Placement& placement) {
  const DeviceScope scope(*device_);
  with_constant<1, max_dimensions>(plan_.dimensions, [&](auto dimensions) {
    Launch{"sampling the points", scope.stream(), sampling_blocks, plain_block}(
        sample_jumps<Real, dimensions>, placement, clear_findings());
  });
  return read_findings();
}

template <typename Real>
void SortedPoints<Real>::note_order(const Findings& found) {
  scattered_ = found.is_scattered();
  runs_ = found.runs.share();
}

template <typename Real>
SortedArrays<Real> SortedPoints<Real>::lay_out(const Placement& placement,
                                               std::int64_t scratch_bytes,
                                               std::int64_t further_bytes) {
  const std::int64_t pitch = pitch_of(placement);
  const std::int64_t word_bytes =
      std::max(pitch * placement.tiling.point_words * std::int64_t{sizeof(Real)},
               round_up<std::int64_t>(scratch_bytes, 256));
  storage_.resize(word_bytes + pitch * std::int64_t{sizeof(unsigned)} + further_bytes);
  return {.words = reinterpret_cast<Bits<Real>*>(storage_.data()),
          .pitch = pitch,
          .places = reinterpret_cast<unsigned*>(storage_.data() + word_bytes)};
}

template <typename Real>
Division SortedPoints<Real>::division(const Placement& placement, const GpuPolicy& policy,
                                      const SortedKeys& keys, int further_items) {
  const std::int64_t columns = policy.steps / placement.tiling.slab_steps();
  Division result{.tiling = placement.tiling,
                  .keys = keys,
                  .columns = columns,
                  .policy = policy,
                  .items = nullptr,
                  .findings = &findings()->planes};
  items_.resize(columns + result.load_before(placement.total) / policy.item_points + further_items);
  result.items = items_.data();
  return result;
}

template <typename Real>
void SortedPoints<Real>::make_records(const Placement& placement, const Division& division,
                                      const SortedArrays<Real>& sorted, bool expects_scatter) {
  const DeviceScope scope(*device_);
  const unsigned blocks =
      expects_scatter ? record_blocks<1>(placement, division) : record_blocks(placement, division);
  with_constant<1, max_dimensions>(plan_.dimensions, [&](auto dimensions) {
    Launch{"recording the points", scope.stream(), blocks, plain_block}(
        expects_scatter ? make_words<Real, dimensions, 1>
                        : make_words<Real, dimensions, points_per_thread>,
        placement, division, sorted, findings());
  });
}

template <typename Real>
void SortedPoints<Real>::adopt(const SortedArrays<Real>& sorted) {
  records_.items = items_.data();
  records_.item_count = static_cast<unsigned>(items_.size());
  records_.tickets = &findings()->tickets;
  records_.places = sorted.places;
  records_.origins = sorted.origins;
  records_.paged = sorted.paged;
  for (int axis = 0; axis < plan_.dimensions; ++axis)
    records_.words[axis] = sorted.words_of(std::min(axis, records_.tiling.point_words - 1));
}

template <typename Real>
Findings SortedPoints<Real>::sort_by_counting(const Placement& placement, const GpuPolicy& policy) {
  const std::int64_t key_bytes = pitch_of(placement) * std::int64_t{sizeof(unsigned)};
  const SortedArrays<Real> sorted =
      lay_out(placement, key_bytes + counting_scratch_bytes(device_->hardware()), 0);
  counters_.resize(sizeof(Findings) + round_up<std::int64_t>(policy.keys(), 4) * sizeof(unsigned));
  const SortedKeys keys{nullptr, reinterpret_cast<unsigned*>(findings() + 1), placement.total};
  sort_by_counts(*device_, placement, division(placement, policy, keys), sorted, findings());
  adopt(sorted);
  return read_findings();
}

template <typename Real>
Findings SortedPoints<Real>::sort_by_radix(const Placement& placement, const GpuPolicy& policy) {
  const int key_bits =
      std::max(1, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(policy.keys() - 1))));
  const std::int64_t scratch_bytes = std::max(radix_scratch_bytes(placement.total, key_bits),
                                              paging_scratch_bytes<Real>(placement.total));
  // The sort moves between a pair of arrays at each end. The words then take the spare pair, and
  // what lies between the two.
  const std::int64_t pitch = pitch_of(placement);
  const std::int64_t array_bytes = pitch * std::int64_t{sizeof(unsigned)};
  SortedArrays<Real> sorted = lay_out(placement, 2 * array_bytes, array_bytes + scratch_bytes);
  auto* const front = reinterpret_cast<unsigned*>(sorted.words);
  SortArrays indices{front, sorted.places};
  SortArrays keys{front + pitch, sorted.places + pitch};
  unsigned* const scratch = sorted.places + 2 * pitch;

  const DeviceScope scope(*device_);
  with_constant<1, max_dimensions>(plan_.dimensions, [&](auto dimensions) {
    Launch{"locating the points", scope.stream(), point_blocks(placement), plain_block}(
        make_keys<Real, dimensions>, placement, keys.current, indices.current, clear_findings());
  });
  cuda::sort_by_radix(keys, indices, placement.total, key_bits, scratch, scratch_bytes,
                      scope.stream());
  sorted.places = indices.current;
  if (sorted.places == front) sorted.words = reinterpret_cast<Bits<Real>*>(front + 2 * pitch);
  make_records(placement, division(placement, policy, {keys.current, nullptr, placement.total}),
               sorted, scattered_ && policy.order_matters);
  const Findings found = read_findings();
  if (found.is_scattered()) sorted.paged = paged_values<Real>(placement.total, policy.paged_share);
  if (sorted.paged > 0) {
    sorted.origins = reinterpret_cast<Origin*>(keys.current);
    assign_places<Real>(*device_, sorted.places, sorted.origins, sorted.paged, placement.total,
                        scratch);
  }
  adopt(sorted);
  return found;
}

template <typename Real>
std::optional<Findings> SortedPoints<Real>::sort_by_buckets(const Placement& placement,
                                                            const GpuPolicy& policy) {
  const unsigned paged = scattered_ ? paged_values<Real>(placement.total, policy.paged_share) : 0;
  const auto origin_bytes = round_up<std::int64_t>(paged * std::int64_t{sizeof(Origin)}, 128);
  SortedArrays<Real> sorted = lay_out(placement, 0, origin_bytes);
  sorted.paged = paged;
  if (paged > 0) sorted.origins = reinterpret_cast<Origin*>(sorted.places + sorted.pitch);
  counters_.resize(sizeof(BucketTables));
  // Each bucket but the first adds an item.
  constexpr int most_added = max_buckets - 1;
  cuda::sort_by_buckets(
      *device_, placement,
      division(placement, policy, {nullptr, nullptr, placement.total}, most_added),
      reinterpret_cast<BucketTables*>(findings()), sorted, note_.as<Findings>());
  device_->wait();
  const Findings found = *note_.as<Findings>();
  if (found.buckets == 0) return std::nullopt;
  adopt(sorted);
  records_.item_count -= most_added - (found.buckets - 1);
  return found;
}

template <typename Real>
Findings SortedPoints<Real>::sort(const Placement& placement, const GpuPolicy& policy) {
  if (sorts_without_buckets_ > 0) {
    --sorts_without_buckets_;
  } else if (policy.takes_buckets(scattered_, runs_)) {
    if (const std::optional<Findings> found = sort_by_buckets(placement, policy)) return *found;
    sorts_without_buckets_ = 8;  // The next points are likely to be as crowded.
  }
  const GpuSort how = scattered_ ? policy.scattered_sort : policy.trajectory_sort;
  return how == GpuSort::counting ? sort_by_counting(placement, policy)
                                  : sort_by_radix(placement, policy);
}

template <typename Real>
bool SortedPoints<Real>::assign(const Points& points, const GpuPolicy& policy) {
  Tiling& tiling = records_.tiling = make_tiling(plan_, sizeof(Real) == 8, policy.tall_tiles);
  tiling.partitions = stack_.partitions;
  const bool had_points = std::exchange(total_, 0) > 0;
  records_.points = 0;
  crowded_ = {};
  footprint_.reset();
  records_.origins = nullptr;
  records_.paged = 0;
  require_within_limits(tiling, points);
  if (points.count * points.sets == 0) return true;

  storage_.leave_to_graphs();
  counters_.leave_to_graphs();
  items_.leave_to_graphs();
  const Placement placement = make_placement(plan_, tiling, points, policy.step_keys, stack_);
  // The next points are likely to be in the same kind of order as the last.
  if (policy.order_matters && !had_points) note_order(sample(placement));
  Findings found = sort(placement, policy);
  if (found.unusable != 0) return false;
  note_order(found);
  // Values that lack their pages, or have no use for them, would slow every transform.
  if (policy.paged_share > 0 && scattered_ != (records_.paged > 0)) found = sort(placement, policy);

  total_ = points.count * points.sets;
  records_.points = points.count;
  records_.whole_pages = placement.total / page_points<Real>;
  step_points_ = 1 / found.steps.share();
  rules_out_stack_ = found.rules_out_stack != 0;
  crowded_ = crowded_cells(tiling, found.planes);
  footprint_ = footprint_of(tiling, found.planes.occupied);
  return true;
}

template <typename Real>
void SortedPoints<Real>::interleave(const Interleaving& values) {
  const DeviceScope scope(*device_);
  launch_over("recording the points", scope.stream(), total_)(
      interleave_places, const_cast<unsigned*>(records_.places), static_cast<unsigned>(total_),
      values);
  records_.points = values.run;
  records_.interleaved = values.vectors;
  records_.weight_pitch = static_cast<unsigned>(total_);
}

template class SortedPoints<float>;
template class SortedPoints<double>;

}  // namespace nufft::cuda

// Sets points: locates them, sorts them, and cuts them into work items.
//
// The first kernel gives each point a key, its column and step, and the points' indices are sorted
// by those (sort.cuh). The second kernel locates each point again, now in sorted order, and writes
// its words. Locating twice is cheaper than carrying the words through the sort. The host waits at
// the end, to learn whether every coordinate was usable. For many points it may also wait at the
// start, for a sample of their order, which decides how they are sorted.

#include <bit>
#include <string>
#include <utility>

#include "core/dispatch.hpp"
#include "cuda/cache.hpp"
#include "cuda/placement.cuh"
#include "cuda/work_items.cuh"
#include "nufft/errors.hpp"

namespace nufft::cuda {

/// Of a sample of neighbouring points.
struct NeighbourSample {
  unsigned compared;
  unsigned different;
};

struct alignas(16) Findings {
  PlaneFindings planes;
  unsigned unusable;
  unsigned tickets;
  NeighbourSample jumps;  ///< In the caller's order: points far from the one before.
  NeighbourSample steps;  ///< In sorted order: points that start a step.
};

namespace {

constexpr int points_per_thread = 4;

/// About so many blocks compare their points with those of the lanes before.
constexpr unsigned sampling_blocks = 64;

/// An odd stride keeps out of step with the points of a lattice.
__host__ __device__ unsigned sampling_stride(unsigned blocks) {
  return blocks / sampling_blocks | 1;
}

/// The whole warp calls it.
__device__ void add_to_sample(NeighbourSample& sample, bool has_point, bool differs) {
  const bool is_first = threadIdx.x % warp_size == 0;
  const int compared = __popc(__ballot_sync(whole_warp, has_point && !is_first));
  const int different = __popc(__ballot_sync(whole_warp, has_point && !is_first && differs));
  if (!is_first) return;
  atomicAdd(&sample.compared, compared);
  atomicAdd(&sample.different, different);
}

template <typename Real, int Dimensions>
__device__ void note_jumps(const Placed<Real, Dimensions>& placed, bool has_point,
                           Findings* findings) {
  constexpr int near = Dimensions == 1 ? 1024 : 16;
  bool jumps = false;
  for (const std::int64_t cell : placed.cells) {
    const std::int64_t distance = cell - __shfl_up_sync(whole_warp, cell, 1);
    jumps = jumps || distance > near || distance < -near;
  }
  add_to_sample(findings->jumps, has_point, jumps);
}

template <typename Real, int Dimensions>
__global__ void __launch_bounds__(plain_block)
    sample_jumps(const __grid_constant__ Placement placement, Findings* findings) {
  const std::int64_t wanted = std::int64_t{placement.total} * blockIdx.x / gridDim.x + threadIdx.x;
  const unsigned index[1] = {static_cast<unsigned>(min(wanted, std::int64_t{placement.total} - 1))};
  Coordinates<Dimensions> point[1];
  read_points(placement, index, point);
  note_jumps(place_point<Real>(placement, index[0], point[0]), wanted == index[0], findings);
}

/// For a counting sort it counts the keys, and for a radix sort it numbers the points.
template <typename Real, int Dimensions>
__global__ void __launch_bounds__(plain_block)
    make_keys(const __grid_constant__ Placement placement, unsigned* keys, unsigned* counts,
              unsigned* indices, Findings* findings) {
  unsigned own[points_per_thread];
  for (int turn = 0; turn < points_per_thread; ++turn)
    own[turn] = min(index_in_turn<points_per_thread>(turn), std::int64_t{placement.total} - 1);
  Coordinates<Dimensions> points[points_per_thread];
  read_points(placement, own, points);
#pragma unroll
  for (int turn = 0; turn < points_per_thread; ++turn) {
    const bool has_point = own[turn] == index_in_turn<points_per_thread>(turn);
    const auto placed = place_point<Real>(placement, own[turn], points[turn]);
    if (has_point) keys[own[turn]] = placed.key;
    if (counts != nullptr) {
      const KeySharers sharers(has_point ? placed.key : no_key);
      if (has_point && sharers.rank == 0) atomicAdd(counts + placed.key, sharers.count);
    } else if (has_point) {
      indices[own[turn]] = own[turn];
    }
    if (!placed.usable) atomicOr(&findings->unusable, 1);
    if (turn == 0 && blockIdx.x % sampling_stride(gridDim.x) == 0)
      note_jumps(placed, has_point, findings);
  }
}

/// The first blocks make the items, whose searches then wait for memory beside the others' work.
/// A thread takes `Turns` points: only one where they are scattered, which is then the quickest.
template <typename Real, int Dimensions, int Turns>
__global__ void __launch_bounds__(plain_block)
    make_records(const __grid_constant__ Placement placement,
                 const __grid_constant__ Division division, const unsigned* indices,
                 Bits<Real>* words, std::int64_t pitch, Findings* findings) {
  const auto skipped =
      static_cast<unsigned>(divide_up<std::int64_t>(division.columns, plain_block));
  if (blockIdx.x < skipped) return divide_columns(division);
  const auto place_in = [&](int turn) { return index_in_turn<Turns>(turn, skipped); };
  // Streaming the rest leaves the cache to the coordinates, which are read at random.
  unsigned own[Turns];
  for (int turn = 0; turn < Turns; ++turn)
    own[turn] = load_streaming(indices + min(place_in(turn), std::int64_t{placement.total} - 1));
  Coordinates<Dimensions> points[Turns];
  read_points(placement, own, points);
#pragma unroll
  for (int turn = 0; turn < Turns; ++turn) {
    const bool has_point = place_in(turn) < placement.total;
    const auto placed = place_point<Real>(placement, own[turn], points[turn]);
    for (int axis = 0; axis < Dimensions && has_point; ++axis)
      store_streaming(words + axis * pitch + place_in(turn), placed.words[axis]);
    if (Dimensions == 3 && turn == 0 &&
        (blockIdx.x - skipped) % sampling_stride(gridDim.x - skipped) == 0) {
      add_to_sample(findings->steps, has_point,
                    placed.key != __shfl_up_sync(whole_warp, placed.key, 1));
    }
  }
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
  return 16 * range.count < 15 * tiling.grid_cells ? std::optional(range) : std::nullopt;
}

bool is_scattered(const Findings& found) {
  return found.jumps.different > found.jumps.compared / 4;
}

}  // namespace

template <typename Real>
SortedPoints<Real>::SortedPoints(Device& device, const GridPlan& plan, const StackAxis& stack)
    : device_(&device),
      plan_(plan),
      stack_(stack),
      storage_(device),
      counters_(device),
      items_(device) {
  records_.tiling = make_tiling(plan, sizeof(Real) == 8);
  records_.tiling.partitions = stack.partitions;
}

template <typename Real>
Findings* SortedPoints<Real>::clear_counters(std::int64_t counts) {
  counters_.resize(std::int64_t{sizeof(Findings) / sizeof(unsigned)} + counts);
  device_->zero(counters_.data(), counters_.bytes());
  return reinterpret_cast<Findings*>(counters_.data());
}

template <typename Real>
Findings SortedPoints<Real>::read_findings() const {
  Findings found{};
  device_->copy(&found, counters_.data(), sizeof found);
  device_->wait();
  return found;
}

template <typename Real>
bool SortedPoints<Real>::looks_scattered(const Placement& placement) {
  const DeviceScope scope(*device_);
  with_constant<1, max_dimensions>(plan_.dimensions, [&](auto dimensions) {
    Launch{"sampling the points", scope.stream(), sampling_blocks, plain_block}(
        sample_jumps<Real, dimensions>, placement, clear_counters(0));
  });
  return is_scattered(read_findings());
}

template <typename Real>
void SortedPoints<Real>::sort(const Placement& placement, const GpuPolicy& policy,
                              bool by_counting) {
  const Tiling& tiling = records_.tiling;
  const std::int64_t total = placement.total;
  const std::int64_t columns = tiling.columns() * tiling.partitions * placement.points.sets;
  const int step_keys = policy.sort_by_cell ? tiling.shape.step_planes * tiling.bin_x : 1;
  const std::int64_t possible_keys = columns * tiling.slab_steps() * step_keys;
  const int key_bits =
      std::max(1, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(possible_keys - 1))));

  // The sort's scratch lies where the words then go, and so do the keys of a counting sort.
  const std::int64_t pitch = round_up<std::int64_t>(total, 64);
  const std::int64_t array_bytes = pitch * std::int64_t{sizeof(unsigned)};
  const std::int64_t scratch_bytes =
      by_counting ? counting_scratch_bytes(possible_keys) : radix_scratch_bytes(total, key_bits);
  const std::int64_t word_bytes =
      std::max(pitch * plan_.dimensions * std::int64_t{sizeof(Real)},
               round_up<std::int64_t>(scratch_bytes, 256) + (by_counting ? array_bytes : 0));
  storage_.resize(word_bytes + (by_counting ? 1 : 4) * array_bytes);
  items_.resize(columns + total / policy.item_points);
  Findings* const findings = clear_counters(by_counting ? possible_keys : 0);
  auto* const ends = by_counting ? reinterpret_cast<unsigned*>(findings + 1) : nullptr;
  auto* const words = reinterpret_cast<Bits<Real>*>(storage_.data());
  auto* const numbers = reinterpret_cast<unsigned*>(storage_.data() + word_bytes);
  SortArrays indices{numbers, by_counting ? nullptr : numbers + pitch};
  SortArrays keys = by_counting ? SortArrays{numbers - pitch, nullptr}
                                : SortArrays{numbers + 2 * pitch, numbers + 3 * pitch};

  const DeviceScope scope(*device_);
  const std::int64_t threads = divide_up<std::int64_t>(total, points_per_thread);
  with_constant<1, max_dimensions>(plan_.dimensions, [&](auto dimensions) {
    launch_over("locating the points", scope.stream(), threads)(
        make_keys<Real, dimensions>, placement, keys.current, ends, indices.current, findings);
    if (by_counting) {
      sort_by_counts(keys.current, {ends, possible_keys}, indices.current, total, words,
                     scratch_bytes, scope.stream());
    } else {
      sort_by_radix(keys, indices, total, key_bits, words, scratch_bytes, scope.stream());
    }
    const Division division{.tiling = tiling,
                            .keys = {by_counting ? nullptr : keys.current, ends, placement.total},
                            .columns = columns,
                            .step_keys = step_keys,
                            .policy = policy,
                            .items = items_.data(),
                            .findings = &findings->planes};
    const bool expects_scatter = !by_counting && policy.counting == GpuCounting::unless_scattered;
    launch_over("recording the points", scope.stream(),
                round_up<std::int64_t>(columns, plain_block) + (expects_scatter ? total : threads))(
        expects_scatter ? make_records<Real, dimensions, 1>
                        : make_records<Real, dimensions, points_per_thread>,
        placement, division, indices.current, words, pitch, findings);
  });

  if (!by_counting) spares_ = {keys.current, keys.spare, indices.spare};
  records_.items = items_.data();
  records_.item_count = static_cast<unsigned>(items_.size());
  records_.tickets = &findings->tickets;
  records_.places = indices.current;
  for (int axis = 0; axis < plan_.dimensions; ++axis) records_.words[axis] = words + axis * pitch;
}

template <typename Real>
bool SortedPoints<Real>::assign(const Points& points, const GpuPolicy& policy) {
  const Tiling& tiling = records_.tiling;
  total_ = records_.points = 0;
  const bool were_scattered = std::exchange(scattered_, false);
  crowded_ = {};
  footprint_.reset();
  spares_ = {};
  require_within_limits(tiling, points);
  if (points.count * points.sets == 0) return true;

  storage_.leave_to_graphs();
  counters_.leave_to_graphs();
  items_.leave_to_graphs();
  const Placement placement = make_placement(plan_, tiling, points, policy.sort_by_cell, stack_);
  // After scattered points the next are likely so too, and the radix sort suits any order.
  const bool by_counting = policy.counting == GpuCounting::unless_scattered
                               ? !were_scattered && !looks_scattered(placement)
                               : policy.counting == GpuCounting::always;
  sort(placement, policy, by_counting);
  const Findings found = read_findings();
  if (found.unusable != 0) return false;

  total_ = points.count * points.sets;
  records_.points = points.count;
  scattered_ = is_scattered(found);
  step_points_ = static_cast<double>(found.steps.compared) / std::max(found.steps.different, 1U);
  crowded_ = crowded_cells(tiling, found.planes);
  footprint_ = footprint_of(tiling, found.planes.occupied);
  return true;
}

template class SortedPoints<float>;
template class SortedPoints<double>;

}  // namespace nufft::cuda

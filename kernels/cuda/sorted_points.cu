// Sets points: locates them, sorts them, and cuts them into work items.
//
// The first kernel gives each point a key, its column and step, and the keys are sorted with the
// points' indices. The second kernel locates each point again, now in sorted order, and writes its
// words. Locating twice is cheaper than carrying the words through every pass of the sort. The host
// waits once, at the end, to learn whether every coordinate was usable.

#include <bit>
#include <string>

#include "backend/direct_sum.hpp"
#include "backend/stack.hpp"
#include "core/dispatch.hpp"
#include "cuda/cache.cuh"
#include "cuda/launch.cuh"
#include "cuda/sort.hpp"
#include "cuda/sorted_points.cuh"
#include "nufft/errors.hpp"

namespace nufft::cuda {
namespace {

struct Findings {
  unsigned unusable;
  /// The planes where crowded items start, counted from the middle of the axis, since crowds gather
  /// around plane 0 and wrap there. Both are maxima, and 0 where no item is crowded.
  unsigned last_crowded_plus_one;
  unsigned planes_from_first_crowded;
  unsigned tickets;
  unsigned jumps;  ///< Among the sampled points, those far from the one before.
  unsigned steps;  ///< Among other sampled points, in sorted order, those that start a step.
};

/// One block in this many counts its jumps.
constexpr int jump_sampling = 64;

constexpr unsigned step_samples = 4096;

/// One sorted point in this many is looked at for whether it starts a step. An odd stride keeps
/// out of step with the points of a lattice.
__host__ __device__ unsigned step_sampling(unsigned total) {
  return (total / step_samples + 1) | 1;
}

struct Placement {
  Tiling tiling;
  Points points;  ///< With its axes in the plan's order.
  CoordinateMap maps[max_dimensions];
  CellMap cell_maps[max_dimensions];
  double inverse_bins[max_dimensions];  ///< 1 over the cells of a bin.
  unsigned total;
  bool by_cell;
  StackAxis stack;  ///< Its coordinate is the last of `points`.
};

/// Sets a bit for each axis on which one of a few points misses its partition.
__global__ void __launch_bounds__(stack_samples)
    sample_partitions(Points points, std::array<StackAxis, max_dimensions> axes, unsigned* missed) {
  const std::int64_t index = stack_sample(threadIdx.x, points.count * points.sets);
  unsigned bits = 0;
#pragma unroll
  for (int axis = 0; axis < max_dimensions; ++axis) {
    const bool misses = find_partition(coordinate_of(points, index, axis), axes[axis]) < 0;
    bits |= __syncthreads_or(misses ? 1 : 0) != 0 ? 1U << axis : 0;
  }
  if (threadIdx.x == 0) *missed = bits;
}

template <typename Real, int Dimensions>
struct Placed {
  unsigned key;
  Bits<Real> words[Dimensions];
  std::int64_t cells[Dimensions];
  bool usable;
};

template <typename Real, int Dimensions>
__device__ __forceinline__ Placed<Real, Dimensions> place_point(const Placement& placement,
                                                                unsigned index) {
  const Tiling& tiling = placement.tiling;
  Placed<Real, Dimensions> placed{.usable = true};
  double coordinates[Dimensions];
  for (int axis = 0; axis < Dimensions; ++axis)
    coordinates[axis] = coordinate_of(placement.points, index, axis);

  bool in_partition = true;
  unsigned set =
      placement.points.sets == 1 ? 0 : index / static_cast<unsigned>(placement.points.count);
  if (Dimensions == 2 && tiling.partitions > 1) {
    const int partition =
        find_partition(coordinate_of(placement.points, index, 2), placement.stack);
    in_partition = partition >= 0;
    set = set * tiling.partitions + max(partition, 0);
  }
  unsigned plane = 0;
  unsigned x = 0;
  for (int axis = 0; axis < Dimensions; ++axis) {
    placed.usable = placed.usable && is_usable(coordinates[axis], placement.maps[axis]);
    const RoundedLocation location = locate_in_doubles<Real>(
        placed.usable ? coordinates[axis] : placement.maps[axis].origin, placement.cell_maps[axis]);
    placed.cells[axis] = as_integer(location.cell);
    std::int64_t bin = placed.cells[axis];
    unsigned within = 0;
    if (axis > 0 || Dimensions == 1) {
      bin = as_integer(nearest_whole(fma(location.cell + 0.5, placement.inverse_bins[axis], -0.5)));
      within = static_cast<unsigned>(placed.cells[axis] -
                                     bin * (axis == Dimensions - 1 ? tiling.bin_x : tiling.bin_y));
    }
    x = within;
    if (axis == 0) {
      plane = static_cast<unsigned>(bin & (tiling.slab_planes - 1));
      within |= plane << (Dimensions == 1 ? line_bits<Real> : 0);

      placed.key =
          set * tiling.slabs + static_cast<unsigned>(bin >> (__ffs(tiling.slab_planes) - 1));
    } else {
      placed.key = placed.key * (axis == Dimensions - 1 ? tiling.bins_x : tiling.bins_y) +
                   static_cast<unsigned>(bin);
    }
    placed.words[axis] = Bits<Real>{within} << fraction_bits<Real> |
                         static_cast<Bits<Real>>(as_integer(location.fraction));
  }
  const unsigned row = placed.key * tiling.slab_planes + plane;
  constexpr unsigned step_planes = tile_shape(Dimensions, min_width).step_planes;
  placed.key = placement.by_cell
                   ? row * tiling.bin_x + x
                   : placed.key * (tiling.slab_planes / step_planes) + plane / step_planes;
  placed.usable = placed.usable && in_partition;
  return placed;
}

template <typename Real, int Dimensions>
__global__ void __launch_bounds__(plain_block)
    make_keys(const __grid_constant__ Placement placement, unsigned* keys, unsigned* indices,
              Findings* findings) {
  const auto index = static_cast<unsigned>(min(thread_index(), std::int64_t{placement.total} - 1));
  const auto placed = place_point<Real, Dimensions>(placement, index);
  if (index == thread_index()) {
    keys[index] = placed.key;
    indices[index] = index;
  }
  if (!placed.usable) atomicOr(&findings->unusable, 1);
  if (blockIdx.x % jump_sampling != 0) return;
  constexpr int near = Dimensions == 1 ? 1024 : 16;
  bool jumps = false;
  for (const std::int64_t cell : placed.cells) {
    const std::int64_t distance = cell - __shfl_up_sync(whole_warp, cell, 1);
    jumps = jumps || distance > near || distance < -near;
  }
  const int count = __popc(__ballot_sync(whole_warp, jumps));
  if (threadIdx.x % warp_size == 0) atomicAdd(&findings->jumps, count);
}

/// Counts the keys below each of two limits. The searches share their waits for memory.
__device__ uint2 count_below(const unsigned* keys, unsigned total, std::int64_t first_limit,
                             std::int64_t second_limit) {
  const std::int64_t limits[2] = {first_limit, second_limit};
  unsigned counts[2] = {};
  for (unsigned stride = 1U << (31 - __clz(static_cast<int>(total))); stride > 0; stride /= 2) {
    unsigned found[2];
    for (int which = 0; which < 2; ++which)
      found[which] = keys[min(counts[which] + stride, total) - 1];
    for (int which = 0; which < 2; ++which) {
      if (found[which] < limits[which]) counts[which] = min(counts[which] + stride, total);
    }
  }
  return {counts[0], counts[1]};
}

/// What cuts sorted points into work items.
struct Division {
  const unsigned* keys;
  std::int64_t columns;
  int step_keys;
  GpuPolicy policy;
  WorkItem* items;
};

/// A column's items start at `column + begin / item_points`, which leaves each column room enough
/// without a scan. Places that it does not need get empty items. This makes every `stride`th of
/// them, from `skipped` on.
__device__ void make_items(const Tiling& tiling, const Division& division, unsigned column,
                           uint2 points, unsigned skipped, unsigned stride, Findings* findings) {
  const unsigned begin = points.x;
  const unsigned end = points.y;
  const unsigned most = division.policy.item_points;
  const unsigned size =
      round_up<unsigned>(divide_up(end - begin, max(divide_up(end - begin, most), 1U)), warp_size);
  const std::int64_t half_crowd = std::int64_t{division.policy.safe_terms} * size / 2;
  const auto step_at = [&](std::int64_t point) {
    return division.keys[point] / division.step_keys;
  };
  for (unsigned item = skipped; item <= end / most - begin / most; item += stride) {
    const unsigned first = min(begin + item * size, end);
    const unsigned last = min(first + size, end);
    // In a step with a crowd of points, every item has half of that crowd before or after it.
    const bool is_crowded =
        first < last && end - begin > 2 * half_crowd && step_at(first) == step_at(last - 1) &&
        ((first + half_crowd < end && step_at(first + half_crowd) == step_at(first)) ||
         (first - half_crowd >= begin && step_at(first - half_crowd) == step_at(first)));
    division.items[column + begin / most + item] = {first, last, column, is_crowded ? 1U : 0U};
    if (!is_crowded) continue;
    const auto plane = static_cast<unsigned>(
        (Column(tiling, column).plane +
         step_at(first) % tiling.slab_steps() * tiling.shape.step_planes + tiling.planes / 2) %
        tiling.planes);
    atomicMax(&findings->last_crowded_plus_one, plane + 1);
    atomicMax(&findings->planes_from_first_crowded, tiling.planes - plane);
  }
}

/// A thread takes each column, but the whole warp shares one that has many items.
__device__ void divide_columns(const Placement& placement, const Division& division,
                               Findings* findings) {
  constexpr unsigned many_items = 32;
  const auto column = static_cast<unsigned>(thread_index());
  const std::int64_t column_keys = std::int64_t{placement.tiling.slab_steps()} * division.step_keys;
  const uint2 points =
      count_below(division.keys, placement.total, column * column_keys, (column + 1) * column_keys);
  const bool is_long = points.y - points.x > many_items * division.policy.item_points;
  if (column < division.columns && !is_long)
    make_items(placement.tiling, division, column, points, 0, 1, findings);
  for (unsigned lanes = __ballot_sync(whole_warp, is_long); lanes != 0; lanes &= lanes - 1) {
    const int lane = __ffs(static_cast<int>(lanes)) - 1;
    make_items(placement.tiling, division, __shfl_sync(whole_warp, column, lane),
               {__shfl_sync(whole_warp, points.x, lane), __shfl_sync(whole_warp, points.y, lane)},
               threadIdx.x % warp_size, warp_size, findings);
  }
}

__device__ void count_steps(const unsigned* keys, unsigned total, unsigned sample,
                            Findings* findings) {
  const std::int64_t point = std::int64_t{sample} * step_sampling(total);
  if (point < total && (point == 0 || keys[point] != keys[point - 1]))
    atomicAdd(&findings->steps, 1);
}

/// The first blocks make the items, whose searches then wait for memory beside the others' work.
template <typename Real, int Dimensions>
__global__ void __launch_bounds__(plain_block)
    make_records(const __grid_constant__ Placement placement,
                 const __grid_constant__ Division division, const unsigned* indices,
                 Bits<Real>* words, std::int64_t pitch, Findings* findings) {
  const std::int64_t index = thread_index() - round_up<std::int64_t>(division.columns, plain_block);
  if (index < 0) return divide_columns(placement, division, findings);
  if (index >= placement.total) return;
  if (Dimensions == 3 && index < step_samples)
    count_steps(division.keys, placement.total, static_cast<unsigned>(index), findings);
  // Streaming the rest leaves the cache to the coordinates, which are read at random.
  const auto placed = place_point<Real, Dimensions>(placement, load_streaming(indices + index));
  for (int axis = 0; axis < Dimensions; ++axis)
    store_streaming(words + axis * pitch + index, placed.words[axis]);
}

Placement make_placement(const GridPlan& plan, const Tiling& tiling, const Points& points,
                         bool by_cell, const StackAxis& stack) {
  Placement placement{.tiling = tiling,
                      .points = points,
                      .total = static_cast<unsigned>(points.count * points.sets),
                      .by_cell = by_cell,
                      .stack = stack};
  if (stack.partitions > 1) placement.points.axes[2] = points.axes[stack.coordinate];
  for (int axis = 0; axis < plan.dimensions; ++axis) {
    placement.points.axes[axis] = points.axes[plan.axes[axis].coordinate];
    placement.maps[axis] = plan.axes[axis].map;
    placement.cell_maps[axis] = plan.cell_map(axis);
    placement.inverse_bins[axis] =
        1.0 / (axis == plan.dimensions - 1 ? tiling.bin_x : tiling.bin_y);
  }
  return placement;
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

CellRange crowded_cells(const Tiling& tiling, const Findings& found) {
  if (found.last_crowded_plus_one == 0) return {};
  const std::int64_t first = tiling.planes - std::int64_t{found.planes_from_first_crowded};
  // In 1D a tile is wider than the planes, which are its bins.
  const std::int64_t count =
      (found.last_crowded_plus_one - first + tiling.shape.planes()) * tiling.plane_pitch +
      tiling.shape.cells_x();
  if (count >= tiling.grid_cells) return {0, tiling.grid_cells};
  return {(first + tiling.planes - tiling.planes / 2) % tiling.planes * tiling.plane_pitch, count};
}

}  // namespace

std::optional<StackAxis> find_stack_axis(Device& device, const Points& points,
                                         const std::array<StackAxis, max_dimensions>& axes,
                                         Buffer<unsigned>& missed) {
  const DeviceScope scope(device);
  missed.resize(1);
  Launch{"looking for partitions", scope.stream(), 1, stack_samples}(sample_partitions, points,
                                                                     axes, missed.data());
  const int axis = std::countr_one(missed.download()[0]);
  return axis < max_dimensions ? std::optional(axes[axis]) : std::nullopt;
}

template <typename Real>
SortedPoints<Real>::SortedPoints(Device& device, const GridPlan& plan, const StackAxis& stack)
    : device_(&device), plan_(plan), stack_(stack), storage_(device), items_(device) {
  records_.tiling = make_tiling(plan, sizeof(Real) == 8);
  records_.tiling.partitions = stack.partitions;
}

template <typename Real>
bool SortedPoints<Real>::assign(const Points& points, const GpuPolicy& policy) {
  const Tiling& tiling = records_.tiling;
  total_ = records_.points = 0;
  scattered_ = false;
  crowded_ = {};
  items_.resize(0);
  require_within_limits(tiling, points);
  const std::int64_t total = points.count * points.sets;
  if (total == 0) return true;

  const DeviceScope scope(*device_);
  const std::int64_t columns = tiling.columns() * tiling.partitions * points.sets;
  const int step_keys = policy.sort_by_cell ? tiling.shape.step_planes * tiling.bin_x : 1;
  const int key_bits = std::max(1, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(
                                       columns * tiling.slab_steps() * step_keys - 1))));
  // The sort's scratch lies where the words then go.
  const std::int64_t pitch = round_up<std::int64_t>(total, 64);
  const std::int64_t word_bytes =
      std::max(pitch * plan_.dimensions * std::int64_t{sizeof(Real)},
               round_up<std::int64_t>(sort_scratch_bytes(total, key_bits), 256));
  storage_.leave_to_graphs();
  items_.leave_to_graphs();
  storage_.resize(word_bytes + 4 * pitch * std::int64_t{sizeof(unsigned)} +
                  std::int64_t{sizeof(Findings)});
  items_.resize(columns + total / policy.item_points);
  auto* words = reinterpret_cast<Bits<Real>*>(storage_.data());
  auto* numbers = reinterpret_cast<unsigned*>(storage_.data() + word_bytes);
  auto* findings = reinterpret_cast<Findings*>(numbers + 4 * pitch);
  SortArrays keys{numbers, numbers + pitch};
  SortArrays indices{numbers + 2 * pitch, numbers + 3 * pitch};

  const Placement placement = make_placement(plan_, tiling, points, policy.sort_by_cell, stack_);
  device_->zero(findings, sizeof(Findings));
  with_constant<1, max_dimensions>(plan_.dimensions, [&](auto dimensions) {
    launch_over("locating the points", scope.stream(), total)(
        make_keys<Real, dimensions>, placement, keys.current, indices.current, findings);
    sort_by_key(keys, indices, total, key_bits, words, word_bytes, scope.stream());
    launch_over("recording the points", scope.stream(),
                round_up<std::int64_t>(columns, plain_block) + total)(
        make_records<Real, dimensions>, placement,
        Division{keys.current, columns, step_keys, policy, items_.data()}, indices.current, words,
        pitch, findings);
  });
  Findings found{};
  device_->copy(&found, findings, sizeof found);
  device_->wait();
  if (found.unusable != 0) {
    items_.resize(0);
    return false;
  }

  total_ = total;
  scattered_ = std::int64_t{found.jumps} * jump_sampling > total / 4;
  const auto sampled = divide_up<std::int64_t>(total, step_sampling(placement.total));
  step_points_ = static_cast<double>(sampled) / std::max(found.steps, 1U);
  crowded_ = crowded_cells(tiling, found);
  spares_[0] = keys.current;
  spares_[1] = keys.spare;
  spares_[2] = indices.spare;
  records_.items = items_.data();
  records_.item_count = static_cast<unsigned>(items_.size());
  records_.tickets = &findings->tickets;
  records_.places = indices.current;
  records_.points = points.count;
  for (int axis = 0; axis < plan_.dimensions; ++axis) records_.words[axis] = words + axis * pitch;
  return true;
}

template class SortedPoints<float>;
template class SortedPoints<double>;

}  // namespace nufft::cuda

// The GPU's Spreader. It holds the sorted points, and picks a kernel for each call as the policy
// says (plan/gpu_policy.hpp). Its scratch holds one vector's values in pages, where those are
// used, and then the fixed-point grids or the crowded cells (grid_sums.cuh).

#include "backend/spreader.hpp"

#include <algorithm>

#include "cuda/clear.hpp"
#include "cuda/gridding.cuh"
#include "cuda/pages.cuh"
#include "cuda/spreader.cuh"

namespace nufft::cuda {
namespace {

/// Writes what is held for those of an item's points that come before `count` in the caller's
/// order.
template <typename Real>
__global__ void probe_points(const __grid_constant__ Sweep<Real> sweep, std::int64_t count,
                             std::int64_t* cells, Real* offsets, Real* taps) {
  const Tiling& tiling = sweep.records.tiling;
  const Assignment work = sweep.template own_assignment<max_dimensions>();
  const WorkItem& item = work.item;
  const Column& column = work.column;
  for (unsigned point = item.begin + threadIdx.x; point < item.end; point += blockDim.x) {
    const std::int64_t place = sweep.records.index_of(point);
    for (int axis = 0; axis < tiling.dimensions && place < count; ++axis) {
      const Bits<Real> word = sweep.records.word(axis, point);
      const std::int64_t index = place * tiling.dimensions + axis;
      cells[index] = first_cell<Real>(tiling, column, word, axis, tiling.dimensions);
      offsets[index] = window_offset<Real>(word);
      for (int tap = 0; 2 * tap < tiling.width; ++tap) {
        const TapPair<Real> pair = evaluate_tap_pair<window_degree(max_width<Real>)>(
            sweep.windows[axis], offsets[index], tap);
        taps[(index + 1) * tiling.width - 1 - tap] = pair.mirror;
        taps[index * tiling.width + tap] = pair.tap;
      }
    }
  }
}

template <typename Real>
__global__ void __launch_bounds__(plain_block)
    add_crowded_cells(GridSums<Real> sums, std::int64_t grids) {
  await_earlier_kernels();
  const std::int64_t grid = thread_index() / sums.crowded.count;
  if (grid >= grids) return;
  std::int64_t place = sums.crowded.first + (thread_index() - grid * sums.crowded.count);
  if (place >= sums.grid_cells) place -= sums.grid_cells;
  Pair<Real>& cell = sums.cells[grid * sums.grid_cells + place];
  cell = cell + convert<Real>(sums.crowded_cells[thread_index()]);
}

template <typename Real>
__global__ void __launch_bounds__(plain_block)
    sort_weights(const __grid_constant__ PointRecords<Real> records, const Real* weights,
                 Real* sorted, std::int64_t count) {
  if (thread_index() >= count) return;
  sorted[blockIdx.y * count + thread_index()] =
      weights[blockIdx.y * records.points + records.index_of(thread_index())];
}

template <typename Real>
class GpuSpreader final : public Spreader<Real> {
 public:
  using Complex = std::complex<Real>;

  GpuSpreader(Device& device, const GridPlan& plan, const Windows<Real>& windows,
              const StackAxis& stack = {}, const Interleaving& values = {})
      : device_(&device),
        plan_(plan),
        windows_(windows),
        has_one_window_(std::count(windows.begin(), windows.begin() + plan.dimensions,
                                   windows[0]) == plan.dimensions),
        partitions_(stack.partitions),
        interleaving_(values),
        points_(device, plan, stack),
        sorted_weights_(device),
        weights_(device) {}

  void expect(std::int64_t vectors, int type) override {
    expected_vectors_ = vectors;
    expected_type_ = type;
  }

  bool set_points(const Points& points) override {
    sorted_weights_.leave_to_graphs();
    weights_.leave_to_graphs();
    set_weights(nullptr);
    // The next points are likely to be as clustered as the last.
    if (!sort(points, workload_.is_clustered)) return false;
    if (policy_.tall_tiles && points_.total() > 0 &&
        !suits_tall_tiles(points_.records().tiling, points_.step_points()) && !sort(points, true))
      return false;
    if (interleaving_.run > 0) points_.interleave(interleaving_);
    return true;
  }

  void set_weights(const Real* weights) override {
    const std::int64_t count = weights == nullptr ? 0 : points_.total();
    sorted_weights_.resize(count * interleaving_.vectors);
    weights_.resize(in_fixed_point() ? count : 0);
    if (count == 0) return;
    const DeviceScope scope(*device_);
    Launch launch = launch_over("sorting the weights", scope.stream(), count);
    launch.blocks.y = interleaving_.vectors;
    launch(sort_weights<Real>, points_.records(), weights, sorted_weights_.data(), count);
    device_->copy(weights_.data(), weights, weights_.bytes());
  }

  std::int64_t prepare(std::int64_t vectors) override { return paged_bytes() + sum_bytes(vectors); }

  std::int64_t prepare_interpolation(std::int64_t /*vectors*/) override { return 0; }

  [[nodiscard]] std::int64_t crowd_bytes() const override {
    return device_->hardware().deterministic ? 0 : sum_bytes(1);
  }
  [[nodiscard]] std::optional<CellRange> footprint() const override { return points_.footprint(); }
  [[nodiscard]] bool rules_out_stack() const override { return points_.rules_out_stack(); }

  void spread_over(const std::optional<CellRange>& part, const Complex* values, Complex* grids,
                   std::int64_t vectors, std::byte* scratch) override {
    const DeviceScope scope(*device_);
    const bool fixed = in_fixed_point() && points_.total() > 0;
    GridSums<Real> sums{.cells = as_pairs(grids),
                        .fixed = {},
                        .crowded_cells = nullptr,
                        .crowded = points_.crowded(),
                        .grid_cells = plan_.cell_count(),
                        .safe_terms = policy_.safe_terms,
                        .prefetches = policy_.prefetches_sums && origins() == nullptr};
    const std::int64_t grid_count = workload_.sets * vectors * partitions_;
    if (fixed) {
      sums.fixed = FixedPointGrids<Real>::place(fixed_point_sizes(vectors), sums.cells,
                                                scratch + paged_bytes());
      sums.fixed.begin(as_pairs(values), weights_.empty() ? nullptr : weights_.data(),
                       points_.records().points, vectors, scope.stream());
    } else {
      if (sums.crowded.count > 0) {
        sums.crowded_cells = reinterpret_cast<Pair<double>*>(scratch + paged_bytes());
        device_->zero(sums.crowded_cells, sum_bytes(vectors));
      }
      clear_cells(*device_, grids, grid_count, sums.grid_cells,
                  part.value_or(CellRange{0, sums.grid_cells}));
    }
    if (points_.total() == 0) return;

    if (paged_bytes() > 0) {
      auto* paged = reinterpret_cast<Pair<Real>*>(scratch);
      for (std::int64_t vector = 0; vector < vectors; ++vector) {
        copy_to_pages(*device_, as_pairs(values) + vector * points_.total(), paged, origins(),
                      points_.records().paged);
        spreading_kernel(1)(launch_on_copy(vector, paged, scope), as_pairs(values), sums);
      }
    } else {
      spreading_kernel(vectors)(launch(vectors, scope), as_pairs(values), sums);
    }
    if (fixed) sums.fixed.finish(sums.cells, scope.stream());
    if (sums.crowded_cells != nullptr) {
      launch_over("adding the crowded cells", scope.stream(), grid_count * sums.crowded.count)
          .overlapping(device_->hardware(), grid_count * sums.crowded.count)(
              add_crowded_cells<Real>, sums, grid_count);
    }
  }

  void interpolate(const Complex* grids, Complex* values, std::int64_t vectors,
                   std::byte* /*scratch*/) override {
    if (points_.total() == 0) return;
    const DeviceScope scope(*device_);
    const SweepLaunch<Real> sweep = launch(vectors, scope);
    interpolation_kernel(sweep)(sweep, as_pairs(grids), as_pairs(values));
    if (origins() != nullptr)
      undo_pages(*device_, as_pairs(values), origins(), points_.records().paged, points_.total(),
                 vectors);
  }

  [[nodiscard]] PointProbe<Real> probe(std::int64_t count) const override {
    count = std::min(count, points_.total());
    if (count == 0) return {};
    const DeviceScope scope(*device_);
    const Buffer<std::int64_t> cells(*device_, count * plan_.dimensions);
    const Buffer<Real> offsets(*device_, cells.size());
    const Buffer<Real> taps(*device_, cells.size() * plan_.width);
    launch(1, scope)(probe_points<Real>, warp_size, count, cells.data(), offsets.data(),
                     taps.data());
    return {cells.download(), offsets.download(), taps.download()};
  }

 private:
  [[nodiscard]] bool sort(const Points& points, bool is_clustered) {
    const Workload workload{.is_double = sizeof(Real) == 8,
                            .points = points.count,
                            .sets = points.sets,
                            .batch = expected_vectors_,
                            .type = expected_type_,
                            .is_clustered = is_clustered};
    if (workload != workload_) {
      policy_ = choose_gpu_policy(plan_, workload, device_->hardware(), partitions_);
      if (interleaving_.run > 0) policy_.paged_share = 0;
      workload_ = workload;
    }
    return points_.assign(points, policy_);
  }

  [[nodiscard]] auto spreading_kernel(std::int64_t vectors) const {
    if constexpr (sizeof(Real) == 4) {
      const GpuSpreading kind = policy_.spreading_for(vectors, points_.scattered());
      if (kind == GpuSpreading::halves) return spread_by_halves;
      if (kind == GpuSpreading::strips) return spread_by_strips;
    }
    return policy_.tensor_tiles ? spread_by_tiles<Real, true> : spread_by_tiles<Real, false>;
  }

  [[nodiscard]] auto interpolation_kernel(const SweepLaunch<Real>& sweep) const {
    const GpuInterpolation kind =
        sweep.policy.interpolation_for(sweep.sweep.vectors, points_.step_points());
    if constexpr (sizeof(Real) == 4) {
      if (kind == GpuInterpolation::halves) return interpolate_by_halves;
    }
    if (kind == GpuInterpolation::patches) return interpolate_by_patches<Real>;
    if (kind == GpuInterpolation::points) return interpolate_by_points<Real>;
    if (kind == GpuInterpolation::teams) return interpolate_by_teams<Real>;
    return policy_.tensor_tiles ? interpolate_by_tiles<Real, true>
                                : interpolate_by_tiles<Real, false>;
  }

  [[nodiscard]] bool in_fixed_point() const {
    return device_->hardware().deterministic || (sizeof(Real) == 8 && points_.crowded().count > 0);
  }

  /// Of the sums that are kept beside the grids: in fixed point, or for the crowded cells.
  [[nodiscard]] std::int64_t sum_bytes(std::int64_t vectors) const {
    if (in_fixed_point()) return FixedPointGrids<Real>::scratch_bytes(fixed_point_sizes(vectors));
    return workload_.sets * vectors * partitions_ * points_.crowded().count *
           std::int64_t{sizeof(Pair<double>)};
  }

  [[nodiscard]] typename FixedPointGrids<Real>::Sizes fixed_point_sizes(
      std::int64_t vectors) const {
    return {workload_.sets * vectors, partitions_ * plan_.cell_count(), points_.records().points,
            policy_.fixed_point_words};
  }

  [[nodiscard]] const Origin* origins() const { return points_.records().origins; }

  [[nodiscard]] std::int64_t paged_bytes() const {
    return origins() == nullptr || !spreads_from_pages(plan_.dimensions)
               ? 0
               : round_up<std::int64_t>(points_.records().paged * std::int64_t{sizeof(Complex)},
                                        256);
  }

  [[nodiscard]] SweepLaunch<Real> launch(std::int64_t vectors, const DeviceScope& scope) const {
    SweepLaunch<Real> result{{points_.records(), windows_, has_one_window_, vectors, 0},
                             points_.total(),
                             device_->hardware(),
                             scope.stream(),
                             policy_};
    if (const std::optional<CellRange>& part = points_.footprint())
      result.covered_share =
          static_cast<double>(part->count) / static_cast<double>(plan_.cell_count());
    if (!sorted_weights_.empty()) result.sweep.records.weights = sorted_weights_.data();
    if (policy_.has_two_fronts && !points_.scattered())
      result.sweep.second_front = divide_up(points_.records().item_count, 2U);
    // The cache holds the stretches of one vector's pages that are in use, and no more.
    if (origins() != nullptr) result.policy.shared_vectors = 1;
    return result;
  }

  /// For one vector of the only set.
  [[nodiscard]] SweepLaunch<Real> launch_on_copy(std::int64_t vector, const Pair<Real>* paged,
                                                 const DeviceScope& scope) const {
    SweepLaunch<Real> result = launch(1, scope);
    result.sweep.first_vector = vector;
    result.sweep.records.paged_copy = paged;
    return result;
  }

  Device* device_;
  GridPlan plan_;
  Windows<Real> windows_;
  bool has_one_window_;
  int partitions_;
  Interleaving interleaving_;
  GpuPolicy policy_;
  std::int64_t expected_vectors_ = 1;
  int expected_type_ = 0;
  Workload workload_{.points = -1};  ///< That the policy is for.
  SortedPoints<Real> points_;
  Buffer<Real> sorted_weights_;
  Buffer<Real> weights_;  ///< In the caller's order, for fixed point only.
};

}  // namespace

template <typename Real>
std::unique_ptr<Spreader<Real>> make_spreader(Device& device, const GridPlan& plan,
                                              const Windows<Real>& windows) {
  return std::make_unique<GpuSpreader<Real>>(device, plan, windows);
}

template <typename Real>
std::unique_ptr<Spreader<Real>> make_partition_spreader(Device& device, const GridPlan& plan,
                                                        const StackAxis& stack,
                                                        const Interleaving& values) {
  return std::make_unique<GpuSpreader<Real>>(device, plan, fit_windows<Real>(plan), stack, values);
}

template std::unique_ptr<Spreader<float>> make_partition_spreader(Device&, const GridPlan&,
                                                                  const StackAxis&,
                                                                  const Interleaving&);
template std::unique_ptr<Spreader<double>> make_partition_spreader(Device&, const GridPlan&,
                                                                   const StackAxis&,
                                                                   const Interleaving&);
template std::unique_ptr<Spreader<float>> make_spreader(Device&, const GridPlan&,
                                                        const Windows<float>&);
template std::unique_ptr<Spreader<double>> make_spreader(Device&, const GridPlan&,
                                                         const Windows<double>&);

}  // namespace nufft::cuda

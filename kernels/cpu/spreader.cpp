// Spreading and interpolation on the CPU's threads.
//
// The fine grid is cut into tiles that fit in a core's cache. A thread grids a tile's points into a
// buffer of its own, which has a margin for the windows that reach past the tile, and then adds the
// buffer to the grid. Buffers that overlap are added in an order that the points alone decide
// (tile_order.hpp). So there are no atomic additions, and the bits do not depend on the threads or
// their timing.

#include "backend/spreader.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "backend/stack.hpp"
#include "cpu/parallel.hpp"
#include "cpu/sorted_points.hpp"
#include "cpu/tile_kernels.hpp"
#include "cpu/tile_order.hpp"
#include "cpu/tile_transfer.hpp"
#include "plan/cost_model.hpp"

namespace nufft::cpu {
namespace {

template <typename Real>
class CpuSpreader final : public Spreader<Real> {
 public:
  using Complex = std::complex<Real>;

  /// `plan` has the axes of `grid` that have windows: all, but for that of a `stack`.
  CpuSpreader(Device& device, const GridPlan& grid, const GridPlan& plan,
              const Windows<Real>& windows, const StackAxis& stack = {})
      : device_(device),
        grid_(grid),
        plan_(plan),
        stack_(stack),
        layout_(cpu_cost_model.layout(grid, is_double)),
        kernels_(tile_kernels<Real>()),
        points_(device),
        column_table_(device) {
    std::copy_n(windows.begin(), plan.dimensions, setup_.windows.end() - plan.dimensions);
  }

  bool set_points(const Points& points) override {
    parts_.clear();
    footprint_.reset();
    setup_.tiling = choose_cpu_tiling(grid_, is_double, points.count, kernels_.vector_bytes);
    column_table_.upload(kernels_.tabulate_columns(setup_));
    setup_.column_table = column_table_.data();
    if (!points_.assign(points, plan_, tiling(), stack_)) return false;
    setup_.prefetches_values =
        !points_.has_buckets() && points.count * sizeof(Complex) > (256 << 10);
    parts_ = list_parts(tiling(), points.sets, [&](std::int64_t set, std::int64_t tile) {
      return points_.segments(set, tile);
    });
    footprint_ = find_footprint(tiling(), parts_);
    return true;
  }

  void set_weights(const Real* weights) override { points_.set_weights(weights); }

  std::int64_t prepare(std::int64_t vectors) override {
    if (points_.has_buckets()) vectors = 1;
    const int group = group_size(vectors);
    const std::int64_t items = divide_up<std::int64_t>(vectors, group) * std::ssize(parts_);
    return bucket_bytes() + counter_bytes(vectors) +
           worker_count(threads(vectors), items) * group * buffer_bytes();
  }

  [[nodiscard]] std::optional<CellRange> footprint() const override { return footprint_; }

  void spread_over(const std::optional<CellRange>& part, const Complex* values, Complex* grids,
                   std::int64_t vectors, std::byte* scratch) override {
    if (!points_.has_buckets()) return spread_tiles(part, values, grids, vectors, scratch);
    auto* buckets = reinterpret_cast<Complex*>(scratch);
    for (std::int64_t vector = 0; vector < vectors; ++vector) {
      points_.fill_buckets(values + vector * points_.points_per_set(), buckets);
      spread_tiles(part, buckets, grids + vector * layout_.grid_pitch, 1, scratch + bucket_bytes());
    }
  }

  void interpolate(const Complex* grids, Complex* values, std::int64_t vectors,
                   std::byte* scratch) override {
    if (!points_.has_buckets()) return interpolate_tiles(grids, values, vectors, scratch);
    auto* buckets = reinterpret_cast<Complex*>(scratch);
    for (std::int64_t vector = 0; vector < vectors; ++vector) {
      interpolate_tiles(grids + vector * layout_.grid_pitch, buckets, 1, scratch + bucket_bytes());
      points_.empty_buckets(buckets, values + vector * points_.points_per_set());
    }
  }

  [[nodiscard]] PointProbe<Real> probe(std::int64_t points) const override {
    points = std::min(points, points_.sets() * points_.points_per_set());
    PointProbe<Real> result{std::vector<std::int64_t>(points * plan_.dimensions),
                            std::vector<Real>(points * plan_.dimensions),
                            std::vector<Real>(points * plan_.dimensions * plan_.width)};
    std::unordered_map<std::int64_t, std::int64_t> wanted;
    for (std::int64_t point = 0; point < points; ++point)
      wanted[points_.bucket_place(point)] = point;
    for (const Part& part : parts_) {
      for (const Segment& segment : part.segments) {
        const SegmentView<Real> view = points_.view(segment);
        const std::int64_t origin = part.set * points_.points_per_set() + segment.origin;
        int point = 0;
        for (const Run* run = view.runs; point < view.count; ++run) {
          for (const int end = point + run->count(); point < end; ++point) {
            const auto found = wanted.find(origin + view.indices[point]);
            if (found != wanted.end())
              probe_point(part.tile, view, *run, point, found->second, result);
          }
        }
      }
    }
    return result;
  }

 private:
  static constexpr bool is_double = std::is_same_v<Real, double>;

  [[nodiscard]] const CpuTiling& tiling() const { return setup_.tiling; }

  [[nodiscard]] int threads(std::int64_t vectors) const {
    const double cycles = points_.points_per_set() * (tiling().cycles_per_point + 10) +
                          2.0 * static_cast<double>(grid_.cell_count());
    return threads_for(device_, cycles * static_cast<double>(points_.sets() * vectors) / 3e9);
  }

  /// As many as have their buffers in the cache together, and leave enough items for the threads.
  [[nodiscard]] int group_size(std::int64_t vectors) const {
    const int team = threads(vectors);
    const std::int64_t spare = team == 1 ? vectors : vectors * std::ssize(parts_) / (6 * team);
    const std::int64_t most =
        std::clamp<std::int64_t>(std::min(spare, group_bytes / buffer_bytes()), 1, max_group);
    return static_cast<int>(vectors < 2 ? 1 : divide_up(vectors, divide_up(vectors, most)));
  }

  // Scratch holds the buckets, the counters, and for each worker and vector a buffer with its
  // carry.
  [[nodiscard]] std::int64_t bucket_bytes() const {
    const std::int64_t values = points_.has_buckets() ? points_.points_per_set() + 16 : 0;
    return round_up<std::int64_t>(values * sizeof(Complex), 256);
  }
  [[nodiscard]] std::int64_t counter_bytes(std::int64_t vectors) const {
    return round_up<std::int64_t>(vectors * points_.sets() * tiling().tile_count() * sizeof(int),
                                  256);
  }
  [[nodiscard]] std::int64_t buffer_bytes() const {
    return round_up<std::int64_t>(2 * tiling().buffer_cells() * sizeof(Complex), 256);
  }

  /// Calls `work(part, the number of the first grid, group, buffers)` for each part of each group.
  template <typename Work>
  void for_each_part(std::int64_t vectors, std::byte* scratch, const Work& work) const {
    auto* buffers = reinterpret_cast<Complex*>(scratch + counter_bytes(vectors));
    const std::int64_t pitch = buffer_bytes() / sizeof(Complex);
    const std::int64_t parts = std::ssize(parts_);
    const std::int64_t size = group_size(vectors);
    for_each_item(threads(vectors), divide_up(vectors, size) * parts,
                  [&](int worker, std::int64_t item) {
                    const Part& part = parts_[item % parts];
                    const std::int64_t first = item / parts * size;
                    const VectorGroup group{static_cast<int>(std::min(size, vectors - first)),
                                            points_.points_per_set(), pitch};
                    work(part, part.set * vectors + first, group, buffers + worker * size * pitch);
                  });
  }

  /// The values from which a segment's indices count. A bucket is read ahead in order, since its
  /// points come in none; by loads, as some processors drop most of so long a burst of prefetches.
  template <typename Value>
  Value* values_of(const Segment& segment, Value* values, std::int64_t grid) const {
    if (points_.has_buckets()) {
      for (int point = 0; point < segment.count; point += 64 / sizeof(Complex)) {
        static_cast<void>(*reinterpret_cast<const volatile char*>(values + segment.first + point));
      }
    }
    return values + grid * points_.points_per_set() + segment.origin;
  }

  void spread_tiles(const std::optional<CellRange>& cells, const Complex* values, Complex* grids,
                    std::int64_t vectors, std::byte* scratch) const {
    std::memset(scratch, 0, counter_bytes(vectors));
    const bool takes_turns = threads(vectors) > 1;
    const auto work = [&](const Part& part, std::int64_t first, VectorGroup group,
                          Complex* buffers) {
      const TileTransfer<Real> transfer(tiling(), layout_, place_of_tile(tiling(), part.tile));
      int* counters = reinterpret_cast<int*>(scratch) + first * tiling().tile_count();
      if (!part.segments.empty()) {
        spread_part(part, values, first, group, buffers);
        if (takes_turns) await_turn(tiling(), part, counters);
      }
      for (int vector = 0; vector < group.count; ++vector) {
        Complex* grid = grids + (first + vector) * layout_.grid_pitch;
        if (part.segments.empty()) {
          if (!cells || reaches(tiling(), part.tile, *cells)) transfer.clear(grid);
        } else {
          transfer.deposit(buffers + vector * group.tile_pitch, grid, part.number == 0);
        }
      }
      if (takes_turns) end_turn(part, counters);
    };
    for_each_part(vectors, scratch, work);
  }

  void spread_part(const Part& part, const Complex* values, std::int64_t first, VectorGroup group,
                   Complex* buffers) const {
    const bool compensates =
        part.segments.size() > 2 || std::ranges::any_of(part.segments, &Segment::is_crowded);
    const std::int64_t cells = tiling().buffer_cells();
    for (int vector = 0; vector < group.count; ++vector) {
      std::memset(static_cast<void*>(buffers + vector * group.tile_pitch), 0,
                  (compensates ? 2 : 1) * cells * sizeof(Complex));
    }
    for (const Segment& segment : part.segments) {
      kernels_.spread(setup_, points_.view(segment), group, values_of(segment, values, first),
                      buffers, compensates ? buffers + cells : nullptr);
    }
  }

  void interpolate_tiles(const Complex* grids, Complex* values, std::int64_t vectors,
                         std::byte* scratch) const {
    const auto work = [&](const Part& part, std::int64_t first, VectorGroup group,
                          Complex* buffers) {
      if (part.segments.empty()) return;
      const TileTransfer<Real> transfer(tiling(), layout_, place_of_tile(tiling(), part.tile));
      for (int vector = 0; vector < group.count; ++vector) {
        transfer.fetch(grids + (first + vector) * layout_.grid_pitch,
                       buffers + vector * group.tile_pitch);
      }
      for (const Segment& segment : part.segments) {
        kernels_.interpolate(setup_, points_.view(segment), group, buffers,
                             values_of(segment, values, first));
      }
    };
    for_each_part(vectors, scratch, work);
  }

  void probe_point(std::int64_t tile, const SegmentView<Real>& view, Run run, int point,
                   std::int64_t index, PointProbe<Real>& result) const {
    const TilePlace place = place_of_tile(tiling(), tile);
    const int block[] = {0, run.place() / tiling().row_pitch, run.place() % tiling().row_pitch};
    std::int64_t at = index * plan_.dimensions;
    kernels_.probe(setup_, view, point, result.taps.data() + at * plan_.width);
    for (int axis = tiling().first_axis(); axis < max_dimensions; ++axis, ++at) {
      const Bits<Real> coordinate = view.coordinates[axis][point];
      result.cells[at] =
          place[axis] * tiling().axes[axis].edge + block[axis] + cell_of<Real>(coordinate);
      result.offsets[at] = window_offset<Real>(coordinate);
    }
  }

  Device& device_;
  GridPlan grid_;
  GridPlan plan_;
  StackAxis stack_;
  GridLayout layout_;
  TileKernels<Real> kernels_;
  TileSetup<Real> setup_;
  SortedPoints<Real> points_;
  Buffer<Real> column_table_;
  std::vector<Part> parts_;
  std::optional<CellRange> footprint_;
};

}  // namespace

template <typename Real>
std::unique_ptr<Spreader<Real>> make_spreader(Device& device, const GridPlan& plan,
                                              const Windows<Real>& windows) {
  return std::make_unique<CpuSpreader<Real>>(device, plan, plan, windows);
}

template <typename Real>
std::unique_ptr<Spreader<Real>> make_stack_spreader(Device& device, const StackDesign& design) {
  return std::make_unique<CpuSpreader<Real>>(device, design.whole.grid, design.partition,
                                             fit_windows<Real>(design.partition), design.axis);
}

template std::unique_ptr<Spreader<float>> make_spreader(Device&, const GridPlan&,
                                                        const Windows<float>&);
template std::unique_ptr<Spreader<double>> make_spreader(Device&, const GridPlan&,
                                                         const Windows<double>&);
template std::unique_ptr<Spreader<float>> make_stack_spreader(Device&, const StackDesign&);
template std::unique_ptr<Spreader<double>> make_stack_spreader(Device&, const StackDesign&);

}  // namespace nufft::cpu

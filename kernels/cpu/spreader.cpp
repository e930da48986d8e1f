// Threads grid tiles into buffers of their own. Buffers that overlap then reach the fine grid in an
// order that the points alone decide, so the bits do not depend on the threads or their timing.
#include "backend/spreader.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "cpu/parallel.hpp"
#include "cpu/sorted_points.hpp"
#include "cpu/tile_kernels.hpp"
#include "cpu/tile_transfer.hpp"
#include "plan/cost_model.hpp"

namespace nufft::cpu {
namespace {

/// A heavy tile is shared among this many threads at most: each is one more plain addition.
constexpr std::int64_t max_parts_per_tile = 16;

/// What one thread grids into one buffer: a tile, or a share of a heavy one.
struct Part {
  std::span<const Segment> segments;
  std::int64_t tile;
  std::int64_t set;
  int number;  ///< Among the parts of its tile.
  bool is_last;
};

/// See `TileSetup::column_table`. Interleaving a vector with itself works within 128 bits, and the
/// taps are placed so that the lower and upper results each hold successive cells.
template <typename Real>
std::vector<Real> tabulate_columns(const WindowPolynomial<Real>& window, const CpuTiling& tiling,
                                   int vector_bytes) {
  constexpr int half_group = 8 / sizeof(Real);
  const int lanes = vector_bytes / static_cast<int>(sizeof(Real));
  const int width = tiling.width;
  const TileAxis& axis = tiling.axes[CpuTiling::column_axis];
  std::vector<Real> table;
  for (int start = 0; start < axis.block; ++start) {
    for (int first = 0; first < axis.footprint; first += lanes) {
      for (int power = 0; power <= window_degree(width); ++power) {
        for (int lane = 0; lane < lanes; ++lane) {
          const int half = lane / half_group;
          const int tap =
              first + half % 2 * lanes / 2 + half / 2 * half_group + lane % half_group - start;
          const int mirror = width - 1 - tap;
          const bool is_odd = power % 2 != 0;
          const bool is_zero = tap < 0 || mirror < 0 || (is_odd && tap == mirror);
          const Real value = is_zero ? 0 : window.coefficients[power][std::min(tap, mirror)];
          table.push_back(is_odd && tap > mirror ? -value : value);
        }
      }
    }
  }
  return table;
}

template <typename Real>
class CpuSpreader final : public Spreader<Real> {
 public:
  using Complex = std::complex<Real>;

  CpuSpreader(Device& device, const GridPlan& plan, const Windows<Real>& windows)
      : device_(device),
        plan_(plan),
        layout_(cpu_cost_model.layout(plan, is_double)),
        kernels_(tile_kernels<Real>()),
        points_(device),
        column_table_(device) {
    std::copy_n(windows.begin(), plan.dimensions, setup_.windows.end() - plan.dimensions);
  }

  bool set_points(const Points& points) override {
    parts_.clear();
    setup_.tiling = choose_cpu_tiling(plan_, is_double, points.count, kernels_.vector_bytes);
    column_table_.upload(tabulate_columns(setup_.windows.back(), tiling(), kernels_.vector_bytes));
    setup_.column_table = column_table_.data();
    if (!points_.assign(points, plan_, tiling())) return false;
    list_parts();
    return true;
  }

  void set_weights(const Real* weights) override { points_.set_weights(weights); }

  std::int64_t prepare(std::int64_t vectors) override {
    return progress_bytes(vectors) +
           worker_count(threads(vectors), vectors * std::ssize(parts_)) * worker_bytes();
  }

  void spread(const Complex* values, Complex* grids, std::int64_t vectors,
              std::byte* scratch) override {
    auto* progress = reinterpret_cast<int*>(scratch);
    std::memset(progress, 0, progress_bytes(vectors));
    const bool is_shared = threads(vectors) > 1;
    for_each_part(vectors, scratch, [&](const Part& part, std::int64_t grid, Complex* buffer) {
      const TilePlace place = place_of_tile(tiling(), part.tile);
      const TileTransfer<Real> transfer(tiling(), layout_, place);
      int* grid_progress = progress + grid * tiling().tile_count();
      if (part.segments.empty()) {
        transfer.clear(grids + grid * layout_.grid_pitch);
      } else {
        spread_part(part, values + grid * points_.points_per_set(), buffer);
        if (is_shared) await_turn(part, place, grid_progress);
        transfer.deposit(buffer, grids + grid * layout_.grid_pitch, part.number == 0);
      }
      if (!is_shared) return;
      const std::atomic_ref<int> deposited(grid_progress[part.tile]);
      deposited.store(part.is_last ? tile_complete : part.number + 1);
      deposited.notify_all();
    });
  }

  void interpolate(const Complex* grids, Complex* values, std::int64_t vectors,
                   std::byte* scratch) override {
    for_each_part(vectors, scratch, [&](const Part& part, std::int64_t grid, Complex* buffer) {
      if (part.segments.empty()) return;
      const TileTransfer<Real> transfer(tiling(), layout_, place_of_tile(tiling(), part.tile));
      transfer.fetch(grids + grid * layout_.grid_pitch, buffer);
      for (const Segment& segment : part.segments) {
        kernels_.interpolate(setup_, points_.view(segment), buffer,
                             values + grid * points_.points_per_set() + segment.origin);
      }
    });
  }

  [[nodiscard]] PointProbe<Real> probe(std::int64_t points) const override {
    points = std::min(points, points_.sets() * points_.points_per_set());
    PointProbe<Real> result{std::vector<std::int64_t>(points * plan_.dimensions),
                            std::vector<Real>(points * plan_.dimensions),
                            std::vector<Real>(points * plan_.dimensions * plan_.width)};
    for (const Part& part : parts_) {
      for (const Segment& segment : part.segments) {
        const SegmentView<Real> view = points_.view(segment);
        const std::int64_t origin = part.set * points_.points_per_set() + segment.origin;
        for (int point = 0; point < view.count; ++point) {
          const std::int64_t index = origin + static_cast<std::int64_t>(view.indices[point]);
          if (index < points) probe_point(part.tile, view, point, index, result);
        }
      }
    }
    return result;
  }

 private:
  static constexpr bool is_double = std::is_same_v<Real, double>;
  static constexpr int tile_complete = max_parts_per_tile;

  [[nodiscard]] const CpuTiling& tiling() const { return setup_.tiling; }

  [[nodiscard]] int threads(std::int64_t vectors) const {
    const double cycles = points_.points_per_set() * (tiling().cycles_per_point + 10) +
                          2.0 * static_cast<double>(plan_.cell_count());
    return threads_for(device_, cycles * static_cast<double>(points_.sets() * vectors) / 3e9);
  }
  /// For each tile of each grid, how many of its parts have reached the grid.
  [[nodiscard]] std::int64_t progress_bytes(std::int64_t vectors) const {
    return round_up<std::int64_t>(vectors * points_.sets() * tiling().tile_count() * 4, 256);
  }
  [[nodiscard]] std::int64_t worker_bytes() const {
    return round_up<std::int64_t>(2 * tiling().buffer_cells() * sizeof(Complex), 256);
  }

  /// Set by set, colour by colour. Within a colour every tile's first part comes before any second
  /// one, so that threads seldom wait for each other.
  void list_parts() {
    std::array<std::vector<std::int64_t>, 1 << max_dimensions> colours;
    for (std::int64_t tile = 0; tile < tiling().tile_count(); ++tile) {
      colours[colour_of_tile(place_of_tile(tiling(), tile))].push_back(tile);
    }
    for (std::int64_t set = 0; set < points_.sets(); ++set) {
      for (std::vector<std::int64_t> tiles : colours) {
        for (int number = 0; !tiles.empty(); ++number) {
          std::size_t unfinished = 0;
          for (const std::int64_t tile : tiles) {
            parts_.push_back(make_part(set, tile, number));
            if (!parts_.back().is_last) tiles[unfinished++] = tile;
          }
          tiles.resize(unfinished);
        }
      }
    }
  }

  [[nodiscard]] Part make_part(std::int64_t set, std::int64_t tile, int number) const {
    const std::span<const Segment> all = points_.segments(set, tile);
    const std::int64_t parts = std::clamp<std::int64_t>(std::ssize(all), 1, max_parts_per_tile);
    const std::int64_t first = std::ssize(all) * number / parts;
    const std::int64_t end = std::ssize(all) * (number + 1) / parts;
    return {all.subspan(first, end - first), tile, set, number, number + 1 == parts};
  }

  /// Calls `work(part, the number of its grid, a buffer)` for each part of each vector.
  template <typename Work>
  void for_each_part(std::int64_t vectors, std::byte* scratch, const Work& work) const {
    std::byte* buffers = scratch + progress_bytes(vectors);
    const std::int64_t buffer_bytes = worker_bytes();
    const std::int64_t parts = std::ssize(parts_);
    for_each_item(threads(vectors), vectors * parts, [&](int worker, std::int64_t item) {
      const Part& part = parts_[item % parts];
      work(part, part.set * vectors + item / parts,
           reinterpret_cast<Complex*>(buffers + worker * buffer_bytes));
    });
  }

  void spread_part(const Part& part, const Complex* values, Complex* buffer) const {
    const bool compensates =
        part.segments.size() > 2 || std::ranges::any_of(part.segments, &Segment::is_crowded);
    const std::int64_t cells = tiling().buffer_cells();
    std::memset(static_cast<void*>(buffer), 0, (compensates ? 2 : 1) * cells * sizeof(Complex));
    for (const Segment& segment : part.segments) {
      kernels_.spread(setup_, points_.view(segment), values + segment.origin, buffer,
                      compensates ? buffer + cells : nullptr);
    }
  }

  static void await(int& progress, int wanted) {
    const std::atomic_ref<int> deposited(progress);
    for (int seen = deposited.load(); seen < wanted; seen = deposited.load()) deposited.wait(seen);
  }

  /// Waits for the part before this one, or else for the neighbouring tiles of lower colours.
  void await_turn(const Part& part, const TilePlace& place, int* progress) const {
    if (part.number > 0) return await(progress[part.tile], part.number);
    const int colour = colour_of_tile(place);
    int neighbours = 1;
    for (int axis = 0; axis < plan_.dimensions; ++axis) neighbours *= 3;
    for (int neighbour = 0; neighbour < neighbours; ++neighbour) {
      TilePlace other = place;
      std::int64_t tile = 0;
      for (int axis = tiling().first_axis(), steps = neighbour; axis < max_dimensions; ++axis) {
        const std::int64_t tiles = tiling().axes[axis].tiles;
        other[axis] = (place[axis] + tiles + steps % 3 - 1) % tiles;
        tile = tile * tiles + other[axis];
        steps /= 3;
      }
      if (colour_of_tile(other) < colour) await(progress[tile], tile_complete);
    }
  }

  void probe_point(std::int64_t tile, const SegmentView<Real>& view, int point, std::int64_t index,
                   PointProbe<Real>& result) const {
    const TilePlace place = place_of_tile(tiling(), tile);
    std::int64_t at = index * plan_.dimensions;
    kernels_.probe(setup_, view, point, result.taps.data() + at * plan_.width);
    for (int number = tiling().first_axis(); number < max_dimensions; ++number, ++at) {
      const TileAxis& axis = tiling().axes[number];
      const Bits<Real> packed = view.coordinates[number][point];
      const auto code = static_cast<int>(packed >> fraction_bits<Real>);
      result.cells[at] = place[number] * axis.edge + (code >> axis.shift) * axis.block +
                         (code & ((1 << axis.shift) - 1));
      result.offsets[at] = window_offset<Real>(packed);
    }
  }

  Device& device_;
  GridPlan plan_;
  GridLayout layout_;
  TileKernels<Real> kernels_;
  TileSetup<Real> setup_;
  SortedPoints<Real> points_;
  Buffer<Real> column_table_;
  std::vector<Part> parts_;
};

}  // namespace

template <typename Real>
std::unique_ptr<Spreader<Real>> make_spreader(Device& device, const GridPlan& plan,
                                              const Windows<Real>& windows) {
  return std::make_unique<CpuSpreader<Real>>(device, plan, windows);
}

template std::unique_ptr<Spreader<float>> make_spreader(Device&, const GridPlan&,
                                                        const Windows<float>&);
template std::unique_ptr<Spreader<double>> make_spreader(Device&, const GridPlan&,
                                                         const Windows<double>&);

}  // namespace nufft::cpu

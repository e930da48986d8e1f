// Chooses the CPU's tiles, and the shape of the cells that a kernel holds in registers. A larger
// shape lets more points share its loads and stores, but each point then multiplies more zeros, so
// the choice follows the density of the points.

#include "plan/cpu_tiling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace nufft {
namespace {

constexpr int plane_axis = CpuTiling::plane_axis;
constexpr int row_axis = CpuTiling::row_axis;
constexpr int column_axis = CpuTiling::column_axis;

std::span<const RegisterShape> shapes_for(int vector_bytes) {
  if (vector_bytes == 64) return register_shapes<64>;
  if (vector_bytes == 32) return register_shapes<32>;
  return register_shapes<16>;
}

void set_footprint(TileAxis& axis, int footprint) {
  axis.footprint = footprint;
  axis.block = std::min(footprint - axis.halo, max_block);
}

/// A larger footprint costs each point more arithmetic, but lets more points share one visit to
/// memory. The cycle counts are those of a core with two FMA units.
double estimate_cycles(const CpuTiling& tiling, int cells_per_vector, double points_per_cell) {
  const auto [rows, vectors] = tiling.shape;
  const TileAxis& across = tiling.axes[row_axis];
  const TileAxis& along = tiling.axes[column_axis];
  const int row_vectors = along.footprint / cells_per_vector;
  const int passes = (across.footprint / rows) * (row_vectors / vectors);
  const int planes = tiling.axes[plane_axis].footprint;
  const bool is_3d = tiling.dimensions == 3;

  const int together = tiling.visit_planes;
  const int operations = together * (rows * vectors + (is_3d ? vectors : 0));
  const int loads = rows + vectors + tiling.dimensions;
  const double arithmetic = planes * passes * (0.5 * std::max(operations, loads) + 0.5) / together;
  const double per_block = std::max(points_per_cell * across.block * along.block, 1e-6);
  const double visits = -std::expm1(-planes * per_block) / per_block;
  const double cycles_per_store = (is_3d ? 1.0 : 0.6) * (cells_per_vector > 1 ? 2.5 : 1.5);
  const double memory =
      visits * (passes * rows * vectors * cycles_per_store + (8.0 * passes + 16) / together);
  const double terms = window_degree(tiling.width) + 2;
  const double windows = 0.5 * terms * divide_up(row_vectors, 2) + row_vectors +
                         (tiling.dimensions - 1) * terms * tiling.width / (8.0 * cells_per_vector);
  return arithmetic + memory + windows;
}

CpuTiling cheapest_blocks(CpuTiling tiling, bool is_double, double points_per_cell,
                          int vector_bytes) {
  const int cells_per_vector = vector_bytes / (is_double ? 16 : 8);
  const int widest = is_double ? max_width<double> : max_width<float>;
  CpuTiling best = tiling;
  best.cycles_per_point = std::numeric_limits<double>::infinity();
  for (const RegisterShape shape : shapes_for(vector_bytes)) {
    if ((shape.rows == 1) != (tiling.dimensions == 1)) continue;
    if (!shape_suits(shape, cells_per_vector, widest)) continue;
    tiling.shape = shape;
    if (tiling.dimensions == 3) {
      tiling.visit_planes = planes_at_once(shape, vector_bytes);
      tiling.axes[plane_axis].footprint = tiling.width + tiling.visit_planes - 1;
    }
    const int step = shape.vectors * cells_per_vector;
    const int least_rows = round_up(tiling.axes[row_axis].halo + 1, shape.rows);
    const int least_columns = round_up(tiling.width, step);
    for (const int rows : {least_rows, least_rows + (shape.rows > 1 ? shape.rows : 0)}) {
      for (const int columns : {least_columns, least_columns + step}) {
        if (std::max(rows, columns) > max_footprint) continue;
        set_footprint(tiling.axes[row_axis], rows);
        set_footprint(tiling.axes[column_axis], columns);
        tiling.cycles_per_point = estimate_cycles(tiling, cells_per_vector, points_per_cell);
        if (tiling.cycles_per_point < best.cycles_per_point) best = tiling;
      }
    }
  }
  return best;
}

/// A point then costs a term for each power, and a cell one for each power and pair of taps. Fitted
/// to the densities at which the two ways break even on a Zen 4 EPYC, with AVX-512 and AVX2.
void use_cell_polynomials(CpuTiling& tiling, int cells_per_vector, double points_per_cell) {
  const double terms = window_degree(tiling.width) + 1;
  const double cell_cycles = (0.25 * terms + 1) * tiling.width / cells_per_vector;
  const auto with_points = [&](double cycles) {
    return 0.6 * terms + 3 + cycles / std::max(points_per_cell, 1e-6);
  };
  const double interpolating = with_points(0.7 * cell_cycles);
  const double spreading = with_points(1.5 * cell_cycles + terms);
  const double by_blocks = tiling.cycles_per_point;
  constexpr double staging_values = 1.5;  // Only spreading by blocks copies them first.
  tiling.interpolates_by_cells = interpolating < by_blocks;
  tiling.spreads_by_cells = spreading < by_blocks + staging_values;
  tiling.cycles_per_point =
      (std::min(interpolating, by_blocks) + std::min(spreading, by_blocks)) / 2;
}

/// The edge nearest to `wanted`, and at most `longest`, that gives an even number of tiles, none
/// shorter than the halo.
void cut_into_tiles(TileAxis& axis, int wanted, int longest) {
  wanted = static_cast<int>(std::min<std::int64_t>(std::min(wanted, longest), axis.cells / 2));
  for (int distance = 0; distance <= longest; ++distance) {
    for (const int edge : {wanted - distance, wanted + distance}) {
      if (edge < axis.halo || edge > longest) continue;
      const std::int64_t tiles = divide_up<std::int64_t>(axis.cells, edge);
      if (tiles % 2 != 0 || axis.cells - (tiles - 1) * edge < axis.halo) continue;
      axis.tiles = tiles;
      axis.edge = edge;
      return;
    }
  }
  throw std::logic_error("an axis of the fine grid cannot be cut into tiles");
}

/// Tiles that stay in a core's second-level cache, and are enough to share among threads. In 3D,
/// long sweeps through the planes and long rows pay more than many rows do.
int wanted_edge(const CpuTiling& tiling, int axis) {
  struct Rule {
    std::int64_t tiles, shortest, longest;
  };
  const Rule rule = tiling.dimensions == 1   ? Rule{192, 256, 4096}
                    : tiling.dimensions == 2 ? Rule{12, 32, 96}
                    : axis == row_axis       ? Rule{10, 16, 24}
                                             : Rule{4, 16, 50};
  const std::int64_t cells = tiling.axes[axis].cells;
  const std::int64_t edge = std::clamp(divide_up(cells, rule.tiles), rule.shortest, rule.longest);
  return static_cast<int>(divide_up(cells, 2 * divide_up(cells, 2 * edge)));
}

}  // namespace

bool is_worth_bucketing(const CpuTiling& tiling, bool is_double, std::int64_t points,
                        std::int64_t sets) {
  constexpr std::int64_t cached_bytes = 8 << 20;
  constexpr std::int64_t most_tiles = 8192;
  const double tiles = static_cast<double>(tiling.axes[0].tiles) *
                       static_cast<double>(tiling.axes[1].tiles * tiling.axes[2].tiles);
  return sets == 1 && points > cached_bytes / (is_double ? 16 : 8) && tiles <= most_tiles;
}

CpuTiling choose_cpu_tiling(const GridPlan& plan, bool is_double, std::int64_t points,
                            int vector_bytes) {
  CpuTiling tiling{.dimensions = plan.is_stack() ? 2 : plan.dimensions, .width = plan.width};
  double cells = 1;
  for (int index = 0; index < plan.dimensions; ++index) {
    const int axis = max_dimensions - plan.dimensions + index;
    tiling.axes[axis].cells = plan.axes[index].cells;
    cells *= static_cast<double>(plan.axes[index].cells);
    if (axis < tiling.first_axis()) {
      tiling.axes[axis].tiles = plan.axes[index].cells;
    } else {
      tiling.axes[axis].halo = plan.width - 1;
      tiling.axes[axis].footprint = plan.width;
    }
  }
  const double density = static_cast<double>(points) / cells;
  tiling = cheapest_blocks(tiling, is_double, density, vector_bytes);
  if (plan.dimensions == 1)
    use_cell_polynomials(tiling, vector_bytes / (is_double ? 16 : 8), density);

  for (int index = tiling.first_axis(); index < max_dimensions; ++index) {
    TileAxis& axis = tiling.axes[index];
    const int longest = tiling.dimensions == 1 ? 1 << 14 : max_tile_planes;
    cut_into_tiles(axis, round_up(wanted_edge(tiling, index), axis.block), longest);
  }

  // Odd numbers of cache lines, so that rows and planes fall into different cache sets.
  const int line = is_double ? 4 : 8;
  tiling.row_pitch = (divide_up(tiling.axes[column_axis].extent(), line) | 1) * line;
  tiling.plane_pitch = (tiling.axes[row_axis].extent() | 1) * tiling.row_pitch;
  return tiling;
}

}  // namespace nufft

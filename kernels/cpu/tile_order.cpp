// The order in which tiles are added to the fine grid.
//
// Tiles are coloured like a chessboard in each dimension, so two of one colour never overlap. A
// tile waits only for its neighbours of lower colours, and not for the whole colour. Each cell
// therefore receives its sums in the same order on every run, while threads seldom stand idle.

#include "cpu/tile_order.hpp"

#include <algorithm>
#include <atomic>

#include "plan/cpu_fft.hpp"

namespace nufft::cpu {
namespace {

/// A heavy tile is shared among this many threads at most: each is one more plain addition.
constexpr int max_parts_per_tile = 16;

int colour_of(const TilePlace& place) {
  return static_cast<int>((place[0] & 1) << 2 | (place[1] & 1) << 1 | (place[2] & 1));
}

Part make_part(std::span<const Segment> all, std::int64_t set, std::int64_t tile, int number) {
  const std::int64_t parts = std::clamp<std::int64_t>(std::ssize(all), 1, max_parts_per_tile);
  const std::int64_t first = std::ssize(all) * number / parts;
  const std::int64_t end = std::ssize(all) * (number + 1) / parts;
  return {all.subspan(first, end - first), tile, set, number, number + 1 == parts};
}

void await(int& counter, int wanted) {
  const std::atomic_ref<int> parts(counter);
  for (int seen = parts.load(); seen < wanted; seen = parts.load()) parts.wait(seen);
}

}  // namespace

TilePlace place_of_tile(const CpuTiling& tiling, std::int64_t tile) {
  const std::int64_t row = tile / tiling.axes[2].tiles;
  return {row / tiling.axes[1].tiles, row % tiling.axes[1].tiles, tile % tiling.axes[2].tiles};
}

std::vector<Part> list_parts(
    const CpuTiling& tiling, std::int64_t sets,
    const std::function<std::span<const Segment>(std::int64_t, std::int64_t)>& segments) {
  std::array<std::vector<std::int64_t>, 1 << max_dimensions> colours;
  for (std::int64_t tile = 0; tile < tiling.tile_count(); ++tile) {
    colours[colour_of(place_of_tile(tiling, tile))].push_back(tile);
  }
  std::vector<Part> parts;
  for (std::int64_t set = 0; set < sets; ++set) {
    for (std::vector<std::int64_t> tiles : colours) {
      // Every tile's first part comes before any second one, so that threads seldom wait.
      for (int number = 0; !tiles.empty(); ++number) {
        std::size_t unfinished = 0;
        for (const std::int64_t tile : tiles) {
          parts.push_back(make_part(segments(set, tile), set, tile, number));
          if (!parts.back().is_last) tiles[unfinished++] = tile;
        }
        tiles.resize(unfinished);
      }
    }
  }
  return parts;
}

std::optional<CellRange> find_footprint(const CpuTiling& tiling, std::span<const Part> parts) {
  const TileAxis& axis = tiling.axes[CpuTiling::column_axis];
  if (tiling.dimensions > 1 || axis.cells <= longest_cached_line) return std::nullopt;
  std::vector<std::int64_t> occupied;
  for (const Part& part : parts) {
    if (!part.segments.empty()) occupied.push_back(part.tile * axis.edge);
  }
  if (occupied.empty()) return std::nullopt;
  std::ranges::sort(occupied);
  // It starts after the longest gap.
  CellRange range{occupied.front(), occupied.back() - occupied.front()};
  for (std::size_t index = 1; index < occupied.size(); ++index) {
    const std::int64_t count = occupied[index - 1] + axis.cells - occupied[index];
    if (count < range.count) range = {occupied[index], count};
  }
  range.count += axis.extent();
  return is_worth_confining(range, axis.cells) ? std::optional(range) : std::nullopt;
}

bool reaches(const CpuTiling& tiling, std::int64_t tile, const CellRange& footprint) {
  const TileAxis& axis = tiling.axes[CpuTiling::column_axis];
  const std::int64_t start = (tile * axis.edge + axis.cells - footprint.first) % axis.cells;
  return start < footprint.count || start + axis.edge + axis.halo > axis.cells;
}

void await_turn(const CpuTiling& tiling, const Part& part, int* counters) {
  if (part.number > 0) return await(counters[part.tile], part.number);
  const TilePlace place = place_of_tile(tiling, part.tile);
  int neighbours = 1;
  for (int axis = 0; axis < tiling.dimensions; ++axis) neighbours *= 3;
  for (int neighbour = 0; neighbour < neighbours; ++neighbour) {
    TilePlace other = place;
    for (int axis = tiling.first_axis(), steps = neighbour; axis < max_dimensions; ++axis) {
      const std::int64_t tiles = tiling.axes[axis].tiles;
      other[axis] = (place[axis] + tiles + steps % 3 - 1) % tiles;
      steps /= 3;
    }
    const std::int64_t tile =
        (other[0] * tiling.axes[1].tiles + other[1]) * tiling.axes[2].tiles + other[2];
    if (colour_of(other) < colour_of(place)) await(counters[tile], max_parts_per_tile);
  }
}

void end_turn(const Part& part, int* counters) {
  const std::atomic_ref<int> parts(counters[part.tile]);
  parts.store(part.is_last ? max_parts_per_tile : part.number + 1);
  parts.notify_all();
}

}  // namespace nufft::cpu

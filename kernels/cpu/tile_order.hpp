#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "cpu/segment.hpp"
#include "plan/cpu_tiling.hpp"

namespace nufft::cpu {

/// A tile's number on each axis.
using TilePlace = std::array<std::int64_t, max_dimensions>;
TilePlace place_of_tile(const CpuTiling& tiling, std::int64_t tile);

/// What one thread grids into one buffer: a tile, or a share of a heavy one.
struct Part {
  std::span<const Segment> segments;
  std::int64_t tile;
  std::int64_t set;
  int number;  ///< Among the parts of its tile.
  bool is_last;
};

/// All parts, in the order in which they reach the fine grids: set by set, and colour by colour.
/// A tile's colour is the parity of its place, so tiles of one colour never overlap.
std::vector<Part> list_parts(
    const CpuTiling& tiling, std::int64_t sets,
    const std::function<std::span<const Segment>(std::int64_t set, std::int64_t tile)>& segments);

/// On a long 1D grid, the tiles that hold points and those that their buffers reach into, where
/// that leaves out enough.
std::optional<CellRange> find_footprint(const CpuTiling& tiling, std::span<const Part> parts);
/// Whether a tile of a 1D grid, or its halo, has cells in the footprint.
bool reaches(const CpuTiling& tiling, std::int64_t tile, const CellRange& footprint);

// Threads keep to the order of the parts, where those overlap, through one counter for each tile of
// a grid. The counters start at zero.

/// Waits for the part before this one, or else for the neighbouring tiles of lower colours.
void await_turn(const CpuTiling& tiling, const Part& part, int* counters);
void end_turn(const Part& part, int* counters);

}  // namespace nufft::cpu

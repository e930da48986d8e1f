#include "cpu/radio/run_index.hpp"

#include <algorithm>
#include <array>

#include "cpu/parallel.hpp"

namespace nufft::cpu {

/// Calls `visit(tile, run)` for the samples from `first` to before `end`.
template <typename Real, typename Visit>
void RunIndex::for_each_run(const RunSetup<Real>& setup, const RunKernels<Real>& kernels,
                            std::int64_t first, std::int64_t end, const Visit& visit) const {
  if (first >= end) return;
  const radio::Samples<Real>& samples = setup.samples;
  std::array<ChannelRun, RunPlaces::capacity> room;
  RunPlaces places;
  auto row = static_cast<std::uint32_t>(first / samples.channels);
  auto channel = static_cast<std::uint32_t>(first % samples.channels);
  for (auto sample = static_cast<std::uint32_t>(first); sample < end;) {
    std::size_t listed = 0;
    for (auto left = std::min<std::int64_t>(end - sample, RunPlaces::capacity); left > 0;) {
      const auto count = static_cast<std::uint16_t>(
          std::min<std::int64_t>({left, samples.channels - channel, ChannelRun::most_channels}));
      room[listed++] = {row << setup.channel_bits | channel, count, 0};
      left -= count;
      channel += count;
      if (channel == samples.channels) channel = 0;
      if (channel == 0) ++row;
    }
    const std::span stretches(room.data(), listed);
    kernels.locate(setup, stretches, places);
    int place = 0;
    for (const ChannelRun& stretch : stretches) {
      const auto key_at = [&](int at) -> std::int64_t {
        if (samples.is_dropped(sample + at)) return -1;
        const std::int64_t tile =
            std::min(places.cells[0][at] / tile_edge, tiles_[0] - 1) * tiles_[1] +
            std::min(places.cells[1][at] / tile_edge, tiles_[1] - 1);
        return tile << 16 | samples.slab_of_plane(places.first_planes[at]);
      };
      for (const int origin = place; place < origin + stretch.count;) {
        const int start = place;
        const std::int64_t key = key_at(place++);
        while (place < origin + stretch.count && key_at(place) == key) ++place;
        if (key < 0) continue;
        visit(key >> 16, ChannelRun{stretch.start + (start - origin),
                                    static_cast<std::uint16_t>(place - start),
                                    static_cast<std::uint16_t>(key)});
      }
    }
    sample += places.count;
  }
}

/// A counting sort, which finds the runs twice rather than keep a second list of them. Parts begin
/// where a single pass would begin a new stretch, so the runs do not depend on the threads.
template <typename Real>
void RunIndex::assign(const RunSetup<Real>& setup, const RunKernels<Real>& kernels) {
  for (const int axis : {0, 1}) tiles_[axis] = setup.cells[axis] / tile_edge;
  const std::int64_t tiles = std::int64_t{tiles_[0]} * tiles_[1];
  const std::int64_t samples = setup.samples.count();
  const int parts = std::min(threads_for(device_, 4e-9 * static_cast<double>(samples)), most_parts);
  const std::int64_t length =
      round_up<std::int64_t>(divide_up<std::int64_t>(samples, parts), RunPlaces::capacity);
  std::vector<std::uint32_t> next(parts * tiles);
  const auto pass = [&](const auto& visit) {
    for_each_item(parts, parts, [&](int, std::int64_t part) {
      for_each_run(setup, kernels, part * length, std::min(samples, (part + 1) * length),
                   [&](std::int64_t tile, const ChannelRun& run) {
                     visit(next[part * tiles + tile]++, run);
                   });
    });
  };
  pass([](std::uint32_t /*place*/, const ChannelRun& /*run*/) {});
  tile_starts_.assign(tiles + 1, 0);
  std::uint32_t total = 0;
  for (std::int64_t tile = 0; tile < tiles; ++tile) {
    for (int part = 0; part < parts; ++part) {
      const std::uint32_t count = next[part * tiles + tile];
      next[part * tiles + tile] = total;
      total += count;
    }
    tile_starts_[tile + 1] = total;
  }
  runs_.resize(total);
  pass([&](std::uint32_t place, const ChannelRun& run) { runs_.data()[place] = run; });
  sort_by_slab(setup.samples.slabs());
}

void RunIndex::sort_by_slab(int slabs) {
  const std::int64_t tiles = std::ssize(tile_starts_) - 1;
  is_slab_used_.assign(slabs, false);
  for (const ChannelRun& run : runs_.span()) {
    if (!is_slab_used_.at(run.slab)) is_slab_used_[run.slab] = true;
  }
  if (slabs == 1) return;
  constexpr std::int64_t tiles_per_item = 4;
  for_each_item(
      threads_for(device_, 2e-8 * static_cast<double>(runs_.size())),
      divide_up(tiles, tiles_per_item), [&](int, std::int64_t item) {
        for (std::int64_t tile = item * tiles_per_item;
             tile < std::min(tiles, (item + 1) * tiles_per_item); ++tile) {
          std::sort(runs_.data() + tile_starts_[tile], runs_.data() + tile_starts_[tile + 1],
                    [](const ChannelRun& one, const ChannelRun& other) {
                      return std::pair(one.slab, one.start) < std::pair(other.slab, other.start);
                    });
        }
      });
}

std::span<const ChannelRun> RunIndex::runs(int tile_row, int tile_column,
                                           const radio::SlabRange& slabs) const {
  const std::int64_t tile = std::int64_t{tile_row} * tiles_[1] + tile_column;
  const std::span all(runs_.data() + tile_starts_[tile], runs_.data() + tile_starts_[tile + 1]);
  const auto slab_of = [](const ChannelRun& run) { return int{run.slab}; };
  return {std::ranges::lower_bound(all, slabs.first, {}, slab_of),
          std::ranges::lower_bound(all, slabs.end, {}, slab_of)};
}

bool RunIndex::has_any(const radio::SlabRange& slabs) const {
  const auto end = is_slab_used_.begin() + slabs.end;
  return std::find(is_slab_used_.begin() + slabs.first, end, true) != end;
}

template void RunIndex::assign(const RunSetup<float>&, const RunKernels<float>&);
template void RunIndex::assign(const RunSetup<double>&, const RunKernels<double>&);

}  // namespace nufft::cpu

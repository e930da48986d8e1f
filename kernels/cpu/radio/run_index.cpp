#include "cpu/radio/run_index.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "cpu/parallel.hpp"
#include "nufft/errors.hpp"

namespace nufft::cpu {

/// For the samples from `first` to before `end`.
template <typename Real>
void RunIndex::find_runs(const RunSetup<Real>& setup, const RunKernels<Real>& kernels,
                         std::int64_t first, std::int64_t end, std::vector<TiledRun>& found) const {
  const radio::Samples<Real>& samples = setup.samples;
  std::vector<ChannelRun> stretches;
  RunPlaces places;
  auto row = static_cast<std::uint32_t>(first / samples.channels);
  auto channel = static_cast<std::uint32_t>(first % samples.channels);
  for (auto sample = static_cast<std::uint32_t>(first); sample < end;) {
    stretches.clear();
    for (auto left = std::min<std::int64_t>(end - sample, RunPlaces::capacity); left > 0;) {
      const auto count = static_cast<std::uint16_t>(
          std::min<std::int64_t>({left, samples.channels - channel, ChannelRun::most_channels}));
      stretches.push_back({row, channel, count, 0});
      left -= count;
      channel += count;
      if (channel == samples.channels) channel = 0;
      if (channel == 0) ++row;
    }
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
        found.push_back(
            {static_cast<std::uint32_t>(key >> 16),
             {stretch.row, stretch.channel + (start - origin),
              static_cast<std::uint16_t>(place - start), static_cast<std::uint16_t>(key)}});
      }
    }
    sample += places.count;
  }
  found.shrink_to_fit();
}

template <typename Real>
void RunIndex::assign(const RunSetup<Real>& setup, const RunKernels<Real>& kernels) {
  constexpr std::int64_t chunk_samples = 1 << 17;
  for (const int axis : {0, 1}) tiles_[axis] = setup.cells[axis] / tile_edge;
  const std::int64_t samples = setup.samples.count();
  std::vector<std::vector<TiledRun>> chunks(divide_up(samples, chunk_samples));
  std::atomic<bool> is_short = false;
  for_each_item(device_.hardware().threads, std::ssize(chunks), [&](int, std::int64_t chunk) {
    try {
      find_runs(setup, kernels, chunk * chunk_samples,
                std::min(samples, (chunk + 1) * chunk_samples), chunks[chunk]);
    } catch (const std::bad_alloc&) {
      is_short = true;
    }
  });
  if (is_short) throw ResourceError("there is too little memory to sort the visibilities");
  sort(chunks, setup.samples.slabs());
}

void RunIndex::sort(std::vector<std::vector<TiledRun>>& chunks, int slabs) {
  const std::int64_t tiles = std::int64_t{tiles_[0]} * tiles_[1];
  tile_starts_.assign(tiles + 1, 0);
  is_slab_used_.assign(slabs, false);
  for (const auto& chunk : chunks) {
    for (const auto& [tile, run] : chunk) {
      ++tile_starts_[tile + 1];
      if (!is_slab_used_.at(run.slab)) is_slab_used_[run.slab] = true;
    }
  }
  std::partial_sum(tile_starts_.begin(), tile_starts_.end(), tile_starts_.begin());
  runs_.resize(tile_starts_.back());
  std::vector<std::int64_t> next = tile_starts_;
  for (auto& chunk : chunks) {
    for (const auto& [tile, run] : chunk) runs_.data()[next[tile]++] = run;
    chunk = std::vector<TiledRun>();
  }
  if (slabs == 1) return;
  constexpr std::int64_t tiles_per_item = 4;
  for_each_item(
      threads_for(device_, 2e-8 * static_cast<double>(runs_.size())),
      divide_up(tiles, tiles_per_item), [&](int, std::int64_t item) {
        for (std::int64_t tile = item * tiles_per_item;
             tile < std::min(tiles, (item + 1) * tiles_per_item); ++tile) {
          std::stable_sort(
              runs_.data() + tile_starts_[tile], runs_.data() + tile_starts_[tile + 1],
              [](const ChannelRun& one, const ChannelRun& other) { return one.slab < other.slab; });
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

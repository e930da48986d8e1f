#include "plan/gpu_buckets.hpp"

#include <algorithm>
#include <bit>

#include "core/sizes.hpp"

namespace nufft {

std::optional<Ranges> choose_ranges(const Tiling& tiling, std::int64_t steps, int step_keys,
                                    std::int64_t points, bool is_double, const Hardware& hardware) {
  const int shared_bytes = hardware.shared_bytes - 1024;  // The scan takes a little.
  if (points > 1 << (32 - least_tag_bits) || steps > 8 * points || shared_bytes < dealing_bytes)
    return std::nullopt;
  // A block keeps a word for each point. At first that room holds a counter for each possible key.
  const int word_bytes = is_double ? 8 : 4;
  // What that leaves of an H100's memory is L1 cache, which only many points are better without.
  const int most_bytes =
      points > 100000 * std::int64_t{hardware.multiprocessors} ? 224 << 10 : 192 << 10;
  const int bucket_points =
      std::min(std::min(shared_bytes, most_bytes) / word_bytes, most_bucket_points(is_double));
  const int bucket_keys = bucket_points * word_bytes / 4 - 4;
  // A bucket may start and end within a column.
  const int tag_bits = points > 1 << (32 - most_tag_bits) ? least_tag_bits : most_tag_bits;
  const int bucket_steps =
      std::min(bucket_keys / step_keys, ((1 << tag_bits) - 1) * tiling.slab_steps());
  // Parts differ in size, and should still fit a bucket. But more buckets leave each page shorter
  // runs, which counts most in double, where pages and buckets are the smallest.
  const std::int64_t full_buckets = std::max(points / bucket_points, steps / bucket_steps);
  const std::int64_t buckets = full_buckets + full_buckets / (is_double ? 10 : 4) + 1;
  const std::int64_t parts = round_up<std::int64_t>(buckets, std::max(hardware.multiprocessors, 1));
  // Each block passes over all ranges, which counts where it has few points.
  const std::int64_t ranges_wanted =
      std::clamp<std::int64_t>(std::max(points / 512, 16 * buckets), bucket_threads, max_ranges);
  const auto bits =
      static_cast<int>(std::bit_width(static_cast<unsigned>((steps - 1) / ranges_wanted)));
  const Ranges ranges{.steps = static_cast<unsigned>(steps),
                      .bits = bits,
                      .bucket_ranges = bucket_steps >> bits,
                      .bucket_points = bucket_points,
                      .place_bits = 32 - tag_bits,
                      .parts = static_cast<int>(parts),
                      .part_points = static_cast<unsigned>(points / parts + 1)};
  // Buckets are seldom full.
  const bool fits = points <= std::min(ranges.count(), max_buckets) * (bucket_points * 3 / 4) &&
                    ranges.count() <= std::int64_t{max_buckets} * ranges.bucket_ranges;
  return fits ? std::optional(ranges) : std::nullopt;
}

}  // namespace nufft

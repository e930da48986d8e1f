#include "plan/gpu_buckets.hpp"

#include <algorithm>
#include <bit>

namespace nufft {

std::optional<Ranges> choose_ranges(const Tiling& tiling, std::int64_t steps, int step_keys,
                                    std::int64_t points, bool is_double, const Hardware& hardware) {
  const int shared_bytes = hardware.shared_bytes - 1024;  // The scan takes a little.
  if (points > 1 << place_bits || steps > points || shared_bytes < dealing_bytes)
    return std::nullopt;
  // A block keeps a word for each point. At first that room holds a counter for each possible key.
  const int word_bytes = is_double ? 8 : 4;
  const int bucket_points = std::min(shared_bytes / word_bytes, most_bucket_points(is_double));
  const int bucket_keys = bucket_points * word_bytes / 4 - 4;
  // A bucket may start and end within a column.
  const int bucket_steps =
      std::min(bucket_keys / step_keys, ((1 << column_tag_bits) - 1) * tiling.slab_steps());
  const auto bits = static_cast<int>(std::bit_width(static_cast<unsigned>(steps - 1) / max_ranges));
  const Ranges ranges{static_cast<unsigned>(steps), bits, bucket_steps >> bits, bucket_points};
  // Buckets are seldom full.
  const bool fits = points <= std::min(ranges.count(), max_buckets) * (bucket_points * 3 / 4) &&
                    ranges.count() <= std::int64_t{max_buckets} * ranges.bucket_ranges;
  return fits ? std::optional(ranges) : std::nullopt;
}

}  // namespace nufft

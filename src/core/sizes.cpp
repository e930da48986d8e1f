#include "core/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "nufft/errors.hpp"

namespace nufft {

std::int64_t checked_product(std::span<const std::int64_t> sizes, std::string_view what) {
  if (std::ranges::find(sizes, 0) != sizes.end()) return 0;
  std::int64_t product = 1;
  for (const std::int64_t size : sizes) {
    if (__builtin_mul_overflow(product, size, &product) || product > (std::int64_t{1} << 62)) {
      throw ResourceError(fmt::format("the size of {}, {}, passes 2^62 and cannot fit in memory",
                                      what, fmt::join(sizes, " x ")));
    }
  }
  return product;
}

std::string format_shape(std::span<const std::int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

void require_memory(std::string_view what, double needed_bytes, double available_bytes) {
  if (needed_bytes <= available_bytes) return;
  throw ResourceError(fmt::format(
      "{} needs {} ({:.0f} bytes), but {} is available; use a smaller problem or more memory", what,
      format_bytes(needed_bytes), needed_bytes, format_bytes(available_bytes)));
}

std::string format_bytes(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} bytes", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (bytes /= 1024; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.1f} {}", bytes, units[unit]);
}

}  // namespace nufft

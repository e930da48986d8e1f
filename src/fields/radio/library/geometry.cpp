#include "fields/radio/library/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/sizes.hpp"
#include "core/thread_pool.hpp"
#include "nufft/errors.hpp"

namespace nufft::radio {
namespace {

/// Calls `work(worker, coordinates)` for blocks of whole rows.
template <typename Work>
void share_out_rows(const Coverage& coverage, int threads, const Work& work) {
  constexpr std::int64_t block = 3 << 15;
  const std::int64_t size = std::ssize(coverage.uvw);
  for_each_item(threads, divide_up(size, block), [&](int worker, std::int64_t item) {
    work(worker, coverage.uvw.subspan(item * block, std::min(block, size - item * block)));
  });
}

}  // namespace

void Reach::include(std::span<const double> uvw, double hertz) {
  double longest_axis = 0;
  double longest_square = 0;
  double highest = 0;
  for (std::size_t first = 0; first < uvw.size(); first += 3) {
    const double* row = &uvw[first];
    longest_axis = std::max(longest_axis, std::max(std::fabs(row[0]), std::fabs(row[1])));
    longest_square = std::max(longest_square, row[0] * row[0] + row[1] * row[1]);
    highest = std::max(highest, std::fabs(row[2]));
  }
  const double per_metre = hertz / light_speed;
  along_axis = std::max(along_axis, longest_axis * per_metre);
  in_plane = std::max(in_plane, std::sqrt(longest_square) * per_metre);
  w = std::max(w, highest * per_metre);
}

void validate(const Coverage& coverage, std::int64_t first_row, int threads) {
  for (std::int64_t index = 0; index < std::ssize(coverage.frequencies); ++index) {
    const double hertz = coverage.frequencies[index];
    if (std::isfinite(hertz) && hertz > 0) continue;
    throw InputError(fmt::format("the frequency of channel {} is {}; it must be above 0, in hertz",
                                 index, hertz));
  }
  std::atomic<bool> all_finite = true;
  const auto is_finite = [](double metres) { return std::isfinite(metres); };
  share_out_rows(coverage, threads, [&](int, std::span<const double> uvw) {
    if (!std::ranges::all_of(uvw, is_finite)) all_finite = false;
  });
  if (all_finite) return;
  const auto found = std::ranges::find_if_not(coverage.uvw, is_finite);
  const std::int64_t index = found - coverage.uvw.begin();
  throw InputError(fmt::format("the coordinate {} of row {} is {}", "uvw"[index % 3],
                               first_row + index / 3, *found));
}

void validate(const SkyGrid& sky) {
  if (std::min(sky.rows, sky.columns) < 1 || std::max(sky.rows, sky.columns) > max_image_edge) {
    throw InputError(fmt::format("the image has the size [{}, {}]; each must be from 1 to {}",
                                 sky.rows, sky.columns, max_image_edge));
  }
  if (!(sky.pixel >= 1e-30 && sky.pixel <= 1)) {
    throw InputError(
        fmt::format("pixel is {} radians; it must be from 1e-30 to 1 radian", sky.pixel));
  }
}

Reach reach_of(const Coverage& coverage, int threads) {
  Reach reach;
  if (coverage.samples() == 0) return reach;
  std::vector<double> highest;
  for (std::int64_t first = 0; first < std::ssize(coverage.frequencies); first += coverage.channels)
    highest.push_back(std::ranges::max(coverage.frequencies.subspan(first, coverage.channels)));
  if (coverage.windows.empty()) {
    std::vector<Reach> parts(std::min<std::int64_t>(threads, coverage.rows()));
    share_out_rows(coverage, threads, [&](int worker, std::span<const double> uvw) {
      parts[worker].include(uvw, highest[0]);
    });
    for (const Reach& part : parts) {
      for (const auto member : {&Reach::along_axis, &Reach::in_plane, &Reach::w})
        reach.*member = std::max(reach.*member, part.*member);
    }
  }
  for (std::size_t row = 0; row < coverage.windows.size(); ++row)
    reach.include(coverage.uvw.subspan(3 * row, 3), highest[coverage.windows[row]]);
  return reach;
}

}  // namespace nufft::radio

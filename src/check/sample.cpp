#include "check/sample.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <queue>

#include "core/noise.hpp"

namespace nufft::check {
namespace {

/// Gridding one point or one output costs about as much as this many terms of the exact sum.
constexpr double terms_per_gridded_number = 64;
/// Fewer would estimate a relative l2 error to no better than a tenth of itself.
constexpr double least_outputs = 64;

/// The `count` outputs with the largest size in any item. A NaN is the largest of all.
std::vector<std::int64_t> largest(std::int64_t total, std::int64_t length, std::int64_t count,
                                  const std::function<std::complex<double>(std::int64_t)>& number) {
  using Entry = std::pair<double, std::int64_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> best;
  for (std::int64_t output = 0; output < length; ++output) {
    double most = 0;
    for (std::int64_t index = output; index < total; index += length) {
      const std::complex<double> value = number(index);
      const double size = std::fabs(value.real()) + std::fabs(value.imag());
      most = std::max(most, std::isnan(size) ? HUGE_VAL : size);
    }
    if (std::ssize(best) == count && most <= best.top().first) continue;
    best.emplace(most, output);
    if (std::ssize(best) > count) best.pop();
  }
  std::vector<std::int64_t> outputs;
  for (; !best.empty(); best.pop()) outputs.push_back(best.top().second);
  return outputs;
}

}  // namespace

Numbers Sample::pick(const Numbers& all, std::int64_t length) const {
  Numbers picked;
  for (std::int64_t start = 0; start < std::ssize(all); start += length) {
    for (const std::int64_t output : outputs) picked.push_back(all[start + output]);
  }
  return picked;
}

Difference Sample::error(const Numbers& all, std::int64_t length, const Numbers& exact,
                         const Namer& name) const {
  Difference difference = measure(pick(all, length), exact, name, counts);
  if (std::ssize(outputs) == length) return difference;
  // A sample can miss most of a sparse image's norm. Unless the result is far off, its own norm is
  // the better figure to divide by.
  Numbers weighted = exact;
  for (std::size_t index = 0; index < weighted.size(); ++index)
    weighted[index] *= std::sqrt(counts[index % counts.size()]);
  const double correction = norm_of(weighted) / norm_of(all);
  if (difference.relative * correction < 0.5) {
    difference.relative *= correction;
    difference.worst *= correction;
  }
  return difference;
}

std::int64_t sample_size(const job::Layout& layout, const job::Piece& piece, double least_terms) {
  const job::Extent whole = layout.extent();
  const double numbers = static_cast<double>(whole.items) *
                         static_cast<double>(whole.terms * layout.values_per_term + whole.outputs);
  // Items with the same points share their phasors, which are most of a term's cost.
  const double items = static_cast<double>(piece.items.count);
  const double terms_per_output = (layout.geometry_per_item ? items : 1 + (items - 1) / 4) *
                                  static_cast<double>(piece.terms.count * layout.values_per_term);
  const double affordable =
      std::max(least_terms, terms_per_gridded_number * numbers) / std::max(terms_per_output, 1.0);
  return static_cast<std::int64_t>(
      std::min(std::max(affordable, least_outputs), static_cast<double>(piece.outputs.count)));
}

Sample choose_sample(const Numbers& result, const Numbers* other, std::int64_t length,
                     std::int64_t size) {
  Sample sample;
  if (size >= length) {
    for (std::int64_t output = 0; output < length; ++output) sample.outputs.push_back(output);
    sample.counts.assign(length, 1);
    return sample;
  }

  std::map<std::int64_t, double> counts;
  const std::int64_t share = std::max<std::int64_t>(1, size / 8);
  for (const std::int64_t output : largest(std::ssize(result), length, share,
                                           [&](std::int64_t index) { return result[index]; }))
    counts[output] = 1;
  if (other != nullptr) {
    for (const std::int64_t output :
         largest(std::ssize(result), length, share,
                 [&](std::int64_t index) { return (*other)[index] - result[index]; }))
      counts[output] = 1;
  }
  // The others are cut into equal runs, and one is drawn from each.
  std::vector<std::int64_t> certain;
  certain.reserve(counts.size());
  for (const auto& entry : counts) certain.push_back(entry.first);
  const std::int64_t runs = size - std::ssize(certain);
  const std::int64_t others = length - std::ssize(certain);
  Noise noise(2);
  for (std::int64_t run = 0, first = 0, skipped = 0; run < runs; ++run) {
    const std::int64_t count = (others - first) / (runs - run);
    const std::int64_t rank = first + noise.index(count);
    while (skipped < std::ssize(certain) && certain[skipped] <= rank + skipped) ++skipped;
    counts[rank + skipped] = static_cast<double>(count);
    first += count;
  }
  for (const auto& [output, stands_for] : counts) {
    sample.outputs.push_back(output);
    sample.counts.push_back(stands_for);
  }
  return sample;
}

}  // namespace nufft::check

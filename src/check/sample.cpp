#include "check/sample.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <queue>
#include <set>

#include "core/noise.hpp"

namespace nufft::check {
namespace {

/// Gridding one point or one output costs about as much as this many terms of the exact sum.
constexpr double terms_per_gridded_number = 32;
/// Fewer would estimate a relative l2 error to no better than a tenth of itself.
constexpr double least_outputs = 64;

/// The `count` outputs with the largest size in any item. A NaN is the largest of all.
template <typename Number>
std::vector<std::int64_t> largest(std::int64_t total, std::int64_t length, std::int64_t count,
                                  const Number& number) {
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

/// Steps of this length, round and round the first `length` outputs, reach each of them once and
/// cover every axis evenly from the start. Along axis a of d, a step is g^-a of the axis, where
/// g^(d + 1) = g + 1; in 1D that is the golden section. The direct sum gets each mode on such a
/// walk from the one before, by one multiplication.
std::int64_t lattice_stride(Shape shape, std::int64_t length) {
  std::erase(shape, 1);
  double root = 2;
  for (int round = 0; round < 30; ++round)
    root = std::pow(1 + root, 1 / static_cast<double>(shape.size() + 1));
  std::int64_t stride = 0;
  double share = 1;
  for (const std::int64_t size : shape)
    stride = stride * size + static_cast<std::int64_t>((share /= root) * static_cast<double>(size));
  while (std::gcd(stride, length) != 1) ++stride;
  return stride;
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

std::int64_t sample_size(const run::TaskInfo& info, const run::Piece& piece, double least_terms) {
  const run::Extent whole = info.extent();
  const double numbers = static_cast<double>(whole.items) *
                         static_cast<double>(whole.terms * info.values_per_term + whole.outputs);
  // Items with the same points share their phasors, which are most of a term's cost.
  const double items = static_cast<double>(piece.items.count);
  const double terms_per_output = (info.geometry_per_item ? items : 1 + (items - 1) / 4) *
                                  static_cast<double>(piece.terms.count * info.values_per_term);
  const double affordable =
      std::max(least_terms, terms_per_gridded_number * numbers) / std::max(terms_per_output, 1.0);
  return static_cast<std::int64_t>(
      std::min(std::max(affordable, least_outputs), static_cast<double>(piece.outputs.count)));
}

Sample choose_sample(const Numbers& result, const Numbers* other, const Shape& shape,
                     std::int64_t length, std::int64_t size) {
  Sample sample;
  if (size >= length) {
    for (std::int64_t output = 0; output < length; ++output) sample.outputs.push_back(output);
    sample.counts.assign(length, 1);
    return sample;
  }

  std::set<std::int64_t> certain;
  const auto take_largest = [&](const auto& number) {
    for (const std::int64_t output :
         largest(std::ssize(result), length, std::max<std::int64_t>(1, size / 8), number))
      certain.insert(output);
  };
  take_largest([&](std::int64_t index) { return result[index]; });
  if (other != nullptr)
    take_largest([&](std::int64_t index) { return (*other)[index] - result[index]; });
  sample.outputs.assign(certain.begin(), certain.end());
  sample.counts.assign(certain.size(), 1);

  const std::int64_t stride = lattice_stride(shape, length);
  for (std::int64_t output = Noise(2).index(length); std::ssize(sample.outputs) < size;
       output = (output + stride) % length) {
    if (!certain.contains(output)) sample.outputs.push_back(output);
  }
  sample.counts.resize(sample.outputs.size(), static_cast<double>(length - std::ssize(certain)) /
                                                  static_cast<double>(size - std::ssize(certain)));
  return sample;
}

}  // namespace nufft::check

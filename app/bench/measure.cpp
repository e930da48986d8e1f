#include <algorithm>
#include <chrono>
#include <cmath>

#include "bench/bench.hpp"
#include "core/sizes.hpp"
#include "core/thread_pool.hpp"

namespace nufft::bench {
namespace {

/// Quick work is repeated more, for up to this long.
constexpr double patience_seconds = 0.02;

double median_of(const std::function<double()>& measure) {
  measure();
  std::vector<double> times;
  for (double total = 0; times.size() < 5 || (total < patience_seconds && times.size() < 101);) {
    total += times.emplace_back(measure());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// In [0, 1), by SplitMix64, which can start anywhere in its sequence.
double uniform(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = ((seed << 40U) + index + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return static_cast<double>((bits ^ (bits >> 31U)) >> 11U) * 0x1p-53;
}

template <typename Real>
void fill(Real* numbers, std::int64_t count, std::uint64_t seed, double low, double high) {
  constexpr std::int64_t run = 100'000;
  for_each_item(default_threads(), divide_up(count, run), [&](int, std::int64_t item) {
    for (std::int64_t index = item * run; index < std::min((item + 1) * run, count); ++index)
      numbers[index] = static_cast<Real>(low + (high - low) * uniform(seed, index));
  });
}

}  // namespace

double median_seconds(Device& device, const std::function<void()>& work) {
  return median_of([&] { return device.time(work); });
}

double median_wall_seconds(const std::function<void()>& work) {
  return median_of([&] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  });
}

template <typename Real>
std::vector<Real> random_numbers(std::int64_t count, std::uint64_t seed, double low, double high) {
  std::vector<Real> numbers(count);
  fill(numbers.data(), count, seed, low, high);
  return numbers;
}

template <typename Real>
std::vector<std::complex<Real>> random_values(std::int64_t count, std::uint64_t seed) {
  std::vector<std::complex<Real>> values(count);
  fill(reinterpret_cast<Real*>(values.data()), 2 * count, seed, -1, 1);
  return values;
}

std::vector<std::int64_t> sample_outputs(std::int64_t count) {
  std::vector<std::int64_t> sample(std::min<std::int64_t>(count, 100));
  for (std::int64_t index = 0; index < std::ssize(sample); ++index) {
    sample[index] =
        count == std::ssize(sample)
            ? index
            : static_cast<std::int64_t>(uniform(99, index) * static_cast<double>(count));
  }
  return sample;
}

template <typename Real>
double sampled_error(Device& device, const std::complex<Real>* output,
                     const std::vector<std::int64_t>& sample,
                     const std::vector<std::complex<double>>& exact) {
  double difference = 0;
  double norm = 0;
  for (std::size_t index = 0; index < sample.size(); ++index) {
    std::complex<Real> value;
    device.copy(&value, output + sample[index], sizeof value);
    device.wait();
    difference += std::norm(std::complex<double>(value) - exact[index]);
    norm += std::norm(exact[index]);
  }
  return std::sqrt(difference / norm);
}

template std::vector<float> random_numbers(std::int64_t, std::uint64_t, double, double);
template std::vector<double> random_numbers(std::int64_t, std::uint64_t, double, double);
template std::vector<std::complex<float>> random_values(std::int64_t, std::uint64_t);
template std::vector<std::complex<double>> random_values(std::int64_t, std::uint64_t);
template double sampled_error(Device&, const std::complex<float>*, const std::vector<std::int64_t>&,
                              const std::vector<std::complex<double>>&);
template double sampled_error(Device&, const std::complex<double>*,
                              const std::vector<std::int64_t>&,
                              const std::vector<std::complex<double>>&);

}  // namespace nufft::bench

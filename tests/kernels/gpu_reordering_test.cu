// The GPU's sort and its buckets, at sizes on both sides of their pages and limits.

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "cuda/buckets.cuh"
#include "cuda/sort.cuh"
#include "plan/gpu_policy.hpp"
#include "support/backends.hpp"

namespace nufft::cuda {
namespace {

std::vector<unsigned> counting(unsigned count) {
  std::vector<unsigned> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0U);
  return numbers;
}

TEST(GpuReordering, TheSortIsStable) {
  NUFFT_REQUIRE_GPU();
  const auto device = nufft::open_device({.backend = Backend::gpu});
  std::mt19937 random(1);
  for (const unsigned count : {1U, 31U, 33U, 2500U, 11264U, 11265U}) {
    for (const int bits : {1, 9, 31, 32}) {
      std::vector<unsigned> keys(count);
      for (unsigned& key : keys)
        key = (random() % 3 == 0 ? ~0U : static_cast<unsigned>(random())) >> (32 - bits);
      std::vector<unsigned> order = counting(count);
      const Buffer<unsigned> arrays[] = {{*device, keys},
                                         Buffer<unsigned>(*device, count),
                                         {*device, order},
                                         Buffer<unsigned>(*device, count)};
      const Buffer<std::byte> scratch(*device, radix_scratch_bytes(count, bits));
      SortArrays sorted_keys{arrays[0].data(), arrays[1].data()};
      SortArrays values{arrays[2].data(), arrays[3].data()};
      sort_by_radix(sorted_keys, values, count, bits, scratch.data(), scratch.bytes(), nullptr);

      std::ranges::stable_sort(order, {}, [&](unsigned index) { return keys[index]; });
      std::ranges::sort(keys);
      EXPECT_EQ(arrays[sorted_keys.current == arrays[0].data() ? 0 : 1].download(), keys)
          << count << " keys of " << bits << " bits";
      EXPECT_EQ(arrays[values.current == arrays[2].data() ? 2 : 3].download(), order)
          << count << " keys of " << bits << " bits";
    }
  }
}

void expect_both_legs(Device& device, unsigned count, int bits) {
  std::vector<unsigned> indices = counting(count);
  std::ranges::shuffle(indices, std::mt19937(count));
  const Buffer<unsigned> given(device, indices);
  const Buffer<unsigned> places(device, count);
  const Buffer<unsigned> sources(device, count);
  const Buffer<unsigned> returns(device, count);
  Buffer<unsigned> counters(device);
  make_buckets(device, {places.data(), sources.data(), returns.data()}, given.data(), count, bits,
               counters);
  const std::vector<unsigned> place_of = places.download();
  const std::vector<unsigned> source_of = sources.download();
  const std::vector<unsigned> return_of = returns.download();
  for (unsigned point = 0; point < count; ++point) {
    const unsigned place = place_of[point];
    ASSERT_TRUE(place >> bits == indices[point] >> bits && source_of.at(place) == indices[point] &&
                return_of[indices[point]] == place)
        << "point " << point << " of " << count << ", in buckets of 2^" << bits;
  }
}

TEST(GpuReordering, BucketsLeadThereAndBack) {
  NUFFT_REQUIRE_GPU();
  const auto device = nufft::open_device({.backend = Backend::gpu});
  for (const unsigned count : {1U, 4096U, 4097U, 70001U}) {
    for (const int bits : {12, 14, 20, 21}) expect_both_legs(*device, count, bits);
  }
}

TEST(GpuReordering, BucketsReachTheirLimitsOfNumberAndSize) {
  NUFFT_REQUIRE_GPU();
  const auto device = nufft::open_device({.backend = Backend::gpu});
  expect_both_legs(*device, (max_buckets << min_bucket_bits) - 5, min_bucket_bits);
  expect_both_legs(*device, (2U << max_bucket_bits) + 5, max_bucket_bits);
}

}  // namespace
}  // namespace nufft::cuda

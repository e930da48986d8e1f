// The GPU's radix sort and its pages of values, at sizes on both sides of their limits.

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "backend/buffer.hpp"
#include "cuda/pages.cuh"
#include "cuda/sort.cuh"
#include "plan/gpu_policy.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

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

template <typename Real>
void expect_both_legs(Device& device, unsigned count) {
  using Complex = std::complex<Real>;
  std::vector<unsigned> indices = counting(count);
  std::ranges::shuffle(indices, std::mt19937(count));
  const Buffer<unsigned> places(device, indices);
  const Buffer<Origin> origins(device, count);
  const Buffer<unsigned> scratch(device, paging_scratch_bytes<Real>(count) / sizeof(unsigned));
  assign_places<Real>(device, places.data(), origins.data(), count, count, scratch.data());

  const std::vector<Complex> given = testing::random_complex<Real>(2 * count, 1);
  const Buffer<Complex> values(device, given);
  const Buffer<Complex> paged(device, values.size());
  for (const unsigned first : {0U, count}) {
    copy_to_pages(device, as_pairs(values.data()) + first, as_pairs(paged.data()) + first,
                  origins.data(), count);
  }
  const std::vector<unsigned> place_of = places.download();
  const std::vector<Complex> found = paged.download();
  for (unsigned point = 0; point < count; ++point)
    ASSERT_EQ(found.at(place_of[point]), given[indices[point]]) << point << " of " << count;
  undo_pages(device, as_pairs(paged.data()), origins.data(), count, count, 2);
  EXPECT_TRUE(paged.download() == given) << count;
}

TEST(GpuReordering, PagesLeadThereAndBack) {
  NUFFT_REQUIRE_GPU();
  const auto device = nufft::open_device({.backend = Backend::gpu});
  for (const unsigned count : {1U, page_points<double>, page_points<float> + 1, 70001U}) {
    expect_both_legs<float>(*device, count);
    expect_both_legs<double>(*device, count);
  }
}

}  // namespace
}  // namespace nufft::cuda

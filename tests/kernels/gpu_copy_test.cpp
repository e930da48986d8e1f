// Copies between the host and a GPU that are large enough to go through pinned memory.

#include <gtest/gtest.h>

#include <numeric>
#include <thread>
#include <vector>

#include "backend/buffer.hpp"
#include "nufft/cache.hpp"
#include "support/backends.hpp"

namespace nufft::testing {
namespace {

/// One thread leaves a copy to the driver, which therefore checks each direction of ours.
void expect_copied(std::size_t count, int upload_threads, int download_threads) {
  std::vector<unsigned> numbers(count);
  std::iota(numbers.begin(), numbers.end(), upload_threads);
  const auto uploader = open_device({.backend = Backend::gpu, .threads = upload_threads});
  const auto downloader = open_device({.backend = Backend::gpu, .threads = download_threads});
  const Buffer<unsigned> on_gpu(*uploader, numbers);
  std::vector<unsigned> returned(count + 1, 7);
  downloader->copy(returned.data(), on_gpu.data(), on_gpu.bytes());
  downloader->wait();
  numbers.push_back(7);
  EXPECT_TRUE(returned == numbers) << count << " numbers";
}

TEST(GpuCopy, MovesEveryByteOfALargeArrayAndNoMore) {
  NUFFT_REQUIRE_GPU();
  for (const std::size_t count : {1U << 23U, (1U << 23U) + 1, 11'111'111U}) {
    expect_copied(count, 4, 1);
    expect_copied(count, 1, 5);
    empty_caches();
  }
}

TEST(GpuCopy, ServesSeveralThreadsAtOnce) {
  NUFFT_REQUIRE_GPU();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int index = 0; index < 4; ++index)
    threads.emplace_back(expect_copied, 9'000'000, 4 + index, 4);
}

}  // namespace
}  // namespace nufft::testing

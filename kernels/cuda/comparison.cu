// The kernel writes its answer straight to pinned host memory, so that no copy has to follow it.

#include "backend/comparison.hpp"
#include "cuda/event.hpp"
#include "cuda/host_note.hpp"
#include "cuda/launch.cuh"

namespace nufft::cuda {
namespace {

constexpr int words_per_thread = 8;

__global__ void __launch_bounds__(plain_block)
    find_difference(const unsigned* left, const unsigned* right, std::int64_t words, int* differs) {
  unsigned bits = 0;
#pragma unroll
  for (int turn = 0; turn < words_per_thread; ++turn) {
    const std::int64_t index = min(index_in_turn<words_per_thread>(turn), words - 1);
    bits |= __ldcs(left + index) ^ __ldcs(right + index);
  }
  if (__syncthreads_or(bits != 0 ? 1 : 0) != 0 && threadIdx.x == 0) *differs = 1;
}

class GpuComparison final : public Comparison {
 public:
  explicit GpuComparison(int gpu) : gpu_(gpu), note_(gpu) {}
  GpuComparison(const GpuComparison&) = delete;
  GpuComparison& operator=(const GpuComparison&) = delete;
  ~GpuComparison() override { cudaEventSynchronize(done_.get()); }

  void start(const void* left, const void* right, std::int64_t words, void* stream) override {
    const CurrentGpu current(gpu_);
    *note_.as<int>() = 0;
    auto* const queue = static_cast<cudaStream_t>(stream);
    if (words > 0) {
      launch_over("comparing the points", queue, divide_up<std::int64_t>(words, words_per_thread))(
          find_difference, static_cast<const unsigned*>(left), static_cast<const unsigned*>(right),
          words, note_.as<int>());
    }
    check(cudaEventRecord(done_.get(), queue), "comparing the points");
  }

  bool are_equal() override {
    const CurrentGpu current(gpu_);
    check(cudaEventSynchronize(done_.get()), "computing");
    return *note_.as<int>() == 0;
  }

 private:
  int gpu_;
  Event done_{cudaEventDisableTiming};
  HostNote note_;
};

}  // namespace

std::unique_ptr<Comparison> make_comparison(int gpu) {
  const CurrentGpu current(gpu);
  return std::make_unique<GpuComparison>(gpu);
}

}  // namespace nufft::cuda

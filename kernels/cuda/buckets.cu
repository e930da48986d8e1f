

#include "cuda/buckets.cuh"
#include "cuda/cache.cuh"
#include "cuda/complex.cuh"
#include "cuda/launch.cuh"

namespace nufft::cuda {
namespace {

constexpr int max_buckets = 4096;
constexpr int turns = 16;

/// Blocks take places in whatever order they run. No result depends on that.
__global__ void __launch_bounds__(plain_block)
    assign_places(Buckets buckets, const unsigned* indices, std::int64_t count, int bucket_bits,
                  unsigned* taken) {
  __shared__ unsigned counts[max_buckets];
  const auto bucket_count = static_cast<unsigned>(((count - 1) >> bucket_bits) + 1);
  for (unsigned bucket = threadIdx.x; bucket < bucket_count; bucket += plain_block)
    counts[bucket] = 0;

  const std::int64_t first = std::int64_t{blockIdx.x} * plain_block * turns + threadIdx.x;
  unsigned sources[turns];
  unsigned ranks[turns];
#pragma unroll
  for (int turn = 0; turn < turns; ++turn)
    sources[turn] = indices[min(first + turn * plain_block, count - 1)];
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    __syncthreads();
    if (first + turn * plain_block < count)
      ranks[turn] = atomicAdd(&counts[sources[turn] >> bucket_bits], 1);
  }
  __syncthreads();
  for (unsigned bucket = threadIdx.x; bucket < bucket_count; bucket += plain_block) {
    counts[bucket] = (bucket << bucket_bits) + atomicAdd(&taken[bucket], counts[bucket]);
  }
  __syncthreads();
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (first + turn * plain_block >= count) break;
    const unsigned place = counts[sources[turn] >> bucket_bits] + ranks[turn];
    buckets.places[first + turn * plain_block] = place;
    buckets.sources[place] = sources[turn];
  }
}

constexpr int elements_per_thread = 4;

__global__ void __launch_bounds__(plain_block)
    invert(const unsigned* __restrict__ sources, unsigned* __restrict__ returns,
           std::int64_t count) {
  const std::int64_t first =
      std::int64_t{blockIdx.x} * plain_block * elements_per_thread + threadIdx.x;
  unsigned indices[elements_per_thread];
#pragma unroll
  for (int turn = 0; turn < elements_per_thread; ++turn)
    indices[turn] = load_streaming(sources + min(first + turn * plain_block, count - 1));
#pragma unroll
  for (int turn = 0; turn < elements_per_thread; ++turn) {
    if (first + turn * plain_block < count)
      returns[indices[turn]] = static_cast<unsigned>(first + turn * plain_block);
  }
}

template <typename Element>
__global__ void __launch_bounds__(plain_block)
    gather_elements(const Element* __restrict__ from, const unsigned* __restrict__ indices,
                    Element* __restrict__ to, std::int64_t count) {
  const std::int64_t first =
      std::int64_t{blockIdx.x} * plain_block * elements_per_thread + threadIdx.x;
  Element elements[elements_per_thread];
#pragma unroll
  for (int turn = 0; turn < elements_per_thread; ++turn) {
    elements[turn] = from[load_streaming(indices + min(first + turn * plain_block, count - 1))];
  }
#pragma unroll
  for (int turn = 0; turn < elements_per_thread; ++turn) {
    if (first + turn * plain_block < count)
      store_streaming(to + first + turn * plain_block, elements[turn]);
  }
}

}  // namespace

void make_buckets(const Buckets& buckets, const unsigned* indices, std::int64_t count,
                  int bucket_bits, cudaStream_t stream) {
  unsigned* taken = buckets.returns;
  check(cudaMemsetAsync(taken, 0, (((count - 1) >> bucket_bits) + 1) * sizeof(unsigned), stream),
        "forming buckets");
  launch_over("forming buckets", stream, divide_up<std::int64_t>(count, turns))(
      assign_places, buckets, indices, count, bucket_bits, taken);
  launch_over("forming buckets", stream, divide_up<std::int64_t>(count, elements_per_thread))(
      invert, buckets.sources, buckets.returns, count);
}

template <typename Element>
void gather(const Element* from, const unsigned* indices, Element* to, std::int64_t count,
            cudaStream_t stream) {
  launch_over("reordering", stream, divide_up<std::int64_t>(count, elements_per_thread))(
      gather_elements<Element>, from, indices, to, count);
}

template void gather(const float*, const unsigned*, float*, std::int64_t, cudaStream_t);
template void gather(const double*, const unsigned*, double*, std::int64_t, cudaStream_t);
template void gather(const Pair<float>*, const unsigned*, Pair<float>*, std::int64_t, cudaStream_t);
template void gather(const Pair<double>*, const unsigned*, Pair<double>*, std::int64_t,
                     cudaStream_t);

}  // namespace nufft::cuda

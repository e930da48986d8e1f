#include "cuda/pinned_copy.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <mutex>

#include "core/sizes.hpp"
#include "core/thread_pool.hpp"
#include "cuda/contexts.hpp"
#include "cuda/device.hpp"

namespace nufft::cuda {
namespace {

constexpr std::int64_t half_bytes = std::int64_t{8} << 20;
constexpr std::int64_t piece_bytes = std::int64_t{256} << 10;
/// Smaller copies would not repay the pinning of the buffer.
constexpr std::int64_t least_bytes = std::int64_t{32} << 20;
constexpr int least_threads = 4;
constexpr int most_threads = 16;

struct PinnedBuffer {
  void* pointer = nullptr;
};
using PinnedBuffers = ByContext<PinnedBuffer>;

cudaMemoryType memory_type(const void* pointer) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, pointer), "looking up an array");
  return attributes.type;
}

void copy_on_host(std::byte* to, const std::byte* from, std::int64_t bytes, int threads) {
  for_each_item(threads, divide_up(bytes, piece_bytes), [&](int, std::int64_t piece) {
    const std::int64_t first = piece * piece_bytes;
    std::memcpy(to + first, from + first, std::min(piece_bytes, bytes - first));
  });
}

/// Each part is copied in two steps. The first step of one runs beside the second of the one
/// before.
void copy_in_parts(std::byte* to, const std::byte* from, std::int64_t bytes, bool to_gpu,
                   std::byte* buffer, int threads, cudaStream_t stream) {
  const std::int64_t parts = divide_up(bytes, half_bytes);
  const auto size_of = [&](std::int64_t part) {
    return part < 0 || part >= parts ? 0 : std::min(half_bytes, bytes - part * half_bytes);
  };
  const auto half_of = [&](std::int64_t part) { return buffer + part % 2 * half_bytes; };
  for (std::int64_t turn = 0; turn <= parts; ++turn) {
    const std::int64_t on_bus = to_gpu ? turn - 1 : turn;
    const std::int64_t on_host = to_gpu ? turn : turn - 1;
    if (size_of(on_bus) > 0) {
      check(cudaMemcpyAsync(to_gpu ? to + on_bus * half_bytes : half_of(on_bus),
                            to_gpu ? half_of(on_bus) : from + on_bus * half_bytes, size_of(on_bus),
                            cudaMemcpyDefault, stream),
            "copying");
    }
    if (size_of(on_host) > 0) {
      copy_on_host(to_gpu ? half_of(on_host) : to + on_host * half_bytes,
                   to_gpu ? from + on_host * half_bytes : half_of(on_host), size_of(on_host),
                   threads);
    }
    check(cudaStreamSynchronize(stream), "computing");
  }
}

}  // namespace

bool copy_through_pinned_memory(void* to, const void* from, std::int64_t bytes, int threads,
                                cudaStream_t stream) {
  if (bytes < least_bytes) return false;
  threads = threads_or_default(threads);
  const cudaMemoryType to_type = memory_type(to);
  const bool to_gpu = to_type == cudaMemoryTypeDevice;
  if (threads < least_threads ||
      memory_type(from) != (to_gpu ? cudaMemoryTypeUnregistered : cudaMemoryTypeDevice) ||
      (!to_gpu && to_type != cudaMemoryTypeUnregistered)) {
    return false;
  }
  // Copies that run side by side keep as many threads busy already.
  const std::unique_lock lock(PinnedBuffers::all().mutex, std::try_to_lock);
  if (!lock) return false;
  void*& buffer = PinnedBuffers::all().kept[current_context()].pointer;
  if (buffer == nullptr &&
      cudaHostAlloc(&buffer, 2 * half_bytes, cudaHostAllocDefault) != cudaSuccess) {
    cudaGetLastError();
    buffer = nullptr;
    return false;
  }
  copy_in_parts(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes, to_gpu,
                static_cast<std::byte*>(buffer), std::min(threads, most_threads), stream);
  return true;
}

void free_pinned_buffer() {
  const std::scoped_lock lock(PinnedBuffers::all().mutex);
  const auto kept = PinnedBuffers::all().kept.extract(current_context());
  if (kept && kept.mapped().pointer != nullptr) cudaFreeHost(kept.mapped().pointer);
}

}  // namespace nufft::cuda

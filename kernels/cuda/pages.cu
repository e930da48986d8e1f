#include "cuda/cache.hpp"
#include "cuda/pages.cuh"

namespace nufft::cuda {
namespace {

/// Threads take their places in whatever order they run. No result depends on that.
template <typename Real>
__global__ void __launch_bounds__(plain_block)
    take_paged_places(unsigned* places, Origin* origins, unsigned paged, unsigned count,
                      unsigned* counters) {
  if (thread_index() >= count) return;
  const unsigned index = load_streaming(places + thread_index());
  if (index >= paged) return;
  const unsigned page = index / page_points<Real>;
  const unsigned place =
      page * page_points<Real> + atomicAdd(counters + page * page_counter_pitch, 1);
  origins[place] = index % page_points<Real>;
  store_streaming(places + thread_index(), place);
}

constexpr int page_threads = 512;

/// A block takes one page of one vector. `from` may be `to`.
template <typename Real, bool ToPages>
__global__ void __launch_bounds__(page_threads)
    reorder_pages(const Pair<Real>* from, Pair<Real>* to, const Origin* origins, unsigned paged,
                  std::int64_t count) {
  constexpr int turns = page_points<Real> / page_threads;
  Pair<Real>* const page = dynamic_shared_memory<Pair<Real>>();
  const unsigned start = blockIdx.x * page_points<Real>;
  const unsigned size = min(paged - start, page_points<Real>);
  const std::int64_t offset = blockIdx.y * count + start;
  const auto slot_in = [](int turn) { return turn * page_threads + threadIdx.x; };

  Pair<Real> values[turns];
  Origin own[turns];
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (slot_in(turn) >= size) continue;
    values[turn] = load_past_l1(from + offset + slot_in(turn));
    own[turn] = origins[start + slot_in(turn)];
  }
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (slot_in(turn) < size) page[ToPages ? slot_in(turn) : own[turn]] = values[turn];
  }
  __syncthreads();
#pragma unroll
  for (int turn = 0; turn < turns; ++turn) {
    if (slot_in(turn) < size)
      store_streaming(to + offset + slot_in(turn), page[ToPages ? own[turn] : slot_in(turn)]);
  }
}

template <typename Real, bool ToPages>
void reorder(const Device& device, const Pair<Real>* from, Pair<Real>* to, const Origin* origins,
             unsigned paged, std::int64_t count, std::int64_t vectors) {
  const DeviceScope scope(device);
  allow_shared_bytes(reorder_pages<Real, ToPages>, page_bytes);
  in_block_rows(vectors, [&](std::int64_t first, unsigned rows) {
    Launch{"reordering", scope.stream(), dim3(divide_up(paged, page_points<Real>), rows),
           page_threads, page_bytes}(reorder_pages<Real, ToPages>, from + first * count,
                                     to + first * count, origins, paged, count);
  });
}

}  // namespace

template <typename Real>
void assign_places(Device& device, unsigned* places, Origin* origins, unsigned paged,
                   unsigned count, unsigned* scratch) {
  const DeviceScope scope(device);
  device.zero(scratch, paging_scratch_bytes<Real>(paged));
  launch_over("forming pages", scope.stream(), count)(take_paged_places<Real>, places, origins,
                                                      paged, count, scratch);
}

template <typename Real>
void copy_to_pages(const Device& device, const Pair<Real>* values, Pair<Real>* copy,
                   const Origin* origins, unsigned paged) {
  reorder<Real, true>(device, values, copy, origins, paged, paged, 1);
}

template <typename Real>
void undo_pages(const Device& device, Pair<Real>* values, const Origin* origins, unsigned paged,
                std::int64_t count, std::int64_t vectors) {
  reorder<Real, false>(device, values, values, origins, paged, count, vectors);
}

template void assign_places<float>(Device&, unsigned*, Origin*, unsigned, unsigned, unsigned*);
template void assign_places<double>(Device&, unsigned*, Origin*, unsigned, unsigned, unsigned*);
template void copy_to_pages(const Device&, const Pair<float>*, Pair<float>*, const Origin*,
                            unsigned);
template void copy_to_pages(const Device&, const Pair<double>*, Pair<double>*, const Origin*,
                            unsigned);
template void undo_pages(const Device&, Pair<float>*, const Origin*, unsigned, std::int64_t,
                         std::int64_t);
template void undo_pages(const Device&, Pair<double>*, const Origin*, unsigned, std::int64_t,
                         std::int64_t);

}  // namespace nufft::cuda

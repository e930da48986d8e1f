#include <cub/device/device_radix_sort.cuh>

#include "cuda/device.hpp"
#include "cuda/sort.hpp"

namespace nufft::cuda {
namespace {

using Arrays = cub::DoubleBuffer<unsigned>;

std::size_t call(Arrays& keys, Arrays& values, std::int64_t count, int key_bits, void* scratch,
                 std::size_t bytes, cudaStream_t stream) {
  check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, static_cast<unsigned>(count),
                                        0, key_bits, stream),
        "sorting the points");
  return bytes;
}

}  // namespace

std::int64_t sort_scratch_bytes(std::int64_t count, int key_bits) {
  Arrays none;
  return static_cast<std::int64_t>(call(none, none, count, key_bits, nullptr, 0, nullptr));
}

void sort_by_key(SortArrays& keys, SortArrays& values, std::int64_t count, int key_bits,
                 void* scratch, std::int64_t scratch_bytes, cudaStream_t stream) {
  Arrays key_arrays(keys.current, keys.spare);
  Arrays value_arrays(values.current, values.spare);
  call(key_arrays, value_arrays, count, key_bits, scratch, scratch_bytes, stream);
  keys = {key_arrays.Current(), key_arrays.Alternate()};
  values = {value_arrays.Current(), value_arrays.Alternate()};
}

}  // namespace nufft::cuda

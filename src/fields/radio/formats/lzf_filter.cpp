// HDF5's filter 32000, with which h5py and pyuvdata compress. It is only ever read here.

#include "fields/radio/formats/readers.hpp"

#if NUFFT_LZF
#include <cerrno>
#include <limits>

#include "io/hdf5.hpp"
extern "C" {
#include <liblzf/lzf.h>
}
#endif

namespace nufft::radio {

#if NUFFT_LZF
namespace {

/// Replaces the buffer with what it unpacks to, and returns that size, or 0 for a failure. The
/// third setting, where there is one, is the size of a chunk.
std::size_t unpack(unsigned flags, std::size_t setting_count, const unsigned* settings,
                   std::size_t bytes, std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0) return 0;
  for (std::size_t room = setting_count > 2 && settings[2] > 0 ? settings[2] : 4 * bytes + 64;
       room <= std::numeric_limits<unsigned>::max(); room *= 2) {
    void* unpacked = H5allocate_memory(room, false);
    if (unpacked == nullptr) return 0;
    const unsigned size = lzf_decompress(*buffer, static_cast<unsigned>(bytes), unpacked,
                                         static_cast<unsigned>(room));
    const bool needs_room = errno == E2BIG;
    H5free_memory(size > 0 ? std::exchange(*buffer, unpacked) : unpacked);
    if (size > 0) *capacity = room;
    if (size > 0 || !needs_room) return size;
  }
  return 0;
}

}  // namespace

void register_lzf_filter() {
  static const H5Z_class2_t filter{H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", nullptr, nullptr, unpack};
  const auto lock = io::hdf5_lock();
  io::hdf5_check(H5Zregister(&filter), "cannot register the LZF filter");
}
#else
void register_lzf_filter() {}
#endif

}  // namespace nufft::radio

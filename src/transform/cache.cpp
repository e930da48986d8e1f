#include "nufft/cache.hpp"

#include "backend/device.hpp"
#include "core/build_info.hpp"

namespace nufft {

void empty_caches() {
  if constexpr (built_with_cuda) cuda::empty_caches();
}

}  // namespace nufft

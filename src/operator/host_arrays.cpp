#include "operator/host_arrays.hpp"

namespace nufft {

Numbers apply_from_host(Operator& linear_map, Direction direction,
                        std::span<const std::complex<double>> input, std::int64_t count) {
  return with_precision(linear_map.is_double(), [&]<typename Real>(Real) {
    using Complex = std::complex<Real>;
    Device& device = linear_map.device();
    const Buffer<Complex> from(device, std::vector<Complex>(input.begin(), input.end()));
    const Buffer<Complex> to(device, count * linear_map.outputs(direction));
    linear_map.apply(direction, from.data(), to.data(), count);
    const std::vector<Complex> result = to.download();
    return Numbers(result.begin(), result.end());
  });
}

}  // namespace nufft

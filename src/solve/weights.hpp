#pragma once

#include <cstdint>
#include <string_view>

#include "backend/buffer.hpp"
#include "nufft/errors.hpp"

namespace nufft {

/// An InputError about one weight, which lets a caller name the array that it came from.
class NUFFT_EXPORT WeightError : public InputError {
 public:
  WeightError(std::string_view array, std::int64_t point_index, double weight);
  std::int64_t index;
  double value;
};

/// Throws a WeightError for the first weight that is negative or not finite, with which a least
/// squares problem has no minimum.
template <typename Real>
void require_least_squares_weights(Device& device, const Buffer<Real>& weights);

}  // namespace nufft

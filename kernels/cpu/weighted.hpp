#pragma once

namespace nufft::cpu {

/// A value times its weight. A weight of 0 leaves the value out, even if that is NaN or infinite.
template <typename Number, typename Real>
[[gnu::always_inline]] inline Number weighted(Number value, Real weight) {
  return weight == 0 ? Number{} : value * weight;
}

}  // namespace nufft::cpu

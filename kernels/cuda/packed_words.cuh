#pragma once

// The three words of a point in 3D, held in two. That needs positions which are multiples of
// `packed_quantum`, so that the low bits of each fraction are zero.
//
// The first word stays where it is, the second moves to the top, and the third is shared out below
// them. So a packed point's plane is read as any other's.

#include "cuda/launch.cuh"
#include "plan/gpu_tiling.hpp"

namespace nufft::cuda {

template <typename Real>
class PackedWords {
 public:
  using Word = Bits<Real>;

  /// The last word is then of no use.
  static __device__ __forceinline__ void pack(Word (&words)[max_dimensions]) {
    const Word last = words[2] >> zeros;
    words[0] |= last >> room;
    words[1] = words[1] << (room - zeros) | low(last, room);
  }

  static __device__ __forceinline__ Word unpack(int axis, Word first, Word second) {
    if (axis == 0) return first - low(first, zeros);
    return (axis == 1 ? second >> room : low(first, zeros) << room | low(second, room)) << zeros;
  }

 private:
  static constexpr int kept = packed_fraction_bits(sizeof(Real) == 8);
  static constexpr int zeros = fraction_bits<Real> - kept;
  /// Below the second word, whose cell lies within a bin of at most 8.
  static constexpr int room = 8 * sizeof(Word) - 3 - kept;
  static_assert(zeros + room >= line_bits<Real> + kept);

  static __device__ __forceinline__ Word low(Word word, int bits) {
    return word & ((Word{1} << bits) - 1);
  }
};

}  // namespace nufft::cuda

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

  /// The second word's cell lies within a bin of at most 8. In a tall tile that is 32, and the
  /// third's is at most 8.
  __device__ __forceinline__ explicit PackedWords(bool is_tall)
      : room_(is_tall && sizeof(Real) == 8 ? usual_room - 2 : usual_room) {}

  /// The last word is then of no use.
  __device__ __forceinline__ void pack(Word (&words)[max_dimensions]) const {
    const Word last = words[2] >> zeros;
    words[0] |= last >> room_;
    words[1] = words[1] << (room_ - zeros) | low(last, room_);
  }

  [[nodiscard]] __device__ __forceinline__ Word unpack(int axis, Word first, Word second) const {
    if (axis == 0) return first - low(first, zeros);
    return (axis == 1 ? second >> room_ : low(first, zeros) << room_ | low(second, room_)) << zeros;
  }

 private:
  static constexpr int kept = packed_fraction_bits(sizeof(Real) == 8);
  static constexpr int zeros = fraction_bits<Real> - kept;
  static constexpr int usual_room = 8 * sizeof(Word) - 3 - kept;
  static_assert(zeros + usual_room >= line_bits<Real> + kept);

  static __device__ __forceinline__ Word low(Word word, int bits) {
    return word & ((Word{1} << bits) - 1);
  }

  int room_;  ///< Below the second word.
};

}  // namespace nufft::cuda

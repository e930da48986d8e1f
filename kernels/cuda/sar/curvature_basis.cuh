// Two shapes that stand for the six second-order terms of a LocalQuadratic.
//
// Along a smooth path those terms change from pulse to pulse almost as a parabola in time does. So
// every pulse's are close to a combination of the first pulse's and the last's. A pixel evaluates
// those two shapes once for the block, and then needs five multiply-adds a pulse in place of nine.

#pragma once

#include "fields/sar/library/local_quadratic.hpp"

namespace nufft::cuda {

class CurvatureBasis {
 public:
  struct Fit {
    float2 shares;  ///< Of the two shapes.
    float error;    ///< The most by which their sum misses, in the unit of the phases.
  };

  /// No pixel is farther from the middle of its square than `half`, on each axis.
  __device__ CurvatureBasis(const Vector3& half, const LocalQuadratic& first,
                            const LocalQuadratic& last)
      : half_{nonzero(half.x), nonzero(half.y), nonzero(half.z)} {
    shapes_[0] = terms_of(first).normalised();
    shapes_[1] = terms_of(last);
    shapes_[1].remove(shapes_[0]);
    shapes_[1] = shapes_[1].normalised();
  }

  [[nodiscard]] __device__ Fit fit(const LocalQuadratic& quadratic) const {
    Terms rest = terms_of(quadratic);
    Fit result{};
    result.shares.x = rest.remove(shapes_[0]);
    result.shares.y = rest.remove(shapes_[1]);
    for (const float term : rest.values) result.error += fabsf(term);
    return result;
  }

  [[nodiscard]] __device__ float2 shapes_at(const LocalPixel& pixel) const {
    const Terms powers = products(__fdividef(pixel.x, half_.x), __fdividef(pixel.y, half_.y),
                                  __fdividef(pixel.z, half_.z));
    return {powers.dot(shapes_[0]), powers.dot(shapes_[1])};
  }

 private:
  /// Of xx, xy, xz, yy, yz and zz, with each coordinate in units of `half_`.
  struct Terms {
    float values[6];

    [[nodiscard]] __device__ float dot(const Terms& other) const {
      float sum = 0;
      for (int index = 0; index < 6; ++index) sum = fmaf(values[index], other.values[index], sum);
      return sum;
    }
    /// Terms that are too small to matter become 0.
    [[nodiscard]] __device__ Terms normalised() const {
      const float square = dot(*this);
      Terms unit = *this;
      for (float& value : unit.values) value *= square > 1e-30F ? rsqrtf(square) : 0;
      return unit;
    }
    /// Subtracts its part along `unit`, and returns the size of that part.
    __device__ float remove(const Terms& unit) {
      const float share = dot(unit);
      for (int index = 0; index < 6; ++index)
        values[index] = fmaf(-share, unit.values[index], values[index]);
      return share;
    }
  };

  static __device__ float nonzero(double metres) {
    return fmaxf(static_cast<float>(metres), 1e-9F);
  }
  static __device__ Terms products(float x, float y, float z) {
    return {{x * x, x * y, x * z, y * y, y * z, z * z}};
  }
  [[nodiscard]] __device__ Terms terms_of(const LocalQuadratic& of) const {
    const Terms units = products(half_.x, half_.y, half_.z);
    Terms terms{{of.xx, of.xy, of.xz, of.yy, of.yz, of.zz}};
    for (int index = 0; index < 6; ++index) terms.values[index] *= units.values[index];
    return terms;
  }

  float3 half_;
  Terms shapes_[2];
};

}  // namespace nufft::cuda

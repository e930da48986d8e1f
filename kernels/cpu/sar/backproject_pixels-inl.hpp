// Adds a block of pulses to one square of 32 x 32 pixels, whose sums stay in the first-level cache.
//
// Each pulse goes over a strip of four rows in two passes. The first finds every pixel's range cell
// and carrier, in plain loops over the shared mathematics, which the compiler vectorises. The
// second fetches each pixel's coefficients by 16-byte loads and transposes the result, which is
// several times faster than gathers. The file is compiled once for each Highway target.
#if defined(NUFFT_CPU_BACKPROJECT_PIXELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef NUFFT_CPU_BACKPROJECT_PIXELS_INL
#undef NUFFT_CPU_BACKPROJECT_PIXELS_INL
#else
#define NUFFT_CPU_BACKPROJECT_PIXELS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <numbers>

#include "core/sizes.hpp"
#include "fields/sar/library/local_quadratic.hpp"

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr int tile_edge = PixelSquares::edge;
inline constexpr int tile_pixels = tile_edge * tile_edge;
inline constexpr int strip_rows = 4;
inline constexpr int strip_pixels = strip_rows * tile_edge;
static_assert(pixel_tile(false).columns == tile_edge && pixel_tile(false).rows == tile_edge);

/// exp(2 pi i turns) to 3e-7, from the Taylor series of half the angle.
HWY_INLINE void single_phasor(float turns_within_half, float& cosine, float& sine) {
  const float half = turns_within_half * std::numbers::pi_v<float>;
  const float square = -half * half;
  float even = std::fma(square, 1 / 479001600.0F, 1 / 3628800.0F);
  even = std::fma(std::fma(std::fma(even, square, 1 / 40320.0F), square, 1 / 720.0F), square,
                  1 / 24.0F);
  even = std::fma(std::fma(even, square, 0.5F), square, 1.0F);
  float odd = std::fma(std::fma(square, 2 / 39916800.0F, 2 / 362880.0F), square, 2 / 5040.0F);
  odd = std::fma(std::fma(std::fma(odd, square, 2 / 120.0F), square, 2 / 6.0F), square, 2.0F);
  sine = odd * half * even;
  cosine = std::fma(even + even, even, -1.0F);
}

/// Where a strip of pixels lies in one pulse's table, and its carrier.
template <typename Real>
struct alignas(64) Strip {
  std::int32_t slots[strip_pixels];
  Real offsets[strip_pixels], cosines[strip_pixels], sines[strip_pixels];

  template <typename Number>
  HWY_INLINE void set(int pixel, Number place, int planes, Number turns) {
    const Rounded<Number> cell = round_off(place);
    slots[pixel] = cell.whole * planes;
    offsets[pixel] = static_cast<Real>(cell.rest);
    if constexpr (sizeof(Real) == 4) {
      single_phasor(static_cast<float>(round_off(turns).rest), cosines[pixel], sines[pixel]);
    } else {
      const Phasor rotation = phasor(turns);
      cosines[pixel] = rotation.cosine;
      sines[pixel] = rotation.sine;
    }
  }
};

template <typename Real>
struct alignas(64) TileSums {
  Real real[tile_pixels]{}, imaginary[tile_pixels]{};
};

/// One slot for each 16 bytes of a vector. A vector holds `Slot::parts` pixels in as many bytes.
template <class Tag, typename Real>
HWY_INLINE hn::Vec<Tag> load_slots(Tag tag, const Slot<Real>* plane, const std::int32_t* slots) {
  constexpr int lanes = hn::MaxLanes(Tag{});
  if constexpr (lanes == Slot<Real>::parts) {
    return hn::Load(tag, plane[*slots].part);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_slots(half, plane, slots + lanes / 2),
                       load_slots(half, plane, slots));
  }
}

/// Horner's scheme through the planes, for pixel `Which` of every 16 bytes.
template <int Which, class Tag, typename Real>
HWY_INLINE hn::Vec<Tag> sum_planes(Tag tag, const Slot<Real>* table, int planes,
                                   const std::int32_t* slots, hn::Vec<Tag> arguments) {
  const hn::Vec<Tag> argument = hn::Broadcast<Which>(arguments);
  hn::Vec<Tag> sum = load_slots(tag, table + planes - 1, slots + Which);
  for (int plane = planes - 2; plane >= 0; --plane) {
    sum = hn::MulAdd(sum, argument, load_slots(tag, table + plane, slots + Which));
  }
  return sum;
}

/// The polynomials of one vector of pixels.
template <class Tag, typename Real>
HWY_INLINE void evaluate_cells(Tag tag, const Slot<Real>* table, int planes,
                               const std::int32_t* slots, hn::Vec<Tag> offset, hn::Vec<Tag>& real,
                               hn::Vec<Tag>& imaginary) {
  const auto argument = sizeof(Real) == 4 ? hn::Mul(offset, offset) : offset;
  const auto first = sum_planes<0>(tag, table, planes, slots, argument);
  const auto second = sum_planes<1>(tag, table, planes, slots, argument);
  real = hn::InterleaveLower(tag, first, second);
  imaginary = hn::InterleaveUpper(tag, first, second);
  if constexpr (sizeof(Real) == 4) {
    // Each sum is an even and an odd part, and so far two pixels of four have been paired.
    const auto third = sum_planes<2>(tag, table, planes, slots, argument);
    const auto fourth = sum_planes<3>(tag, table, planes, slots, argument);
    const hn::Repartition<double, Tag> pairs;
    const auto even_low = hn::BitCast(pairs, real);
    const auto odd_low = hn::BitCast(pairs, imaginary);
    const auto even_high = hn::BitCast(pairs, hn::InterleaveLower(tag, third, fourth));
    const auto odd_high = hn::BitCast(pairs, hn::InterleaveUpper(tag, third, fourth));
    real = hn::MulAdd(hn::BitCast(tag, hn::InterleaveLower(pairs, odd_low, odd_high)), offset,
                      hn::BitCast(tag, hn::InterleaveLower(pairs, even_low, even_high)));
    imaginary = hn::MulAdd(hn::BitCast(tag, hn::InterleaveUpper(pairs, odd_low, odd_high)), offset,
                           hn::BitCast(tag, hn::InterleaveUpper(pairs, even_low, even_high)));
  }
}

template <typename Real>
HWY_INLINE void add_strip_of(const Slot<Real>* table, int planes, const Strip<Real>& strip,
                             TileSums<Real>& sums, int first) {
  const hn::ScalableTag<Real> tag;
  for (int pixel = 0; pixel < strip_pixels; pixel += hn::MaxLanes(tag)) {
    auto real = hn::Zero(tag);
    auto imaginary = hn::Zero(tag);
    evaluate_cells(tag, table, planes, strip.slots + pixel, hn::Load(tag, strip.offsets + pixel),
                   real, imaginary);
    const auto cosine = hn::Load(tag, strip.cosines + pixel);
    const auto sine = hn::Load(tag, strip.sines + pixel);
    Real* to = sums.real + first + pixel;
    hn::Store(hn::MulAdd(real, cosine, hn::NegMulAdd(imaginary, sine, hn::Load(tag, to))), tag, to);
    to = sums.imaginary + first + pixel;
    hn::Store(hn::MulAdd(real, sine, hn::MulAdd(imaginary, cosine, hn::Load(tag, to))), tag, to);
  }
}

/// Adds one pulse to the strip from pixel `first` on. The commonest sizes are unrolled.
template <typename Real>
HWY_NOINLINE void add_strip(const Slot<Real>* table, int planes, const Strip<Real>& strip,
                            TileSums<Real>& sums, int first) {
  if (planes == 1) return add_strip_of(table, 1, strip, sums, first);
  if (planes == 2) return add_strip_of(table, 2, strip, sums, first);
  add_strip_of(table, planes, strip, sums, first);
}

/// The Cubics of a tile's columns, each coefficient in an array of its own.
struct alignas(64) Cubics {
  float constant[tile_edge], linear[tile_edge], square[tile_edge], cube[tile_edge];

  HWY_INLINE void set(int i, const Cubic& cubic) {
    constant[i] = cubic.constant;
    linear[i] = cubic.linear;
    square[i] = cubic.square;
    cube[i] = cubic.cube;
  }
  [[nodiscard]] HWY_INLINE float at(int i, float j) const {
    return Cubic{constant[i], linear[i], square[i], cube[i]}.at(j);
  }
};

inline void backproject_tile(const RangeTable<float>& table, const Pulse* pulses, int pulse_count,
                             const Pixels& pixels, std::int64_t tile, std::complex<float>* image) {
  constexpr int half = tile_edge / 2;
  std::int64_t column = 0;
  std::int64_t row = 0;
  pixels.tile_middle(pixel_tile(false), tile, column, row);
  const int planes = table.planes();
  const auto turns_per_cell =
      static_cast<float>(table.scale.turns_per_metre / table.scale.cells_per_metre);
  TileSums<float> sums;
  Strip<float> strip;
  Cubics cells;
  Cubics phases;
  for (int pulse = 0; pulse < pulse_count; ++pulse) {
    const TilePolynomial polynomial =
        expand_range(pulses[pulse].antennas, pixels.antenna_count, pixels.on_grid(column, row),
                     pixels.step_x, pixels.step_y, table.scale, pixel_tile(false));
    for (int i = 0; i < tile_edge; ++i) {
      const PixelLine line =
          line_through(polynomial, static_cast<float>(i - half), 0, 1, turns_per_cell);
      cells.set(i, line.cell);
      phases.set(i, line.phase);
    }
    const Slot<float>* middle = table.of_pulse(pulse) + polynomial.middle_cell * planes;
    for (int first_row = 0; first_row < tile_edge; first_row += strip_rows) {
      for (int j = 0; j < strip_rows; ++j) {
        const auto along = static_cast<float>(first_row + j - half);
        for (int i = 0; i < tile_edge; ++i) {
          strip.set(j * tile_edge + i, cells.at(i, along), planes, phases.at(i, along));
        }
      }
      add_strip(middle, planes, strip, sums, first_row * tile_edge);
    }
  }
  for (int pixel = 0; pixel < tile_pixels; ++pixel) {
    const std::int64_t index =
        pixels.index_of(column - half + pixel % tile_edge, row - half + pixel / tile_edge);
    if (index >= 0) image[index] += std::complex(sums.real[pixel], sums.imaginary[pixel]);
  }
}

/// The pixels of a square that are not skipped and that some of `pulses` saw, packed. The rest of
/// the arrays is at the centre of the scene.
struct alignas(64) SquarePixels {
  double x[tile_pixels]{}, y[tile_pixels]{}, z[tile_pixels]{}, half_squares[tile_pixels]{};
  std::int64_t indices[tile_pixels]{};
  Dwell dwell[tile_pixels]{};
  int count = 0;
  bool all_see_all = true;

  SquarePixels(const Pixels& pixels, std::int64_t square, Dwell pulses) {
    const PixelSquares squares(pixels);
    for (int pixel = 0; pixel < tile_pixels; ++pixel) {
      const std::int64_t index = squares.index_of(square, pixel % tile_edge, pixel / tile_edge);
      Vector3 offset;
      if (index < 0 || !pixels.dwell_of(index).meets(pulses) || !pixels.locate(index, offset))
        continue;
      x[count] = offset.x;
      y[count] = offset.y;
      z[count] = offset.z;
      half_squares[count] = dot(offset, offset) / 2;
      dwell[count] = pixels.dwell_of(index);
      all_see_all = all_see_all && dwell[count].covers(pulses);
      indices[count++] = index;
    }
  }

  [[nodiscard]] Vector3 at(int pixel) const { return {x[pixel], y[pixel], z[pixel]}; }
};

/// Finds the strip from pixel `first` on in any pulse's table, with every range in double.
class ExactStrips {
 public:
  ExactStrips(const SquarePixels& packed, const Pulse* pulses, int antenna_count,
              const RangeScale& scale)
      : packed_(&packed), pulses_(pulses), antenna_count_(antenna_count), scale_(scale) {}

  template <typename Real>
  HWY_INLINE void fill(int pulse, int first, int planes, Strip<Real>& strip) const {
    const SquarePixels& packed = *packed_;
    alignas(64) double ranges[strip_pixels] = {};
    for (int index = 0; index < antenna_count_; ++index) {
      const Antenna antenna = pulses_[pulse].antennas[index];
      for (int pixel = 0; pixel < strip_pixels; ++pixel) {
        ranges[pixel] += half_range_change(antenna, packed.at(first + pixel),
                                           packed.half_squares[first + pixel]);
      }
    }
    const double cells_per_unit = scale_.cells_per_metre * 2 / antenna_count_;
    const double turns_per_unit = scale_.turns_per_metre * 2 / antenna_count_;
    const double centre_cell = scale_.centre_cell;
    for (int pixel = 0; pixel < strip_pixels; ++pixel) {
      strip.set(pixel, std::fma(ranges[pixel], cells_per_unit, centre_cell), planes,
                ranges[pixel] * turns_per_unit);
    }
    if (packed.all_see_all) return;
    for (int pixel = 0; pixel < strip_pixels; ++pixel) {
      if (!packed.dwell[first + pixel].holds(pulses_[pulse].index))
        strip.cosines[pixel] = strip.sines[pixel] = 0;
    }
  }
  /// The cell that the strip's slots count from.
  [[nodiscard]] static std::int32_t origin(int /*pulse*/) { return 0; }

 private:
  const SquarePixels* packed_;
  const Pulse* pulses_;
  int antenna_count_;
  RangeScale scale_;
};

/// The same by a LocalQuadratic for each pulse.
class alignas(64) LocalStrips {
 public:
  /// Returns whether every pulse keeps the error.
  bool expand(const SquarePixels& packed, const Pulse* pulses, int pulse_count,
              const Pixels& pixels, const RangeScale& scale) {
    Bounds box;
    for (int pixel = 0; pixel < packed.count; ++pixel) box.include(packed.at(pixel));
    const LocalFrame frame{reference_pulse(pulses, pulse_count).antennas,
                           pixels.antenna_count,
                           scale,
                           box.middle(),
                           length(box.half()),
                           1};
    double deepest = 0;
    for (int pixel = 0; pixel < round_up(packed.count, strip_pixels); ++pixel) {
      const Vector3 position = packed.at(std::min(pixel, packed.count - 1));
      const double depth = frame.depth_of(position);
      const LocalPixel local = frame.place(position, depth);
      deepest = std::max(deepest, std::fabs(depth));
      x_[pixel] = local.x;
      y_[pixel] = local.y;
      z_[pixel] = local.z;
      phases_[pixel] = local.phase;
      cells_[pixel] = local.cell;
    }
    cells_per_turn_ = frame.cells_per_phase();
    for (int pulse = 0; pulse < pulse_count; ++pulse) {
      if (!(frame.expand(pulses[pulse], deepest, quadratics_[pulse]) <= pixels.local_error))
        return false;
    }
    return true;
  }

  HWY_INLINE void fill(int pulse, int first, int planes, Strip<float>& HWY_RESTRICT strip) const {
    const LocalQuadratic quadratic = quadratics_[pulse];
    const float cells_per_turn = cells_per_turn_;
    for (int pixel = 0; pixel < strip_pixels; ++pixel) {
      const int at = first + pixel;
      const LocalPixel local{x_[at], y_[at], z_[at], phases_[at], cells_[at]};
      const float turns = quadratic.phase_at(local);
      strip.set(pixel, quadratic.cell_at(local, turns, cells_per_turn), planes, turns);
    }
  }
  [[nodiscard]] std::int32_t origin(int pulse) const { return quadratics_[pulse].middle_cell; }

 private:
  float x_[tile_pixels], y_[tile_pixels], z_[tile_pixels], phases_[tile_pixels],
      cells_[tile_pixels];
  LocalQuadratic quadratics_[max_block_pulses];
  float cells_per_turn_;
};

/// Calls `use(slots, strip, first)` for each pulse and each strip of a square, with the strip's
/// first pixel, and with the slots that its own count from.
template <typename Real, typename Use>
HWY_INLINE void for_each_strip(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
                               const Pixels& pixels, const SquarePixels& packed, const Use& use) {
  const int planes = table.planes();
  Strip<Real> strip;
  const auto go_through = [&](const auto& strips) {
    for (int pulse = 0; pulse < pulse_count; ++pulse) {
      if (pulses[pulse].amplitude == 0) continue;
      for (int first = 0; first < packed.count; first += strip_pixels) {
        strips.fill(pulse, first, planes, strip);
        use(table.of_pulse(pulse) + strips.origin(pulse) * planes, strip, first);
      }
    }
  };
  if constexpr (sizeof(Real) == 4) {
    if (pixels.local_error > 0 && packed.all_see_all && packed.count > 0) {
      LocalStrips local;
      if (local.expand(packed, pulses, pulse_count, pixels, table.scale)) return go_through(local);
    }
  }
  go_through(ExactStrips(packed, pulses, pixels.antenna_count, table.scale));
}

template <typename Real>
void backproject_square(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
                        const Pixels& pixels, std::int64_t square, std::complex<Real>* image) {
  const SquarePixels packed(pixels, square, indices_of(pulses, pulse_count));
  TileSums<Real> sums;
  for_each_strip(table, pulses, pulse_count, pixels, packed,
                 [&](const Slot<Real>* slots, const Strip<Real>& strip, int first) {
                   add_strip(slots, table.planes(), strip, sums, first);
                 });
  for (int pixel = 0; pixel < packed.count; ++pixel) {
    image[packed.indices[pixel]] += std::complex(sums.real[pixel], sums.imaginary[pixel]);
  }
}

/// The transpose of `add_strip`: adds each pixel, less its carrier and times each power of its
/// offset, to its cell's coefficients. Neighbours share cells, so the pixels go one at a time, in
/// an order that keeps an addition from waiting for the one before.
template <typename Real>
HWY_NOINLINE void scatter_strip(Slot<Real>* table, int planes, const Strip<Real>& strip,
                                const TileSums<Real>& values, int first) {
  alignas(64) Slot<Real> lowest[strip_pixels];
  alignas(64) Real factors[strip_pixels];
  for (int pixel = 0; pixel < strip_pixels; ++pixel) {
    const Real real = values.real[first + pixel];
    const Real imaginary = values.imaginary[first + pixel];
    Real* parts = lowest[pixel].part;
    parts[0] = std::fma(real, strip.cosines[pixel], imaginary * strip.sines[pixel]);
    parts[1] = std::fma(imaginary, strip.cosines[pixel], -real * strip.sines[pixel]);
    factors[pixel] = strip.offsets[pixel];
    if constexpr (sizeof(Real) == 4) {
      parts[2] = parts[0] * strip.offsets[pixel];
      parts[3] = parts[1] * strip.offsets[pixel];
      factors[pixel] *= strip.offsets[pixel];
    }
  }
  const hn::Full128<Real> tag;
  constexpr int stride = 37;
  for (int step = 0; step < strip_pixels; ++step) {
    const int pixel = step * stride % strip_pixels;
    Slot<Real>* slots = table + strip.slots[pixel];
    auto terms = hn::Load(tag, lowest[pixel].part);
    for (int plane = 0; plane < planes; ++plane) {
      hn::Store(hn::Add(hn::Load(tag, slots[plane].part), terms), tag, slots[plane].part);
      terms = hn::Mul(terms, hn::Set(tag, factors[pixel]));
    }
  }
}

template <typename Real>
void project_square(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
                    const Pixels& pixels, std::int64_t square, const std::complex<Real>* image) {
  const SquarePixels packed(pixels, square, indices_of(pulses, pulse_count));
  TileSums<Real> values;
  for (int pixel = 0; pixel < packed.count; ++pixel) {
    values.real[pixel] = image[packed.indices[pixel]].real();
    values.imaginary[pixel] = image[packed.indices[pixel]].imag();
  }
  for_each_strip(table, pulses, pulse_count, pixels, packed,
                 [&](Slot<Real>* slots, const Strip<Real>& strip, int first) {
                   scatter_strip(slots, table.planes(), strip, values, first);
                 });
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

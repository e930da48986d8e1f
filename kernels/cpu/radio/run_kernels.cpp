// Grids runs of channels into the buffer of one tile, for one plane of constant w.
//
// No coordinate is stored for a sample. A stage of about a hundred samples is worked out from their
// rows' coordinates and their channels' frequencies, in loops that vectorise across the samples:
// the cells, the window along the columns, and one complex factor that holds the weight, the window
// along w and the rotation. Then each sample's window along the rows is evaluated in the lanes of a
// vector or two, and a few rows of the buffer are updated with it.
//
// Spreading uses aligned vectors, with the window shifted to its place within them. Successive
// channels fall on nearly the same cells, and a load that overlaps a recent store only in part
// would have to wait for that store to reach the cache.

#include "cpu/radio/run_kernels.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "core/dispatch.hpp"
#include "core/sizes.hpp"
#include "cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/radio/run_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Real>
constexpr int vector_cells = HWY_LANES(Real) / 2;
/// Loops over a stage go on to a multiple of this, and so have no remainder.
constexpr int stride = 16;
constexpr int room = RunPlaces::capacity + stride;

/// The coordinates of a stage's samples, turned so that w is not negative.
struct Coordinates {
  alignas(64) double cycles[2][room];
  alignas(64) double heights[room];
  alignas(64) double signs[room];  ///< -1 for a sample that is turned.
  int count = 0;

  [[nodiscard]] int padded() const { return (count + stride - 1) & -stride; }

  /// It writes whole groups of `scale_padding`; the next run overwrites what is too much.
  template <typename Real>
  HWY_INLINE void add(const RunSetup<Real>& setup, const ChannelRun& run) {
    const double* metres = setup.samples.uvw + std::int64_t{3} * setup.row_of(run);
    const double sign = metres[2] < 0 ? -1 : 1;
    const double up = -sign * metres[1], across = sign * metres[0], deep = sign * metres[2];
    const std::int64_t first =
        setup.samples.scales_of(setup.row_of(run)) - setup.samples.scales + setup.channel_of(run);
    for (int done = 0; done < run.count; done += scale_padding) {
      const double* highs = setup.scale_highs + first + done;
      const double* lows = setup.scale_lows + first + done;
      const std::int64_t start = count + done;
#pragma GCC ivdep
#pragma GCC unroll 1
      for (std::int64_t lane = 0; lane < scale_padding; ++lane) {
        cycles[0][start + lane] = fractional_turns(up, {highs[lane], lows[lane]});
        cycles[1][start + lane] = fractional_turns(across, {highs[lane], lows[lane]});
        heights[start + lane] = deep * highs[lane];
        signs[start + lane] = sign;
      }
    }
    count += run.count;
  }

  void pad() {
    for (double* numbers : {+cycles[0], +cycles[1], +heights, +signs})
      std::fill_n(numbers + count, stride, 0);
  }
};

/// The first cell of each window along one axis, counted from `origin`, and its offset.
template <typename Real>
HWY_INLINE void place_along(const RunSetup<Real>& setup, const Coordinates& from, int axis,
                            int origin, std::int32_t* HWY_RESTRICT cells,
                            Real* HWY_RESTRICT offsets) {
  const int length = setup.cells[axis];
  const double half_width = setup.width / 2.0;
  const int count = from.padded();
#pragma omp simd
  for (int sample = 0; sample < count; ++sample) {
    const double edge = std::fma(from.cycles[axis][sample], length, -half_width);
    const double first = std::ceil(edge);
    const auto cell = static_cast<std::int32_t>(first);
    cells[sample] = cell + (cell < 0 ? length : 0) - origin;
    offsets[sample] = static_cast<Real>(2 * (first - edge) - 1);
  }
}

template <typename Real>
void locate(const RunSetup<Real>& setup, std::span<const ChannelRun> runs, RunPlaces& places) {
  Coordinates coordinates;
  for (const ChannelRun& run : runs) coordinates.add(setup, run);
  coordinates.pad();
  Real unused[room];
  for (const int axis : {0, 1})
    place_along(setup, coordinates, axis, 0, places.cells[axis], unused);
  const radio::Samples<Real> samples = setup.samples;
  // A sample that is dropped may lie far beyond the planes.
  const double ceiling =
      samples.planes_per_height > 0 ? (samples.last_plane + 2) / samples.planes_per_height : 0;
  const int count = coordinates.padded();
  for (int sample = 0; sample < count; ++sample) {
    const double height = coordinates.heights[sample];
    places.first_planes[sample] = samples.window_at(height < ceiling ? height : ceiling).first;
  }
  places.count = coordinates.count;
}

/// The even powers of one tap's polynomial, or for `parity` 1 the odd ones over the offset.
template <typename Real, typename Lanes>
HWY_INLINE Lanes window_half(const WindowPolynomial<Real>& window, int tap, int parity,
                             Lanes square) {
  const hn::ScalableTag<Real> tag;
  int power = (window_degree(max_width<Real>) - parity) / 2 * 2 + parity;
  Lanes sum = hn::Set(tag, window.coefficients[power][tap]);
  for (power -= 2; power >= 0; power -= 2)
    sum = hn::MulAdd(sum, square, hn::Set(tag, window.coefficients[power][tap]));
  return sum;
}

/// The cosine, or for `parity` 1 the sine over its angle, within a quarter turn of 0.
template <typename Real, typename Lanes>
HWY_INLINE Lanes taylor_half(int parity, Lanes angle) {
  constexpr int terms = sizeof(Real) == 4 ? 7 : 11;
  constexpr auto inverse_factorials = [] {
    std::array<double, 2 * terms> all{1};
    for (int power = 1; power < 2 * terms; ++power) all[power] = all[power - 1] / power;
    return all;
  }();
  const hn::ScalableTag<Real> tag;
  const Lanes square = hn::Mul(angle, angle);
  Lanes sum = hn::Zero(tag);
#pragma GCC unroll 11
  for (int term = terms - 1; term >= 0; --term)
    sum = hn::NegMulAdd(sum, square,
                        hn::Set(tag, static_cast<Real>(inverse_factorials[2 * term + parity])));
  return sum;
}

template <typename Real>
struct RunStage {
  Coordinates coordinates;
  std::span<const ChannelRun> runs;
  alignas(64) std::int32_t cells[2][room];
  alignas(64) Real offsets[2][room];
  alignas(64) Real row_taps[max_width<Real>][room];
  /// The window along w, times the rotation that predicting takes.
  alignas(64) Real cosines[room];
  alignas(64) Real sines[room];
  alignas(64) Real values[2 * room];
  alignas(64) Real weights[room];

  /// Takes the first runs that fit and share a slab off `left`.
  void take(const RunSetup<Real>& setup, std::span<const ChannelRun>& left,
            const std::complex<Real>* all_values) {
    constexpr std::size_t ahead = 10;
    coordinates.count = 0;
    std::size_t taken = 0;
    for (; taken < left.size() && left[taken].slab == left[0].slab &&
           coordinates.count + left[taken].count <= RunPlaces::capacity;
         ++taken) {
      if (taken + ahead < left.size()) fetch(setup, left[taken + ahead], all_values);
      coordinates.add(setup, left[taken]);
    }
    coordinates.pad();
    runs = left.first(taken);
    left = left.subspan(taken);
  }

  static std::int64_t first_sample(const RunSetup<Real>& setup, const ChannelRun& run) {
    return std::int64_t{setup.row_of(run)} * setup.samples.channels + setup.channel_of(run);
  }

  HWY_INLINE static void fetch(const RunSetup<Real>& setup, const ChannelRun& run,
                               const std::complex<Real>* all_values) {
    __builtin_prefetch(setup.samples.uvw + std::int64_t{3} * setup.row_of(run) + 1);
    const std::int64_t first = first_sample(setup, run);
    for (const std::int64_t sample : {first, first + run.count / 2, first + run.count - 1}) {
      if (all_values != nullptr) __builtin_prefetch(all_values + sample);
      if (setup.samples.weights != nullptr) __builtin_prefetch(setup.samples.weights + sample);
    }
  }

  void evaluate(const RunSetup<Real>& setup, const TileWork<Real>& work) {
    const hn::ScalableTag<Real> tag;
    const int count = coordinates.padded();
    for (const int axis : {0, 1})
      place_along(setup, coordinates, axis, work.origin[axis], cells[axis], offsets[axis]);
    for (int tap = 0; 2 * tap < setup.width; ++tap) {
      for (int sample = 0; sample < count; sample += HWY_LANES(Real)) {
        const auto offset = hn::Load(tag, offsets[0] + sample);
        const auto square = hn::Mul(offset, offset);
        const auto even = window_half(setup.row_window, tap, 0, square);
        const auto odd = window_half(setup.row_window, tap, 1, square);
        hn::Store(hn::NegMulAdd(offset, odd, even), tag, row_taps[setup.width - 1 - tap] + sample);
        hn::Store(hn::MulAdd(offset, odd, even), tag, row_taps[tap] + sample);
      }
    }
    evaluate_factors(setup, work.plane - (runs[0].slab - setup.samples.slab_of_plane(0)));
  }

  /// Whole half turns come off the rotation in double; all else needs only the working precision.
  void evaluate_factors(const RunSetup<Real>& setup, int tap) {
    const radio::Samples<Real> samples = setup.samples;
    const int count = coordinates.padded();
    // A tap of the second half is its mirror at the negated offset.
    const int stored_tap = std::min(tap, samples.width - 1 - tap);
    const double side = stored_tap == tap ? 1 : -1;
    alignas(64) Real plane_offsets[room], angles[room], flips[room];
    for (int sample = 0; sample < count; ++sample) {
      const double height = coordinates.heights[sample];
      const double half_turns = 2 * height * samples.turns_per_height;
      const double whole = std::rint(half_turns);
      plane_offsets[sample] = static_cast<Real>(side * samples.window_at(height).offset);
      angles[sample] = static_cast<Real>(std::numbers::pi * (half_turns - whole));
      flips[sample] = static_cast<Real>(1 - 2 * std::fabs(whole - 2 * std::rint(whole / 2)));
    }
    const hn::ScalableTag<Real> tag;
    for (int sample = 0; sample < count; sample += HWY_LANES(Real)) {
      const auto offset = hn::Load(tag, plane_offsets + sample);
      const auto square = hn::Mul(offset, offset);
      const auto along_w =
          hn::MulAdd(offset, window_half(setup.plane_window, stored_tap, 1, square),
                     window_half(setup.plane_window, stored_tap, 0, square));
      const auto factor = hn::Mul(along_w, hn::Load(tag, flips + sample));
      const auto angle = hn::Load(tag, angles + sample);
      hn::Store(hn::Mul(factor, taylor_half<Real>(0, angle)), tag, cosines + sample);
      hn::Store(hn::Mul(hn::Mul(factor, angle), taylor_half<Real>(1, angle)), tag, sines + sample);
    }
  }

  void gather(const RunSetup<Real>& setup, const std::complex<Real>* all_values) {
    const int count = coordinates.padded();
    auto* own = reinterpret_cast<std::complex<Real>*>(values);
    std::fill_n(own + count - stride, stride, 0);
    std::fill_n(weights, count, 1);
    if (all_values == nullptr) std::fill_n(own, count, 1);
    int done = 0;
    for (const ChannelRun& run : runs) {
      const std::int64_t first = first_sample(setup, run);
      if (all_values != nullptr) std::copy_n(all_values + first, run.count, own + done);
      if (setup.samples.weights != nullptr)
        std::copy_n(setup.samples.weights + first, run.count, weights + done);
      done += run.count;
    }
#pragma omp simd
    for (int sample = 0; sample < count; ++sample) {
      const Real real = values[2 * sample] * weights[sample];
      const Real imaginary =
          values[2 * sample + 1] * weights[sample] * static_cast<Real>(coordinates.signs[sample]);
      values[2 * sample] = std::fma(real, cosines[sample], imaginary * sines[sample]);
      values[2 * sample + 1] = std::fma(imaginary, cosines[sample], -real * sines[sample]);
    }
  }

  void scatter(const RunSetup<Real>& setup, std::complex<Real>* all_values) {
    const int count = coordinates.padded();
    std::fill_n(values + 2 * coordinates.count, 2 * stride, 0);
#pragma omp simd
    for (int sample = 0; sample < count; ++sample) {
      const Real real = values[2 * sample], imaginary = values[2 * sample + 1];
      values[2 * sample] = std::fma(real, cosines[sample], -imaginary * sines[sample]);
      values[2 * sample + 1] = std::fma(imaginary, cosines[sample], real * sines[sample]) *
                               static_cast<Real>(coordinates.signs[sample]);
    }
    const Real* own = values;
    for (const ChannelRun& run : runs) {
      auto* sums = reinterpret_cast<Real*>(all_values + first_sample(setup, run));
      const int parts = 2 * run.count;
#pragma omp simd
      for (int part = 0; part < parts; ++part) sums[part] += own[part];
      own += parts;
    }
  }
};

/// One sample's window along the rows, in `Vectors` vectors.
template <int Vectors, typename Real>
HWY_INLINE void evaluate_columns(const Real* table, int degree, int pitch, Real offset,
                                 hn::Vec<hn::ScalableTag<Real>> (&taps)[Vectors]) {
  const hn::ScalableTag<Real> tag;
  const auto argument = hn::Set(tag, offset);
  table += degree * pitch;
  for (int part = 0; part < Vectors; ++part)
    taps[part] = hn::Load(tag, table + part * HWY_LANES(Real));
  for (int power = degree; power > 0; --power) {
    table -= pitch;
    for (int part = 0; part < Vectors; ++part)
      taps[part] = hn::MulAdd(taps[part], argument, hn::Load(tag, table + part * HWY_LANES(Real)));
  }
}

/// `Width` is 0 where it is known only at run time.
template <int Vectors, int Width, typename Real>
void spread_stage(const RunSetup<Real>& setup, const RunStage<Real>& stage, Real* buffer) {
  const hn::ScalableTag<Real> tag;
  const int width = Width > 0 ? Width : setup.width;
  const int degree = window_degree(width);
  constexpr int pitch = Vectors * HWY_LANES(Real);
  const Real* table = setup.column_table;
  for (int sample = 0, count = stage.coordinates.count; sample < count; ++sample) {
    const int shift = stage.cells[1][sample] & (vector_cells<Real> - 1);
    hn::Vec<decltype(tag)> taps[Vectors];
    evaluate_columns(table + shift * (degree + 1) * pitch, degree, pitch, stage.offsets[1][sample],
                     taps);
    const auto value = hn::OddEven(hn::Set(tag, stage.values[2 * sample + 1]),
                                   hn::Set(tag, stage.values[2 * sample]));
    for (auto& part : taps) part = hn::Mul(part, value);
    Real* row = buffer + 2 * (stage.cells[0][sample] * tile_pitch + stage.cells[1][sample] - shift);
    for (int tap = 0; tap < width; ++tap, row += 2 * tile_pitch) {
      const auto factor = hn::Set(tag, stage.row_taps[tap][sample]);
      for (int part = 0; part < Vectors; ++part) {
        Real* cells = row + part * HWY_LANES(Real);
        hn::Store(hn::MulAdd(taps[part], factor, hn::Load(tag, cells)), tag, cells);
      }
    }
  }
}

/// Adds up the complex numbers in a vector.
template <typename Real, typename AnyTag>
HWY_INLINE void store_total(AnyTag tag, hn::Vec<AnyTag> parts, Real* total) {
  if constexpr (hn::MaxLanes(AnyTag()) == 2) {
    hn::StoreU(parts, tag, total);
  } else {
    const hn::Half<AnyTag> half;
    store_total(half, hn::Add(hn::LowerHalf(half, parts), hn::UpperHalf(half, parts)), total);
  }
}

template <int Vectors, int Width, typename Real>
void interpolate_stage(const RunSetup<Real>& setup, RunStage<Real>& stage, const Real* buffer) {
  const hn::ScalableTag<Real> tag;
  const int width = Width > 0 ? Width : setup.width;
  const int pitch = 2 * setup.span;
  const Real* table = setup.column_table;
  for (int sample = 0, count = stage.coordinates.count; sample < count; ++sample) {
    hn::Vec<decltype(tag)> taps[Vectors], sums[Vectors];
    evaluate_columns(table, window_degree(width), pitch, stage.offsets[1][sample], taps);
    for (auto& sum : sums) sum = hn::Zero(tag);
    const Real* row = buffer + 2 * (stage.cells[0][sample] * tile_pitch + stage.cells[1][sample]);
    for (int tap = 0; tap < width; ++tap, row += 2 * tile_pitch) {
      const auto factor = hn::Set(tag, stage.row_taps[tap][sample]);
      for (int part = 0; part < Vectors; ++part)
        sums[part] = hn::MulAdd(hn::LoadU(tag, row + part * HWY_LANES(Real)), factor, sums[part]);
    }
    auto total = hn::Mul(sums[0], taps[0]);
    for (int part = 1; part < Vectors; ++part) total = hn::MulAdd(sums[part], taps[part], total);
    store_total(tag, total, stage.values + 2 * sample);
  }
}

/// Calls `choose` with the vectors that a window and `Slack` more cells take, and with its width.
/// Only single precision, whose loops are short, has a kernel for each width.
template <typename Real, int Slack, typename Choose>
auto kernel_for(int width, Choose choose) {
  constexpr int cells = vector_cells<Real>;
  if constexpr (sizeof(Real) == 4) {
    return with_constant<min_width, max_width<Real>>(width, [&](auto known) {
      return choose(std::integral_constant<int, divide_up(known + Slack, cells)>(), known);
    });
  } else {
    return with_constant<1, divide_up(max_width<Real> + Slack, cells)>(
        divide_up(width + Slack, cells),
        [&](auto vectors) { return choose(vectors, std::integral_constant<int, 0>()); });
  }
}

template <typename Real>
void spread(const RunSetup<Real>& setup, const TileWork<Real>& work,
            const std::complex<Real>* values) {
  const auto kernel = kernel_for<Real, vector_cells<Real> - 1>(
      setup.width, [](auto vectors, auto width) { return &spread_stage<vectors, width, Real>; });
  RunStage<Real> stage;
  for (std::span<const ChannelRun> left = work.runs; !left.empty();) {
    stage.take(setup, left, values);
    stage.evaluate(setup, work);
    stage.gather(setup, values);
    kernel(setup, stage, reinterpret_cast<Real*>(work.buffer));
  }
}

template <typename Real>
void interpolate(const RunSetup<Real>& setup, const TileWork<Real>& work,
                 std::complex<Real>* values) {
  const auto kernel = kernel_for<Real, 0>(setup.width, [](auto vectors, auto width) {
    return &interpolate_stage<vectors, width, Real>;
  });
  RunStage<Real> stage;
  for (std::span<const ChannelRun> left = work.runs; !left.empty();) {
    stage.take(setup, left, values);
    stage.evaluate(setup, work);
    kernel(setup, stage, reinterpret_cast<const Real*>(work.buffer));
    stage.scatter(setup, values);
  }
}

}  // namespace

RunKernels<float> single_run_kernels() {
  return {locate<float>, spread<float>, interpolate<float>, vector_cells<float>};
}
RunKernels<double> double_run_kernels() {
  return {locate<double>, spread<double>, interpolate<double>, vector_cells<double>};
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nufft::cpu {

HWY_EXPORT(single_run_kernels);
HWY_EXPORT(double_run_kernels);

template <>
RunKernels<float> run_kernels() {
  return HWY_DYNAMIC_DISPATCH(single_run_kernels)();
}
template <>
RunKernels<double> run_kernels() {
  return HWY_DYNAMIC_DISPATCH(double_run_kernels)();
}

}  // namespace nufft::cpu
#endif

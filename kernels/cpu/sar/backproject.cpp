// The stages of backprojection and projection on the CPU; see fields/sar/library/kernels.hpp.
//
// Threads never write to the same place, so results repeat bit for bit. Weighing and tabulating
// give each thread whole pulses. Backprojection gives it squares of pixels, which read every
// pulse's table. Projection gives it a few pulses, whose tables take from every square. A table
// keeps each cell's coefficients together, so that a pixel touches one cache line.

#include "fields/sar/library/kernels.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "cpu/parallel.hpp"
#include "cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/sar/backproject.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/sar/backproject_pixels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace nufft::cpu::HWY_NAMESPACE {
namespace {

/// The terms of some consecutive samples of one pulse.
struct alignas(64) Terms {
  static constexpr std::int64_t capacity = 256;
  double real[capacity], imaginary[capacity];
};

/// Returns how many there are.
template <typename Real>
HWY_NOINLINE HWY_FLATTEN std::int64_t find_terms(const PhaseHistory<Real> history,
                                                 std::int64_t pulse, std::int64_t first,
                                                 DoubleDouble delay, Terms& HWY_RESTRICT terms) {
  const std::int64_t count = std::min(Terms::capacity, history.tone_count - first);
  const auto fill = [&](const PhaseHistory<Real>& known) {
    for (std::int64_t tone = 0; tone < count; ++tone) {
      known.term(pulse, first + tone, delay, terms.real[tone], terms.imaginary[tone]);
    }
  };
  // Each copy of the loop knows where its frequencies are, and so can be vectorised.
  if (history.frequencies != nullptr) {
    fill(history);
  } else {
    fill({history.pulses, history.pulse_count, history.tones, history.tone_count, history.values,
          history.sign});
  }
  return count;
}

template <typename Real>
void weigh_pulse(const PhaseHistory<Real>& history, std::int64_t pulse, std::complex<Real>* row) {
  if (history.pulses[pulse].amplitude == 0) {
    std::fill_n(row, history.tone_count, 0);
    return;
  }
  Terms terms;
  for (std::int64_t first = 0; first < history.tone_count; first += Terms::capacity) {
    const std::int64_t count =
        find_terms(history, pulse, first, history.pulses[pulse].centre_delay, terms);
    for (std::int64_t tone = 0; tone < count; ++tone) {
      row[first + tone] = {static_cast<Real>(terms.real[tone]),
                           static_cast<Real>(terms.imaginary[tone])};
    }
  }
}

/// `Profiles::fit_slot` for a stretch of cells at a time. Each sample is first copied into every
/// term of a slot, so that a vector of slots is a plain weighted sum of neighbouring vectors.
template <typename Real>
void tabulate_pulse(const Profiles<Real> profiles, const CellFit<Real>& fit,
                    const RangeTable<Real> table, std::int64_t pulse) {
  constexpr int stretch = 128;
  const hn::CappedTag<Real, 64 / sizeof(Real)> tag;
  constexpr int slots_per_vector = hn::MaxLanes(tag) / Slot<Real>::parts;
  const std::complex<Real>* samples = profiles.samples + pulse * profiles.pitch;
  const int planes = table.planes();
  alignas(64) Slot<Real> line[stretch + max_width<double>]{};
  alignas(64) Slot<Real> sums[stretch];
  for (std::int32_t first = 0; first < table.cells; first += stretch) {
    const int count = std::min(stretch, table.cells - first);
    for (std::int32_t index = 0, sample = (first + profiles.shift) % profiles.period;
         index < count + fit.width - 1; ++index) {
      for (int term = 0; term < Slot<Real>::terms; ++term)
        std::memcpy(line[index].part + 2 * term, samples + sample, sizeof *samples);
      if (++sample == profiles.period) sample = 0;
    }
    for (int plane = 0; plane < planes; ++plane) {
      for (int cell = 0; cell < count; cell += slots_per_vector) {
        auto sum = hn::Zero(tag);
        for (int tap = 0; tap < fit.width; ++tap) {
          sum = hn::MulAdd(hn::LoadDup128(tag, fit.shares[plane][tap].part),
                           hn::LoadU(tag, line[cell + tap].part), sum);
        }
        hn::Store(sum, tag, sums[cell].part);
      }
      Slot<Real>* slots = table.of_pulse(pulse) + std::int64_t{first} * planes + plane;
      for (int cell = 0; cell < count; ++cell) slots[cell * planes] = sums[cell];
    }
  }
}

template <typename Real>
std::complex<double> sum_at_point(const PhaseHistory<Real>& history, const ExactPoint& point) {
  Terms terms;
  Terms sums{};
  for (std::int64_t pulse = 0; pulse < history.pulse_count; ++pulse) {
    if (history.pulses[pulse].amplitude == 0 || !point.dwell.holds(history.pulses[pulse].index))
      continue;
    const DoubleDouble delay = echo_delay(history.pulses[pulse].track, point);
    for (std::int64_t first = 0; first < history.tone_count; first += Terms::capacity) {
      const std::int64_t count = find_terms(history, pulse, first, delay, terms);
      for (std::int64_t tone = 0; tone < count; ++tone) {
        sums.real[tone] += terms.real[tone];
        sums.imaginary[tone] += terms.imaginary[tone];
      }
    }
  }
  std::complex<double> sum;
  for (std::int64_t tone = 0; tone < Terms::capacity; ++tone) {
    sum += std::complex(sums.real[tone], sums.imaginary[tone]);
  }
  return sum;
}

template <typename Real>
class Kernels final : public BackprojectionKernels<Real> {
 public:
  using Complex = std::complex<Real>;
  explicit Kernels(const Device& device) : device_(&device) {}

  void weigh(const PhaseHistory<Real>& history, Complex* weighted) override {
    const int threads = threads_for_steps(history.pulse_count, history.tone_count);
    for_each_item(threads, history.pulse_count, [&](int, std::int64_t pulse) {
      weigh_pulse(history, pulse, weighted + pulse * history.tone_count);
    });
  }

  void tabulate(const Profiles<Real>& profiles, const CellFit<Real>& fit,
                const RangeTable<Real>& table) override {
    const int threads = threads_for_steps(profiles.count, table.cells * table.planes());
    for_each_item(threads, profiles.count,
                  [&](int, std::int64_t pulse) { tabulate_pulse(profiles, fit, table, pulse); });
  }

  void backproject(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
                   const Pixels& pixels, Complex* image) override {
    const int threads = threads_for_steps(pulse_count, pixels.count);
    if constexpr (sizeof(Real) == 4) {
      if (pixels.tiled) {
        for_each_item(threads, pixels.tile_count(pixel_tile(false)), [&](int, std::int64_t tile) {
          backproject_tile(table, pulses, pulse_count, pixels, tile, image);
        });
        return;
      }
    }
    for_each_item(threads, PixelSquares(pixels).size(), [&](int, std::int64_t square) {
      RangeTable<Real> own = table;
      own.slots = table.of_pulse(pixels.first_pulse_of(square));
      backproject_square(own, pulses + pixels.first_pulse_of(square), pulse_count, pixels, square,
                         image);
    });
  }

  void project(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
               const Pixels& pixels, const Complex* image, const double* /*magnitude*/) override {
    // Each group of pulses locates every pixel anew, so there are no more groups than threads.
    const int threads = threads_for_steps(pulse_count, pixels.count);
    const int group = divide_up(pulse_count, device_->hardware().deterministic ? 8 : threads);
    for_each_item(threads, divide_up(pulse_count, group), [&](int, std::int64_t item) {
      const int first = static_cast<int>(item) * group;
      const int count = std::min(group, pulse_count - first);
      RangeTable<Real> own = table;
      own.slots = table.of_pulse(first);
      std::fill(own.slots, own.of_pulse(count), Slot<Real>{});
      for (std::int64_t square = 0; square < PixelSquares(pixels).size(); ++square) {
        project_square(own, pulses + first, count, pixels, square, image);
      }
    });
  }

  void backproject_directly(const PhaseHistory<Real>& history, const ExactPoint* points,
                            std::int64_t point_count, Complex* image) override {
    const int threads = threads_for_steps(point_count, history.pulse_count * history.tone_count);
    for_each_item(threads, point_count, [&](int, std::int64_t point) {
      if (std::isnan(points[point].x.high)) return;
      image[point] =
          Complex(std::complex<double>(image[point]) + sum_at_point(history, points[point]));
    });
  }

 private:
  /// A step of any stage takes a few nanoseconds.
  [[nodiscard]] int threads_for_steps(std::int64_t items, std::int64_t steps) const {
    return threads_for(*device_, 3e-9 * static_cast<double>(items) * static_cast<double>(steps));
  }

  const Device* device_;
};

}  // namespace

std::unique_ptr<BackprojectionKernels<float>> make_single_backprojection(const Device& device) {
  return std::make_unique<Kernels<float>>(device);
}
std::unique_ptr<BackprojectionKernels<double>> make_double_backprojection(const Device& device) {
  return std::make_unique<Kernels<double>>(device);
}

}  // namespace nufft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nufft::cpu {

HWY_EXPORT(make_single_backprojection);
HWY_EXPORT(make_double_backprojection);

template <typename Real>
std::unique_ptr<BackprojectionKernels<Real>> make_backprojection_kernels(Device& device) {
  if constexpr (sizeof(Real) == 4) {
    return HWY_DYNAMIC_DISPATCH(make_single_backprojection)(device);
  } else {
    return HWY_DYNAMIC_DISPATCH(make_double_backprojection)(device);
  }
}

template std::unique_ptr<BackprojectionKernels<float>> make_backprojection_kernels(Device&);
template std::unique_ptr<BackprojectionKernels<double>> make_backprojection_kernels(Device&);

}  // namespace nufft::cpu
#endif

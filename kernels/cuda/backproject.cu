#include "backend/backproject.hpp"

#include <algorithm>
#include <numbers>

#include "backend/buffer.hpp"
#include "core/dispatch.hpp"
#include "core/sizes.hpp"
#include "cuda/backproject_squares.cuh"
#include "cuda/backproject_tiles.cuh"
#include "cuda/complex.cuh"
#include "cuda/device.hpp"

namespace nufft::cuda {
namespace {

constexpr int threads = 256;

unsigned blocks_for(std::int64_t count) { return divide_up<std::int64_t>(count, threads); }

__device__ std::int64_t thread_number() { return std::int64_t{blockIdx.x} * threads + threadIdx.x; }

template <typename Real>
__global__ void weigh_samples(PhaseHistory<Real> history, Pair<Real>* weighted) {
  const std::int64_t tone = thread_number();
  if (tone >= history.tone_count) return;
  const Pulse& pulse = history.pulses[blockIdx.y];
  double real = 0, imaginary = 0;
  if (pulse.amplitude != 0) history.term(blockIdx.y, tone, pulse.centre_delay, real, imaginary);
  weighted[blockIdx.y * history.tone_count + tone] = {static_cast<Real>(real),
                                                      static_cast<Real>(imaginary)};
}

template <typename Real>
__global__ void tabulate_cells(Profiles<Real> profiles, const __grid_constant__ CellFit<Real> fit,
                               RangeTable<Real> table) {
  const auto cell = static_cast<std::int32_t>(thread_number());
  if (cell >= table.cells) return;
  const std::int32_t first_sample = (cell + profiles.shift) % profiles.period;
  Slot<Real>* slots = table.of_pulse(blockIdx.y) + cell;
  for (int plane = 0; plane < table.planes(); ++plane) {
    slots[plane * table.cells] = profiles.fit_slot(fit, blockIdx.y, first_sample, plane);
  }
}

template <typename Real>
__global__ void add_partial_images(const Pair<Real>* partial, int slices, std::int64_t pixels,
                                   Pair<Real>* image) {
  const std::int64_t pixel = thread_number();
  if (pixel >= pixels) return;
  Pair<Real> sum{};
  for (int slice = 0; slice < slices; ++slice) sum = sum + partial[slice * pixels + pixel];
  image[pixel] = image[pixel] + sum;
}

/// A block takes one point, and each of its warps a share of the pulses.
template <typename Real>
__global__ void sum_every_term(PhaseHistory<Real> history, const ExactPoint* points,
                               Pair<Real>* image) {
  constexpr int warps = threads / 32;
  const ExactPoint point = points[blockIdx.x];
  if (isnan(point.x.high)) return;
  __shared__ Pair<double> sums[threads];
  Pair<double> sum{};
  for (std::int64_t pulse = threadIdx.x / 32; pulse < history.pulse_count; pulse += warps) {
    if (history.pulses[pulse].amplitude == 0) continue;
    const DoubleDouble delay = echo_delay(history.pulses[pulse].track, point);
    for (std::int64_t tone = threadIdx.x % 32; tone < history.tone_count; tone += 32) {
      Pair<double> term;
      history.term(pulse, tone, delay, term.real, term.imaginary);
      sum = sum + term;
    }
  }
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int thread = 1; thread < threads; ++thread) sum = sum + sums[thread];
  Pair<Real>& pixel = image[blockIdx.x];
  pixel = {static_cast<Real>(pixel.real + sum.real),
           static_cast<Real>(pixel.imaginary + sum.imaginary)};
}

template <typename Real>
class Kernels final : public BackprojectionKernels<Real> {
 public:
  using Complex = std::complex<Real>;
  explicit Kernels(Device& device) : device_(&device), partial_(device) {}

  void weigh(const PhaseHistory<Real>& history, Complex* weighted) override {
    const DeviceScope scope(*device_);
    const dim3 blocks(blocks_for(history.tone_count), history.pulse_count);
    weigh_samples<<<blocks, threads, 0, scope.stream()>>>(history, as_pairs(weighted));
    check_launch("weighing pulses");
  }

  void tabulate(const Profiles<Real>& profiles, const CellFit<Real>& fit,
                const RangeTable<Real>& table) override {
    const DeviceScope scope(*device_);
    const dim3 blocks(blocks_for(table.cells), profiles.count);
    tabulate_cells<<<blocks, threads, 0, scope.stream()>>>(profiles, fit, table);
    check_launch("tabulating range profiles");
  }

  void project(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
               const Pixels& pixels, Complex* image) override {
    const DeviceScope scope(*device_);
    const std::int64_t tiles =
        pixels.tiled ? pixels.tile_count(tile_shape(true)) : PixelSquares(pixels).size();
    const int slice_pulses = divide_up(pulse_count, choose_slices(tiles, pixels.count));
    const int slices = divide_up(pulse_count, slice_pulses);
    Projection<Real> job{table, pixels, pulses, pulse_count, slice_pulses, as_pairs(image)};
    if (slices > 1) {
      partial_.resize(partial_image_pixels(pixels.count));
      device_->zero(partial_.data(), slices * pixels.count * sizeof(Complex));
      job.images = partial_.data();
    }
    launch(job, dim3(tiles, slices), scope.stream());
    check_launch("backprojecting");
    if (slices == 1) return;
    add_partial_images<<<blocks_for(pixels.count), threads, 0, scope.stream()>>>(
        partial_.data(), slices, pixels.count, as_pairs(image));
    check_launch("adding partial images");
  }

  void project_directly(const PhaseHistory<Real>& history, const ExactPoint* points,
                        std::int64_t point_count, Complex* image) override {
    const DeviceScope scope(*device_);
    sum_every_term<<<point_count, threads, 0, scope.stream()>>>(history, points, as_pairs(image));
    check_launch("backprojecting term by term");
  }

 private:
  /// Enough for six blocks on each multiprocessor, so that the last to finish matter little.
  [[nodiscard]] int choose_slices(std::int64_t tiles, std::int64_t pixels) const {
    const std::int64_t wanted = 6 * device_->hardware().multiprocessors / tiles;
    return static_cast<int>(
        std::max<std::int64_t>(1, std::min(wanted, partial_image_pixels(pixels) / pixels)));
  }

  static void launch(const Projection<Real>& job, dim3 blocks, cudaStream_t stream) {
    if constexpr (sizeof(Real) == 4) {
      if (job.pixels.tiled) {
        const RangeScale& scale = job.table.scale;
        const auto radians_per_cell = static_cast<float>(
            2 * std::numbers::pi * scale.turns_per_metre / scale.cells_per_metre);
        // The terms are 1, 2, 4 or 6.
        with_constant<0, 3>(job.table.terms / 2, [&](auto half) {
          constexpr int terms = half() == 0 ? 1 : 2 * half();
          project_tiles<terms><<<blocks, projection_threads, 0, stream>>>(job, radians_per_cell);
        });
        return;
      }
    }
    project_squares<<<blocks, projection_threads, 0, stream>>>(job, PixelSquares(job.pixels));
  }

  Device* device_;
  Buffer<Pair<Real>> partial_;
};

}  // namespace

template <typename Real>
std::unique_ptr<BackprojectionKernels<Real>> make_backprojection_kernels(Device& device) {
  return std::make_unique<Kernels<Real>>(device);
}

template std::unique_ptr<BackprojectionKernels<float>> make_backprojection_kernels(Device&);
template std::unique_ptr<BackprojectionKernels<double>> make_backprojection_kernels(Device&);

}  // namespace nufft::cuda

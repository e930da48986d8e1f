// The stages of backprojection and projection on the GPU; see fields/sar/library/kernels.hpp.
//
// Weighing and tabulating take a thread for each sample or cell. The kernels over pixels are in the
// headers beside this file. An image too small to fill the GPU is formed as several partial images,
// each from a slice of the pulses, which are then added in a fixed order.

#include "fields/sar/library/kernels.hpp"

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <numbers>

#include "backend/buffer.hpp"
#include "core/dispatch.hpp"
#include "core/sizes.hpp"
#include "cuda/complex.cuh"
#include "cuda/launch.cuh"
#include "cuda/sar/backproject_squares.cuh"
#include "cuda/sar/backproject_terrain.cuh"
#include "cuda/sar/backproject_tiles.cuh"
#include "cuda/sar/project_squares.cuh"

namespace nufft::cuda {
namespace {

template <typename Real>
__global__ void weigh_samples(PhaseHistory<Real> history, Pair<Real>* weighted) {
  const std::int64_t tone = thread_index();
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
  const auto cell = static_cast<std::int32_t>(thread_index());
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
  const std::int64_t pixel = thread_index();
  if (pixel >= pixels) return;
  Pair<Real> sum{};
  for (int slice = 0; slice < slices; ++slice) sum = sum + partial[slice * pixels + pixel];
  image[pixel] = image[pixel] + sum;
}

/// A block takes one point, and each of its warps a share of the pulses.
template <typename Real>
__global__ void sum_every_term(PhaseHistory<Real> history, const ExactPoint* points,
                               Pair<Real>* image) {
  constexpr int warps = plain_block / warp_size;
  const ExactPoint point = points[blockIdx.x];
  if (isnan(point.x.high)) return;
  using BlockReduce = cub::BlockReduce<Pair<double>, plain_block>;
  __shared__ BlockReduce::TempStorage storage;
  Pair<double> sum{};
  for (std::int64_t pulse = threadIdx.x / warp_size; pulse < history.pulse_count; pulse += warps) {
    if (history.pulses[pulse].amplitude == 0 || !point.dwell.holds(history.pulses[pulse].index))
      continue;
    const DoubleDouble delay = echo_delay(history.pulses[pulse].track, point);
    for (std::int64_t tone = threadIdx.x % warp_size; tone < history.tone_count;
         tone += warp_size) {
      Pair<double> term;
      history.term(pulse, tone, delay, term.real, term.imaginary);
      sum = sum + term;
    }
  }
  sum = BlockReduce(storage).Reduce(
      sum, [](Pair<double> left, Pair<double> right) { return left + right; });
  if (threadIdx.x != 0) return;
  Pair<Real>& pixel = image[blockIdx.x];
  pixel = {static_cast<Real>(pixel.real + sum.real),
           static_cast<Real>(pixel.imaginary + sum.imaginary)};
}

template <typename Real>
class Kernels final : public BackprojectionKernels<Real> {
 public:
  using Complex = std::complex<Real>;
  explicit Kernels(Device& device)
      : device_(&device), partial_(device), declined_(device), table_sums_(device) {}

  void weigh(const PhaseHistory<Real>& history, Complex* weighted) override {
    const DeviceScope scope(*device_);
    Launch launch = launch_over("weighing pulses", scope.stream(), history.tone_count);
    launch.blocks.y = history.pulse_count;
    launch(weigh_samples<Real>, history, as_pairs(weighted));
  }

  void tabulate(const Profiles<Real>& profiles, const CellFit<Real>& fit,
                const RangeTable<Real>& table) override {
    const DeviceScope scope(*device_);
    Launch launch = launch_over("tabulating range profiles", scope.stream(), table.cells);
    launch.blocks.y = profiles.count;
    launch(tabulate_cells<Real>, profiles, fit, table);
  }

  void backproject(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
                   const Pixels& pixels, Complex* image) override {
    const DeviceScope scope(*device_);
    const std::int64_t tiles =
        pixels.tiled ? pixels.tile_count(pixel_tile(true)) : PixelSquares(pixels).size();
    const int slice_pulses = divide_up(pulse_count, choose_slices(tiles, pixels));
    const int slices = divide_up(pulse_count, slice_pulses);
    PixelJob<Real> job{table, pixels, pulses, pulse_count, slice_pulses, as_pairs(image)};
    if (slices > 1) {
      partial_.resize(partial_image_pixels(pixels.count));
      device_->zero(partial_.data(), slices * pixels.count * sizeof(Complex));
      job.images = partial_.data();
    }
    start({"backprojecting", scope.stream(), dim3(tiles, slices), projection_threads}, job);
    if (slices == 1) return;
    launch_over("adding partial images", scope.stream(), pixels.count)(
        add_partial_images<Real>, partial_.data(), slices, pixels.count, as_pairs(image));
  }

  void project(const RangeTable<Real>& table, const Pulse* pulses, int pulse_count,
               const Pixels& pixels, const Complex* image, const double* magnitude) override {
    const DeviceScope scope(*device_);
    table_sums_.resize(std::int64_t{pulse_count} * 2 * table.terms * table.cells);
    device_->zero(table_sums_.data(), table_sums_.bytes());
    const PixelSquares squares(pixels);
    const std::int64_t wanted = 6 * device_->hardware().multiprocessors / squares.size();
    const int slice_pulses = divide_up<int>(pulse_count, std::clamp<std::int64_t>(wanted, 1, 16));
    const PixelJob<Real> job{table,       pixels,       pulses,
                             pulse_count, slice_pulses, as_pairs(const_cast<Complex*>(image))};
    Launch{"projecting", scope.stream(), dim3(squares.size(), divide_up(pulse_count, slice_pulses)),
           projection_threads}(project_squares<Real>, job, squares, magnitude, table_sums_.data());
    Launch launch = launch_over("reading the sums of range cells", scope.stream(), table.cells);
    launch.blocks.y = pulse_count;
    launch(read_table_sums<Real>, table_sums_.data(), magnitude, table);
  }

  void backproject_directly(const PhaseHistory<Real>& history, const ExactPoint* points,
                            std::int64_t point_count, Complex* image) override {
    const DeviceScope scope(*device_);
    const Launch launch{"backprojecting term by term", scope.stream(), dim3(point_count),
                        plain_block};
    launch(sum_every_term<Real>, history, points, as_pairs(image));
  }

 private:
  /// Enough for six blocks on each multiprocessor, so that the last to finish matter little. The
  /// blocks of `backproject_terrain` take long to start, and four of them fill it just once.
  [[nodiscard]] int choose_slices(std::int64_t tiles, const Pixels& pixels) const {
    const std::int64_t wanted =
        (pixels.local_error > 0 ? 4 : 6) * device_->hardware().multiprocessors / tiles;
    return static_cast<int>(std::max<std::int64_t>(
        1, std::min(wanted, partial_image_pixels(pixels.count) / pixels.count)));
  }

  void start(const Launch& launch, PixelJob<Real> job) {
    if constexpr (sizeof(Real) == 4) {
      if (job.pixels.tiled) {
        const RangeScale& scale = job.table.scale;
        const auto radians_per_cell = static_cast<float>(
            2 * std::numbers::pi * scale.turns_per_metre / scale.cells_per_metre);
        // The terms are 1, 2, 4 or 6.
        with_constant<0, 3>(job.table.terms / 2, [&](auto half) {
          constexpr int terms = half() == 0 ? 1 : 2 * half();
          launch(backproject_tiles<terms>, job, radians_per_cell);
        });
        return;
      }
      if (job.pixels.local_error > 0) {
        declined_.resize(std::int64_t{launch.blocks.x} * launch.blocks.y);
        job.declined = declined_.data();
        Launch over_terrain = launch;
        over_terrain.threads = terrain_threads;
        with_constant<0, 3>(job.table.terms / 2, [&](auto half) {
          constexpr int terms = half() == 0 ? 1 : 2 * half();
          over_terrain(backproject_terrain<terms>, job, PixelSquares(job.pixels), 0.0F);
        });
      }
    }
    launch(job.pixels.dwell != nullptr ? backproject_squares<Real, true>
                                       : backproject_squares<Real, false>,
           job, PixelSquares(job.pixels));
  }

  Device* device_;
  Buffer<Pair<Real>> partial_;
  Buffer<bool> declined_;
  Buffer<unsigned long long> table_sums_;
};

}  // namespace

template <typename Real>
std::unique_ptr<BackprojectionKernels<Real>> make_backprojection_kernels(Device& device) {
  return std::make_unique<Kernels<Real>>(device);
}

template std::unique_ptr<BackprojectionKernels<float>> make_backprojection_kernels(Device&);
template std::unique_ptr<BackprojectionKernels<double>> make_backprojection_kernels(Device&);

}  // namespace nufft::cuda

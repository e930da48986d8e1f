// All coils see one object through smooth maps, so small patches of their k-space, taken together,
// lie in a subspace. Projecting onto it is a convolution, and so in the image a matrix over the
// coils at each pixel. Within the object, the maps are its eigenvector of eigenvalue 1.
//
// Three things keep this cheap. Coils are first reduced to the components that carry signal. Only
// the subspace is found, not the whole eigensystem. And since the matrix varies no faster than a
// patch is wide, its eigenvectors are found on a coarse grid.

#include "fields/mri/library/espirit.hpp"

#include <algorithm>
#include <cmath>

#include "core/interrupt.hpp"
#include "core/thread_pool.hpp"
#include "core/vector_clones.hpp"
#include "fields/mri/library/calibration_region.hpp"
#include "fields/mri/library/coil_mixing.hpp"
#include "math/phasor.hpp"

namespace nufft::mri {
namespace {

using Complex = std::complex<float>;

/// Of the patches' largest squared singular value: what lies below it is taken for noise.
constexpr double subspace_threshold = 1e-3;
/// Of the first coil component's energy.
constexpr double least_component = 1e-4;
constexpr std::int64_t most_components = 24;

/// The projection onto the patches' subspace: [(coil, tap), (coil, tap)].
Matrix<float> find_projection(const CalibrationRegion& region, std::span<const Complex> cartesian,
                              std::int64_t coils, int threads) {
  const std::int64_t taps = std::ssize(region.taps);
  Matrix<float> patches(coils * taps, region.patch_count());
  for (std::int64_t row = 0; row < patches.rows; ++row) {
    const Complex* cells = cartesian.data() + row / taps * std::ssize(region.cells);
    for (std::int64_t patch = 0; patch < patches.columns; ++patch)
      patches[row][patch] = cells[region.patches[patch * taps + row % taps]];
  }
  const Matrix<float> subspace = dominant_subspace(times_adjoint(patches, patches, threads),
                                                   subspace_threshold, 6 * taps, threads);
  return times_adjoint(subspace, subspace, threads);
}

/// The Fourier series of the matrix at each pixel: [differences between taps..., coils, coils].
std::vector<Complex> matrix_series(const Matrix<float>& projection, const CalibrationRegion& region,
                                   std::int64_t coils) {
  const std::int64_t taps = std::ssize(region.taps);
  const auto term_of = [&](const Offset& from, const Offset& to) {
    std::int64_t term = 0;
    for (int axis = 0; axis < max_dimensions; ++axis)
      term = term * (2 * region.widths[axis] - 1) + to[axis] - from[axis] + region.widths[axis] - 1;
    return term;
  };
  std::vector<Complex> series((2 * term_of({}, {}) + 1) * coils * coils);
  for (std::int64_t row = 0; row < projection.rows; ++row) {
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      // Stored by columns, as `multiply` wants them.
      Complex* sums = &series[term_of(region.taps[row % taps], region.taps[tap]) * coils * coils];
      for (std::int64_t coil = 0; coil < coils; ++coil)
        sums[coil * coils + row / taps] +=
            projection[row][coil * taps + tap] / static_cast<float>(taps);
    }
  }
  return series;
}

/// sum = factors[0] rows[0] + factors[1] rows[1] + ..., where each row is `length` long.
NUFFT_VECTOR_CLONES void combine_rows(const Complex* rows, const Complex* factors,
                                      std::int64_t count, std::int64_t length, Complex* sum) {
  auto* __restrict sums = reinterpret_cast<float*>(sum);
  std::fill_n(sums, 2 * length, 0.0F);
  for (std::int64_t row = 0; row < count; ++row) {
    const auto* parts = reinterpret_cast<const float*>(rows + row * length);
    const Complex factor = factors[row];
    for (std::int64_t at = 0; at < 2 * length; at += 2) {
      sums[at] += factor.real() * parts[at] - factor.imag() * parts[at + 1];
      sums[at + 1] += factor.real() * parts[at + 1] + factor.imag() * parts[at];
    }
  }
}

/// Finds the eigenvectors along lines of the coarse grid, summing the series one axis at a time.
class PixelSolver {
 public:
  PixelSolver(std::span<const Complex> series, const Offset& widths, const Offset& grid,
              std::int64_t coils, int sign)
      : series_(series), grid_(grid), coils_(coils), sign_(sign), vector_(coils), next_(coils) {
    std::int64_t length = std::ssize(series);
    for (int axis = 0; axis < max_dimensions; ++axis) {
      terms_[axis] = 2 * widths[axis] - 1;
      sums_[axis].resize(length /= terms_[axis]);
    }
  }

  /// Writes one plane of [coils + 1, grid...].
  void solve_plane(int plane, Complex* maps) {
    const std::int64_t cells = std::int64_t{grid_[0]} * grid_[1] * grid_[2];
    Complex* place = maps + plane * (cells / grid_[0]);
    std::ranges::fill(vector_, 0.0F);
    sum_axis(0, plane);
    for (int line = 0; line < grid_[1]; ++line) {
      sum_axis(1, line);
      for (int cell = 0; cell < grid_[2]; ++cell, ++place) {
        sum_axis(2, cell);
        place[coils_ * cells] = find_eigenvector();
        // The first component sees most of the object, so its phase is the reference.
        const float size = std::abs(vector_[0]);
        const Complex turn = size > 0 ? std::conj(vector_[0]) / size : 1;
        for (std::int64_t coil = 0; coil < coils_; ++coil)
          place[coil * cells] = vector_[coil] *= turn;
      }
    }
  }

 private:
  void sum_axis(int axis, int cell) {
    std::array<Complex, 16> factors;
    for (int term = 0; term < terms_[axis]; ++term) {
      const int turns = sign_ * (term - terms_[axis] / 2) * (cell - grid_[axis] / 2);
      const Phasor factor = phasor(static_cast<double>(turns) / grid_[axis]);
      factors[term] = std::complex(factor.cosine, factor.sine);
    }
    combine_rows(axis == 0 ? series_.data() : sums_[axis - 1].data(), factors.data(), terms_[axis],
                 std::ssize(sums_[axis]), sums_[axis].data());
  }

  /// By power iteration from the neighbour's. Returns the eigenvalue.
  float find_eigenvector() {
    constexpr int most_iterations = 50;
    vector_[0] += 0.01F;
    float value = 0;
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
      combine_rows(sums_[2].data(), vector_.data(), coils_, coils_, next_.data());
      float square = 0;
      for (const Complex number : next_) square += std::norm(number);
      value = std::sqrt(square);
      if (value == 0) break;
      float change = 0;
      for (std::int64_t coil = 0; coil < coils_; ++coil)
        change +=
            std::norm(std::exchange(vector_[coil], next_[coil] / value) - next_[coil] / value);
      // Far outside the object, the maps will be cleared anyway.
      if (change < (value < 0.5F ? 1e-3F : 1e-7F)) break;
    }
    return value;
  }

  std::span<const Complex> series_;
  Offset grid_, terms_{};
  std::int64_t coils_;
  int sign_;
  std::array<std::vector<Complex>, max_dimensions> sums_;
  std::vector<Complex> vector_, next_;
};

}  // namespace

Centre calibration_centre(const Options& options, std::int64_t coils) {
  // Fitting an image to the samples is poor at the rim, so it reaches past the calibration region.
  return {options, coils, 32};
}

Shape coarse_grid(const Shape& modes) {
  const bool is_volume = std::ssize(modes) - std::ranges::count(modes, 1) == max_dimensions;
  Shape grid = modes;
  for (std::int64_t& size : grid) size = std::min<std::int64_t>(size, is_volume ? 40 : 64);
  return grid;
}

double calibration_bytes(const Options& options, std::int64_t coils, std::int64_t samples) {
  const Centre centre = calibration_centre(options, coils);
  const auto components = static_cast<double>(std::min(coils, most_components));
  const auto gathered = static_cast<double>(std::min(samples, most_gathered(centre)));
  const auto pixels = static_cast<double>(checked_product(centre.modes, "the centre"));
  const auto cells = static_cast<double>(checked_product(coarse_grid(options.modes), "the maps"));
  const bool is_volume = centre.modes.size() == 3;
  const double unknowns = components * (is_volume ? 81 : 32);
  // The fit, then the subspace, and then the maps.
  const double stages = std::max({gathered * 3 * components + pixels * 16 * components,
                                  unknowns * (2 * unknowns + (is_volume ? 2000 : 400)),
                                  cells * (components + 3 * static_cast<double>(coils + 1))});
  return 8 * (gathered * static_cast<double>(3 * coils + 8) + stages);
}

CoarseMaps estimate_coarse_maps(Device& device, const Centre& centre, const Shape& modes) {
  const int threads = device.is_gpu() ? default_threads() : device.hardware().threads;
  const CalibrationRegion region = find_calibration_region(centre);
  std::vector<Complex> values;
  const Matrix<double> to_coils = centre.compress(most_components, least_component, values);
  const std::int64_t components = to_coils.columns;
  const std::vector<Complex> cartesian =
      resample(device, centre, values, centre.weights(), region.cells);
  const std::vector<Complex> series =
      matrix_series(find_projection(region, cartesian, components, threads), region, components);
  poll_interrupt();

  CoarseMaps maps{.grid = coarse_grid(modes), .coils = centre.coils};
  Offset grid{1, 1, 1};
  std::ranges::copy(maps.grid, grid.begin());
  const std::int64_t cells = checked_product(maps.grid, "the coil maps");
  std::vector<Complex> found((components + 1) * cells);
  std::vector<PixelSolver> solvers(std::min(threads, grid[0]),
                                   {series, region.widths, grid, components, -centre.sign});
  for_each_item(threads, grid[0], [&](int worker, std::int64_t plane) {
    solvers[worker].solve_plane(static_cast<int>(plane), found.data());
  });
  maps.numbers.resize((maps.coils + 1) * cells);
  mix_coils(to_coils, found.data(), cells, maps.numbers.data());
  std::copy_n(found.end() - cells, cells, maps.numbers.end() - cells);
  return maps;
}

}  // namespace nufft::mri

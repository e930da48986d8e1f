#pragma once

#include <cstdint>
#include <vector>

namespace nufft {

enum class Backend {
  automatic,  ///< The GPU when one is usable, else the CPU.
  gpu,        ///< Never falls back.
  cpu,
  direct,  ///< Every term of the sum, in double, on the CPU.
};

/// The period of a coordinate: 2 pi, 1, or the number of modes on its axis.
enum class Units { radians, cycles, cycles_per_fov };

/// Modes run from -floor(N/2) upward, or from 0 upward and then the negative ones.
enum class ModeOrder { centered, fft };

/// Where and how a plan computes.
struct Compute {
  Backend backend = Backend::automatic;
  int device = 0;
  void* stream = nullptr;      ///< A cudaStream_t of `device`, on which all work is ordered.
  int threads = 0;             ///< 0 for all cores.
  bool deterministic = false;  ///< The same bits on every run.
  /// Bytes that a plan may hold; 0 for what is free. With a limit, a `Plan` on a GPU takes more
  /// fine grids at a time where they fit and make a batch quicker.
  std::int64_t memory_limit = 0;
};

/// What a plan for types 1 and 2 computes.
struct Options {
  std::vector<std::int64_t> modes{};  ///< One to three sizes, in C order.
  double tolerance = 1e-5;            ///< The most relative l2 error against the exact sum.
  bool strict = false;                ///< Keep the tolerance for the worst single mode too.
  int sign = +1;                      ///< Of type 1's exponent. Type 2 is its adjoint.
  Units units = Units::radians;
  /// In place of `units`: the phase is 2 pi k spacing x. One number, or one per axis.
  std::vector<double> spacing{};
  std::vector<double> origin{};  ///< Subtracted from coordinates. One number, or one per axis.
  ModeOrder mode_order = ModeOrder::centered;
  double scale = 1;         ///< Multiplies both types.
  int width = 0;            ///< Of the window, in cells; 0 to choose. Setting it forces gridding.
  double oversampling = 0;  ///< The least to use; 0 to choose. Setting it forces gridding.
  /// Vectors per call (and per point set) to prepare for. Another count works too, but may
  /// allocate the first time that it is used.
  std::int64_t batch = 1;
  /// Choose the window once, for about this many points per set, whatever `set_points` is given.
  /// With 0 the choice follows the points.
  std::int64_t expected_points = 0;
  bool external_workspace = false;  ///< The caller will supply it through `set_workspace`.
  Compute compute{};
};

}  // namespace nufft

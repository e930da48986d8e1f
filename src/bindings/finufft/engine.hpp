// FINUFFT's plan, made of ours. The C, Fortran and Python interfaces are thin layers over it.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "core/sizes.hpp"
#include "nufft/errors.hpp"
#include "nufft/options.hpp"
#include "nufft/points.hpp"

namespace nufft::finufft {

/// The arguments of FINUFFT's `makeplan`, and those of its options that matter here. Axes are in C
/// order, with the slowest first, which is the reverse of FINUFFT's C interface.
struct Request {
  int type = 1;
  Shape modes{};  ///< One size for each dimension. Type 3 reads only how many there are.
  int isign = 1;
  std::int64_t vectors = 1;
  double eps = 1e-6;
  bool is_double = true;
  bool fft_order = false;
  bool spread_only = false;
  double upsampfac = 0;
  bool allow_any_eps = false;
  Compute compute{};
};

/// A refusal for which FINUFFT has a status of its own.
class Refusal : public InputError {
 public:
  Refusal(int finufft_status, const std::string& message)
      : InputError(message), status(finufft_status) {}
  int status;
};

/// One array of the plan's precision for each axis, in C order.
struct Coordinates {
  std::int64_t count = 0;
  std::array<const void*, 3> axes{};
};

/// What an `Engine` does with its arrays. Values live on the points, and results on the modes or
/// the targets.
class Method {
 public:
  virtual ~Method() = default;
  virtual void set_points(const Points& points, const Points& targets) = 0;
  virtual void set_stream(void* stream) = 0;
  /// The lengths are in complex numbers.
  virtual void run(bool from_points, void* values, std::size_t value_count, void* results,
                   std::size_t result_count) = 0;
};

/// Threads may share an engine, and take turns on it.
class Engine {
 public:
  explicit Engine(Request request);

  /// The coordinates are not needed afterwards. Only type 3 reads the targets.
  void set_points(const Coordinates& points, const Coordinates& targets);
  void set_stream(void* stream);
  /// Types 1 and 3 read the values and write the results. Type 2, and an adjoint, do the reverse.
  void execute(void* values, void* results, bool adjoint);

 private:
  Request request_;
  std::mutex mutex_;
  std::unique_ptr<Method> method_;
  int loosenings_ = 0;
  bool has_points_ = false;
  std::int64_t point_count_ = 0;
  std::int64_t result_count_ = 0;
};

/// Spreading and interpolation alone, on FINUFFT's grid. `tolerance` is one that we can keep.
std::unique_ptr<Method> make_gridder(const Request& request, double tolerance);

}  // namespace nufft::finufft

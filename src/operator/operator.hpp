// An operator is a linear map A between complex vectors on one device. Solvers, `nufft run` and
// `nufft check` know the mathematics only through this interface.
//
//                    forward                     adjoint
//   transform        type 2: modes to points     type 1: points to modes
//   type 3           targets to sources          sources to targets
//   coil maps        an image to coil images     the sum over coils
//   radar            an image to phase history   backprojection
//
// Measured samples often come with weights W. They are a diagonal factor, which spreading applies
// as it reads the samples, so they belong to the operator that produces those samples. Its adjoint
// is then A^H W, which is the adjoint under the weighted inner product u^H W v, and its normal
// operator is A^H W A, that of weighted least squares.

#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "backend/buffer.hpp"
#include "nufft/points.hpp"
#include "operator/vectors.hpp"
#include "plan/grid_plan.hpp"

namespace nufft {

enum class Direction { forward, adjoint, normal };

using Numbers = std::vector<std::complex<double>>;
using Indices = std::vector<std::int64_t>;

/// One use of a window by an operator, which the consistency check follows stage by stage.
struct Gridding {
  /// Where the start of the operator's input enters, if it does.
  enum class Input { none, at_points, at_modes };

  GridPlan plan{};
  Points points{};
  const void* weights = nullptr;  ///< In the working precision.
  Input input = Input::none;
  bool has_fft = true;
  std::string label{};  ///< Where an operator has several.
};

/// The numbers after a stage that is no gridding, for the consistency check.
struct StageSample {
  std::string name;
  Numbers numbers;
  double bound = 0;  ///< The most relative l2 difference between backends; 0 for identical bits.
};

/// Each call takes `count` vectors, one after another in the device's memory, and may return with
/// its work still queued. An operator that holds several sets of points gives each set an equal
/// run of the vectors. One operator serves one thread at a time.
class Operator {
 public:
  Operator(Device& device, bool is_double) : device_(&device), is_double_(is_double) {}
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] bool is_double() const { return is_double_; }
  [[nodiscard]] std::int64_t complex_bytes() const { return is_double_ ? 16 : 8; }

  /// A is a matrix of this shape.
  [[nodiscard]] virtual std::int64_t rows() const = 0;
  [[nodiscard]] virtual std::int64_t columns() const = 0;
  /// The length of a vector that goes in, and of one that comes out.
  [[nodiscard]] std::int64_t inputs(Direction direction) const {
    return direction == Direction::adjoint ? rows() : columns();
  }
  [[nodiscard]] std::int64_t outputs(Direction direction) const {
    return direction == Direction::forward ? rows() : columns();
  }

  virtual void forward(ConstVectors input, Vectors output, std::int64_t count) = 0;
  virtual void adjoint(ConstVectors input, Vectors output, std::int64_t count) = 0;
  /// The adjoint after the forward map. Here the output may be the input. Override it where there
  /// is a faster way.
  virtual void normal(ConstVectors input, Vectors output, std::int64_t count);
  void apply(Direction direction, ConstVectors input, Vectors output, std::int64_t count);

  /// Does the set-up that the first such call would otherwise begin with.
  virtual void prepare(Direction direction, std::int64_t count);
  /// An upper estimate of all that the operator holds on its device for such calls.
  [[nodiscard]] virtual double bytes_needed(Direction direction, std::int64_t count) const;
  /// By how much, relative to its norm, `normal` may depart from a Hermitian matrix with no
  /// negative eigenvalue. Two maps that are each other's adjoints depart only by rounding.
  [[nodiscard]] virtual double normal_error() const;

  /// The `chosen` outputs of each vector, summed term by term in double: [count, chosen]. All three
  /// arrays are in host memory. The normal operator needs every row of the forward map on the way,
  /// which is affordable only for an input that is nearly all zeros.
  [[nodiscard]] Numbers exact(Direction direction, std::span<const std::complex<double>> input,
                              std::int64_t count, const Indices& chosen) const;
  /// The inputs on which those outputs of the forward map or the adjoint depend.
  [[nodiscard]] virtual Indices inputs_behind(Direction direction, const Indices& chosen) const;

  /// For the consistency check. The arrays are those that the operator was given.
  [[nodiscard]] virtual std::vector<Gridding> griddings(Direction /*direction*/) const {
    return {};
  }
  /// Its other stages, over the start of one input vector. They have the same sizes on any device.
  [[nodiscard]] virtual std::vector<StageSample> stages(Direction /*direction*/,
                                                        ConstVectors /*input*/) {
    return {};
  }

 protected:
  /// `exact`, for the forward map or the adjoint, with at least one vector and one output.
  [[nodiscard]] virtual Numbers exact_sum(Direction direction,
                                          std::span<const std::complex<double>> input,
                                          std::int64_t count, const Indices& chosen) const = 0;

  /// Room for intermediate numbers, which lasts until the next call.
  Vectors scratch(std::int64_t numbers);
  [[nodiscard]] double bytes_of(std::int64_t count, std::int64_t length) const {
    return static_cast<double>(count) * static_cast<double>(length * complex_bytes());
  }

 private:
  Device* device_;
  bool is_double_;
  Buffer<std::byte> scratch_{*device_};
};

/// 0, 1, ..., `count` - 1.
Indices all_indices(std::int64_t count);

}  // namespace nufft

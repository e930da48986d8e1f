#pragma once

#include "operator/operator.hpp"

namespace nufft {

/// Multiplies a vector, element by element, by each of some vectors of factors: a stack of diagonal
/// matrices. With coil maps as the factors, the adjoint is the sum over coils.
template <typename Real>
class Diagonal : public Operator {
 public:
  /// `factors` are [copies, length], in host or device memory, and are copied.
  Diagonal(Device& device, std::span<const std::complex<Real>> factors, std::int64_t length)
      : Operator(device, sizeof(Real) == 8), factors_(device, factors), length_(length) {}

  /// As many as before.
  void set_factors(std::span<const std::complex<Real>> factors) { factors_.upload(factors); }
  [[nodiscard]] std::int64_t copies() const { return rows() / length_; }

  [[nodiscard]] std::int64_t rows() const override { return factors_.size(); }
  [[nodiscard]] std::int64_t columns() const override { return length_; }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override {
    return bytes_of(1, rows()) + Operator::bytes_needed(direction, count);
  }
  [[nodiscard]] Indices inputs_behind(Direction direction, const Indices& chosen) const override;

 private:
  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;

  Buffer<std::complex<Real>> factors_;
  std::int64_t length_;
};

}  // namespace nufft

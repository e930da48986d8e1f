#pragma once

#include "operator/operator.hpp"

namespace nufft {

/// The product `left` `right`: the forward map applies `right` first. Only `left` may have weights.
/// Both must outlive the chain.
///
/// Where a result of `right` is several vectors for `left`, as coil images are, `left` is applied
/// to each of them.
class Chain : public Operator {
 public:
  Chain(Operator& left, Operator& right);

  [[nodiscard]] std::int64_t rows() const override { return copies_ * left_->rows(); }
  [[nodiscard]] std::int64_t columns() const override { return right_->columns(); }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  /// Uses the normal operator of `left`, which may have a faster way.
  void normal(ConstVectors input, Vectors output, std::int64_t count) override;
  void prepare(Direction direction, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;
  [[nodiscard]] double normal_error() const override;
  [[nodiscard]] std::vector<Gridding> griddings(Direction direction) const override;

 private:
  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;
  [[nodiscard]] Numbers exact_left(Direction direction, std::span<const std::complex<double>> input,
                                   std::int64_t count, const Indices& chosen) const;
  Vectors between(std::int64_t count);

  Operator* left_;
  Operator* right_;
  std::int64_t copies_;
};

}  // namespace nufft

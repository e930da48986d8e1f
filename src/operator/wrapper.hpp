#pragma once

#include "operator/operator.hpp"

namespace nufft {

/// Passes every call on to another operator. It is the base of those that change one thing about
/// that operator, or that own the parts from which it is composed.
class OperatorWrapper : public Operator {
 public:
  using Operator::Operator;

  [[nodiscard]] std::int64_t rows() const override { return wrapped().rows(); }
  [[nodiscard]] std::int64_t columns() const override { return wrapped().columns(); }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override {
    wrapped().forward(input, output, count);
  }
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override {
    wrapped().adjoint(input, output, count);
  }
  void normal(ConstVectors input, Vectors output, std::int64_t count) override {
    wrapped().normal(input, output, count);
  }
  void prepare(Direction direction, std::int64_t count) override {
    wrapped().prepare(direction, count);
  }
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override {
    return wrapped().bytes_needed(direction, count);
  }
  [[nodiscard]] double normal_error() const override { return wrapped().normal_error(); }
  [[nodiscard]] Indices inputs_behind(Direction direction, const Indices& chosen) const override {
    return wrapped().inputs_behind(direction, chosen);
  }
  [[nodiscard]] std::vector<Gridding> griddings(Direction direction) const override {
    return wrapped().griddings(direction);
  }
  [[nodiscard]] std::vector<StageSample> stages(Direction direction, ConstVectors input) override {
    return wrapped().stages(direction, input);
  }

 protected:
  [[nodiscard]] virtual Operator& wrapped() const = 0;
  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override {
    return wrapped().exact(direction, input, count, chosen);
  }
};

}  // namespace nufft

#include "operator/operator.hpp"

#include <numeric>

namespace nufft {

Indices all_indices(std::int64_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

Vectors Operator::scratch(std::int64_t numbers) {
  scratch_.resize(checked_product({numbers, complex_bytes()}, "an intermediate array"));
  return {scratch_.data(), is_double_};
}

void Operator::normal(ConstVectors input, Vectors output, std::int64_t count) {
  const Vectors between = scratch(checked_product({count, rows()}, "the values"));
  forward(input, between, count);
  adjoint(between, output, count);
}

void Operator::apply(Direction direction, ConstVectors input, Vectors output, std::int64_t count) {
  if (direction == Direction::forward) return forward(input, output, count);
  if (direction == Direction::adjoint) return adjoint(input, output, count);
  normal(input, output, count);
}

void Operator::prepare(Direction direction, std::int64_t count) {
  if (direction == Direction::normal) scratch(checked_product({count, rows()}, "the values"));
}

double Operator::bytes_needed(Direction direction, std::int64_t count) const {
  return direction == Direction::normal ? bytes_of(count, rows()) : 0;
}

double Operator::normal_error() const { return 20 * (is_double_ ? 0x1p-53 : 0x1p-24); }

Numbers Operator::exact(Direction direction, std::span<const std::complex<double>> input,
                        std::int64_t count, const Indices& chosen) const {
  if (count == 0 || chosen.empty()) return {};
  if (direction != Direction::normal) return exact_sum(direction, input, count, chosen);
  return exact(Direction::adjoint, exact(Direction::forward, input, count, all_indices(rows())),
               count, chosen);
}

Indices Operator::inputs_behind(Direction direction, const Indices& /*chosen*/) const {
  return all_indices(inputs(direction));
}

}  // namespace nufft

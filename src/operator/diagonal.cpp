#include "operator/diagonal.hpp"

#include "backend/vector_steps.hpp"
#include "backend/vector_work.hpp"

namespace nufft {

template <typename Real>
void Diagonal<Real>::forward(ConstVectors input, Vectors output, std::int64_t count) {
  VectorWork(device()).apply(
      count * copies(), length_,
      Modulate<Real>{length_, copies(), input.as<Real>(), factors_.data(), output.as<Real>()});
}

template <typename Real>
void Diagonal<Real>::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  VectorWork(device()).apply(
      count, length_,
      Demodulate<Real>{length_, copies(), input.as<Real>(), factors_.data(), output.as<Real>()});
}

template <typename Real>
Indices Diagonal<Real>::inputs_behind(Direction direction, const Indices& chosen) const {
  Indices behind;
  for (std::int64_t copy = 0; copy < (direction == Direction::adjoint ? copies() : 1); ++copy) {
    for (const std::int64_t output : chosen) behind.push_back(copy * length_ + output % length_);
  }
  return behind;
}

template <typename Real>
Numbers Diagonal<Real>::exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const {
  const std::vector<std::complex<Real>> factors = factors_.download();
  Numbers result;
  result.reserve(count * chosen.size());
  for (std::int64_t vector = 0; vector < count; ++vector) {
    const std::complex<double>* own = input.data() + vector * inputs(direction);
    for (const std::int64_t output : chosen) {
      std::complex<double>& sum = result.emplace_back();
      if (direction == Direction::forward) {
        sum = std::complex<double>(factors[output]) * own[output % length_];
        continue;
      }
      for (std::int64_t row = output; row < rows(); row += length_) {
        sum += std::conj(std::complex<double>(factors[row])) * own[row];
      }
    }
  }
  return result;
}

template class Diagonal<float>;
template class Diagonal<double>;

}  // namespace nufft

#include "operator/chain.hpp"

#include <stdexcept>

namespace nufft {

Chain::Chain(Operator& left, Operator& right)
    : Operator(left.device(), left.is_double()),
      left_(&left),
      right_(&right),
      copies_(left.columns() > 0 ? right.rows() / left.columns() : 1) {
  if (copies_ * left.columns() != right.rows()) throw std::logic_error("the shapes do not chain");
}

Vectors Chain::between(std::int64_t count) {
  return scratch(checked_product({count, right_->rows()}, "an intermediate array"));
}

void Chain::forward(ConstVectors input, Vectors output, std::int64_t count) {
  const Vectors middle = between(count);
  right_->forward(input, middle, count);
  left_->forward(middle, output, count * copies_);
}

void Chain::adjoint(ConstVectors input, Vectors output, std::int64_t count) {
  const Vectors middle = between(count);
  left_->adjoint(input, middle, count * copies_);
  right_->adjoint(middle, output, count);
}

void Chain::normal(ConstVectors input, Vectors output, std::int64_t count) {
  const Vectors middle = between(count);
  right_->forward(input, middle, count);
  left_->normal(middle, middle, count * copies_);
  right_->adjoint(middle, output, count);
}

void Chain::prepare(Direction direction, std::int64_t count) {
  between(count);
  left_->prepare(direction, count * copies_);
  if (direction != Direction::adjoint) right_->prepare(Direction::forward, count);
  if (direction != Direction::forward) right_->prepare(Direction::adjoint, count);
}

double Chain::bytes_needed(Direction direction, std::int64_t count) const {
  return bytes_of(count, right_->rows()) + left_->bytes_needed(direction, count * copies_) +
         right_->bytes_needed(direction == Direction::normal ? Direction::forward : direction,
                              count);
}

double Chain::normal_error() const { return left_->normal_error() + right_->normal_error(); }

std::vector<Gridding> Chain::griddings(Direction direction) const {
  std::vector<Gridding> all;
  const Operator* first = direction == Direction::adjoint ? left_ : right_;
  for (const Operator* part : {left_, right_}) {
    for (Gridding& gridding : part->griddings(direction)) {
      if (part != first) gridding.input = Gridding::Input::none;
      all.push_back(std::move(gridding));
    }
  }
  return all;
}

/// One copy at a time, since each has chosen outputs of its own.
Numbers Chain::exact_left(Direction direction, std::span<const std::complex<double>> input,
                          std::int64_t count, const Indices& chosen) const {
  const std::int64_t inputs = left_->inputs(direction);
  const std::int64_t outputs = left_->outputs(direction);
  Numbers result(count * chosen.size());
  for (std::int64_t copy = 0; copy < copies_; ++copy) {
    Indices own, places;
    for (std::int64_t place = 0; place < std::ssize(chosen); ++place) {
      if (chosen[place] / outputs != copy) continue;
      own.push_back(chosen[place] % outputs);
      places.push_back(place);
    }
    Numbers own_input;
    for (std::int64_t vector = 0; vector < count && !own.empty(); ++vector) {
      const auto part = input.subspan((vector * copies_ + copy) * inputs, inputs);
      own_input.insert(own_input.end(), part.begin(), part.end());
    }
    const Numbers sums = left_->exact(direction, own_input, count, own);
    for (std::size_t index = 0; index < sums.size(); ++index) {
      result[index / own.size() * chosen.size() + places[index % own.size()]] = sums[index];
    }
  }
  return result;
}

Numbers Chain::exact_sum(Direction direction, std::span<const std::complex<double>> input,
                         std::int64_t count, const Indices& chosen) const {
  if (direction == Direction::forward) {
    return exact_left(direction,
                      right_->exact(direction, input, count, all_indices(right_->rows())), count,
                      chosen);
  }
  const Indices needed = right_->inputs_behind(direction, chosen);
  const Numbers sums = exact_left(direction, input, count, needed);
  Numbers middle(count * right_->rows());
  for (std::size_t index = 0; index < sums.size(); ++index) {
    middle[index / needed.size() * right_->rows() + needed[index % needed.size()]] = sums[index];
  }
  return right_->exact(direction, middle, count, chosen);
}

}  // namespace nufft

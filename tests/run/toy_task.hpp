// A task whose every sum is a small whole number, so that any way of cutting and adding it up must
// give exactly the same result.

#pragma once

#include <atomic>
#include <functional>

#include "run/task.hpp"

namespace nufft::run {

inline double toy_value(std::int64_t item, std::int64_t term) {
  return static_cast<double>((3 * item + term) % 7 - 3);
}
inline double toy_entry(std::int64_t term, std::int64_t output) {
  return static_cast<double>((term * output + output) % 5 - 2);
}
inline double toy_result(std::int64_t item, std::int64_t terms, std::int64_t output) {
  double sum = 0;
  for (std::int64_t term = 0; term < terms; ++term)
    sum += toy_value(item, term) * toy_entry(term, output);
  return sum;
}

/// It needs memory in proportion to its piece.
class ToyTask : public Task {
 public:
  explicit ToyTask(TaskInfo info) : info_(std::move(info)) {}

  /// Called before each piece's values are read, and before each is computed. They may throw.
  std::function<void(const Piece&)> on_read = [](const Piece&) {};
  std::function<void(const Piece&)> on_compute = [](const Piece&) {};
  mutable std::atomic<int> geometries_read = 0;

  const TaskInfo& info() const override { return info_; }
  Method plan(const Setting& setting) const override {
    return {.gridding = false,
            .device_bytes = 32.0 * static_cast<double>(setting.piece.outputs),
            .geometry_bytes = 16.0 * static_cast<double>(setting.piece.terms)};
  }
  std::shared_ptr<Geometry> read_geometry(const Piece& piece, const Geometry*) const override {
    ++geometries_read;
    return std::make_shared<Corner>(piece);
  }
  void read_values(const Piece& piece, Vectors values) const override {
    on_read(piece);
    std::complex<float>* next = values.as<float>();
    for (std::int64_t item = piece.items.first; item < piece.items.end(); ++item) {
      for (std::int64_t term = piece.terms.first; term < piece.terms.end(); ++term)
        *next++ = static_cast<float>(toy_value(item, term));
    }
  }
  std::unique_ptr<Operator> make_operator(Device& device, const Setting&) const override {
    return std::make_unique<Matrix>(device, on_compute);
  }
  void set_geometry(Operator& target, const Geometry& geometry, const Geometry*) const override {
    dynamic_cast<Matrix&>(target).piece = dynamic_cast<const Corner&>(geometry).piece;
  }

 private:
  struct Corner : Geometry {
    explicit Corner(const Piece& whole) : piece(whole) {}
    Piece piece;
  };

  struct Matrix : Operator {
    Matrix(Device& device, std::function<void(const Piece&)> hook)
        : Operator(device, false), on_compute(std::move(hook)) {}
    std::int64_t rows() const override { return piece.terms.count; }
    std::int64_t columns() const override { return piece.outputs.count; }
    void forward(ConstVectors, Vectors, std::int64_t) override {
      throw std::logic_error("the task asked for the adjoint");
    }
    void adjoint(ConstVectors input, Vectors output, std::int64_t count) override {
      on_compute(piece);
      for (std::int64_t index = 0; index < count * columns(); ++index) {
        std::complex<float>& sum = output.as<float>()[index] = 0;
        for (std::int64_t row = 0; row < rows(); ++row) {
          sum += input.as<float>()[index / columns() * rows() + row] *
                 static_cast<float>(
                     toy_entry(piece.terms.first + row, piece.outputs.first + index % columns()));
        }
      }
    }
    Numbers exact_sum(Direction, std::span<const std::complex<double>>, std::int64_t,
                      const Indices&) const override {
      throw std::logic_error("a run takes no exact sum");
    }
    std::function<void(const Piece&)> on_compute;
    Piece piece{};
  };

  TaskInfo info_;
};

}  // namespace nufft::run

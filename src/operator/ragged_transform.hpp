// Types 1 and 2 over point sets of unequal length.
//
// The gridder takes many sets in one launch if they are equally long. So the sets are padded with
// values of zero to the length of the longest. Where that would more than double the work, the
// shorter ones form a group of their own, with a launch of its own.

#pragma once

#include "backend/vector_work.hpp"
#include "operator/ragged_steps.hpp"
#include "operator/transform.hpp"

namespace nufft {

struct RaggedDesign {
  struct Group {
    std::vector<RaggedSet> sets;  ///< In the caller's order.
    std::int64_t length;
    Design design;
  };

  Indices offsets;
  std::vector<Group> groups{};  ///< The longest first. Empty sets are in none.
  double memory_bytes = 0;

  [[nodiscard]] std::int64_t sets() const { return std::ssize(offsets) - 1; }
  /// That of the longest sets; a direct sum where all are empty.
  [[nodiscard]] Design longest() const {
    return groups.empty() ? Design{.gridding = false} : groups.front().design;
  }
};

/// Throws an InputError that names `name`, unless the offsets rise from 0 to `points`.
void validate_offsets(std::span<const std::int64_t> offsets, std::int64_t points,
                      std::string_view name);

/// For `options.batch` vectors of each set. Throws as `choose_design` does.
RaggedDesign choose_ragged_design(const Options& options, Indices offsets, bool is_double,
                                  const Hardware& hardware, double available_bytes);

/// As an Operator, one of its vectors is a whole batch of `options.batch`: the values
/// [batch, points], or the coefficients [sets, batch, modes...].
template <typename Real>
class RaggedTransform : public Operator {
 public:
  using Complex = std::complex<Real>;

  RaggedTransform(Device& device, Options options, RaggedDesign design);

  /// As for a TransformOperator, with the points of all sets as one.
  void set_points(const Points& points);
  void set_weights(std::span<const Real> weights);

  /// For any batch, in the device's memory.
  void type1(const Complex* values, Complex* coefficients, std::int64_t batch);
  void type2(const Complex* coefficients, Complex* values, std::int64_t batch);

  [[nodiscard]] const RaggedDesign& design() const { return design_; }
  [[nodiscard]] std::int64_t modes() const { return modes_; }
  [[nodiscard]] std::int64_t rows() const override {
    return options_.batch * design_.offsets.back();
  }
  [[nodiscard]] std::int64_t columns() const override {
    return design_.sets() * options_.batch * modes_;
  }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;
  [[nodiscard]] std::vector<Gridding> griddings(Direction direction) const override;

 private:
  struct Group {
    Buffer<RaggedSet> sets;
    std::unique_ptr<TransformOperator<Real>> transform;
  };

  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;
  [[nodiscard]] Points points_of(std::int64_t set) const;
  /// Makes room for the group's own arrays too.
  RaggedLayout layout_of(const Group& group, std::int64_t batch);

  Options options_;
  RaggedDesign design_;
  std::int64_t modes_;
  VectorWork work_;
  std::vector<Group> groups_;
  Points points_;
  Buffer<Real> weights_;
  Buffer<Complex> padded_values_, group_coefficients_;
};

}  // namespace nufft

#pragma once

#include "fields/mri/library/coil_maps.hpp"

namespace nufft::mri {

/// Multiplies an image by each coil's map, and applies another operator to each product. It takes
/// the coils a few at a time, so that a large scan needs room for only those few coil images.
template <typename Real>
class CoilOperator : public Operator {
 public:
  /// The other operator and the maps must outlive it.
  CoilOperator(Operator& each_coil, MapStore<Real>& maps, std::int64_t coils_per_pass);

  [[nodiscard]] std::int64_t rows() const override { return maps_->coils() * each_coil_->rows(); }
  [[nodiscard]] std::int64_t columns() const override { return each_coil_->columns(); }
  void forward(ConstVectors input, Vectors output, std::int64_t count) override;
  void adjoint(ConstVectors input, Vectors output, std::int64_t count) override;
  void normal(ConstVectors input, Vectors output, std::int64_t count) override;
  void prepare(Direction direction, std::int64_t count) override;
  [[nodiscard]] double bytes_needed(Direction direction, std::int64_t count) const override;
  [[nodiscard]] double normal_error() const override;
  [[nodiscard]] std::vector<Gridding> griddings(Direction direction) const override;

 private:
  using Complex = std::complex<Real>;
  struct Pass;

  [[nodiscard]] Numbers exact_sum(Direction direction, std::span<const std::complex<double>> input,
                                  std::int64_t count, const Indices& chosen) const override;
  void add_exact_forward(std::int64_t coil, std::span<const std::complex<double>> input,
                         std::int64_t count, const Indices& chosen, Numbers& result) const;
  void add_exact_adjoint(std::int64_t coil, std::span<const std::complex<double>> input,
                         std::int64_t count, const Indices& chosen, Numbers& result) const;
  [[nodiscard]] std::vector<Complex> download_map(std::int64_t image, std::int64_t coil) const;

  template <typename Work>
  void for_each_pass(std::int64_t count, Work work);
  [[nodiscard]] bool takes_turns() const { return coils_per_pass_ < maps_->coils(); }
  /// What `spare_` holds: a pass's values where they are not adjacent, or the sum over passes.
  [[nodiscard]] std::int64_t spare_numbers(Direction direction, std::int64_t count) const;

  Operator* each_coil_;
  MapStore<Real>* maps_;
  std::int64_t coils_per_pass_;
  VectorWork work_;
  Buffer<Complex> coil_images_;
  Buffer<Complex> spare_;
};

}  // namespace nufft::mri

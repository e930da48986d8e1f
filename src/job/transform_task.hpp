#pragma once

#include "job/point_inputs.hpp"
#include "plan/planner.hpp"

namespace nufft::job {

/// Type 1 or type 2 over open inputs.
class TransformTask : public Task {
 public:
  TransformTask(io::Inputs inputs, Options options, bool is_type2, bool is_double);

  [[nodiscard]] const Layout& layout() const override { return layout_; }
  [[nodiscard]] Method plan(const Setting& setting) const override;
  [[nodiscard]] std::unique_ptr<Worker> make_worker(Device& device,
                                                    const Setting& setting) const override;
  [[nodiscard]] bool can_reuse(const Worker& worker) const override;
  /// Gives a PointGeometry.
  [[nodiscard]] std::shared_ptr<const Geometry> read_geometry(
      const Piece& piece, const Geometry* previous) const override;
  void read_values(const Piece& piece, void* values) const override;
  [[nodiscard]] std::vector<std::complex<double>> exact(
      Device& device, const Piece& piece, std::span<const std::int64_t> outputs) const override;

  [[nodiscard]] std::vector<Gridding> griddings(const Setting& setting,
                                                const Geometry& geometry) const override;

  [[nodiscard]] bool is_type2() const { return is_type2_; }
  [[nodiscard]] const io::Inputs& inputs() const { return inputs_; }
  /// What the workers of this setting give their Transform, and the design that they follow.
  [[nodiscard]] Options options(const Setting& setting) const;
  [[nodiscard]] Design design(const Setting& setting) const;

 private:
  [[nodiscard]] Workload workload(const Extent& piece) const;

  void read_values(const Piece& piece, void* values, bool is_double) const;

  io::Inputs inputs_;
  Options options_;
  bool is_type2_;
  Layout layout_;
};

}  // namespace nufft::job

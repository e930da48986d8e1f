#pragma once

#include <complex>
#include <memory>
#include <vector>

#include "fields/mri/library/encoding.hpp"
#include "job/point_inputs.hpp"
#include "solve/conjugate_gradients.hpp"

namespace nufft::job {

/// The inverse over open inputs. An item is one image, and its terms are all its coils' values.
class InverseTask : public Task {
 public:
  InverseTask(io::Inputs inputs, Options options, const SolverOptions& solver, bool is_double);

  [[nodiscard]] const Layout& layout() const override { return layout_; }
  [[nodiscard]] Method plan(const Setting& setting) const override;
  [[nodiscard]] std::unique_ptr<Worker> make_worker(Device& device,
                                                    const Setting& setting) const override;
  /// Gives a PointGeometry.
  [[nodiscard]] std::shared_ptr<const Geometry> read_geometry(
      const Piece& piece, const Geometry* previous) const override;
  void read_values(const Piece& piece, void* values) const override {
    read_values(piece.items, values, layout_.is_double);
  }
  /// There is none: see `operators`.
  [[nodiscard]] std::vector<std::complex<double>> exact(
      Device& device, const Piece& piece, std::span<const std::int64_t> outputs) const override;
  /// The forward, adjoint and normal operators.
  [[nodiscard]] std::vector<std::shared_ptr<const Task>> operators() const override;
  [[nodiscard]] std::vector<Gridding> griddings(const Setting& setting,
                                                const Geometry& geometry) const override;

 protected:
  [[nodiscard]] Options options(const Setting& setting) const;
  [[nodiscard]] InverseDesign design(const Setting& setting) const;
  [[nodiscard]] std::int64_t coils() const {
    return inputs_.coil_maps ? inputs_.coil_maps->shape()[0] : 1;
  }
  void read_values(Range items, void* values, bool is_double) const;
  /// Empty where there are none.
  template <typename Real>
  [[nodiscard]] std::vector<std::complex<Real>> read_coil_maps() const;

  io::Inputs inputs_;
  Options options_;
  SolverOptions solver_;
  Layout layout_;
};

/// Holds the operators and the solver for one device; what it computes with them is left open.
template <typename Real>
class EncodingWorker : public Worker {
 public:
  EncodingWorker(Device& device, const Options& options, const SolverOptions& solver,
                 const InverseDesign& design, const std::vector<std::complex<Real>>& maps)
      : encoding_(device, options, solver, design), iteration_(device, solver) {
    encoding_.set_coil_maps(maps);
  }

  void set_geometry(const Piece& piece, std::shared_ptr<const Geometry> geometry) override {
    const auto& points = static_cast<const PointGeometry&>(*geometry);
    points.naming_errors([&] {
      encoding_.set_points(points.points());
      encoding_.set_weights(points.weights<Real>());
    });
    iteration_.prepare(encoding_, piece.items.count);
  }

 protected:
  Encoding<Real> encoding_;
  ConjugateGradients iteration_;
};

}  // namespace nufft::job

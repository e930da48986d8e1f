// The GPU's spreader for a stack of stars or of spirals (plan/stack.hpp).
//
// The quickest kernels in 2D apply each window to a group of vectors, which needs a fine grid for
// each. But most scans repeat one trajectory in every partition. Then the partitions of a single
// vector are such a group, and only the points of one of them are sorted and kept.

#include <stdexcept>

#include "backend/stack.hpp"
#include "cuda/repetition.cuh"
#include "cuda/spreader.cuh"

namespace nufft::cuda {
namespace {

class StackSpreader final : public Spreader<float> {
 public:
  StackSpreader(Device& device, const StackDesign& design)
      : device_(&device), design_(design), search_(device, design) {}

  void expect(std::int64_t vectors, int type) override {
    vectors_ = vectors;
    type_ = type;
  }

  bool set_points(const Points& points) override {
    if (points.sets != 1 || fills_group(vectors_)) return sort(points, std::nullopt);
    if (const std::optional<Repetition> presumed = search_.presume(points)) {
      const bool usable = sort(points, presumed);
      if (search_.holds()) return usable;
    }
    return sort(points, search_.find(points));
  }

  void set_weights(const float* weights) override { inner_->set_weights(weights); }

  std::int64_t prepare(std::int64_t vectors) override {
    return inner_->prepare(inner_vectors(vectors));
  }
  std::int64_t prepare_interpolation(std::int64_t vectors) override {
    return inner_->prepare_interpolation(inner_vectors(vectors));
  }

  void spread_over(const std::optional<CellRange>& /*part*/, const Complex* values, Complex* grids,
                   std::int64_t vectors, std::byte* scratch) override {
    for (std::int64_t vector = 0; vector < vectors; vector += together(vectors)) {
      inner_->spread(values + vector * count_, grids + vector * design_.whole.grid.cell_count(),
                     inner_vectors(vectors), scratch);
    }
  }

  void interpolate(const Complex* grids, Complex* values, std::int64_t vectors,
                   std::byte* scratch) override {
    for (std::int64_t vector = 0; vector < vectors; vector += together(vectors)) {
      inner_->interpolate(grids + vector * design_.whole.grid.cell_count(),
                          values + vector * count_, inner_vectors(vectors), scratch);
    }
  }

  [[nodiscard]] std::optional<CellRange> footprint() const override {
    const std::int64_t sampled = interleaving().vectors;
    if (!repetition_ || sampled == design_.axis.partitions) return std::nullopt;
    return CellRange{0, sampled * design_.partition.cell_count()};
  }
  [[nodiscard]] SharedPoints shared_points() const override {
    if (!repetition_) return {};
    return {static_cast<int>(repetition_->values.vectors), repetition_->first_partition};
  }

  [[nodiscard]] PointProbe<float> probe(std::int64_t /*points*/) const override {
    throw std::logic_error("a stack has no window on one axis, and cannot be probed");
  }

 private:
  [[nodiscard]] bool sort(const Points& points, const std::optional<Repetition>& repetition) {
    const Interleaving before = interleaving();
    repetition_ = repetition;
    count_ = points.count;
    if (!inner_ || interleaving() != before) {
      inner_.reset();
      inner_ = make_partition_spreader<float>(
          *device_, design_.partition, repetition_ ? StackAxis{} : design_.axis, interleaving());
    }
    inner_->expect(repetition_ ? repetition_->values.vectors : vectors_, type_);
    return inner_->set_points(repetition_ ? search_.repeated_points() : points);
  }

  [[nodiscard]] Interleaving interleaving() const {
    return repetition_ ? repetition_->values : Interleaving{};
  }
  /// A call of the inner spreader takes several vectors where their partitions follow each other in
  /// the grids, and in whole groups.
  [[nodiscard]] std::int64_t together(std::int64_t vectors) const {
    const int sampled = shared_points().partitions;
    return !repetition_ || (sampled == design_.axis.partitions && sampled % group_vectors == 0)
               ? vectors
               : 1;
  }
  [[nodiscard]] std::int64_t inner_vectors(std::int64_t vectors) const {
    return together(vectors) * shared_points().partitions;
  }

  Device* device_;
  StackDesign design_;
  RepetitionSearch search_;
  std::optional<Repetition> repetition_;
  std::unique_ptr<Spreader<float>> inner_;
  std::int64_t vectors_ = 1;
  int type_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace

template <typename Real>
std::unique_ptr<Spreader<Real>> make_stack_spreader(Device& device, const StackDesign& design) {
  // Groups are for single precision, and for sums that are not in fixed point.
  if constexpr (sizeof(Real) == 4) {
    if (!device.hardware().deterministic) return std::make_unique<StackSpreader>(device, design);
  }
  return make_partition_spreader<Real>(device, design.partition, design.axis, {});
}

template std::unique_ptr<Spreader<float>> make_stack_spreader(Device&, const StackDesign&);
template std::unique_ptr<Spreader<double>> make_stack_spreader(Device&, const StackDesign&);

}  // namespace nufft::cuda

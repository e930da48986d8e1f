// Factorised backprojection.
//
// Seen from the centre of a small square of the image, the phase of any pixel in it changes slowly
// from pulse to pulse, and can be interpolated between a few points of the flight path. The
// transpose of that interpolation merges many pulses into a few at those points, which give the
// square the same image. A quarter of the square needs about half as many again, and so on, level
// by level. The last level's pulses are backprojected like any others, so the pixels may lie on any
// terrain.
//
// Each level takes two passes over range profiles. `shift_rows` refers them to the smaller square's
// centre, and keeps just its ranges. `merge_rows` then merges them. The squares are visited depth
// first, so only one of each level is held at a time, or of the last level a batch.

#pragma once

#include <optional>

#include "fields/sar/library/factorised/merge_plan.hpp"
#include "fields/sar/library/problem.hpp"
#include "fields/sar/library/range_compressor.hpp"

namespace nufft::sar {

/// For a design that leaves room for merging, and `bytes` of memory beside one RangeCompressor.
MergeSetting merge_setting(const Problem& problem, const Design& design, const Hardware& hardware,
                           double bytes);

/// Whether a plan is worth taking, by the problem's method.
bool is_worth_merging(const MergePlan& plan, BackprojectionMethod method);

template <typename Real>
class Factoriser {
 public:
  using Complex = std::complex<Real>;

  /// The problem must outlive it.
  Factoriser(Device& device, const Problem& problem, const Design& design,
             const Footprint& footprint);

  void set_pixels(const ScenePart& part, const Pixels& pixels);

  struct Run {
    std::int64_t pulses = 0;
    bool is_added = false;  ///< Otherwise they cannot be merged, and are left to the caller.
  };
  /// Takes at least one of the pulses, from the first on. They are in host memory, and their
  /// frequencies and samples on the device.
  Run add_run(std::span<const Pulse> pulses, const double* frequencies, const Complex* values,
              Complex* image);

 private:
  /// The rows of one level, and what makes them from those of the level before. Level 0 holds the
  /// pulses themselves.
  struct Level {
    explicit Level(Device& device)
        : squares(device), pulses(device), groups(device), weights(device) {}
    int tier = 0;
    ProfileRows<Real> rows;
    std::vector<AntennaPair> antennas;
    Buffer<PlacedSquare> squares;  ///< In the order of their visits.
    std::int64_t visited = 0;
    Buffer<Pulse> pulses;
    Buffer<MergeGroup> groups;
    Buffer<Real> weights;
  };

  [[nodiscard]] bool lay_out_levels(const MergePlan& plan, const SmoothTrack& track,
                                    std::span<const AntennaPair> antennas, std::int64_t pulses);
  [[nodiscard]] bool allocate_rows();
  void fill_levels(const MergePlan& plan, std::vector<double> places);
  void compress(std::span<const Pulse> pulses, const double* frequencies, const Complex* values);
  void descend(std::size_t level, const PixelTree::Square& square, const Vector3& centre,
               Complex* image);
  void backproject(const PlacedSquare* squares, std::int32_t count, Complex* image);
  void place_squares();
  [[nodiscard]] Vector3 root_centre() const;

  Device* device_;
  const Problem* problem_;
  MergeSetting setting_;
  std::int64_t block_;
  std::unique_ptr<BackprojectionKernels<Real>> kernels_;
  CellFit<Real> fit_;
  Pixels pixels_;
  std::optional<PixelTree> tree_;

  WindowPasses shift_window_;
  std::vector<Level> levels_;
  Buffer<double> places_;
  std::optional<RangeCompressor<Real>> compressor_;
  std::pair<std::int32_t, int> compressor_shape_{};  ///< Its rows' length, and the levels.
  Buffer<RowShift<Real>> shifts_;
  Buffer<Pulse> window_pulses_;
  Buffer<std::byte> workspace_;  ///< The rows of all levels, and the four arrays below.
  Complex* shifted_ = nullptr;
  Slot<Real>* slots_ = nullptr;
  double* window_pixels_ = nullptr;
  Complex* window_image_ = nullptr;
};

}  // namespace nufft::sar

// An observation as the pieces of a job see it: surveyed, weighted, and cut by rows and images.

#pragma once

#include <mutex>

#include "fields/radio/keys.hpp"
#include "fields/radio/library/weighting.hpp"

namespace nufft::radio {

/// The rows of a piece, with their imaging weights for each of its images.
struct PieceSamples : run::Geometry {
  std::vector<double> uvw;
  std::vector<std::int32_t> windows;  ///< Empty where all rows have the same frequencies.
  std::vector<double> frequencies;    ///< [images, windows, channels]
  /// [images, rows, channels], in the working precision. Both are empty for ones.
  std::tuple<std::vector<float>, std::vector<double>> weights;
  std::int64_t images = 1;
  std::int64_t channels = 1;

  /// Gives them to a `SkyOperator`, for as long as they last.
  void hand_to(Operator& target) const;
};

/// What one pass over the weights tells.
struct Survey {
  Reach reach;  ///< Of the rows that have a weight.
  std::int64_t used = 0;
  std::int64_t all = 0;  ///< The samples of the chosen field.
  double mean_hertz = 0;
};

/// Hands every sample that has a weight to `visit(uvw, hertz, weight)` on the way.
Survey survey(const Observation& observation,
              const std::function<void(const double*, double, double)>& visit = {});

class Visibilities {
 public:
  /// Reads all coordinates and weights once. Throws an InputError if no sample has a weight.
  Visibilities(std::unique_ptr<Observation> observation, ImageKeys keys);

  [[nodiscard]] const ObservationInfo& info() const { return observation_->info(); }
  [[nodiscard]] const ImageKeys& keys() const { return keys_; }
  [[nodiscard]] const Survey& surveyed() const { return survey_; }
  /// For each image: one for all channels, or a cube's.
  [[nodiscard]] std::vector<double> image_frequencies() const;
  /// Of each row, in one image.
  [[nodiscard]] std::int64_t channels() const { return keys_.is_cube ? 1 : info().channels(); }

  [[nodiscard]] std::shared_ptr<PieceSamples> read_samples(Range images, Range rows,
                                                           bool is_double) const;
  /// [images, rows, channels]
  void read_values(Range images, Range rows, Vectors values) const;

 private:
  /// One image of a cube.
  struct Channel {
    std::int32_t window;
    std::int64_t number;
  };
  using Grids = std::vector<WeightGrid>;

  [[nodiscard]] std::shared_ptr<const Grids> grids_for(Range images) const;
  /// Calls `visit(image, sample, block, its row, its place, hertz)` for each sample that has a
  /// weight. Images and samples count from the start of the piece.
  template <typename Visit>
  void for_each_sample(Range images, Range rows, bool with_values, const Visit& visit) const;

  std::unique_ptr<Observation> observation_;
  ImageKeys keys_;
  Survey survey_;
  std::vector<Channel> cube_;

  // The weights of the latest images, which all pieces of those images need.
  mutable std::mutex mutex_;
  mutable Range weighted_images_;
  mutable std::shared_ptr<const Grids> grids_;
};

}  // namespace nufft::radio

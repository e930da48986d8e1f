// What is done to a scan before any image is made: its coils are whitened and compressed, and its
// spokes are moved. Each is estimated once from a part of the scan, and applied as the rest is
// read.

#pragma once

#include "config/input_file.hpp"
#include "fields/mri/library/coil_mixing.hpp"
#include "fields/mri/library/gradient_delay.hpp"
#include "fields/mri/sharing.hpp"

namespace nufft::mri {

inline const Keys preparation_keys{"input.noise", "mri.prewhiten", "mri.virtual_coils",
                                   "mri.gradient_delay"};

struct PreparationKeys {
  static PreparationKeys read(Config& config);

  bool prewhitens = false;
  std::optional<DatasetName> noise{};  ///< In place of the records' noise scans.
  std::int64_t virtual_coils = 0;      ///< 0 for all.
  bool corrects_delays = false;
};

class Preparation {
 public:
  Preparation() = default;
  /// The last batch axis of the inputs is the coils. `places` is over the others.
  Preparation(const PreparationKeys& keys, const InputFile& file, const io::Inputs& inputs,
              const Options& options, const Sharing& places);

  /// For those inputs, or for others from the same scan.
  [[nodiscard]] io::Inputs applied_to(io::Inputs inputs) const;
  [[nodiscard]] const std::optional<CoilMixing>& mixing() const { return mixing_; }
  /// Adds what was found, and any further file.
  void describe(run::TaskInfo& info) const;

 private:
  void whiten(const PreparationKeys& keys, const InputFile& file, const io::Inputs& inputs);
  void compress(std::int64_t count, const io::Inputs& inputs);
  void find_delays(const io::Inputs& inputs, const Options& options, const Sharing& places);

  std::optional<CoilMixing> mixing_;
  std::optional<Delays> delays_;
  std::int64_t spoke_samples_ = 0;
  std::vector<std::string> notes_;
  std::vector<std::filesystem::path> files_;
};

/// The last batch axis, or 1.
std::int64_t coils_of(const io::Inputs& inputs);
/// The samples of these images, which each are one item for each coil. Images that have the same
/// points would add nothing, so then it gives only the first's.
std::vector<SampleSource> sample_sources(const io::Inputs& inputs, const Indices& images);

}  // namespace nufft::mri

#pragma once

#include <mutex>

#include "fields/mri/library/coil_maps.hpp"
#include "fields/mri/preparation.hpp"

namespace nufft::mri {

/// The coil maps of a job that estimates them. Each set is estimated once, on the device that first
/// needs it, and is kept on its coarse grid. Several threads may use it at once.
///
/// The coarse maps travel to the result file as /calibration, so that they survive a resume, and
/// /coil_maps is made from those at the end.
class Calibration {
 public:
  /// `inputs` are prepared, and may have more samples than the job's own.
  Calibration(io::Inputs inputs, Options options, Sharing sharing, std::optional<CoilMixing> mixing,
              bool is_saved);

  /// Adds its dataset and a note.
  void describe(run::TaskInfo& info) const;
  [[nodiscard]] const Sharing& sharing() const { return sharing_; }
  [[nodiscard]] double host_bytes() const;

  /// A set goes into the outcome of the items that use it first.
  std::shared_ptr<const CoarseMaps> maps(Device& device, std::int64_t set, const run::Range& items,
                                         run::Outcome& outcome) const;
  /// Adds /coil_maps, for the scan's own coils, to the finished result.
  void save_maps(const std::filesystem::path& file) const;

 private:
  struct Set {
    std::mutex mutex;
    std::shared_ptr<const CoarseMaps> maps;
  };

  [[nodiscard]] std::int64_t numbers_per_set() const;

  io::Inputs inputs_;
  Options options_;
  Sharing sharing_;
  std::optional<CoilMixing> mixing_;
  bool is_saved_;
  mutable std::vector<Set> sets_;
};

}  // namespace nufft::mri

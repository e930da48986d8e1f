// Datasets that hold a whole measurement, as a scanner's raw data do: a list of records, each with
// some points and the values at them.

#pragma once

#include "io/files.hpp"

namespace nufft::io {

struct RecordRequest {
  int dimensions = 0;        ///< Coordinates for each point; 0 for as many as the records use.
  bool needs_points = true;  ///< False where the job takes its points from elsewhere.
  /// The job's modes, and the period of each coordinate in its units; empty where it has none. A
  /// format that stores a coordinate as a line number needs them.
  Shape modes{};
  std::vector<double> periods{};
  bool with_calibration = false;  ///< Also the records that serve only to calibrate.
};

/// What else a format knows of a measurement, for the field that owns the format.
class RecordDetails {
 public:
  virtual ~RecordDetails() = default;
};

/// Records that differ in such as slice or contrast form groups, of M samples each.
struct Records {
  ArrayPointer values{};  ///< [groups, channels, M]
  /// [sets, M, d], with a set for each group, or one for all. Null where none are stored or needed.
  ArrayPointer points{};
  ArrayPointer weights{};  ///< [sets, M]; null where none are stored.
  Shape batch_shape{};     ///< What tells the groups apart, and then the channels.
  Shape record_shape{};    ///< [records, samples] where all are equally long, else [M].
  Shape modes{};           ///< The size of the image, where the file states it.
  std::shared_ptr<const RecordDetails> details{};
};

bool holds_records(const DatasetPath& path);
Records open_records(const DatasetPath& path, const RecordRequest& request);

}  // namespace nufft::io

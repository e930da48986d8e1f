// Sorts the imaging records of a scan into groups, each of which gives one image for each channel.

#pragma once

#include <vector>

#include "fields/mri/ismrmrd/record_file.hpp"

namespace nufft::mri {

/// The records that share their encoding space, repetition, set, phase, slice and contrast, in the
/// file's order. A group that is shorter than another goes on with its first records again, up to
/// the same number of samples. Samples that are so repeated share their weight.
struct Group {
  std::vector<std::int64_t> records;
  Shape starts{0};  ///< Of each record among the group's samples, and then their count.
  std::int64_t own_samples = 0;  ///< Before any repeats.

  /// How often the group has the sample at this place.
  [[nodiscard]] std::int64_t copies(std::int64_t place) const {
    return divide_up(starts.back() - place % own_samples, own_samples);
  }
};

enum class Counter { encoding_space, repetition, set, phase, slice, contrast, partition };

struct Grouping {
  std::vector<Group> groups{};
  Shape batch_shape{};              ///< Each counter that varies, and the channels.
  Shape record_shape{};             ///< [records, samples] where all are equally long, else [M].
  std::vector<Counter> counters{};  ///< Those of `batch_shape`.
  bool has_repeats = false;
};

/// Whether a record is calibration data alone, for imaging records like `model`.
bool calibrates_for(const RecordHead& head, const RecordHead& model);

// Both add what the user should know to `info.notes`, and name `info.name` in their InputErrors.

/// The numbers of the records that are imaging data: at least one, all with the same numbers of
/// channels and of trajectory columns.
std::vector<std::int64_t> imaging_records(const RecordFile& file, io::ArrayInfo& info);

/// With `by_partition`, records that differ in `kspace_encode_step_2` are in different groups too.
Grouping group_records(const RecordFile& file, const std::vector<std::int64_t>& records,
                       bool by_partition, io::ArrayInfo& info);

}  // namespace nufft::mri

// The grouped records as arrays, which read from the file only when they are read themselves.

#pragma once

#include "fields/mri/ismrmrd/groups.hpp"

namespace nufft::mri {

struct Scan {
  explicit Scan(const io::DatasetPath& path) : file(path) {}

  RecordFile file;
  std::vector<Group> groups;
};
using ScanPointer = std::shared_ptr<const Scan>;

// Each takes the name, files and notes from `info`. Those with `sets` cover the first so many
// groups.

/// [groups, channels, M]
io::ArrayPointer sample_array(io::ArrayInfo info, const ScanPointer& scan);

/// [sets, M, columns], from column `first_column` of the trajectory on.
io::ArrayPointer trajectory_array(io::ArrayInfo info, const ScanPointer& scan, std::int64_t sets,
                                  int first_column, int columns);

/// [sets, M, 1]: a number that follows from a record's head and the number of its sample.
using HeadFunction = std::function<double(const RecordHead& head, std::int64_t sample)>;
io::ArrayPointer head_array(io::ArrayInfo info, const ScanPointer& scan, std::int64_t sets,
                            HeadFunction function);

/// [sets, M]: each sample's share among its repeats, times any column of the trajectory.
io::ArrayPointer weight_array(io::ArrayInfo info, const ScanPointer& scan, std::int64_t sets,
                              std::optional<int> column);

}  // namespace nufft::mri

#pragma once

// The records of an ISMRMRD dataset, one at a time.

#include <array>

#include "io/hdf5_dataset.hpp"

namespace nufft::io {

/// The members of a record's `head` that matter here.
struct RecordHead {
  std::uint64_t flags;
  std::uint16_t samples;
  std::uint16_t channels;
  std::uint16_t discard_before;
  std::uint16_t discard_after;
  std::uint16_t columns;
  std::uint16_t encoding_space;
  struct Counters {
    std::uint16_t repetition;
    std::uint16_t set;
    std::uint16_t phase;
    std::uint16_t slice;
    std::uint16_t contrast;
  } counters;

  [[nodiscard]] std::int64_t kept_samples() const {
    return std::max(samples - discard_before - discard_after, 0);
  }
};

enum class RecordMember { trajectory, data };

class RecordFile {
 public:
  explicit RecordFile(const DatasetPath& path);

  [[nodiscard]] const std::vector<RecordHead>& heads() const { return heads_; }
  [[nodiscard]] const Storage& storage() const { return storage_; }
  /// A trajectory as [samples, columns], or data as [channels, samples, 2].
  [[nodiscard]] std::vector<float> read(std::int64_t record, RecordMember member) const;

 private:
  std::string name_;
  Hdf5Handle dataset_;
  Storage storage_;
  std::array<Hdf5Handle, 2> member_types_;
  std::vector<RecordHead> heads_;
};

}  // namespace nufft::io

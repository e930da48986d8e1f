// The records of an ISMRMRD dataset, one at a time.

#pragma once

#include <array>
#include <functional>

#include "io/hdf5_dataset.hpp"

namespace nufft::mri {

/// By ISMRMRD's numbers for them, which start at 1.
enum class RecordFlag {
  noise = 19,
  calibration = 20,
  calibration_and_imaging = 21,
  reverse = 22,
  navigation = 23,
  phase_correction = 24,
  high_priority_feedback = 26,
  dummy_scan = 27,
  real_time_feedback = 28,
  surface_coil_correction = 29,
  phase_stabilisation_reference = 30,
  phase_stabilisation = 31,
};

/// The members of a record's `head` that matter here.
struct RecordHead {
  std::uint64_t flags;
  std::array<float, 3> position;
  std::array<std::array<float, 3>, 3> directions;  ///< Read, phase and slice.
  float sample_microseconds;
  std::uint16_t centre_sample;
  std::uint16_t samples;
  std::uint16_t channels;
  std::uint16_t discard_before;
  std::uint16_t discard_after;
  std::uint16_t columns;  ///< Of the trajectory.
  std::uint16_t encoding_space;
  struct Counters {
    std::uint16_t repetition;
    std::uint16_t set;
    std::uint16_t phase;
    std::uint16_t slice;
    std::uint16_t contrast;
    std::uint16_t line;       ///< `kspace_encode_step_1`
    std::uint16_t partition;  ///< `kspace_encode_step_2`
    std::array<std::uint16_t, 8> user;
  } counters;

  [[nodiscard]] bool has(RecordFlag flag) const {
    return ((flags >> (static_cast<int>(flag) - 1)) & 1U) != 0;
  }
  /// Flags 53 to 56.
  [[nodiscard]] bool is_compressed() const { return ((flags >> 52) & 0xfU) != 0; }
  [[nodiscard]] std::int64_t kept_samples() const {
    return std::max(samples - discard_before - discard_after, 0);
  }
};

enum class RecordMember { trajectory, data };

class RecordFile {
 public:
  /// `step_done`, where given, is called after each few heads that are read.
  explicit RecordFile(const io::DatasetPath& path, const std::function<void()>& step_done = {});

  [[nodiscard]] const std::vector<RecordHead>& heads() const { return heads_; }
  [[nodiscard]] const io::Storage& storage() const { return storage_; }
  /// A trajectory as [samples, columns], or data as [channels, samples, 2].
  [[nodiscard]] std::vector<float> read(std::int64_t record, RecordMember member) const;
  /// The same, whatever the head promises.
  [[nodiscard]] std::vector<float> read_unchecked(std::int64_t record, RecordMember member) const;

 private:
  void read_records(hid_t type, hsize_t first, hsize_t count, void* out) const;

  std::string name_;
  io::Hdf5Handle dataset_;
  io::Storage storage_;
  io::Hdf5Handle transfer_;
  std::array<io::Hdf5Handle, 2> member_types_;
  std::vector<RecordHead> heads_;
};

/// Whether a dataset of an HDF5 file is a list of {head, traj, data}.
bool holds_acquisitions(const io::DatasetPath& path);

}  // namespace nufft::mri

// What an ISMRMRD file knows of a scan beside its points and values.

#pragma once

#include <array>
#include <functional>

#include "fields/mri/ismrmrd/encoding.hpp"
#include "fields/mri/library/coil_mixing.hpp"
#include "io/records.hpp"

namespace nufft::mri {

/// In the patient's coordinates: towards the left, the back and the head, in mm.
using PatientVector = std::array<double, 3>;

struct ScanDetails : io::RecordDetails {
  /// Null where the details are none, or another format's.
  static const ScanDetails* of(const std::shared_ptr<const io::RecordDetails>& details) {
    return dynamic_cast<const ScanDetails*>(details.get());
  }

  EncodingSpace space;
  Shape record_shape;             ///< As in `io::Records`.
  bool has_line_numbers = false;  ///< The points are made from them, as no trajectory is stored.
  bool has_density_weights = false;
  bool has_calibration_records = false;
  std::int64_t noise_samples = 0;
  std::function<void(CoilCovariance&)> add_noise;
  /// [sets, M]: seconds from each record's `center_sample`. Null where no sample time is stored.
  io::ArrayPointer times;

  /// For each batch axis but the channels: whether its images lie in different places.
  std::vector<bool> is_spatial_axis;
  std::optional<int> slice_axis;
  std::vector<PatientVector> positions;  ///< Of the centre of each slice.
  /// Of x, y and z: the read, phase and slice directions. Zeros where none are stored.
  std::array<PatientVector, 3> directions{};
  bool slices_are_parallel = true;
  std::vector<double> voxel;  ///< x, y, z in mm, for the job's modes; empty where not known.
};

}  // namespace nufft::mri

#include "fields/mri/ismrmrd/describe.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace nufft::mri {
namespace {

const RecordHead& first_head(const Scan& scan, const Group& group) {
  return scan.file.heads()[group.records.front()];
}

void describe_other_records(const ScanPointer& scan, ScanDetails& details) {
  const RecordHead& model = first_head(*scan, scan->groups.front());
  std::vector<std::int64_t> noise;
  for (std::int64_t record = 0; record < std::ssize(scan->file.heads()); ++record) {
    const RecordHead& head = scan->file.heads()[record];
    details.has_calibration_records |= calibrates_for(head, model);
    if (!head.has(RecordFlag::noise) || head.channels != model.channels) continue;
    noise.push_back(record);
    details.noise_samples += head.kept_samples();
  }
  details.add_noise = [scan, noise](CoilCovariance& covariance) {
    for (const std::int64_t record : noise) {
      const RecordHead& head = scan->file.heads()[record];
      const std::vector<float> parts = scan->file.read(record, RecordMember::data);
      std::vector<std::complex<double>> values;
      for (std::int64_t channel = 0; channel < head.channels; ++channel) {
        const std::int64_t first = channel * head.samples + head.discard_before;
        for (std::int64_t sample = first; sample < first + head.kept_samples(); ++sample)
          values.emplace_back(parts[2 * sample], parts[2 * sample + 1]);
      }
      covariance.add(values);
    }
  };
}

PatientVector widened(const std::array<float, 3>& vector) {
  return {vector[0], vector[1], vector[2]};
}

void describe_places(const Scan& scan, ScanDetails& details) {
  const RecordHead& model = first_head(scan, scan.groups.front());
  for (int axis = 0; axis < 3; ++axis) details.directions[axis] = widened(model.directions[axis]);
  std::map<int, PatientVector> by_slice;
  for (const Group& group : scan.groups) {
    const RecordHead& head = first_head(scan, group);
    by_slice.emplace(head.counters.slice, widened(head.position));
    for (int element = 0; element < 9; ++element) {
      const float change =
          head.directions[element / 3][element % 3] - model.directions[element / 3][element % 3];
      if (std::fabs(change) > 1e-4) details.slices_are_parallel = false;
    }
  }
  for (const auto& [slice, position] : by_slice) details.positions.push_back(position);
}

/// A trajectory in cycles or radians counts per pixel of the encoded matrix, whatever the modes
/// are. In any other units, the modes divide up the encoded field of view.
std::vector<double> voxel_size(const ImageSpace& encoded, const io::RecordRequest& request,
                               int stored_axes) {
  if (encoded.matrix.empty() || encoded.field_of_view.empty()) return {};
  std::vector<double> voxel = encoded.field_of_view;
  for (int axis = 0; axis < 3; ++axis) {
    const auto has_period = [&](double period) {
      return std::fabs(request.periods[axis] - period) < 1e-9;
    };
    const bool follows_modes =
        axis < std::ssize(request.periods) &&
        (axis >= stored_axes || !(has_period(1) || has_period(2 * std::numbers::pi)));
    voxel[axis] /= static_cast<double>(follows_modes ? request.modes[axis] : encoded.matrix[axis]);
  }
  return voxel;
}

}  // namespace

void describe_scan(const ScanPointer& scan, const Grouping& grouping,
                   const io::RecordRequest& request, int stored_axes, ScanDetails& details) {
  describe_other_records(scan, details);
  describe_places(*scan, details);
  details.record_shape = grouping.record_shape;
  for (const Counter counter : grouping.counters) {
    if (counter == Counter::slice)
      details.slice_axis = static_cast<int>(details.is_spatial_axis.size());
    details.is_spatial_axis.push_back(counter == Counter::slice || counter == Counter::partition ||
                                      counter == Counter::encoding_space);
  }
  details.voxel = voxel_size(details.space.encoded, request, stored_axes);
}

}  // namespace nufft::mri

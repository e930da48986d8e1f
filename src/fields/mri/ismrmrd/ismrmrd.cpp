// Decides what the records mean: which trajectory columns are coordinates and which is a weight,
// and whether kz comes from the partition counter, as it does in a stack of stars or spirals.

#include "fields/mri/ismrmrd/ismrmrd.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fields/mri/ismrmrd/arrays.hpp"
#include "fields/mri/ismrmrd/encoding.hpp"
#include "io/rehearsal.hpp"
#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::mri {
namespace {

/// The records' numbers lie in HDF5's global heap, whose sizes HDF5 1.10 trusts without a check.
void rehearse_reading(const io::DatasetPath& path) {
  io::rehearse(path.file, path.dataset, [&](const std::function<void()>& step_done) {
    read_xml_header(path);
    const RecordFile file(path, step_done);
    for (std::int64_t record = 0; record < std::ssize(file.heads()); ++record) {
      for (const RecordMember member : {RecordMember::trajectory, RecordMember::data}) {
        static_cast<void>(file.read_unchecked(record, member));
      }
      step_done();
    }
  });
}

/// What the stored trajectory's columns hold.
struct Columns {
  int stored = 0;
  int used = 1;  ///< Up to the last that is not all zero.
  bool last_is_negative_somewhere = false;
};

Columns survey_columns(const RecordFile& file, const std::vector<std::int64_t>& records) {
  Columns columns{.stored = file.heads()[records.front()].columns};
  for (const std::int64_t record : records) {
    const RecordHead& head = file.heads()[record];
    const std::vector<float> numbers = file.read(record, RecordMember::trajectory);
    const float* sample = numbers.data() + std::ptrdiff_t{head.discard_before} * columns.stored;
    for (std::int64_t left = head.kept_samples(); left > 0; --left, sample += columns.stored) {
      for (int column = columns.used; column < columns.stored; ++column) {
        if (sample[column] != 0) columns.used = column + 1;
      }
      columns.last_is_negative_somewhere |= sample[columns.stored - 1] < 0;
    }
  }
  return columns;
}

/// Whether any of the sets of an array [sets, M, columns] differs from the first.
bool sets_differ(const io::Array& array) {
  const std::int64_t samples = array.shape()[1];
  const std::int64_t step = std::max<std::int64_t>(io::slab_bytes / 8 / array.shape()[2], 1);
  for (std::int64_t at = 0; at < samples && array.shape()[0] > 1; at += step) {
    const Shape count{1, std::min(step, samples - at), array.shape()[2]};
    std::vector<float> first(count[1] * count[2]);
    std::vector<float> other(first.size());
    array.read({0, at, 0}, count, std::span(first));
    for (std::int64_t set = 1; set < array.shape()[0]; ++set) {
      array.read({set, at, 0}, count, std::span(other));
      if (other != first) return true;
    }
  }
  return false;
}

class ScanReader {
 public:
  ScanReader(const io::DatasetPath& path, const io::RecordRequest& request)
      : request_(request),
        scan_(std::make_shared<Scan>(path)),
        info_{.name = to_string(path),
              .files = scan_->file.storage().files,
              .notes = scan_->file.storage().notes},
        records_(imaging_records(scan_->file, info_)),
        space_(find_encoding_space(read_xml_header(path), head(records_.front()).encoding_space)) {
    for (const std::int64_t record : records_) partitions_.insert(head(record).counters.partition);
  }

  io::Records open() {
    const bool has_points = request_.needs_points && head(records_.front()).columns > 0;
    if (has_points) choose_columns();
    if (!request_.needs_points) note_reversed_records();
    choose_role_of_partitions(has_points ? coordinates_ : request_.dimensions);
    Grouping grouping = group_records(scan_->file, records_, role_ == Role::batch_axis, info_);
    scan_->groups = std::move(grouping.groups);

    io::Records result{.values = sample_array(info_, scan_),
                       .batch_shape = grouping.batch_shape,
                       .record_shape = grouping.record_shape,
                       .modes = space_.matrix};
    if (!has_points) return result;
    const std::int64_t groups = std::ssize(scan_->groups);
    const bool differ =
        sets_differ(*points(groups)) || (has_weights_ && sets_differ(*weights(groups)));
    result.points = points(differ ? groups : 1);
    if (has_weights_) result.weights = io::rearranged(weights(differ ? groups : 1), {{0}, {1, 2}});
    if (!result.modes.empty() && role_ == Role::none) result.modes.resize(coordinates_);
    return result;
  }

 private:
  /// What `kspace_encode_step_2` stands for. It has no role where the trajectory has a kz.
  enum class Role { none, kz, batch_axis };

  [[nodiscard]] const RecordHead& head(std::int64_t record) const {
    return scan_->file.heads()[record];
  }
  [[nodiscard]] bool is_stack() const { return partitions_.size() > 1 && !space_.is_one_slice(); }

  template <typename... Values>
  void note(fmt::format_string<Values...> text, Values&&... values) {
    info_.notes.push_back(info_.name + ": " + fmt::format(text, std::forward<Values>(values)...));
  }

  /// Gadgetron's convention is that a column after the coordinates holds density weights.
  void choose_columns() {
    const Columns columns = survey_columns(scan_->file, records_);
    const int scan_dimensions = space_.is_one_slice() ? 2 : max_dimensions;
    const bool last_is_weight = columns.used == columns.stored &&
                                columns.used == scan_dimensions + 1 &&
                                !columns.last_is_negative_somewhere;
    const int wanted = request_.dimensions;
    has_weights_ = last_is_weight && (wanted == 0 || wanted == scan_dimensions);
    const int used = columns.used - (has_weights_ ? 1 : 0);
    coordinates_ = wanted == 0 ? std::min(used, max_dimensions) : wanted;
    if (wanted == 3 && used < 3 && is_stack()) coordinates_ = 2;
    if (columns.stored < coordinates_ || used > coordinates_) {
      throw InputError(fmt::format(
          "the trajectory of {} has {} columns, and the last that is not all zero is number {}, "
          "but "
          "transform.modes asks for {} coordinates; change it, or name a trajectory in "
          "input.points",
          info_.name, columns.stored, columns.used, wanted == 0 ? coordinates_ : wanted));
    }
    if (has_weights_) {
      note("trajectory column {} holds density weights, used unless the config has others",
           columns.used);
    } else if (last_is_weight) {
      note("the header says one slice, so the third column may hold weights; it is taken for kz");
    } else if (columns.stored > coordinates_) {
      note("left out {} of {} trajectory columns as all zero", columns.stored - coordinates_,
           columns.stored);
    }
  }

  /// `coordinates` are those of the points that go with the records; 0 where that is not known.
  void choose_role_of_partitions(int coordinates) {
    if (partitions_.size() == 1 || coordinates == 3) return;
    if (!is_stack() || coordinates == 0) {
      note("its {} partitions (kspace_encode_step_2) count as further points of one image",
           partitions_.size());
    } else if (request_.dimensions == 3) {
      if (request_.periods.empty()) {
        throw InputError(info_.name + " stores kz as a partition number, which needs a period");
      }
      role_ = Role::kz;
      note("kz is (kspace_encode_step_2 - {}) / {} of a period, for its {} partitions", centre(),
           partitions_per_period(), partitions_.size());
    } else {
      role_ = Role::batch_axis;
      note(
          "each partition (kspace_encode_step_2) is transformed alone; give three modes for a "
          "volume");
    }
  }

  /// A stored trajectory is in the order of its samples, but one from elsewhere may not be.
  void note_reversed_records() {
    const auto reversed = std::ranges::count_if(
        records_, [&](std::int64_t record) { return head(record).has(RecordFlag::reverse); });
    if (reversed == 0) return;
    note(
        "{} of {} records are flagged as reversed; their samples are taken in the stored order, so "
        "input.points must run backwards there too",
        reversed, records_.size());
  }

  [[nodiscard]] std::int64_t partitions_per_period() const {
    return space_.matrix.empty() ? *partitions_.rbegin() + 1 : space_.matrix[2];
  }
  [[nodiscard]] std::int64_t centre() const {
    return space_.centre_partition.value_or(partitions_per_period() / 2);
  }

  [[nodiscard]] io::ArrayPointer points(std::int64_t sets) const {
    io::ArrayPointer stored = trajectory_array(info_, scan_, sets, 0, coordinates_);
    if (role_ != Role::kz) return stored;
    const double step = request_.periods.back() / static_cast<double>(partitions_per_period());
    return io::concatenated({stored, partition_array(info_, scan_, sets, centre(), step)}, 2);
  }
  [[nodiscard]] io::ArrayPointer weights(std::int64_t sets) const {
    return trajectory_array(info_, scan_, sets, coordinates_, 1);
  }

  io::RecordRequest request_;
  std::shared_ptr<Scan> scan_;
  io::ArrayInfo info_;
  std::vector<std::int64_t> records_;
  EncodingSpace space_;  ///< That of the first imaging record.
  std::set<int> partitions_;
  int coordinates_ = 0;  ///< Columns of the stored trajectory that are coordinates.
  bool has_weights_ = false;
  Role role_ = Role::none;
};

io::Records open_records(const io::DatasetPath& path, const io::RecordRequest& request) {
  rehearse_reading(path);
  return ScanReader(path, request).open();
}

io::ArrayPointer open_values(const io::DatasetPath& path) {
  return mri::open_records(path, {.needs_points = false}).values;
}

bool is_hdf5(const std::filesystem::path& file, std::string_view start) {
  return io::hdf5_format.recognises(file, start);
}

}  // namespace

const io::Format ismrmrd_format{.name = "ISMRMRD",
                                .recognises = is_hdf5,
                                .open = open_values,
                                .owns_dataset = holds_acquisitions,
                                .open_records = open_records};

}  // namespace nufft::mri

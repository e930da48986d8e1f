// Decides what the records mean: which trajectory columns are coordinates and which is a weight,
// and whether kz comes from the partition counter, as it does in a stack of stars or spirals.

#include "fields/mri/ismrmrd/ismrmrd.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "fields/mri/ismrmrd/describe.hpp"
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

/// A Cartesian sample's kx, in cycles per field of view. Writers that leave `center_sample` at 0
/// mean the middle.
std::int64_t readout_place(const RecordHead& head, std::int64_t sample) {
  const std::int64_t place = head.has(RecordFlag::reverse) ? head.samples - 1 - sample : sample;
  return place - (head.centre_sample > 0 ? head.centre_sample : head.samples / 2);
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
    if (request_.with_calibration) add_calibration_records();
    has_line_numbers_ = request_.needs_points && model().columns == 0 && space_.is_cartesian;
    const bool has_points = has_line_numbers_ || (request_.needs_points && model().columns > 0);
    if (has_line_numbers_) {
      choose_lines();
    } else if (has_points) {
      choose_columns();
    }
    if (!request_.needs_points) note_reversed_records();
    choose_role_of_partitions(has_points ? coordinates_ : request_.dimensions);
    Grouping grouping = group_records(scan_->file, records_, role_ == Role::batch_axis, info_);
    scan_->groups = std::move(grouping.groups);
    if (grouping.has_repeats && !has_points && request_.dimensions > 0) {
      throw InputError(fmt::format(
          "the images of {} have different numbers of samples, so points from elsewhere cannot be "
          "matched to them; store the trajectory in the records",
          info_.name));
    }

    io::Records result{.values = sample_array(info_, scan_),
                       .batch_shape = grouping.batch_shape,
                       .record_shape = grouping.record_shape,
                       .modes = space_.encoded.matrix,
                       .details = describe(grouping)};
    if (has_points) add_points(grouping, result);
    return result;
  }

 private:
  /// What `kspace_encode_step_2` stands for. It has no role where the trajectory has a kz.
  enum class Role { none, kz, batch_axis };

  [[nodiscard]] const RecordHead& head(std::int64_t record) const {
    return scan_->file.heads()[record];
  }
  [[nodiscard]] const RecordHead& model() const { return head(records_.front()); }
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
          "but transform.modes asks for {} coordinates; change it, or name a trajectory in "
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
      note("kz is kspace_encode_step_2 - {}, in cycles per field of view, for its {} partitions",
           centre_partition(), partitions_.size());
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

  void add_calibration_records() {
    const RecordHead imaging = model();
    for (std::int64_t record = 0; record < std::ssize(scan_->file.heads()); ++record) {
      if (calibrates_for(head(record), imaging)) records_.push_back(record);
    }
  }

  /// Without a trajectory, kx is a sample's number and ky a record's.
  void choose_lines() {
    coordinates_ = 2;
    if (request_.dimensions == 1 || space_.encoded.matrix.empty()) {
      throw InputError(fmt::format(
          "{} is Cartesian, which needs {}", info_.name,
          request_.dimensions == 1 ? "two or three modes" : "an encoded matrix in its header"));
    }
    const Shape& matrix = space_.encoded.matrix;
    for (const std::int64_t record : records_) {
      const std::int64_t line = head(record).counters.line;
      if (std::abs(line - centre_line()) <= matrix[1] / 2 + 1 &&
          head(record).kept_samples() <= matrix[0])
        continue;
      throw InputError(
          fmt::format("record {} of {} has {} samples on line {}, which the header's encoded "
                      "matrix of {} x {}, "
                      "centred on line {}, does not hold",
                      record, info_.name, head(record).kept_samples(), line, matrix[0], matrix[1],
                      centre_line()));
    }
    note("the records are Cartesian, and line {} is the centre of k-space", centre_line());
  }

  [[nodiscard]] std::int64_t centre_line() const {
    return space_.centre_line.value_or(space_.encoded.matrix[1] / 2);
  }
  [[nodiscard]] std::int64_t centre_partition() const {
    const Shape& matrix = space_.encoded.matrix;
    return space_.centre_partition.value_or(
        (matrix.empty() ? *partitions_.rbegin() + 1 : matrix[2]) / 2);
  }
  /// From one line to the next: one cycle over the field of view, in the job's units.
  [[nodiscard]] double line_step(int axis) const {
    if (axis >= std::ssize(request_.periods)) return 1;
    return request_.periods[axis] / static_cast<double>(request_.modes[axis]);
  }

  [[nodiscard]] io::ArrayPointer line_array(std::int64_t sets, int axis) const {
    const std::int64_t centre = axis == 0 ? 0 : axis == 1 ? centre_line() : centre_partition();
    return head_array(
        info_, scan_, sets,
        [axis, centre, step = line_step(axis)](const RecordHead& record, std::int64_t sample) {
          const std::int64_t line = axis == 0   ? readout_place(record, sample)
                                    : axis == 1 ? record.counters.line
                                                : record.counters.partition;
          return static_cast<double>(line - centre) * step;
        });
  }

  [[nodiscard]] io::ArrayPointer points(std::int64_t sets) const {
    std::vector<io::ArrayPointer> parts;
    if (has_line_numbers_) {
      parts = {line_array(sets, 0), line_array(sets, 1)};
    } else {
      parts = {trajectory_array(info_, scan_, sets, 0, coordinates_)};
    }
    if (role_ == Role::kz || (has_line_numbers_ && request_.dimensions == 3))
      parts.push_back(line_array(sets, 2));
    return parts.size() == 1 ? parts.front() : io::concatenated(parts, 2);
  }

  void add_points(const Grouping& grouping, io::Records& result) const {
    const std::int64_t groups = std::ssize(scan_->groups);
    const bool differ =
        grouping.has_repeats || sets_differ(*points(groups)) ||
        (has_weights_ && sets_differ(*trajectory_array(info_, scan_, groups, coordinates_, 1)));
    const std::int64_t sets = differ ? groups : 1;
    result.points = points(sets);
    if (has_weights_ || grouping.has_repeats)
      result.weights = weight_array(info_, scan_, sets,
                                    has_weights_ ? std::optional(coordinates_) : std::nullopt);
    if (!result.modes.empty() && role_ == Role::none) result.modes.resize(coordinates_);
  }

  [[nodiscard]] std::shared_ptr<const ScanDetails> describe(const Grouping& grouping) const {
    auto details = std::make_shared<ScanDetails>();
    details->space = space_;
    details->has_line_numbers = has_line_numbers_;
    details->has_density_weights = has_weights_;
    if (model().sample_microseconds > 0) {
      const auto seconds = [](const RecordHead& record, std::int64_t sample) {
        return 1e-6 * record.sample_microseconds *
               static_cast<double>(sample - record.centre_sample);
      };
      details->times = io::rearranged(head_array(info_, scan_, std::ssize(scan_->groups), seconds),
                                      {{0}, {1, 2}});
    }
    describe_scan(scan_, grouping, request_,
                  has_line_numbers_       ? 0
                  : request_.needs_points ? coordinates_
                                          : max_dimensions,
                  *details);
    return details;
  }

  io::RecordRequest request_;
  std::shared_ptr<Scan> scan_;
  io::ArrayInfo info_;
  std::vector<std::int64_t> records_;
  EncodingSpace space_;  ///< That of the first imaging record.
  std::set<int> partitions_;
  int coordinates_ = 0;  ///< Columns of the stored trajectory that are coordinates.
  bool has_weights_ = false;
  bool has_line_numbers_ = false;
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

#include "io/ismrmrd.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "io/blocks.hpp"
#include "io/ismrmrd_records.hpp"
#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

/// Why a record is not imaging data, or null. ISMRMRD numbers its flags from 1.
const char* reason_to_leave_out(const RecordHead& head) {
  const auto has = [&](int flag) { return ((head.flags >> (flag - 1)) & 1U) != 0; };
  if (has(19)) return "noise";
  if (has(20) && !has(21)) return "calibration-only";
  if (has(23) || has(26) || has(28)) return "navigator or feedback";
  if (has(24) || has(29) || has(30) || has(31)) return "correction";
  if (has(27)) return "dummy";
  return head.kept_samples() == 0 || head.channels == 0 ? "empty" : nullptr;
}

constexpr std::array counter_names{"encoding spaces", "repetitions", "sets",
                                   "phases",          "slices",      "contrasts"};
using GroupKey = std::array<int, counter_names.size()>;

GroupKey key_of(const RecordHead& head) {
  const RecordHead::Counters& index = head.counters;
  return {head.encoding_space, index.repetition, index.set,
          index.phase,         index.slice,      index.contrast};
}

struct Group {
  std::vector<std::int64_t> records;
  Shape starts{0};  ///< Of each record among the group's samples, and then their count.
};

struct Scan {
  explicit Scan(const DatasetPath& path) : file(path) {}

  RecordFile file;
  std::vector<Group> groups;
};

/// Data as [groups, channels, M], or the trajectory as [groups, M, columns].
class RecordArray final : public EncodedArray {
 public:
  RecordArray(ArrayInfo info, std::shared_ptr<const Scan> scan, RecordMember member)
      : EncodedArray(std::move(info), Encoding::of({.is_complex = member == RecordMember::data})),
        scan_(std::move(scan)),
        member_(member) {}

 private:
  void read_stored(const Block& block, std::byte* out) const override {
    const Shape strides = dense_strides(block.count, stored_bytes());
    for (std::int64_t group = 0; group < block.count[0]; ++group) {
      read_group(scan_->groups[block.start[0] + group], block,
                 {out + group * strides[0], {strides[1], strides[2]}});
    }
  }

  void read_group(const Group& group, const Block& block, const Strided<std::byte>& out) const {
    const bool is_data = member_ == RecordMember::data;
    const int along = is_data ? 1 : 0;  // The samples' axis within a record.
    const std::int64_t first = block.start[1 + along];
    const std::int64_t stop = first + block.count[1 + along];
    Block piece{{block.start[1], block.start[2]}, {block.count[1], block.count[2]}};
    for (std::int64_t at = first; at < stop; at += piece.count[along]) {
      const auto place = std::ranges::upper_bound(group.starts, at) - group.starts.begin() - 1;
      const RecordHead& head = scan_->file.heads()[group.records[place]];
      const std::vector<float> numbers = scan_->file.read(group.records[place], member_);
      piece.start[along] = at - group.starts[place] + head.discard_before;
      piece.count[along] = std::min(stop, group.starts[place + 1]) - at;
      const Shape strides{(is_data ? head.samples : head.columns) * stored_bytes(), stored_bytes()};
      const std::byte* from = std::as_bytes(std::span(numbers)).data() +
                              piece.start[0] * strides[0] + piece.start[1] * strides[1];
      copy_strided({from, strides}, {out.data + (at - first) * out.strides[along], out.strides},
                   piece.count, stored_bytes());
    }
  }

  std::shared_ptr<const Scan> scan_;
  RecordMember member_;
};

/// The first groups and columns of a trajectory.
class Cropped final : public Array {
 public:
  Cropped(ArrayInfo info, ArrayPointer source)
      : Array(std::move(info)), source_(std::move(source)) {}

 private:
  void read_block(const Block& block, Element element, std::byte* out) const override {
    source_->read(block, element, std::span(out, block.size() * element.bytes()));
  }

  ArrayPointer source_;
};

std::map<GroupKey, Group> group_records(const RecordFile& file, ArrayInfo& info) {
  std::map<GroupKey, Group> groups;
  std::map<std::string, std::int64_t> left_out;
  for (std::int64_t record = 0; record < std::ssize(file.heads()); ++record) {
    const RecordHead& head = file.heads()[record];
    if (const char* reason = reason_to_leave_out(head)) {
      ++left_out[reason];
      continue;
    }
    Group& group = groups[key_of(head)];
    group.records.push_back(record);
    group.starts.push_back(group.starts.back() + head.kept_samples());
  }
  std::vector<std::string> counts;
  std::int64_t total = 0;
  for (const auto& [reason, count] : left_out) {
    counts.push_back(fmt::format("{} {}", count, reason));
    total += count;
  }
  if (total > 0) {
    info.notes.push_back(fmt::format("{}: left out {} of {} records as not imaging data ({})",
                                     info.name, total, file.heads().size(),
                                     fmt::join(counts, ", ")));
  }
  if (groups.empty()) {
    throw InputError(fmt::format("{} has no imaging data among its {} records ({})", info.name,
                                 total, fmt::join(counts, ", ")));
  }
  return groups;
}

/// The counters that vary, which must do so as a full grid.
Shape group_shape(const std::map<GroupKey, Group>& groups, int channels, ArrayInfo& info) {
  Shape shape;
  std::vector<std::string> axes;
  for (std::size_t counter = 0; counter < counter_names.size(); ++counter) {
    std::set<int> seen;
    for (const auto& entry : groups) seen.insert(entry.first[counter]);
    if (seen.size() == 1) continue;
    shape.push_back(std::ssize(seen));
    axes.push_back(fmt::format("{} {}", seen.size(), counter_names[counter]));
  }
  if (checked_product(shape, info.name) != std::ssize(groups)) {
    throw InputError(fmt::format("{} has {}, but records for only {} of their combinations",
                                 info.name, fmt::join(axes, " and "), groups.size()));
  }
  const std::int64_t samples = groups.begin()->second.starts.back();
  for (const auto& [key, group] : groups) {
    if (group.starts.back() == samples) continue;
    throw InputError(fmt::format(
        "{} has {}, which need equally many samples, but the one with record {} has {} and the "
        "one with record {} has {}; add the missing records with values of 0, or save them apart",
        info.name, fmt::join(axes, " and "), group.records.front(), group.starts.back(),
        groups.begin()->second.records.front(), samples));
  }
  axes.push_back(fmt::format("{} channel{}", channels, channels == 1 ? "" : "s"));
  info.notes.push_back(
      fmt::format("{}: the batch axes are [{}]", info.name, fmt::join(axes, ", ")));
  return shape;
}

/// Whether all records are equally long. Throws where their channels or columns differ.
bool check_records(const Scan& scan, const std::string& name) {
  const std::int64_t first = scan.groups.front().records.front();
  const RecordHead& model = scan.file.heads()[first];
  bool equally_long = true;
  for (const Group& group : scan.groups) {
    for (const std::int64_t record : group.records) {
      const RecordHead& head = scan.file.heads()[record];
      equally_long &= head.kept_samples() == model.kept_samples();
      if (head.channels == model.channels && head.columns == model.columns) continue;
      throw InputError(fmt::format(
          "record {} of {} has {} channels and {} trajectory columns, but record {} has {} and {}",
          record, name, head.channels, head.columns, first, model.channels, model.columns));
    }
  }
  return equally_long;
}

struct TrajectorySurvey {
  int used_columns = 1;  ///< Up to the last that is not all zero.
  bool groups_differ = false;
};

TrajectorySurvey survey(const Array& trajectory) {
  const std::int64_t samples = trajectory.shape()[1];
  const std::int64_t columns = trajectory.shape()[2];
  const std::int64_t step = std::max<std::int64_t>(slab_bytes / 4 / columns, 1);
  TrajectorySurvey found;
  for (std::int64_t at = 0; at < samples; at += step) {
    const Shape count{1, std::min(step, samples - at), columns};
    std::vector<float> numbers(count[1] * columns);
    std::vector<float> first;
    for (std::int64_t group = 0; group < trajectory.shape()[0]; ++group) {
      trajectory.read({group, at, 0}, count, std::span(numbers));
      if (group == 0) first = numbers;
      found.groups_differ |= numbers != first;
      for (std::int64_t index = 0; index < std::ssize(numbers); ++index) {
        if (numbers[index] == 0) continue;
        found.used_columns = std::max(found.used_columns, static_cast<int>(index % columns) + 1);
      }
    }
  }
  return found;
}

}  // namespace

Acquisitions open_acquisitions(const DatasetPath& path) {
  const auto scan = std::make_shared<Scan>(path);
  const Storage& storage = scan->file.storage();
  ArrayInfo info{.name = to_string(path), .files = storage.files, .notes = storage.notes};
  const std::map<GroupKey, Group> groups = group_records(scan->file, info);
  for (const auto& entry : groups) scan->groups.push_back(entry.second);
  const Group& first = scan->groups.front();
  const RecordHead& head = scan->file.heads()[first.records.front()];
  const std::int64_t samples = first.starts.back();

  Acquisitions acquisitions{.batch_shape = group_shape(groups, head.channels, info)};
  acquisitions.batch_shape.push_back(head.channels);
  acquisitions.record_shape = check_records(*scan, info.name)
                                  ? Shape{std::ssize(first.records), head.kept_samples()}
                                  : Shape{samples};
  info.shape = {std::ssize(groups), samples, head.columns};
  acquisitions.trajectory = std::make_shared<RecordArray>(info, scan, RecordMember::trajectory);
  info.shape = {std::ssize(groups), head.channels, samples};
  info.chunk = {1, head.channels, 1};  // A record is read with all its channels.
  acquisitions.values = std::make_shared<RecordArray>(info, scan, RecordMember::data);
  return acquisitions;
}

ArrayPointer trajectory_points(const Acquisitions& acquisitions, int dimensions) {
  ArrayInfo info = acquisitions.trajectory->info();
  const std::int64_t columns = info.shape[2];
  if (columns == 0) {
    throw InputError(info.name + " stores no trajectory; name one in input.points");
  }
  const TrajectorySurvey found = survey(*acquisitions.trajectory);
  if (dimensions == 0) dimensions = std::min(found.used_columns, max_dimensions);
  if (columns < dimensions || found.used_columns > dimensions) {
    throw InputError(fmt::format(
        "the trajectory of {} has {} columns, and the last that is not all zero is number {}, but "
        "transform.modes asks for {} coordinates; change it, or name a trajectory in input.points",
        info.name, columns, found.used_columns, dimensions));
  }
  if (columns > dimensions) {
    info.notes.push_back(fmt::format("{}: left out {} of {} trajectory columns as all zero",
                                     info.name, columns - dimensions, columns));
  }
  if (!found.groups_differ) info.shape[0] = 1;
  info.shape[2] = dimensions;
  return std::make_shared<Cropped>(std::move(info), acquisitions.trajectory);
}

}  // namespace nufft::io

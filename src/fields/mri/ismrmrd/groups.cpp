#include "fields/mri/ismrmrd/groups.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "nufft/errors.hpp"

namespace nufft::mri {
namespace {

/// Why a record is not imaging data, or null.
const char* reason_to_leave_out(const RecordHead& head) {
  using enum RecordFlag;
  if (head.has(noise)) return "noise";
  if (head.has(calibration) && !head.has(calibration_and_imaging)) return "calibration-only";
  for (const RecordFlag flag : {navigation, high_priority_feedback, real_time_feedback}) {
    if (head.has(flag)) return "navigator or feedback";
  }
  for (const RecordFlag flag : {phase_correction, surface_coil_correction,
                                phase_stabilisation_reference, phase_stabilisation}) {
    if (head.has(flag)) return "correction";
  }
  if (head.has(dummy_scan)) return "dummy";
  return head.kept_samples() == 0 || head.channels == 0 ? "empty" : nullptr;
}

void require_alike(const RecordFile& file, const std::vector<std::int64_t>& records,
                   const std::string& name) {
  const RecordHead& model = file.heads()[records.front()];
  for (const std::int64_t record : records) {
    const RecordHead& head = file.heads()[record];
    if (head.is_compressed()) {
      throw InputError(fmt::format(
          "record {} of {} is flagged as compressed; write the file again without compression",
          record, name));
    }
    if (head.channels == model.channels && head.columns == model.columns) continue;
    throw InputError(fmt::format(
        "record {} of {} has {} channels and {} trajectory columns, but record {} has {} and {}",
        record, name, head.channels, head.columns, records.front(), model.channels, model.columns));
  }
}

constexpr std::array counter_names{"encoding spaces", "repetitions", "sets",      "phases",
                                   "slices",          "contrasts",   "partitions"};
using GroupKey = std::array<int, counter_names.size()>;

GroupKey key_of(const RecordHead& head, bool by_partition) {
  const RecordHead::Counters& index = head.counters;
  return {head.encoding_space,
          index.repetition,
          index.set,
          index.phase,
          index.slice,
          index.contrast,
          by_partition ? index.partition : 0};
}

/// The counters that vary, which must do so as a full grid.
Grouping find_axes(const std::map<GroupKey, Group>& groups, int channels, io::ArrayInfo& info) {
  Grouping grouping;
  Shape& shape = grouping.batch_shape;
  std::vector<std::string> axes;
  for (std::size_t counter = 0; counter < counter_names.size(); ++counter) {
    std::set<int> seen;
    for (const auto& entry : groups) seen.insert(entry.first[counter]);
    if (seen.size() == 1) continue;
    shape.push_back(std::ssize(seen));
    grouping.counters.push_back(static_cast<Counter>(counter));
    axes.push_back(fmt::format("{} {}", seen.size(), counter_names[counter]));
  }
  if (checked_product(shape, info.name) != std::ssize(groups)) {
    throw InputError(fmt::format("{} has {}, but records for only {} of their combinations",
                                 info.name, fmt::join(axes, " and "), groups.size()));
  }
  axes.push_back(fmt::format("{} channel{}", channels, channels == 1 ? "" : "s"));
  info.notes.push_back(
      fmt::format("{}: the batch axes are [{}]", info.name, fmt::join(axes, ", ")));
  shape.push_back(channels);
  return grouping;
}

/// Returns whether any group was short.
bool lengthen_groups(const RecordFile& file, std::vector<Group>& groups, io::ArrayInfo& info) {
  std::int64_t most = 0;
  for (Group& group : groups) most = std::max(most, group.own_samples = group.starts.back());
  std::int64_t short_groups = 0;
  for (Group& group : groups) {
    if (group.own_samples < most) ++short_groups;
    for (std::size_t index = 0; group.starts.back() < most; ++index) {
      const std::int64_t record = group.records[index];
      group.records.push_back(record);
      group.starts.push_back(
          std::min(most, group.starts.back() + file.heads()[record].kept_samples()));
    }
  }
  if (short_groups == 0) return false;
  info.notes.push_back(
      fmt::format("{}: {} of {} images have fewer than {} samples, so they repeat some, each with "
                  "a share of its weight",
                  info.name, short_groups, groups.size(), most));
  return true;
}

/// Records of one group are added into one image, even if their heads tell them apart in other
/// ways.
void note_differences(const RecordFile& file, const std::vector<Group>& groups,
                      io::ArrayInfo& info) {
  bool users_differ = false;
  bool places_differ = false;
  for (const Group& group : groups) {
    const RecordHead& model = file.heads()[group.records.front()];
    for (const std::int64_t record : group.records) {
      users_differ |= file.heads()[record].counters.user != model.counters.user;
      places_differ |= file.heads()[record].position != model.position;
    }
  }
  const auto note = [&](const char* members) {
    info.notes.push_back(
        fmt::format("{}: records that differ in {} are added into one image", info.name, members));
  };
  if (users_differ) note("their user counters");
  if (places_differ) note("position");
}

}  // namespace

bool calibrates_for(const RecordHead& head, const RecordHead& model) {
  return head.has(RecordFlag::calibration) && !head.has(RecordFlag::calibration_and_imaging) &&
         !head.has(RecordFlag::noise) && !head.has(RecordFlag::phase_correction) &&
         !head.is_compressed() && head.kept_samples() > 0 &&
         head.encoding_space == model.encoding_space && head.channels == model.channels &&
         head.columns == model.columns;
}

std::vector<std::int64_t> imaging_records(const RecordFile& file, io::ArrayInfo& info) {
  std::vector<std::int64_t> records;
  std::map<std::string, std::int64_t> left_out;
  for (std::int64_t record = 0; record < std::ssize(file.heads()); ++record) {
    if (const char* reason = reason_to_leave_out(file.heads()[record])) {
      ++left_out[reason];
    } else {
      records.push_back(record);
    }
  }
  std::vector<std::string> counts;
  counts.reserve(left_out.size());
  for (const auto& [reason, count] : left_out)
    counts.push_back(fmt::format("{} {}", count, reason));
  if (records.empty()) {
    throw InputError(fmt::format("{} has no imaging data among its {} records ({})", info.name,
                                 file.heads().size(), fmt::join(counts, ", ")));
  }
  if (!left_out.empty()) {
    info.notes.push_back(fmt::format("{}: left out {} of {} records as not imaging data ({})",
                                     info.name, file.heads().size() - records.size(),
                                     file.heads().size(), fmt::join(counts, ", ")));
  }
  require_alike(file, records, info.name);
  return records;
}

Grouping group_records(const RecordFile& file, const std::vector<std::int64_t>& records,
                       bool by_partition, io::ArrayInfo& info) {
  const RecordHead& model = file.heads()[records.front()];
  std::map<GroupKey, Group> groups;
  bool equally_long = true;
  for (const std::int64_t record : records) {
    const RecordHead& head = file.heads()[record];
    equally_long &= head.kept_samples() == model.kept_samples();
    Group& group = groups[key_of(head, by_partition)];
    group.records.push_back(record);
    group.starts.push_back(group.starts.back() + head.kept_samples());
  }

  Grouping grouping = find_axes(groups, model.channels, info);
  for (auto& entry : groups) grouping.groups.push_back(std::move(entry.second));
  grouping.has_repeats = lengthen_groups(file, grouping.groups, info);
  const Group& first = grouping.groups.front();
  grouping.record_shape = equally_long ? Shape{std::ssize(first.records), model.kept_samples()}
                                       : Shape{first.starts.back()};
  note_differences(file, grouping.groups, info);
  return grouping;
}

}  // namespace nufft::mri

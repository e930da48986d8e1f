#include "fields/mri/ismrmrd/record_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "nufft/errors.hpp"

namespace nufft::mri {
namespace {

using io::hdf5_check;
using io::Hdf5Handle;

constexpr const char* what = "cannot read an ISMRMRD record";

struct Member {
  const char* name;
  std::size_t offset;
  hid_t type;
  bool is_optional = false;
};

/// A type that picks `members` out of `stored`. HDF5 would skip an absent one without a word.
Hdf5Handle subset(hid_t stored, std::size_t size, std::initializer_list<Member> members,
                  const std::string& dataset) {
  Hdf5Handle type(H5Tcreate(H5T_COMPOUND, size), what);
  for (const Member& member : members) {
    if (H5Tget_member_index(stored, member.name) < 0) {
      if (member.is_optional) continue;
      throw InputError(fmt::format("the ISMRMRD records of {} lack `{}`", dataset, member.name));
    }
    hdf5_check(H5Tinsert(type, member.name, member.offset, member.type), what);
  }
  return type;
}

Hdf5Handle member_type(hid_t type, const char* name, const std::string& dataset) {
  return {H5Tget_member_type(type, H5Tget_member_index(type, name)),
          fmt::format("the ISMRMRD records of {} lack `{}`", dataset, name)};
}

Hdf5Handle array_type(hid_t element, hsize_t length) {
  return {H5Tarray_create2(element, 1, &length), what};
}

Hdf5Handle head_type(hid_t record, const std::string& dataset) {
  using Counters = RecordHead::Counters;
  const hid_t count = H5T_NATIVE_UINT16;
  const Hdf5Handle stored = member_type(record, "head", dataset);
  const Hdf5Handle counters =
      subset(member_type(stored, "idx", dataset), sizeof(Counters),
             {{"repetition", offsetof(Counters, repetition), count},
              {"set", offsetof(Counters, set), count},
              {"phase", offsetof(Counters, phase), count},
              {"slice", offsetof(Counters, slice), count},
              {"contrast", offsetof(Counters, contrast), count},
              {"kspace_encode_step_1", offsetof(Counters, line), count, true},
              {"kspace_encode_step_2", offsetof(Counters, partition), count, true},
              {"user", offsetof(Counters, user), array_type(count, 8), true}},
             dataset);
  const Hdf5Handle vector = array_type(H5T_NATIVE_FLOAT, 3);
  constexpr std::size_t directions = offsetof(RecordHead, directions);
  const Hdf5Handle head =
      subset(stored, sizeof(RecordHead),
             {{"flags", offsetof(RecordHead, flags), H5T_NATIVE_UINT64},
              {"position", offsetof(RecordHead, position), vector, true},
              {"read_dir", directions, vector, true},
              {"phase_dir", directions + 3 * sizeof(float), vector, true},
              {"slice_dir", directions + 6 * sizeof(float), vector, true},
              {"sample_time_us", offsetof(RecordHead, sample_microseconds), H5T_NATIVE_FLOAT, true},
              {"center_sample", offsetof(RecordHead, centre_sample), count, true},
              {"number_of_samples", offsetof(RecordHead, samples), count},
              {"active_channels", offsetof(RecordHead, channels), count},
              {"discard_pre", offsetof(RecordHead, discard_before), count},
              {"discard_post", offsetof(RecordHead, discard_after), count},
              {"trajectory_dimensions", offsetof(RecordHead, columns), count},
              {"encoding_space_ref", offsetof(RecordHead, encoding_space), count},
              {"idx", offsetof(RecordHead, counters), counters}},
             dataset);
  return subset(record, sizeof(RecordHead), {{"head", 0, head}}, dataset);
}

}  // namespace

RecordFile::RecordFile(const io::DatasetPath& path, const std::function<void()>& step_done)
    : name_(to_string(path)) {
  const auto lock = io::hdf5_lock();
  dataset_ = io::open_dataset(path);
  storage_ = io::check_storage(dataset_, path);
  const Hdf5Handle record(H5Dget_type(dataset_), what);
  // By default, HDF5 would clear two buffers of 1 MiB for each record that is read.
  transfer_ = {H5Pcreate(H5P_DATASET_XFER), what};
  hdf5_check(H5Pset_buffer(transfer_, 16 * H5Tget_size(record) + 4096, nullptr, nullptr), what);
  const Hdf5Handle floats(H5Tvlen_create(H5T_NATIVE_FLOAT), what);
  member_types_ = {subset(record, sizeof(hvl_t), {{"traj", 0, floats}}, name_),
                   subset(record, sizeof(hvl_t), {{"data", 0, floats}}, name_)};
  const Hdf5Handle head = head_type(record, name_);
  const std::int64_t records = io::dataset_shape(dataset_).front();
  heads_.reserve(records);
  while (std::ssize(heads_) < records) {
    const std::int64_t first = std::ssize(heads_);
    heads_.resize(std::min(first + io::most_chunks_per_read, records));
    read_records(head, first, heads_.size() - first, &heads_[first]);
    if (step_done) step_done();
  }
}

void RecordFile::read_records(hid_t type, hsize_t first, hsize_t count, void* out) const {
  const std::string cannot_read = count == 1
                                      ? fmt::format("cannot read record {} of {}", first, name_)
                                      : "cannot read " + name_;
  const auto lock = io::hdf5_lock();
  const Hdf5Handle in_file(H5Dget_space(dataset_), cannot_read);
  const Hdf5Handle in_memory(H5Screate_simple(1, &count, nullptr), cannot_read);
  hdf5_check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &first, nullptr, &count, nullptr),
             cannot_read);
  hdf5_check(H5Dread(dataset_, type, in_memory, in_file, transfer_, out), cannot_read);
}

std::vector<float> RecordFile::read_unchecked(std::int64_t record, RecordMember member) const {
  const auto lock = io::hdf5_lock();
  hvl_t stored{};
  read_records(member_types_[static_cast<int>(member)], record, 1, &stored);
  const std::unique_ptr<void, herr_t (*)(void*)> owner(stored.p, H5free_memory);
  const auto* numbers = static_cast<const float*>(stored.p);
  return {numbers, numbers + stored.len};
}

std::vector<float> RecordFile::read(std::int64_t record, RecordMember member) const {
  std::vector<float> numbers = read_unchecked(record, member);
  const RecordHead& head = heads_[record];
  const bool is_data = member == RecordMember::data;
  const std::size_t expected =
      std::size_t{head.samples} * (is_data ? 2 * head.channels : head.columns);
  if (numbers.size() == expected) return numbers;
  throw InputError(
      fmt::format("cannot read record {} of {}: its `{}` has {} numbers, but its head promises {}",
                  record, name_, is_data ? "data" : "traj", numbers.size(), expected));
}

bool holds_acquisitions(const io::DatasetPath& path) {
  const auto lock = io::hdf5_lock();
  if (!io::split_column(path).name.empty()) return false;
  const Hdf5Handle dataset = io::open_dataset(path);
  std::vector<std::string> names = io::member_names(Hdf5Handle(H5Dget_type(dataset), what));
  std::ranges::sort(names);
  return names == std::vector<std::string>{"data", "head", "traj"} &&
         io::dataset_shape(dataset).size() == 1;
}

}  // namespace nufft::mri

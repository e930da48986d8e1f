#include "io/ismrmrd_records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "io/formats.hpp"
#include "io/ismrmrd.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

constexpr const char* what = "cannot read an ISMRMRD record";

struct Member {
  const char* name;
  std::size_t offset;
  hid_t type;
};

/// A type that picks `members` out of `stored`. HDF5 would skip an absent one without a word.
Hdf5Handle subset(hid_t stored, std::size_t size, std::initializer_list<Member> members,
                  const std::string& dataset) {
  Hdf5Handle type(H5Tcreate(H5T_COMPOUND, size), what);
  for (const Member& member : members) {
    if (H5Tget_member_index(stored, member.name) < 0) {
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

Hdf5Handle head_type(hid_t record, const std::string& dataset) {
  using Counters = RecordHead::Counters;
  const hid_t count = H5T_NATIVE_UINT16;
  const Hdf5Handle stored = member_type(record, "head", dataset);
  const Hdf5Handle counters = subset(member_type(stored, "idx", dataset), sizeof(Counters),
                                     {{"repetition", offsetof(Counters, repetition), count},
                                      {"set", offsetof(Counters, set), count},
                                      {"phase", offsetof(Counters, phase), count},
                                      {"slice", offsetof(Counters, slice), count},
                                      {"contrast", offsetof(Counters, contrast), count}},
                                     dataset);
  const Hdf5Handle head =
      subset(stored, sizeof(RecordHead),
             {{"flags", offsetof(RecordHead, flags), H5T_NATIVE_UINT64},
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

std::string read_text(hid_t dataset) {
  const Hdf5Handle type(H5Dget_type(dataset), what);
  if (H5Tis_variable_str(type) <= 0 || checked_product(dataset_shape(dataset), what) != 1)
    return "";
  char* stored = nullptr;
  hdf5_check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(&stored)),
             what);
  std::string text = stored == nullptr ? "" : stored;
  H5free_memory(stored);
  return text;
}

}  // namespace

RecordFile::RecordFile(const DatasetPath& path) : name_(to_string(path)) {
  const auto lock = hdf5_lock();
  dataset_ = open_dataset(path);
  storage_ = check_storage(dataset_, path);
  const Hdf5Handle record(H5Dget_type(dataset_), what);
  const Hdf5Handle floats(H5Tvlen_create(H5T_NATIVE_FLOAT), what);
  member_types_ = {subset(record, sizeof(hvl_t), {{"traj", 0, floats}}, name_),
                   subset(record, sizeof(hvl_t), {{"data", 0, floats}}, name_)};
  heads_.resize(dataset_shape(dataset_).front());
  if (heads_.empty()) return;
  const Hdf5Handle head = head_type(record, name_);
  const std::string cannot_read = "cannot read " + name_;
  hdf5_check(H5Dread(dataset_, head, H5S_ALL, H5S_ALL, H5P_DEFAULT, heads_.data()), cannot_read);
}

std::vector<float> RecordFile::read(std::int64_t record, RecordMember member) const {
  const std::string cannot_read = fmt::format("cannot read record {} of {}", record, name_);
  const auto lock = hdf5_lock();
  const hsize_t start = record;
  const hsize_t one = 1;
  const Hdf5Handle in_file(H5Dget_space(dataset_), cannot_read);
  const Hdf5Handle in_memory(H5Screate_simple(1, &one, nullptr), cannot_read);
  hdf5_check(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, &start, nullptr, &one, nullptr),
             cannot_read);
  hvl_t stored{};
  hdf5_check(H5Dread(dataset_, member_types_[static_cast<int>(member)], in_memory, in_file,
                     H5P_DEFAULT, &stored),
             cannot_read);
  const std::unique_ptr<void, herr_t (*)(void*)> owner(stored.p, H5free_memory);

  const RecordHead& head = heads_[record];
  const bool is_data = member == RecordMember::data;
  const std::size_t expected =
      std::size_t{head.samples} * (is_data ? 2 * head.channels : head.columns);
  if (stored.len != expected) {
    throw InputError(fmt::format("{}: its `{}` has {} numbers, but its head promises {}",
                                 cannot_read, is_data ? "data" : "traj", stored.len, expected));
  }
  const auto* numbers = static_cast<const float*>(stored.p);
  return {numbers, numbers + stored.len};
}

bool holds_acquisitions(const DatasetPath& path) {
  if (path.file.empty() || format_of(path.file) != Format::hdf5) return false;
  const auto lock = hdf5_lock();
  if (!split_column(path).name.empty()) return false;
  const Hdf5Handle dataset = open_dataset(path);
  std::vector<std::string> names = member_names(Hdf5Handle(H5Dget_type(dataset), what));
  std::ranges::sort(names);
  return names == std::vector<std::string>{"data", "head", "traj"} &&
         dataset_shape(dataset).size() == 1;
}

Shape encoded_matrix(const DatasetPath& path) {
  const auto lock = hdf5_lock();
  const std::string header = path.dataset.substr(0, path.dataset.rfind('/')) + "/xml";
  if (H5Lexists(open_hdf5_file(path.file), header.c_str(), H5P_DEFAULT) <= 0) return {};
  const std::string xml = read_text(open_dataset({path.file, header}));
  std::size_t at = xml.find("matrixSize>", xml.find("encodedSpace>"));
  Shape matrix;
  for (const char* tag : {"<x>", "<y>", "<z>"}) {
    at = xml.find(tag, at);
    if (at == std::string::npos) return {};
    matrix.push_back(std::strtoll(&xml[at + 3], nullptr, 10));
  }
  return matrix;
}

}  // namespace nufft::io

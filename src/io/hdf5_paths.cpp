// From a path in an HDF5 file to its dataset.

#include <fmt/format.h>

#include "io/formats.hpp"
#include "io/hdf5_dataset.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

bool is_group(hid_t object) { return H5Iget_type(object) == H5I_GROUP; }

bool has_link(hid_t group, const std::string& name) {
  return is_group(group) && H5Lexists(group, name.c_str(), H5P_DEFAULT) > 0;
}

/// Octave keeps a variable, and each field of a struct, in a group with `type` and `value`.
bool is_octave_variable(hid_t object) {
  return has_attribute(object, "OCTAVE_NEW_FORMAT") && has_link(object, "value");
}

/// Where a soft or external link leads; empty for a hard one.
std::string link_target(hid_t group, const std::string& name) {
  H5L_info_t link{};
  if (H5Lget_info(group, name.c_str(), &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD) {
    return "";
  }
  std::vector<char> value(link.u.val_size + 1);
  H5Lget_val(group, name.c_str(), value.data(), link.u.val_size, H5P_DEFAULT);
  if (link.type != H5L_TYPE_EXTERNAL) return value.data();
  const char* file = "";
  const char* object = "";
  H5Lunpack_elink_val(value.data(), link.u.val_size, nullptr, &file, &object);
  return fmt::format("{}:{}", file, object);
}

Hdf5Handle follow(hid_t group, const std::string& name, const DatasetPath& path, hid_t access) {
  const std::string target = link_target(group, name);
  const std::string what =
      target.empty()
          ? "cannot open " + to_string(path)
          : fmt::format("{} is a link to {}, which cannot be opened", to_string(path), target);
  Hdf5Handle object(H5Oopen(group, name.c_str(), H5P_DEFAULT), what);
  if (access == H5P_DEFAULT || H5Iget_type(object) != H5I_DATASET) return object;
  object.close(what);  // A dataset keeps the settings with which it was first opened.
  return {H5Dopen2(group, name.c_str(), access), what};
}

herr_t collect_name(hid_t root, const char* name, const H5L_info_t*, void* names) {
  // MATLAB keeps the contents of cells and objects under "#refs#" and "#subsystem#".
  if (name[0] == '#') return 0;
  const hid_t object = H5Oopen(root, name, H5P_DEFAULT);
  if (object < 0 || H5Iget_type(object) == H5I_DATASET) {
    static_cast<std::vector<std::string>*>(names)->push_back(std::string("/") + name);
  }
  if (object >= 0) H5Oclose(object);
  return 0;
}

}  // namespace

Hdf5Handle open_dataset(const DatasetPath& path, hid_t access) {
  const Hdf5Handle file = open_hdf5_file(path.file);
  Hdf5Handle object = follow(file, "/", path, access);
  for (const std::string& name : path_components(path.dataset)) {
    if (!has_link(object, name) && is_octave_variable(object)) {
      object = follow(object, "value", path, access);
    }
    if (!has_link(object, name)) throw_no_such_dataset(path, dataset_names(file));
    object = follow(object, name, path, access);
  }
  if (is_octave_variable(object)) object = follow(object, "value", path, access);
  if (H5Iget_type(object) == H5I_DATASET) return object;

  if (has_attribute(object, "MATLAB_sparse")) {
    throw InputError(to_string(path) + " is a MATLAB sparse matrix, not a full array of numbers");
  }
  std::vector<std::string> names = dataset_names(file);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(path.dataset); });
  if (!is_group(object) || names.empty()) throw_no_such_dataset(path, dataset_names(file));
  throw InputError(fmt::format("{} is a group; name a dataset in it, such as {}", to_string(path),
                               names.front()));
}

Column split_column(const DatasetPath& path) {
  std::vector<std::string> names = path_components(path.dataset);
  if (names.size() < 2) return {path};
  const std::string last = names.back();
  names.pop_back();
  const std::string parent = fmt::format("/{}", fmt::join(names, "/"));
  const Hdf5Handle file = open_hdf5_file(path.file);
  const hid_t found = H5Dopen2(file, parent.c_str(), H5P_DEFAULT);
  if (found < 0) return {path};
  const Hdf5Handle table(found, parent);
  if (H5Tget_class(Hdf5Handle(H5Dget_type(table), parent)) != H5T_COMPOUND) return {path};
  return {{path.file, parent}, last};
}

std::vector<std::string> dataset_names(hid_t file) {
  std::vector<std::string> names;
  hdf5_check(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, collect_name, &names),
             "cannot list the file's datasets");
  return names;
}

Shape dataset_shape(hid_t dataset) {
  constexpr const char* what = "cannot read the shape of a dataset";
  const Hdf5Handle space(H5Dget_space(dataset), what);
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::vector<hsize_t> lengths(hdf5_check(H5Sget_simple_extent_ndims(space), what));
  H5Sget_simple_extent_dims(space, lengths.data(), nullptr);
  return {lengths.begin(), lengths.end()};
}

std::filesystem::path file_of(hid_t dataset) {
  return hdf5_text([&](char* text, std::size_t size) { return H5Fget_name(dataset, text, size); });
}

}  // namespace nufft::io

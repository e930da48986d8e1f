#include "fields/mri/ismrmrd/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>

#include "io/hdf5_dataset.hpp"

namespace nufft::mri {
namespace {

/// The text at the end of a path of elements, whatever prefix their namespace has.
pugi::xml_text text_at(const pugi::xml_document& header, int encoding,
                       std::initializer_list<const char*> path) {
  std::string query = fmt::format("/*/*[local-name()='encoding'][{}]", encoding + 1);
  for (const char* name : path) query += fmt::format("/*[local-name()='{}']", name);
  return header.select_node(query.c_str()).node().text();
}

std::optional<std::int64_t> centre_of(const pugi::xml_document& header, int encoding,
                                      const char* counter) {
  const std::int64_t number =
      text_at(header, encoding, {"encodingLimits", counter, "center"}).as_llong(-1);
  return number < 0 ? std::nullopt : std::optional(number);
}

ImageSpace image_space(const pugi::xml_document& header, int encoding, const char* name) {
  ImageSpace space;
  for (const char* axis : {"x", "y", "z"}) {
    space.matrix.push_back(text_at(header, encoding, {name, "matrixSize", axis}).as_llong());
    space.field_of_view.push_back(
        text_at(header, encoding, {name, "fieldOfView_mm", axis}).as_double());
  }
  if (std::ranges::min(space.matrix) <= 0) space.matrix.clear();
  if (!std::ranges::all_of(space.field_of_view, [](double mm) { return mm > 0 && mm < 1e9; }))
    space.field_of_view.clear();
  return space;
}

}  // namespace

std::string read_xml_header(const io::DatasetPath& records) {
  const auto lock = io::hdf5_lock();
  const io::DatasetPath path{records.file,
                             records.dataset.substr(0, records.dataset.rfind('/')) + "/xml"};
  if (H5Lexists(io::open_hdf5_file(path.file), path.dataset.c_str(), H5P_DEFAULT) <= 0) return "";
  const std::string what = "cannot read " + to_string(path);
  const io::Hdf5Handle dataset = io::open_dataset(path);
  const io::Hdf5Handle type(H5Dget_type(dataset), what);
  if (H5Tget_class(type) != H5T_STRING || checked_product(io::dataset_shape(dataset), what) != 1) {
    return "";
  }
  const auto read_into = [&](void* place) {
    io::hdf5_check(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, place), what);
  };
  if (H5Tis_variable_str(type) <= 0) {
    std::string text(H5Tget_size(type), '\0');
    read_into(text.data());
    return text;
  }
  char* stored = nullptr;
  read_into(static_cast<void*>(&stored));
  std::string text = stored == nullptr ? "" : stored;
  H5free_memory(stored);
  return text;
}

EncodingSpace find_encoding_space(const std::string& xml, int number) {
  pugi::xml_document header;
  header.load_string(xml.c_str(), pugi::parse_default | pugi::parse_trim_pcdata);
  return {image_space(header, number, "encodedSpace"), image_space(header, number, "reconSpace"),
          centre_of(header, number, "kspace_encoding_step_1"),
          centre_of(header, number, "kspace_encoding_step_2"),
          std::string_view(text_at(header, number, {"trajectory"}).get()) == "cartesian"};
}

}  // namespace nufft::mri

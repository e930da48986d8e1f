#include "io/hdf5_writer.hpp"

#include <fcntl.h>

#include "io/posix_file.hpp"

namespace nufft::io {

Hdf5Writer::Hdf5Writer(const std::filesystem::path& path, bool create)
    : what_("cannot write " + path.string()) {
  const Hdf5Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
  // The folder's lock guards it, and many cluster file systems refuse HDF5's.
  check(H5Pset_file_locking(access, false, true));
  constexpr hsize_t page = 4096;
  check(H5Pset_alignment(access, 256 * page, page));
  file_ = own(create ? H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access)
                     : H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
}

std::int64_t Hdf5Writer::add_dataset(const std::string& name, const Shape& shape,
                                     Element element) const {
  const Hdf5Handle links = own(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_create_intermediate_group(links, 1));
  check(H5Pset_char_encoding(links, H5T_CSET_UTF8));
  const Hdf5Handle storage = own(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_alloc_time(storage, H5D_ALLOC_TIME_EARLY));
  check(H5Pset_fill_time(storage, H5D_FILL_TIME_NEVER));
  check(H5Pset_obj_track_times(storage, false));
  const Hdf5Handle dataset = own(H5Dcreate2(file_, name.c_str(), type_of(element), space_of(shape),
                                            links, storage, H5P_DEFAULT));
  const haddr_t offset = H5Dget_offset(dataset);
  return offset == HADDR_UNDEF ? 0 : static_cast<std::int64_t>(offset);
}

void Hdf5Writer::write(const NamedArray& array) const {
  if (add_dataset(array.name, array.shape, array.element) == 0) return;
  check(H5Dwrite(own(H5Dopen2(file_, array.name.c_str(), H5P_DEFAULT)), type_of(array.element),
                 H5S_ALL, H5S_ALL, H5P_DEFAULT, array.numbers));
}

void Hdf5Writer::write(const std::string& name, const std::vector<std::string>& texts) const {
  std::vector<const char*> letters;
  letters.reserve(texts.size());
  for (const std::string& text : texts) letters.push_back(text.c_str());
  const Hdf5Handle dataset =
      own(H5Dcreate2(file_, name.c_str(), text_type(), space_of({std::ssize(texts)}), H5P_DEFAULT,
                     H5P_DEFAULT, H5P_DEFAULT));
  check(H5Dwrite(dataset, text_type(), H5S_ALL, H5S_ALL, H5P_DEFAULT,
                 static_cast<const void*>(letters.data())));
}

void Hdf5Writer::set(const std::string& object, const char* name, hid_t type, const Shape& shape,
                     const void* value) const {
  const Hdf5Handle owner = own(H5Oopen(file_, object.c_str(), H5P_DEFAULT));
  if (has_attribute(owner, name)) check(H5Adelete(owner, name));
  const Hdf5Handle attribute =
      own(H5Acreate2(owner, name, type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, type, value));
}

void Hdf5Writer::set(const std::string& object, const char* name, int value) const {
  set(object, name, H5T_NATIVE_INT, {}, &value);
}

void Hdf5Writer::set(const std::string& object, const char* name, double value) const {
  set(object, name, H5T_NATIVE_DOUBLE, {}, &value);
}

void Hdf5Writer::set(const std::string& object, const char* name, const std::string& text) const {
  const char* characters = text.c_str();
  set(object, name, text_type(), {}, static_cast<const void*>(&characters));
}

void Hdf5Writer::set(const std::string& object, const char* name,
                     const std::vector<double>& values) const {
  if (!values.empty()) set(object, name, H5T_NATIVE_DOUBLE, {std::ssize(values)}, values.data());
}

void Hdf5Writer::set(const std::string& object, const char* name,
                     const std::vector<std::string>& texts) const {
  if (texts.empty()) return;
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  set(object, name, text_type(), {std::ssize(texts)}, static_cast<const void*>(pointers.data()));
}

Hdf5Handle Hdf5Writer::text_type() const {
  Hdf5Handle type = own(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

Hdf5Handle Hdf5Writer::type_of(Element element) const {
  const hid_t real = element.is_double ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
  if (!element.is_complex) return own(H5Tcopy(real));
  Hdf5Handle type = own(H5Tcreate(H5T_COMPOUND, element.bytes()));
  check(H5Tinsert(type, "r", 0, real));
  check(H5Tinsert(type, "i", element.bytes() / 2, real));
  return type;
}

Hdf5Handle Hdf5Writer::space_of(const Shape& shape) const {
  const std::vector<hsize_t> sizes(shape.begin(), shape.end());
  return own(sizes.empty()
                 ? H5Screate(H5S_SCALAR)
                 : H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
}

void write_data_file(const std::filesystem::path& path, std::initializer_list<NamedArray> arrays) {
  const auto bytes = [](const NamedArray& array) {
    return checked_product(array.shape, array.name) * array.element.bytes();
  };
  double total = 1 << 16;
  for (const NamedArray& array : arrays) total += static_cast<double>(bytes(array));
  require_room(path, total, total);

  Hdf5Writer writer(path, true);
  std::vector<std::int64_t> offsets;
  for (const NamedArray& array : arrays) {
    offsets.push_back(writer.add_dataset(array.name, array.shape, array.element));
  }
  writer.close();
  const File file(path, O_WRONLY);
  auto offset = offsets.begin();
  for (const NamedArray& array : arrays) file.write(*offset++, array.numbers, bytes(array));
}

}  // namespace nufft::io

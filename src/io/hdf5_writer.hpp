#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "io/array.hpp"
#include "io/hdf5.hpp"

namespace nufft::io {

struct NamedArray;

/// An HDF5 file that is being written, with HDF5's lock held.
class Hdf5Writer {
 public:
  Hdf5Writer(const std::filesystem::path& path, bool create);
  void close() { file_.close(what_); }

  /// Makes a contiguous dataset with its place in the file, and gives the offset of that place, so
  /// that its numbers can be written without HDF5.
  [[nodiscard]] std::int64_t add_dataset(const std::string& name, const Shape& shape,
                                         Element element) const;

  /// These make a dataset and fill it.
  void write(const NamedArray& array) const;
  void write(const std::string& name, const std::vector<std::string>& texts) const;

  /// These set an attribute of a dataset, or of "/". An empty list sets none.
  void set(const std::string& object, const char* name, int value) const;
  void set(const std::string& object, const char* name, double value) const;
  void set(const std::string& object, const char* name, const std::string& text) const;
  void set(const std::string& object, const char* name, const std::vector<double>& values) const;
  void set(const std::string& object, const char* name,
           const std::vector<std::string>& texts) const;

 private:
  [[nodiscard]] Hdf5Handle own(hid_t id) const { return {id, what_}; }
  void check(herr_t status) const { hdf5_check(status, what_); }
  void set(const std::string& object, const char* name, hid_t type, const Shape& shape,
           const void* value) const;
  [[nodiscard]] Hdf5Handle text_type() const;
  [[nodiscard]] Hdf5Handle type_of(Element element) const;
  [[nodiscard]] Hdf5Handle space_of(const Shape& shape) const;

  std::unique_lock<std::recursive_mutex> lock_ = hdf5_lock();
  std::string what_;
  Hdf5Handle file_;
};

/// A plain HDF5 file, for simulated data.
struct NamedArray {
  std::string name;
  Shape shape;
  Element element;
  const void* numbers;

  template <typename Number>
  static NamedArray of(std::string name, Shape shape, const std::vector<Number>& numbers) {
    return {std::move(name), std::move(shape), Element::of<Number>(), numbers.data()};
  }
};
void write_data_file(const std::filesystem::path& path, std::initializer_list<NamedArray> arrays);

}  // namespace nufft::io

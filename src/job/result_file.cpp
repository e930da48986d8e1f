#include "job/result_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "core/build_info.hpp"
#include "io/files.hpp"
#include "io/hdf5.hpp"
#include "job/preview_style.hpp"
#include "nufft/errors.hpp"

namespace nufft::job {
namespace {

namespace fs = std::filesystem;
using io::Hdf5Handle;

constexpr int format_version = 1;

/// A whole PNG chunk (length, type, "Software", "nufft", checksum), which goes after the header.
constexpr std::string_view preview_mark("\0\0\0\x0etEXtSoftware\0nufft\xfa\x24\x4d\x96", 26);
constexpr std::size_t png_header_bytes = 33;

/// An HDF5 file that is being written, with the lock held.
class Writer {
 public:
  Writer(const fs::path& path, bool create) : what_("cannot write " + path.string()) {
    const Hdf5Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
    // The folder's lock guards it, and many cluster file systems refuse HDF5's.
    check(H5Pset_file_locking(access, false, true));
    constexpr hsize_t page = 4096;
    check(H5Pset_alignment(access, 256 * page, page));
    file_ = own(create ? H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access)
                       : H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
  }

  [[nodiscard]] hid_t file() const { return file_; }
  [[nodiscard]] Hdf5Handle own(hid_t id) const { return {id, what_}; }
  void check(herr_t status) const { io::hdf5_check(status, what_); }
  void close() { file_.close(what_); }

  /// Makes a dataset with its place in the file, and gives the offset of that place.
  [[nodiscard]] std::int64_t add_dataset(const std::string& name, const Shape& shape,
                                         io::Element element) const {
    const Hdf5Handle links = own(H5Pcreate(H5P_LINK_CREATE));
    check(H5Pset_create_intermediate_group(links, 1));
    check(H5Pset_char_encoding(links, H5T_CSET_UTF8));
    const Hdf5Handle storage = own(H5Pcreate(H5P_DATASET_CREATE));
    check(H5Pset_alloc_time(storage, H5D_ALLOC_TIME_EARLY));
    check(H5Pset_fill_time(storage, H5D_FILL_TIME_NEVER));
    check(H5Pset_obj_track_times(storage, false));
    const Hdf5Handle dataset = own(H5Dcreate2(file_, name.c_str(), type_of(element),
                                              space_of(shape), links, storage, H5P_DEFAULT));
    const haddr_t offset = H5Dget_offset(dataset);
    return offset == HADDR_UNDEF ? 0 : static_cast<std::int64_t>(offset);
  }

  void set(const std::string& object, const char* name, hid_t type, const Shape& shape,
           const void* value) const {
    const Hdf5Handle owner = own(H5Oopen(file_, object.c_str(), H5P_DEFAULT));
    if (io::has_attribute(owner, name)) check(H5Adelete(owner, name));
    const Hdf5Handle attribute =
        own(H5Acreate2(owner, name, type, space_of(shape), H5P_DEFAULT, H5P_DEFAULT));
    check(H5Awrite(attribute, type, value));
  }
  void set(const std::string& object, const char* name, int value) const {
    set(object, name, H5T_NATIVE_INT, {}, &value);
  }
  void set(const std::string& object, const char* name, const std::vector<double>& values) const {
    if (!values.empty()) set(object, name, H5T_NATIVE_DOUBLE, {std::ssize(values)}, values.data());
  }
  void set(const std::string& object, const char* name, const std::string& text) const {
    const Hdf5Handle type = own(H5Tcopy(H5T_C_S1));
    check(H5Tset_size(type, H5T_VARIABLE));
    check(H5Tset_cset(type, H5T_CSET_UTF8));
    const char* characters = text.c_str();
    set(object, name, type, {}, static_cast<const void*>(&characters));
  }

 private:
  [[nodiscard]] Hdf5Handle type_of(io::Element element) const {
    const hid_t real = element.is_double ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    if (!element.is_complex) return own(H5Tcopy(real));
    Hdf5Handle type = own(H5Tcreate(H5T_COMPOUND, element.bytes()));
    check(H5Tinsert(type, "r", 0, real));
    check(H5Tinsert(type, "i", element.bytes() / 2, real));
    return type;
  }

  [[nodiscard]] Hdf5Handle space_of(const Shape& shape) const {
    const std::vector<hsize_t> sizes(shape.begin(), shape.end());
    return own(sizes.empty()
                   ? H5Screate(H5S_SCALAR)
                   : H5Screate_simple(static_cast<int>(sizes.size()), sizes.data(), nullptr));
  }

  std::unique_lock<std::recursive_mutex> lock_ = io::hdf5_lock();
  std::string what_;
  Hdf5Handle file_;
};

/// Calls `use(block, first)` for the numbers of a file of doubles, a part at a time.
template <typename Use>
void for_each_block(const File& numbers, std::int64_t count, Use use) {
  constexpr std::int64_t most = io::slab_bytes / sizeof(double);
  std::vector<double> block;
  for (std::int64_t first = 0; first < count; first += most) {
    block.resize(std::min(most, count - first));
    numbers.read(first * 8, block.data(), std::ssize(block) * 8);
    use(block, first);
  }
}

}  // namespace

double ResultDescription::bytes() const {
  return static_cast<double>(checked_product(shape, "the result")) *
         static_cast<double>(element.bytes());
}

std::int64_t create_result_file(const fs::path& path, const ResultDescription& description) {
  Writer writer(path, true);
  writer.set("/", "nufft_format", format_version);
  writer.set("/", "nufft_version", std::string(version_text));
  writer.set("/", "config", description.identity.config);
  writer.set("/", "inputs", description.identity.inputs);
  const std::string& name = description.dataset;
  const std::int64_t offset = writer.add_dataset(name, description.shape, description.element);
  writer.set(name, "backend", description.backend);
  writer.set(name, "tolerance", H5T_NATIVE_DOUBLE, {}, &description.tolerance);
  writer.set(name, "ranks", description.ranks);
  if (const Method& method = description.method; method.gridding) {
    writer.set(name, "width", method.width);
    writer.set(name, "oversampling", method.oversampling);
    writer.set(name, "beta", method.beta);
  }
  writer.close();
  return offset;
}

void set_ranks(const fs::path& path, const std::string& dataset, int ranks) {
  Writer writer(path, false);
  writer.set(dataset, "ranks", ranks);
  writer.close();
}

void add_extra_dataset(const fs::path& path, const ExtraDataset& extra, const File& numbers) {
  const std::int64_t count = checked_product(extra.shape, extra.name);
  const std::int64_t row = extra.shape.empty() ? 1 : extra.shape.back();
  Shape shape = extra.shape;
  std::int64_t kept = row;
  if (extra.trim && count > 0) {
    kept = 0;
    for_each_block(numbers, count, [&](const std::vector<double>& block, std::int64_t index) {
      for (const double number : block) {
        if (!std::isnan(number)) kept = std::max(kept, index % row + 1);
        ++index;
      }
    });
    shape.back() = kept;
  }
  Writer writer(path, false);
  std::int64_t offset = writer.add_dataset(extra.name, shape, io::Element::of<double>());
  writer.close();

  const File file(path, O_WRONLY);
  double last = 0;
  for_each_block(numbers, count, [&](std::vector<double>& block, std::int64_t index) {
    std::int64_t filled = 0;
    for (const double number : block) {
      if (!extra.trim || index % row == 0 || !std::isnan(number)) last = number;
      if (index++ % row < kept) block[filled++] = last;
    }
    file.write(offset, block.data(), filled * 8);
    offset += filled * 8;
  });
}

std::optional<Identity> read_identity(const fs::path& path) {
  std::error_code unreadable;
  if (!fs::is_regular_file(path, unreadable)) return std::nullopt;
  try {
    const auto lock = io::hdf5_lock();
    const Hdf5Handle file = io::open_hdf5_file(path);
    if (!io::has_attribute(file, "nufft_format")) return std::nullopt;
    return Identity{io::text_attribute(file, "config"), io::text_attribute(file, "inputs")};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string make_preview(const fs::path& path, const std::string& dataset, const Layout& layout) {
  const int dimensions = std::clamp(static_cast<int>(layout.output_shape.size()), 1, 3);
  std::string png =
      io::preview_png(io::open_array({path, dataset}), dimensions, preview_style(layout));
  return png.insert(png_header_bytes, preview_mark);
}

bool is_preview(const fs::path& path) {
  std::string start(png_header_bytes + preview_mark.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.ends_with(preview_mark);
}

void write_data_file(const fs::path& path, std::initializer_list<NamedArray> arrays) {
  const auto bytes = [](const NamedArray& array) {
    return checked_product(array.shape, array.name) * array.element.bytes();
  };
  double total = 1 << 16;
  for (const NamedArray& array : arrays) total += static_cast<double>(bytes(array));
  require_room(path, total, total);

  Writer writer(path, true);
  std::vector<std::int64_t> offsets;
  for (const NamedArray& array : arrays) {
    offsets.push_back(writer.add_dataset(array.name, array.shape, array.element));
  }
  writer.close();
  const File file(path, O_WRONLY);
  auto offset = offsets.begin();
  for (const NamedArray& array : arrays) file.write(*offset++, array.numbers, bytes(array));
}

}  // namespace nufft::job

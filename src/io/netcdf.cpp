#include "io/netcdf.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cmath>

#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

constexpr const char* reading_fill = "cannot read the fill value of a dataset";
constexpr double default_float_fill = 0x1.ep122;

/// netCDF's default fill value for a type; NaN for bytes, where its readers assume none.
double default_fill(const Encoding& encoding) {
  if (encoding.kind == NumberKind::floating) return default_float_fill;
  if (encoding.part_bytes == 1) return NAN;
  const double range = std::ldexp(1.0, 8 * encoding.part_bytes);
  return encoding.kind == NumberKind::signed_integer ? 1 - range / 2 : range - 1;
}

/// netCDF stores the default as the dataset's own fill value, and writes no attribute.
bool has_default_fill(hid_t dataset, const Encoding& encoding) {
  if (encoding.is_complex || has_attribute(dataset, "_FillValue")) return false;
  const Hdf5Handle creation(H5Dget_create_plist(dataset), reading_fill);
  double fill = 0;
  return H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill) >= 0 &&
         fill == default_fill(encoding);
}

class WithoutFill final : public Array {
 public:
  explicit WithoutFill(ArrayPointer source) : Array(source->info()), source_(std::move(source)) {}

 private:
  void read_block(const Block& block, Element element, std::byte* out) const override {
    source_->read(block, element, std::span(out, block.size() * element.bytes()));
    std::int64_t offset = element.is_double ? find_fill<double>(out, block.size())
                                            : find_fill<float>(out, block.size());
    if (offset == block.size()) return;
    Shape index = block.start;
    for (int axis = rank() - 1; axis >= 0; offset /= block.count[axis--]) {
      index[axis] += offset % block.count[axis];
    }
    throw InputError(fmt::format(
        "{} has netCDF's fill value, {:.3g}, at {}: that number is missing; leave such samples "
        "out, or store 0 for them",
        name(), default_float_fill, format_shape(index)));
  }

  template <typename Real>
  static std::int64_t find_fill(const std::byte* bytes, std::int64_t count) {
    const auto* numbers = reinterpret_cast<const Real*>(bytes);
    return std::find(numbers, numbers + count, static_cast<Real>(default_float_fill)) - numbers;
  }

  ArrayPointer source_;
};

}  // namespace

void apply_unsigned(hid_t dataset, Encoding& encoding) {
  if (encoding.kind == NumberKind::signed_integer &&
      strcasecmp(text_attribute(dataset, "_Unsigned").c_str(), "true") == 0) {
    encoding.kind = NumberKind::unsigned_integer;
  }
}

void note_conventions(hid_t dataset, const Encoding& encoding, ArrayInfo& info) {
  if (has_attribute(dataset, "scale_factor") || has_attribute(dataset, "add_offset")) {
    info.notes.push_back(info.name + ": its scale_factor and add_offset are not applied");
  }
  const auto note_marker = [&](const char* marker, double number) {
    if (!std::isfinite(number)) return;
    info.notes.push_back(fmt::format("{}: any number equal to its {}, {:g}, counts as data",
                                     info.name, marker, number));
  };
  for (const char* marker : {"_FillValue", "missing_value"}) {
    note_marker(marker, number_attribute(dataset, marker));
  }
  // Unlike 9.97e36, an integer's default can be a true reading, such as a clipped one.
  if (encoding.kind != NumberKind::floating && has_default_fill(dataset, encoding)) {
    note_marker("default fill value", default_fill(encoding));
  }
  if (has_attribute(dataset, "valid_range") || has_attribute(dataset, "valid_min") ||
      has_attribute(dataset, "valid_max")) {
    info.notes.push_back(info.name + ": any number outside its valid range counts as data");
  }
}

ArrayPointer refusing_default_fill(hid_t dataset, const Encoding& encoding, ArrayPointer array) {
  if (encoding.kind != NumberKind::floating || encoding.is_complex) return array;
  // A variable that was written without filling has no fill value of its own.
  const bool is_netcdf =
      has_attribute(Hdf5Handle(H5Iget_file_id(dataset), reading_fill), "_NCProperties") &&
      !has_attribute(dataset, "_FillValue");
  if (!is_netcdf && !has_default_fill(dataset, encoding)) return array;
  return std::make_shared<WithoutFill>(std::move(array));
}

}  // namespace nufft::io

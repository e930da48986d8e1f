// The images of a FITS file, and the columns of its tables, as datasets. Each is read whole when it
// is opened.

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "io/fits_file.hpp"
#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

class FitsArray final : public Array {
 public:
  FitsArray(ArrayInfo info, std::vector<double> numbers)
      : Array(std::move(info)),
        numbers_(std::move(numbers)),
        view_(array_over(std::span(numbers_), shape())) {}

 private:
  void read_block(const Block& block, Element element, std::byte* out) const override {
    view_->read(block, element, {out, static_cast<std::size_t>(block.size() * element.bytes())});
  }

  std::vector<double> numbers_;
  ArrayPointer view_;
};

/// Calls `visit(listed, column)` with the file at the dataset's unit. An image has no column.
template <typename Visit>
void for_each_dataset(FitsFile& file, const Visit& visit) {
  for (int unit = 0, count = file.units(); unit < count; ++unit) {
    file.go_to(unit);
    const std::string name =
        unit == 0 ? "/" : "/" + file.text("EXTNAME").value_or(std::to_string(unit));
    if (file.kind() == FitsFile::Kind::groups) {
      visit({.dataset = name,
             .shape = Shape{std::llround(file.number("GCOUNT").value_or(0))},
             .type = "UVFITS groups",
             .problem = "it holds visibilities, for the tasks dirty-image, clean and predict"},
            nullptr);
    } else if (file.kind() == FitsFile::Kind::table) {
      for (const FitsColumn& column : file.columns()) {
        const bool is_numbers = !column.is_text && column.repeat > 0;
        visit({.dataset = name + "/" + column.name,
               .shape = column.repeat > 1 ? Shape{file.rows(), column.repeat} : Shape{file.rows()},
               .type = column.is_text ? "text column" : "column",
               .problem = is_numbers ? "" : "it does not hold plain numbers"},
              &column);
      }
    } else if (const Shape shape = file.shape(); !shape.empty()) {
      visit({.dataset = name, .shape = shape, .type = "image"}, nullptr);
    }
  }
}

ArrayPointer read_dataset(const FitsFile& file, const DatasetPath& path,
                          const ListedDataset& listed, const FitsColumn* column) {
  if (!listed.problem.empty())
    throw InputError(fmt::format("{} cannot be read: {}", to_string(path), listed.problem));
  ArrayInfo info{
      .name = to_string(path), .shape = listed.shape.value_or(Shape{}), .files = {path.file}};
  if (column != nullptr) return std::make_shared<FitsArray>(info, file.numbers(*column));
  std::vector<double> pixels(checked_product(info.shape, info.name));
  file.read_pixels(0, pixels);
  info.fits_single = file.number("BITPIX") == -32;
  return std::make_shared<FitsArray>(info, std::move(pixels));
}

ArrayPointer open_fits(const DatasetPath& path) {
  FitsFile file(path.file);
  const std::string wanted = path.dataset.empty() ? "/" : path.dataset;
  ArrayPointer found;
  std::vector<std::string> names;
  for_each_dataset(file, [&](const ListedDataset& listed, const FitsColumn* column) {
    names.push_back(listed.dataset);
    if (!found && strcasecmp(listed.dataset.c_str(), wanted.c_str()) == 0)
      found = read_dataset(file, path, listed, column);
  });
  if (!found) throw_no_such_dataset({path.file, wanted}, names);
  return found;
}

FileListing list_fits(const fs::path& path) {
  FitsFile file(path);
  FileListing listing{.format = "FITS"};
  for_each_dataset(file, [&](const ListedDataset& listed, const FitsColumn* /*column*/) {
    // The tables beside visibilities are many, and of no use on their own.
    if (listing.format == "UVFITS") return;
    if (listed.type == "UVFITS groups") listing.format = "UVFITS";
    listing.datasets.push_back(listed);
  });
  return listing;
}

}  // namespace

const Format fits_format{
    .name = "FITS",
    .recognises = [](const fs::path&,
                     std::string_view start) { return start.starts_with("SIMPLE  ="); },
    .open = open_fits,
    .list = list_fits,
    .missing_library = NUFFT_CFITSIO ? "" : "cfitsio",
    .remedy = "install libcfitsio-dev and build it again"};

}  // namespace nufft::io

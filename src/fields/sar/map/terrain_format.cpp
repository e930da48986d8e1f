// Lets `nufft info` and `nufft init` recognise a terrain model. Its cells lie on a map grid of
// their own, so only terrain.cpp reads them, and they are no dataset.

#include <fmt/format.h>

#include "fields/sar/map/terrain.hpp"
#include "nufft/errors.hpp"

namespace nufft::sar {
namespace {

bool is_tiff(const std::filesystem::path& /*file*/, std::string_view start) {
  using namespace std::string_view_literals;
  const std::string_view magic = start.substr(0, 4);
  return magic == "II*\0"sv || magic == "MM\0*"sv || magic == "II+\0"sv || magic == "MM\0+"sv;
}

constexpr std::string_view only_heights =
    "a GeoTIFF is read only as a terrain model, by input.heights";

io::ArrayPointer refuse_as_dataset(const io::DatasetPath& path) {
  throw InputError(fmt::format("{} cannot serve here: {}; for an image, use a result in .h5",
                               path.file.string(), only_heights));
}

io::FileListing list_raster(const std::filesystem::path& file) {
  const RasterHeader header = read_raster_header(file);
  return {std::string(terrain_format.name),
          {{.shape = Shape{header.rows, header.columns},
            .type = "raster",
            .notes = {std::string(only_heights)}}}};
}

}  // namespace

const io::Format terrain_format{
    .name = "GeoTIFF", .recognises = is_tiff, .open = refuse_as_dataset, .list = list_raster};

}  // namespace nufft::sar

#include "fields/sar/map/geotiff.hpp"

#include <fmt/format.h>

#include "nufft/errors.hpp"

#if NUFFT_MAPS

#include <geo_normalize.h>
#include <geotiffio.h>
#include <xtiffio.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <pugixml.hpp>

#include "core/text.hpp"

namespace nufft::sar {
namespace {

constexpr std::uint32_t gdal_metadata_tag = 42112, gdal_no_data_tag = 42113;
/// GDAL and ArcGIS keep a system that has no code as text, in a citation that starts with this.
constexpr std::string_view esri_prefix = "ESRI PE String = ";
constexpr const char* software = "nufft";

thread_local std::string last_tiff_error;

void ignore_message(GTIF* /*keys*/, int /*level*/, const char* /*format*/, ...) {}

class TiffFile {
 public:
  TiffFile(const std::filesystem::path& path, const char* mode) : path_(path) {
    static std::once_flag once;
    std::call_once(once, [] {
      TIFFSetWarningHandler(nullptr);
      TIFFSetErrorHandler([](const char*, const char* format, va_list arguments) {
        char text[300];
        std::vsnprintf(text, sizeof text, format, arguments);
        last_tiff_error = printable(text);
      });
    });
    tiff_.reset(XTIFFOpen(path.c_str(), mode));
    if (!tiff_) fail("cannot be opened as a TIFF file: " + last_tiff_error);
    keys_.reset(GTIFNewEx(tiff(), ignore_message, nullptr));
    if (!keys_) fail("has damaged GeoTIFF keys");
  }

  [[nodiscard]] TIFF* tiff() const { return tiff_.get(); }
  [[nodiscard]] GTIF* keys() const { return keys_.get(); }
  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(fmt::format("{} {}", path_.string(), problem));
  }

  template <typename Value>
  [[nodiscard]] Value field(std::uint32_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(tiff(), tag, &value);
    return value;
  }

  /// A tag that libtiff does not know comes with its length.
  [[nodiscard]] std::optional<std::string> text(std::uint32_t tag) const {
    const TIFFField* known = TIFFFindField(tiff(), tag, TIFF_ASCII);
    const char* found = nullptr;
    std::uint32_t length = UINT32_MAX;
    if (known == nullptr) return {};
    const int status = TIFFFieldPassCount(known) != 0 ? TIFFGetField(tiff(), tag, &length, &found)
                                                      : TIFFGetField(tiff(), tag, &found);
    if (status != 1 || found == nullptr) return {};
    return std::string(found, strnlen(found, length));
  }

  [[nodiscard]] std::span<const double> numbers(std::uint32_t tag) const {
    std::uint16_t count = 0;
    const double* found = nullptr;
    return TIFFGetField(tiff(), tag, &count, &found) == 1 ? std::span(found, count)
                                                          : std::span<const double>();
  }

  /// 0 where it is absent.
  [[nodiscard]] int code(geokey_t key) const {
    unsigned short value = 0;
    GTIFKeyGetSHORT(keys(), key, &value, 0, 1);
    return value;
  }

 private:
  std::filesystem::path path_;
  std::unique_ptr<TIFF, decltype(&XTIFFClose)> tiff_{nullptr, XTIFFClose};
  std::unique_ptr<GTIF, decltype(&GTIFFree)> keys_{nullptr, GTIFFree};
};

RasterPlacement read_placement(const TiffFile& file) {
  const auto matrix = file.numbers(TIFFTAG_GEOTRANSMATRIX);
  const auto scale = file.numbers(TIFFTAG_GEOPIXELSCALE);
  const auto tie = file.numbers(TIFFTAG_GEOTIEPOINTS);
  RasterPlacement placement;
  if (scale.size() >= 2 && tie.size() >= 6) {
    placement = {
        {tie[3] - tie[0] * scale[0], tie[4] + tie[1] * scale[1]}, {scale[0], 0}, {0, -scale[1]}};
  } else if (matrix.size() == 16) {
    placement = {{matrix[3], matrix[7]}, {matrix[0], matrix[4]}, {matrix[1], matrix[5]}};
  }
  if (file.code(GTRasterTypeGeoKey) != RasterPixelIsPoint) {
    placement.origin.x += (placement.per_column.x + placement.per_row.x) / 2;
    placement.origin.y += (placement.per_column.y + placement.per_row.y) / 2;
  }
  if (const MapPoint cell = placement.cell_of({1, 1}); !std::isfinite(cell.x + cell.y)) {
    file.fail("does not say where it lies on the map; it must be a GeoTIFF");
  }
  return placement;
}

std::string read_crs(const TiffFile& file) {
  const bool is_geographic = file.code(GTModelTypeGeoKey) == ModelTypeGeographic;
  const int code = file.code(is_geographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey);
  if (code != 0 && code != KvUserDefined) return fmt::format("EPSG:{}", code == 4979 ? 4326 : code);
  std::string citation(8192, '\0');
  GTIFKeyGetASCII(file.keys(), PCSCitationGeoKey, citation.data(),
                  static_cast<int>(citation.size()));
  if (citation.starts_with(esri_prefix)) return citation.c_str() + esri_prefix.size();
  const std::unique_ptr<GTIFDefn, decltype(&GTIFFreeDefn)> definition(GTIFAllocDefn(),
                                                                      GTIFFreeDefn);
  if (file.code(GTModelTypeGeoKey) == 0 || GTIFGetDefn(file.keys(), definition.get()) == 0) {
    file.fail("does not name its coordinate system; it must be a GeoTIFF");
  }
  // libgeotiff's text keeps the ellipsoid but not the datum, which could be hundreds of metres off.
  if (std::fabs(definition->SemiMajor - 6378137) > 0.01) {
    file.fail(
        "has a projection of its own on another ellipsoid than WGS 84; reproject it with `gdalwarp "
        "-t_srs EPSG:4326`");
  }
  const std::unique_ptr<char, decltype(&GTIFFreeMemory)> text(GTIFGetProj4Defn(definition.get()),
                                                              GTIFFreeMemory);
  return text ? text.get() : "";
}

std::string read_vertical_crs(const TiffFile& file) {
  const int unit = file.code(VerticalUnitsGeoKey);
  if (unit != 0 && unit != Linear_Meter) file.fail("has heights in another unit than metres");
  const int code = file.code(VerticalCSTypeGeoKey);
  if (code == 4979 || code == VertCS_WGS_84_ellipsoid || file.code(GeographicTypeGeoKey) == 4979)
    return "ellipsoid";
  return code == 0 ? "" : fmt::format("EPSG:{}", code);
}

/// Turns stored samples into heights.
class SampleDecoder {
 public:
  explicit SampleDecoder(const TiffFile& file)
      : bytes(file.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE) / 8) {
    const auto format = file.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    if (format == SAMPLEFORMAT_IEEEFP) choose<float, double>();
    if (format == SAMPLEFORMAT_INT) choose<std::int8_t, std::int16_t, std::int32_t>();
    if (format == SAMPLEFORMAT_UINT) choose<std::uint8_t, std::uint16_t, std::uint32_t>();
    if (load_ == nullptr || file.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE) % 8 != 0) {
      file.fail("holds neither integers of 8, 16 or 32 bits nor real numbers of 32 or 64");
    }
    if (const auto text = file.text(gdal_no_data_tag))
      no_data_ = std::strtod(text->c_str(), nullptr);
    if (format == SAMPLEFORMAT_IEEEFP && bytes == 4) no_data_ = static_cast<float>(no_data_);
    pugi::xml_document metadata;
    metadata.load_string(file.text(gdal_metadata_tag).value_or("").c_str());
    const auto item = [&](const char* role) {
      return metadata.first_child().find_child_by_attribute("role", role).text();
    };
    scale_ = item("scale").as_double(1);
    offset_ = item("offset").as_double(0);
    if (const std::string_view unit = item("unittype").get();
        !unit.empty() && unit != "m" && !unit.starts_with("met")) {
      file.fail(fmt::format("has heights in \"{}\"; they must be in metres", printable(unit)));
    }
  }

  float operator()(const std::byte* sample) const {
    const double number = load_(sample);
    return number == no_data_ ? NAN : static_cast<float>(number * scale_ + offset_);
  }

  int bytes;

 private:
  template <typename Stored>
  static double load(const std::byte* sample) {
    Stored number;
    std::memcpy(&number, sample, sizeof number);
    return number;
  }
  template <typename... Stored>
  void choose() {
    ((load_ = sizeof(Stored) == bytes ? load<Stored> : load_), ...);
  }

  double (*load_)(const std::byte*) = nullptr;
  double no_data_ = NAN, scale_ = 1, offset_ = 0;
};

void write_keys(const TiffFile& file, const RasterPlacement& placement, const Crs& crs) {
  const double scale[] = {placement.per_column.x, -placement.per_row.y, 0};
  const double tie[] = {
      0, 0, 0, placement.origin.x - scale[0] / 2, placement.origin.y + scale[1] / 2, 0};
  TIFFSetField(file.tiff(), TIFFTAG_GEOPIXELSCALE, 3, scale);
  TIFFSetField(file.tiff(), TIFFTAG_GEOTIEPOINTS, 6, tie);
  const auto set = [&](geokey_t key, int value) {
    GTIFKeySet(file.keys(), key, TYPE_SHORT, 1, value);
  };
  set(GTRasterTypeGeoKey, RasterPixelIsArea);
  if (crs.epsg_code) {
    set(GTModelTypeGeoKey, crs.is_geographic ? ModelTypeGeographic : ModelTypeProjected);
    set(crs.is_geographic ? GeographicTypeGeoKey : ProjectedCSTypeGeoKey, *crs.epsg_code);
  } else {
    set(GTModelTypeGeoKey, KvUserDefined);
    GTIFKeySet(file.keys(), PCSCitationGeoKey, TYPE_ASCII, 0,
               (std::string(esri_prefix) + crs.esri_text).c_str());
  }
  GTIFWriteKeys(file.keys());

  static char name[] = "GDALNoDataValue";
  static const TIFFFieldInfo no_data{
      gdal_no_data_tag, TIFF_VARIABLE, TIFF_VARIABLE, TIFF_ASCII, FIELD_CUSTOM, 1, 0, name};
  TIFFMergeFieldInfo(file.tiff(), &no_data, 1);
  TIFFSetField(file.tiff(), gdal_no_data_tag, "0");
}

}  // namespace

RasterHeader read_raster_header(const std::filesystem::path& file) {
  const TiffFile tiff(file, "rm");
  if (const auto bands = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL); bands != 1) {
    tiff.fail(fmt::format("has {} bands; a terrain model has one, of heights", bands));
  }
  return {tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH),
          tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH), read_placement(tiff), read_crs(tiff),
          read_vertical_crs(tiff)};
}

std::vector<float> read_raster(const std::filesystem::path& file, const io::Block& block) {
  const TiffFile tiff(file, "rm");
  const SampleDecoder decode(tiff);
  // A strip is a tile as wide as the raster.
  const bool is_tiled = TIFFIsTiled(tiff.tiff()) != 0;
  const std::int64_t wide =
      tiff.field<std::uint32_t>(is_tiled ? TIFFTAG_TILEWIDTH : TIFFTAG_IMAGEWIDTH);
  const std::int64_t high = is_tiled ? tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH)
                                     : std::min(tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP),
                                                tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH));
  if (wide < 1 || high < 1 ||
      static_cast<double>(wide) * static_cast<double>(high * decode.bytes) > 0x1p29) {
    tiff.fail(
        "is stored in pieces of more than 512 MiB; copy it with `gdal_translate -co TILED=YES`");
  }
  std::vector<std::byte> tile(wide * high * decode.bytes);
  std::vector<float> cells(block.size(), NAN);
  const std::int64_t end_row = block.start[0] + block.count[0],
                     end_column = block.start[1] + block.count[1];
  for (std::int64_t top = block.start[0] / high * high; top < end_row; top += high) {
    for (std::int64_t left = block.start[1] / wide * wide; left < end_column; left += wide) {
      const std::uint32_t index = is_tiled ? TIFFComputeTile(tiff.tiff(), left, top, 0, 0)
                                           : TIFFComputeStrip(tiff.tiff(), top, 0);
      if (TIFFGetStrileByteCount(tiff.tiff(), index) == 0)
        continue;  // GDAL leaves out tiles with no data.
      if ((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(tiff.tiff(), index, tile.data(),
                                                                  std::ssize(tile)) < 0) {
        tiff.fail("is damaged: " + last_tiff_error);
      }
      for (std::int64_t row = std::max(top, block.start[0]); row < std::min(top + high, end_row);
           ++row) {
        for (std::int64_t column = std::max(left, block.start[1]);
             column < std::min(left + wide, end_column); ++column) {
          cells[(row - block.start[0]) * block.count[1] + column - block.start[1]] =
              decode(&tile[((row - top) * wide + column - left) * decode.bytes]);
        }
      }
    }
  }
  return cells;
}

void write_geotiff(const std::filesystem::path& file, const Shape& shape, io::Element element,
                   const RasterPlacement& placement, const Crs& crs, const run::Identity& identity,
                   const std::function<void(std::int64_t row, void* numbers)>& fill_row) {
  const bool is_big =
      static_cast<double>(shape[0]) * static_cast<double>(shape[1] * element.bytes()) > 4e9;
  const TiffFile tiff(file, is_big ? "w8" : "w");
  const auto set = [&](std::uint32_t tag, std::int64_t value) {
    TIFFSetField(tiff.tiff(), tag, static_cast<std::uint32_t>(value));
  };
  set(TIFFTAG_IMAGELENGTH, shape[0]);
  set(TIFFTAG_IMAGEWIDTH, shape[1]);
  set(TIFFTAG_SAMPLESPERPIXEL, 1);
  set(TIFFTAG_BITSPERSAMPLE, 8 * element.bytes());
  set(TIFFTAG_SAMPLEFORMAT, element.is_complex ? SAMPLEFORMAT_COMPLEXIEEEFP : SAMPLEFORMAT_IEEEFP);
  set(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_ROWSPERSTRIP, TIFFDefaultStripSize(tiff.tiff(), 0));
  TIFFSetField(tiff.tiff(), TIFFTAG_SOFTWARE, software);
  TIFFSetField(tiff.tiff(), TIFFTAG_IMAGEDESCRIPTION, identity.config.c_str());
  TIFFSetField(tiff.tiff(), TIFFTAG_DOCUMENTNAME, identity.inputs.c_str());
  write_keys(tiff, placement, crs);
  std::vector<std::complex<double>> numbers(shape[1]);
  bool is_written = true;
  for (std::int64_t row = 0; row < shape[0] && is_written; ++row) {
    fill_row(row, numbers.data());
    is_written = TIFFWriteScanline(tiff.tiff(), numbers.data(), row, 0) == 1;
  }
  if (!is_written || TIFFFlush(tiff.tiff()) != 1) {
    throw ResourceError(fmt::format("cannot write {}: {}", file.string(), last_tiff_error));
  }
}

std::optional<run::Identity> read_geotiff_identity(const std::filesystem::path& file) {
  try {
    const TiffFile tiff(file, "rm");
    const auto config = tiff.text(TIFFTAG_IMAGEDESCRIPTION);
    if (tiff.text(TIFFTAG_SOFTWARE) != software || !config || !run::is_config(*config)) return {};
    return run::Identity{*config, tiff.text(TIFFTAG_DOCUMENTNAME).value_or("")};
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace nufft::sar

#else

namespace nufft::sar {
namespace {

[[noreturn]] void refuse_geotiff(const std::filesystem::path& file) {
  throw InputError(fmt::format("{} is a GeoTIFF, but {}", file.string(), map_obstacle()));
}

}  // namespace

RasterHeader read_raster_header(const std::filesystem::path& file) { refuse_geotiff(file); }
std::vector<float> read_raster(const std::filesystem::path& file, const io::Block& /*block*/) {
  refuse_geotiff(file);
}
void write_geotiff(const std::filesystem::path& file, const Shape& /*shape*/,
                   io::Element /*element*/, const RasterPlacement& /*placement*/,
                   const Crs& /*crs*/, const run::Identity& /*identity*/,
                   const std::function<void(std::int64_t, void*)>& /*fill_row*/) {
  refuse_geotiff(file);
}
std::optional<run::Identity> read_geotiff_identity(const std::filesystem::path& /*file*/) {
  return {};
}

}  // namespace nufft::sar

#endif

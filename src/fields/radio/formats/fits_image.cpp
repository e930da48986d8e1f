// A sky image as FITS. The primary unit is the result. The point spread function, CLEAN's model and
// residual, and a cube's table of channels are extensions.

#include <algorithm>
#include <numbers>

#include "core/build_info.hpp"
#include "fields/radio/sky_image.hpp"
#include "io/fits_file.hpp"

namespace nufft::radio {
namespace {

namespace fs = std::filesystem;
using io::FitsFile;

constexpr const char* config_unit = "NUFFT_CONFIG";
constexpr const char* inputs_unit = "NUFFT_INPUTS";

std::optional<run::Identity> read_identity(const fs::path& path) {
  FitsFile file(path);
  const auto text_of = [&](const char* unit) -> std::optional<std::string> {
    if (!file.go_to(unit) || file.kind() != FitsFile::Kind::table) return std::nullopt;
    const auto column = file.column("BYTE");
    if (!column) return std::nullopt;
    std::string text;
    for (const double byte : file.numbers(*column)) text += static_cast<char>(std::lround(byte));
    return text;
  };
  const auto config = text_of(config_unit);
  const auto inputs = text_of(inputs_unit);
  return config && inputs ? std::optional(run::Identity{*config, *inputs}) : std::nullopt;
}

void describe_axis(FitsFile& file, int axis, const std::string& type, const std::string& unit,
                   std::int64_t reference, double value, double step) {
  const std::string number = std::to_string(axis);
  file.set("CTYPE" + number, type);
  if (!unit.empty()) file.set("CUNIT" + number, unit);
  file.set("CRPIX" + number, static_cast<double>(reference + 1));
  file.set("CRVAL" + number, value);
  file.set("CDELT" + number, step);
}

/// Channels that are not evenly spaced fit no linear axis, so they are only numbered.
void describe_channels(FitsFile& file, const std::vector<double>& hertz) {
  const std::size_t last = hertz.size() - 1;
  const double step = last == 0 ? 1 : (hertz.back() - hertz.front()) / static_cast<double>(last);
  bool is_even = step != 0;
  for (std::size_t index = 0; index <= last; ++index) {
    const double expected = hertz.front() + static_cast<double>(index) * step;
    is_even = is_even && std::fabs(hertz[index] - expected) <= 1e-4 * std::fabs(step);
  }
  if (is_even) return describe_axis(file, 3, "FREQ", "Hz", 0, hertz.front(), step);
  describe_axis(file, 3, "CHANNEL", "", 0, 0, 1);
}

void describe_sky(FitsFile& file, const SkyImage& image) {
  const SkyGrid& sky = image.keys.sky;
  const Target target = image.target.value_or(Target{});
  const double degrees = sky.pixel * 180 / std::numbers::pi;
  describe_axis(file, 1, "RA---SIN", "deg", sky.columns / 2, target.centre.right_ascension,
                -degrees);
  describe_axis(file, 2, "DEC--SIN", "deg", sky.rows / 2, target.centre.declination, degrees);
  if (image.keys.is_cube) {
    describe_channels(file, image.frequencies);
  } else {
    file.set("FREQ", image.frequencies.front(), "[Hz] The weighted mean");
  }
  file.set("LONPOLE", 180.0, "North is up, at the pole too");
  file.set("RADESYS", target.centre.frame);
  if (target.centre.frame != "ICRS") file.set("EQUINOX", target.centre.equinox);
  file.set("STOKES", image.keys.stokes);
  if (!target.name.empty()) file.set("OBJECT", target.name);
  if (!image.telescope.empty()) file.set("TELESCOP", image.telescope);
  file.set("ORIGIN", "nufft " + std::string(version_text));
}

/// A cube's header has the widest of its beams.
void describe_beam(FitsFile& file, const std::vector<double>& beams) {
  if (beams.empty()) return;
  std::size_t widest = 0;
  for (std::size_t at = 0; at < beams.size(); at += 3) {
    if (beams[at] > beams[widest]) widest = at;
  }
  file.set("BMAJ", beams[widest], "[deg] Full width at half maximum");
  file.set("BMIN", beams[widest + 1], "[deg]");
  file.set("BPA", beams[widest + 2], "[deg] From north through east");
}

void add_channel_table(FitsFile& file, const SkyImage& image, const std::vector<double>& beams) {
  std::vector<io::FitsColumn> columns{{"FREQ", "Hz"}};
  std::vector<std::vector<double>> numbers{image.frequencies};
  if (!beams.empty()) {
    columns.insert(columns.end(), {{"BMAJ", "deg"}, {"BMIN", "deg"}, {"BPA", "deg"}});
    numbers.resize(4);
    for (std::size_t at = 0; at < beams.size(); ++at) numbers[1 + at % 3].push_back(beams[at]);
  }
  file.add_table("CHANNELS", columns, numbers);
}

}  // namespace

const run::ResultFormat fits_result_format{
    .name = "FITS",
    .endings = {".fits", ".fit", ".fts"},
    .read_identity = read_identity,
    .obstacle = NUFFT_CFITSIO ? ""
                              : "this nufft was built without cfitsio; install libcfitsio-dev and "
                                "build it again, or end the name in .h5"};

void write_fits(const SkyImage& image, const run::Conversion& conversion) {
  const fs::path& source = conversion.result.file;
  const bool is_double = !io::open_array(conversion.result)->fits_single();
  const std::vector<double> beams = image.has_point_spread
                                        ? io::open_array({source, "/beam"})->read_all<double>()
                                        : std::vector<double>{};
  FitsFile file(conversion.file, FitsFile::Mode::create);
  const auto add = [&](const std::string& dataset, const std::string& name,
                       const std::string& unit) {
    const io::ArrayPointer planes = io::open_array({source, dataset});
    file.add_image(planes->shape(), is_double);
    if (!name.empty()) file.set("EXTNAME", name);
    file.set("BUNIT", unit);
    describe_sky(file, image);
    if (unit == "Jy/beam") describe_beam(file, beams);
    for (std::int64_t index = 0; index < std::ssize(image.frequencies); ++index)
      file.write_pixels(index * image.keys.sky.pixels(), read_plane(*planes, index));
  };
  add(conversion.result.dataset, "", image.is_model ? "Jy/pixel" : "Jy/beam");
  if (image.has_point_spread) add("/psf", "PSF", "Jy/beam");
  if (image.is_cleaned) {
    add("/model", "MODEL", "Jy/pixel");
    add("/residual", "RESIDUAL", "Jy/beam");
  }
  if (image.keys.is_cube) add_channel_table(file, image, beams);
  file.add_bytes(config_unit, conversion.identity.config);
  file.add_bytes(inputs_unit, conversion.identity.inputs);
  file.close();
}

}  // namespace nufft::radio

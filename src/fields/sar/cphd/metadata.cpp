#include "fields/sar/cphd/metadata.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <pugixml.hpp>

#include "core/text.hpp"
#include "fields/sar/cphd/header.hpp"
#include "io/posix_file.hpp"

namespace nufft::sar::cphd {
namespace {

constexpr std::int64_t most_vectors = 1 << 22, most_samples = 1 << 24;
constexpr std::int64_t most_parameter_bytes = 1 << 16, most_channels = 1024, highest_power = 32;

std::string shown(std::string_view text) { return printable(valid_utf8(text.substr(0, 60))); }

/// An XML element that knows its file and its path, for messages. Prefixes of names are ignored.
class Element {
 public:
  Element(pugi::xml_node node, const std::filesystem::path& file, std::string path)
      : node_(node), file_(&file), path_(std::move(path)) {}

  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(fmt::format("{}: {} in its XML {}", file_->string(), path_, problem));
  }

  [[nodiscard]] std::vector<Element> all(std::string_view name) const {
    std::vector<Element> found;
    for (const pugi::xml_node child : node_.children()) {
      const std::string_view own = child.name();
      if (own.substr(own.find(':') + 1) == name)
        found.emplace_back(child, *file_, fmt::format("{}/{}", path_, name));
      if (std::ssize(found) > (highest_power + 1) * (highest_power + 1))
        fail(fmt::format("has too many of {}", name));
    }
    return found;
  }
  [[nodiscard]] bool has(std::string_view name) const { return !all(name).empty(); }
  Element operator[](std::string_view name) const {
    const std::vector<Element> found = all(name);
    if (found.empty()) fail(fmt::format("has no {}", name));
    return found.front();
  }
  /// The one of this name that has this Identifier.
  [[nodiscard]] Element identified(std::string_view name, const std::string& identifier) const {
    for (const Element& each : all(name)) {
      if (each["Identifier"].text() == identifier) return each;
    }
    fail(fmt::format("has no {} with the Identifier \"{}\"", name, shown(identifier)));
  }

  [[nodiscard]] std::string text() const { return node_.text().get(); }
  [[nodiscard]] double number() const {
    const auto value = parse<double>(text(), "a number");
    if (!std::isfinite(value)) fail(fmt::format("is {}, which is not finite", value));
    return value;
  }
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most,
                                     const char* attribute = nullptr) const {
    const auto value = parse<std::int64_t>(
        attribute != nullptr ? node_.attribute(attribute).value() : text(), "an integer");
    if (value < least || value > most)
      fail(fmt::format("is {}; it must be from {} to {}", value, least, most));
    return value;
  }
  [[nodiscard]] Vector3 vector() const {
    return {(*this)["X"].number(), (*this)["Y"].number(), (*this)["Z"].number()};
  }
  [[nodiscard]] MapPoint point() const { return {(*this)["X"].number(), (*this)["Y"].number()}; }

 private:
  template <typename Value>
  Value parse(const std::string& text, std::string_view kind) const {
    Value value{};
    const char* last = text.data() + text.size();
    const auto [end, error] =
        std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), last, value);
    if (error != std::errc{} || end != last)
      fail(fmt::format("holds \"{}\", which is not {}", shown(text), kind));
    return value;
  }

  pugi::xml_node node_;
  const std::filesystem::path* file_;
  std::string path_;
};

ImageSurface read_surface(const Element& scene) {
  const Element surface = scene["ReferenceSurface"];
  const Vector3 origin = scene["IARP"]["ECF"].vector();
  if (!(length(origin) > 6.3e6 && length(origin) < 6.5e6))
    scene["IARP"]["ECF"].fail("is not on the Earth");
  const auto radians = [](const Element& step) {
    return Vector3{step["Lon"].number(), step["Lat"].number(), 0};
  };
  const ImageSurface found =
      surface.has("HAE")
          ? ImageSurface{origin, geodetic(origin), false, radians(surface["HAE"]["uIAXLL"]),
                         radians(surface["HAE"]["uIAYLL"])}
          : ImageSurface{origin, geodetic(origin), true, surface["Planar"]["uIAX"].vector(),
                         surface["Planar"]["uIAY"].vector()};
  if (!(length(cross(found.along_x, found.along_y)) > 0))
    surface.fail("has axes that span no surface");
  return found;
}

Polynomial read_polynomial(const Element& element) {
  Polynomial polynomial;
  for (const Element& term : element.all("Coef")) {
    const auto x = static_cast<std::size_t>(term.integer(0, highest_power, "exponent1"));
    const auto y = static_cast<std::size_t>(term.integer(0, highest_power, "exponent2"));
    polynomial.coefficients.resize(std::max(polynomial.coefficients.size(), x + 1));
    std::vector<double>& row = polynomial.coefficients[x];
    row.resize(std::max(row.size(), y + 1));
    row[y] = term.number();
  }
  return polynomial;
}

io::Encoding read_encoding(const Element& format) {
  const std::string name = format.text();
  if (name == "CF8") return {io::NumberKind::floating, 4, true, true};
  if (name != "CI2" && name != "CI4")
    format.fail(fmt::format("is \"{}\"; it must be CI2, CI4 or CF8", shown(name)));
  return {io::NumberKind::signed_integer, name == "CI2" ? 1 : 2, true, true};
}

std::string find_obstacle(const Element& root) {
  if (root["Data"].has("SignalCompressionID")) {
    return fmt::format(
        "holds compressed samples (SignalCompressionID \"{}\"); have its maker decompress it",
        shown(root["Data"]["SignalCompressionID"].text()));
  }
  const Element domain = root["Global"]["DomainType"];
  if (domain.text() == "TOA")
    return "holds samples in the time domain (DomainType TOA); only the frequency domain, FX, can "
           "be read";
  if (domain.text() != "FX")
    domain.fail(fmt::format("is \"{}\"; it must be FX or TOA", shown(domain.text())));
  return {};
}

void read_parameter_layout(const Element& root, Metadata& metadata) {
  const Element bytes = root["Data"]["NumBytesPVP"];
  metadata.parameter_words = bytes.integer(24, most_parameter_bytes) / 8;
  if (bytes.integer(24, most_parameter_bytes) % 8 != 0) bytes.fail("is no multiple of 8");
  const Element layout = root["PVP"];
  for (const std::string_view name :
       {"TxTime", "TxPos", "RcvTime", "RcvPos", "SRPPos", "aFDOP", "FX1", "FX2", "TOA1", "TOA2",
        "SC0", "SCSS", "AmpSF", "SIGNAL"}) {
    if ((name == "AmpSF" || name == "SIGNAL") && !layout.has(name)) continue;
    const std::int64_t words = name.ends_with("Pos") ? 3 : 1;
    metadata.first_words.emplace(
        name, layout[name]["Offset"].integer(0, metadata.parameter_words - words));
  }
}

/// Where an array of this size starts in the file.
std::int64_t place_in_block(const Element& offset, std::int64_t bytes, const FileBlock& block,
                            std::string_view block_name) {
  const std::int64_t start = offset.integer(0, INT64_MAX);
  if (start > block.size || bytes > block.size - start) {
    offset.fail(
        fmt::format("is {}, and the channel's sizes make {} bytes, but the {} block has only {}",
                    start, bytes, block_name, block.size));
  }
  return block.offset + start;
}

Channel read_channel(const Element& root, const Element& sizes, const Header& header,
                     const Metadata& metadata) {
  Channel channel;
  channel.name = sizes["Identifier"].text();
  channel.vectors = sizes["NumVectors"].integer(1, most_vectors);
  channel.samples = sizes["NumSamples"].integer(1, most_samples);
  const std::int64_t signal_bytes =
      root["Data"].has("SignalCompressionID")
          ? 0
          : channel.vectors * channel.samples * metadata.encoding.bytes();
  channel.signal_offset =
      place_in_block(sizes["SignalArrayByteOffset"], signal_bytes, header.signal, "SIGNAL");
  channel.parameter_offset =
      place_in_block(sizes["PVPArrayByteOffset"], channel.vectors * metadata.parameter_words * 8,
                     header.parameters, "PVP");
  const Element parameters = root["Channel"].identified("Parameters", channel.name);
  const Element area =
      (parameters.has("ImageArea") ? parameters : root["SceneCoordinates"])["ImageArea"];
  channel.area_lowest = area["X1Y1"].point();
  channel.area_highest = area["X2Y2"].point();
  const Element dwell = root["Dwell"];
  channel.dwell_middle = read_polynomial(
      dwell.identified("CODTime", parameters["DwellTimes"]["CODId"].text())["CODTimePoly"]);
  channel.dwell_length = read_polynomial(
      dwell.identified("DwellTime", parameters["DwellTimes"]["DwellId"].text())["DwellTimePoly"]);
  return channel;
}

/// Arrays are stored one after another, so a block that is much longer belongs to other sizes.
void require_filled_block(const Metadata& metadata, const Header& header) {
  std::int64_t end = header.signal.offset;
  for (const Channel& channel : metadata.channels) {
    end = std::max(
        end, channel.signal_offset + channel.vectors * channel.samples * metadata.encoding.bytes());
  }
  const std::int64_t spare = header.signal.offset + header.signal.size - end;
  const Channel& first = metadata.channels.front();
  if (spare < std::max<std::int64_t>(
                  64, std::min(first.vectors, first.samples) * metadata.encoding.bytes()))
    return;
  throw InputError(
      fmt::format("{} has a SIGNAL block of {} bytes, but NumVectors, NumSamples and "
                  "SignalArrayFormat in its XML account for {}",
                  metadata.file.string(), header.signal.size, header.signal.size - spare));
}

}  // namespace

GroundPoint ImageSurface::locate(const MapPoint& point) const {
  const Vector3 offset = along_x * point.x + along_y * point.y;
  if (is_planar) return {origin + offset, cross(along_x, along_y)};
  const Geodetic place{origin_place.longitude + offset.x / radians_per_degree,
                       origin_place.latitude + offset.y / radians_per_degree, origin_place.height};
  return {earth_centred(place), upward(place)};
}

MapPoint ImageSurface::coordinates_of(const Vector3& position) const {
  if (is_planar) return {dot(position - origin, along_x), dot(position - origin, along_y)};
  const Geodetic place = geodetic(position);
  const RasterPlacement linear{{}, {along_x.x, along_x.y}, {along_y.x, along_y.y}};
  return linear.cell_of(
      {std::remainder(place.longitude - origin_place.longitude, 360) * radians_per_degree,
       (place.latitude - origin_place.latitude) * radians_per_degree});
}

double Polynomial::at(const MapPoint& point) const {
  double sum = 0;
  for (auto row = coefficients.rbegin(); row != coefficients.rend(); ++row) {
    double factor = 0;
    for (auto term = row->rbegin(); term != row->rend(); ++term) factor = factor * point.y + *term;
    sum = sum * point.x + factor;
  }
  return sum;
}

bool Polynomial::is_constant() const {
  for (std::size_t x = 0; x < coefficients.size(); ++x) {
    for (std::size_t y = x == 0 ? 1 : 0; y < coefficients[x].size(); ++y) {
      if (coefficients[x][y] != 0) return false;
    }
  }
  return true;
}

Metadata Metadata::read(const std::filesystem::path& file) {
  const io::File bytes(file, O_RDONLY);
  std::string text(std::min(bytes.size(), most_header_bytes), '\0');
  bytes.read(0, text.data(), std::ssize(text));
  const Header header = parse_header(text, bytes.size(), file.string());
  text.resize(header.xml.size);
  bytes.read(header.xml.offset, text.data(), header.xml.size);
  pugi::xml_document document;
  if (const auto parsed = document.load_buffer_inplace(
          text.data(), text.size(), pugi::parse_default | pugi::parse_trim_pcdata);
      !parsed) {
    throw InputError(fmt::format("{} has broken XML at byte {} of that block: {}", file.string(),
                                 parsed.offset, parsed.description()));
  }

  const Element root(document.document_element(), file, "CPHD");
  Metadata metadata;
  metadata.file = file;
  metadata.version = header.version;
  metadata.obstacle = find_obstacle(root);
  metadata.phase_sign = static_cast<int>(root["Global"]["SGN"].integer(-1, 1));
  if (metadata.phase_sign == 0) root["Global"]["SGN"].fail("is 0; it must be +1 or -1");
  metadata.encoding = read_encoding(root["Data"]["SignalArrayFormat"]);
  metadata.surface = read_surface(root["SceneCoordinates"]);
  metadata.reference_channel = root["Channel"]["RefChId"].text();
  read_parameter_layout(root, metadata);
  const std::vector<Element> channels = root["Data"].all("Channel");
  if (channels.empty() || std::ssize(channels) > most_channels)
    root["Data"].fail(fmt::format("must have from 1 to {} of Channel", most_channels));
  for (const Element& sizes : channels)
    metadata.channels.push_back(read_channel(root, sizes, header, metadata));
  if (metadata.obstacle.empty()) require_filled_block(metadata, header);
  return metadata;
}

const Channel& Metadata::channel(const std::string& name) const {
  const std::string& wanted = name.empty() ? reference_channel : name;
  std::vector<std::string> names;
  for (const Channel& each : channels) {
    if (each.name == wanted) return each;
    names.push_back(shown(each.name));
  }
  throw InputError(fmt::format("{} has no channel \"{}\"; set input.channel to one of \"{}\"",
                               file.string(), shown(wanted), fmt::join(names, "\", \"")));
}

}  // namespace nufft::sar::cphd

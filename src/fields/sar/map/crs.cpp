#include "fields/sar/map/crs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "nufft/errors.hpp"

#if NUFFT_MAPS
#include <proj.h>
#endif

namespace nufft::sar {

std::string Crs::around(const Geodetic& place) {
  if (place.latitude > 84) return "EPSG:5041";
  if (place.latitude < -80) return "EPSG:5042";
  const int zone =
      std::min(static_cast<int>((std::remainder(place.longitude, 360) + 180) / 6), 59) + 1;
  return fmt::format("EPSG:{}", (place.latitude < 0 ? 32700 : 32600) + zone);
}

#if NUFFT_MAPS

std::string_view map_obstacle() { return {}; }

namespace {

using ProjObject = std::unique_ptr<PJ, decltype(&proj_destroy)>;

ProjObject own(PJ* object) { return {object, proj_destroy}; }

/// A conversion to WGS 84 with longitude first, and the context that it lives in.
class ToEarth {
 public:
  ToEarth() {
    proj_log_func(context(), nullptr, [](void*, int, const char*) {});
    proj_context_set_enable_network(context(), 0);
  }

  [[nodiscard]] PJ_CONTEXT* context() const { return context_.get(); }

  [[nodiscard]] ProjObject parse(const std::string& definition) const {
    const bool lacks_type = definition.find("+proj") != definition.npos &&
                            definition.find("type=crs") == definition.npos;
    return own(proj_create(context(), (definition + (lacks_type ? " +type=crs" : "")).c_str()));
  }

  /// Returns whether there is such a conversion.
  bool connect(const PJ* from, const char* to, const char* option = nullptr) {
    const char* const options[] = {option, nullptr};
    const ProjObject found =
        own(proj_create_crs_to_crs_from_pj(context(), from, parse(to).get(), nullptr, options));
    if (found) conversion_ = own(proj_normalize_for_visualization(context(), found.get()));
    return conversion_ != nullptr;
  }

  [[nodiscard]] PJ_XYZ convert(PJ_DIRECTION direction, double x, double y) const {
    return proj_trans(conversion_.get(), direction, proj_coord(x, y, 0, HUGE_VAL)).xyz;
  }

 private:
  std::unique_ptr<PJ_CONTEXT, decltype(&proj_context_destroy)> context_{proj_context_create(),
                                                                        proj_context_destroy};
  ProjObject conversion_ = own(nullptr);
};

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace

struct Crs::Transform : ToEarth {};
struct Geoid::Transform : ToEarth {};

Crs::Crs(const std::string& definition, std::string_view origin)
    : transform_(std::make_shared<Transform>()) {
  PJ_CONTEXT* context = transform_->context();
  const auto refuse = [&](std::string_view problem) {
    throw InputError(
        fmt::format("{} is \"{}\", which {}; give a map projection such as \"EPSG:32633\", or "
                    "\"EPSG:4326\" for degrees",
                    origin, printable(definition.substr(0, 200)), problem));
  };
  const ProjObject given = transform_->parse(definition);
  if (!given || proj_is_crs(given.get()) == 0) refuse("PROJ does not know");
  // A system may come bound to a datum shift of its own.
  const ProjObject plain = own(proj_get_type(given.get()) == PJ_TYPE_BOUND_CRS
                                   ? proj_get_source_crs(context, given.get())
                                   : proj_clone(context, given.get()));
  is_geographic = proj_get_type(plain.get()) == PJ_TYPE_GEOGRAPHIC_2D_CRS;
  if (!is_geographic && proj_get_type(plain.get()) != PJ_TYPE_PROJECTED_CRS)
    refuse("is not a map of two dimensions");
  if (!transform_->connect(given.get(), "EPSG:4326")) refuse("PROJ cannot relate to WGS 84");

  name = printable(text_or_empty(proj_get_name(plain.get())));
  const char* unit_name = nullptr;
  proj_cs_get_axis_info(context, own(proj_crs_get_coordinate_system(context, plain.get())).get(), 0,
                        nullptr, nullptr, nullptr, nullptr, &unit_name, nullptr, nullptr);
  unit = printable(text_or_empty(unit_name));
  if (text_or_empty(proj_get_id_auth_name(plain.get(), 0)) == "EPSG") {
    constexpr long most_geotiff_code = 32766;
    const long code = std::strtol(proj_get_id_code(plain.get(), 0), nullptr, 10);
    if (code > 0 && code <= most_geotiff_code) epsg_code = static_cast<int>(code);
  }
  // That text has no room for a datum shift.
  if (proj_get_type(given.get()) != PJ_TYPE_BOUND_CRS) {
    esri_text = text_or_empty(proj_as_wkt(context, plain.get(), PJ_WKT1_ESRI, nullptr));
  }
}

Geodetic Crs::to_earth(const MapPoint& point) const {
  const PJ_XYZ place = transform_->convert(PJ_FWD, point.x, point.y);
  return {place.x, place.y, 0};
}

MapPoint Crs::from_earth(const Geodetic& place) const {
  const PJ_XYZ point = transform_->convert(PJ_INV, place.longitude, place.latitude);
  return {point.x, point.y};
}

Geoid::Geoid(const std::string& vertical_crs, std::string_view origin)
    : transform_(std::make_shared<Transform>()) {
  const ProjObject vertical = transform_->parse(vertical_crs);
  if (!vertical || proj_get_type(vertical.get()) != PJ_TYPE_VERTICAL_CRS) {
    throw InputError(fmt::format(
        "{} is \"{}\", which PROJ does not know as a system of heights; set input.heights_above "
        "to \"ellipsoid\", \"EGM96\", \"EGM2008\" or an EPSG code",
        origin, printable(vertical_crs)));
  }
  name = printable(text_or_empty(proj_get_name(vertical.get())));
  const ProjObject compound = transform_->parse("EPSG:4326+" + vertical_crs);
  if (!compound || !transform_->connect(compound.get(), "EPSG:4979", "ALLOW_BALLPARK=NO")) {
    throw InputError(fmt::format(
        "{} is {}, which PROJ cannot convert to heights above the ellipsoid; install its "
        "geoid grid with `projsync`, or convert the terrain model",
        origin, name));
  }
}

double Geoid::height_at(const Geodetic& place) const {
  const double height = transform_->convert(PJ_FWD, place.longitude, place.latitude).z;
  if (std::isfinite(height)) return height;
  throw InputError(fmt::format(
      "PROJ cannot convert {} to heights above the ellipsoid at latitude {:.4f}, longitude "
      "{:.4f}; install its geoid grid with `projsync`, or convert the terrain model",
      name, place.latitude, place.longitude));
}

#else

std::string_view map_obstacle() {
  return "this nufft was built without PROJ and libgeotiff; install libproj-dev and "
         "libgeotiff-dev, and build it again";
}

Crs::Crs(const std::string& /*definition*/, std::string_view origin) {
  throw InputError(fmt::format("{} needs map projections, but {}", origin, map_obstacle()));
}
Geodetic Crs::to_earth(const MapPoint& /*point*/) const {
  throw InputError(std::string(map_obstacle()));
}
MapPoint Crs::from_earth(const Geodetic& /*place*/) const {
  throw InputError(std::string(map_obstacle()));
}
Geoid::Geoid(const std::string& /*vertical_crs*/, std::string_view /*origin*/) {
  throw InputError(std::string(map_obstacle()));
}
double Geoid::height_at(const Geodetic& /*place*/) const {
  throw InputError(std::string(map_obstacle()));
}

#endif

}  // namespace nufft::sar

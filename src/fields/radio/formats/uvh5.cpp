// UVH5, pyuvdata's format, in its layouts from version 0.1 to 1.2. The channels of all spectral
// windows lie along one axis, so they make one window here.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numbers>
#include <set>

#include "fields/radio/formats/readers.hpp"
#include "fields/radio/formats/stokes.hpp"
#include "io/hdf5.hpp"
#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::radio {
namespace {

namespace fs = std::filesystem;

/// The small datasets of the group /Header.
class Header {
 public:
  explicit Header(const fs::path& path) : path_(path), file_(io::open_hdf5_file(path)) {}

  [[nodiscard]] bool has(const std::string& name) const {
    return H5Oexists_by_name(file_, ("/Header/" + name).c_str(), H5P_DEFAULT) > 0;
  }
  [[nodiscard]] io::ArrayPointer array(const std::string& name) const {
    return io::open_array({path_, "/Header/" + name});
  }

  /// Empty where it is absent or no text.
  [[nodiscard]] std::string text(const std::string& name) const {
    const auto dataset = scalar(name, H5T_STRING);
    if (!dataset) return "";
    const io::Hdf5Handle type(H5Dget_type(*dataset), name);
    const auto read_into = [&](void* place) {
      io::hdf5_check(H5Dread(*dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, place), path_.string());
    };
    if (H5Tis_variable_str(type) > 0) {
      char* letters = nullptr;
      read_into(static_cast<void*>(&letters));
      std::string copy = letters == nullptr ? "" : letters;
      H5free_memory(letters);
      return copy;
    }
    std::string letters(H5Tget_size(type) + 1, '\0');
    read_into(letters.data());
    return letters.erase(letters.find('\0'));
  }

  [[nodiscard]] double number(const std::string& name, double fallback = NAN) const {
    const auto dataset =
        scalar(name, H5T_FLOAT) ? scalar(name, H5T_FLOAT) : scalar(name, H5T_INTEGER);
    if (dataset) H5Dread(*dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, &fallback);
    return fallback;
  }

 private:
  [[nodiscard]] std::optional<io::Hdf5Handle> scalar(const std::string& name,
                                                     H5T_class_t wanted) const {
    const hid_t opened = H5Dopen2(file_, ("/Header/" + name).c_str(), H5P_DEFAULT);
    if (opened < 0) return std::nullopt;
    io::Hdf5Handle dataset(opened, name);
    const io::Hdf5Handle type(H5Dget_type(dataset), name);
    const io::Hdf5Handle space(H5Dget_space(dataset), name);
    if (H5Tget_class(type) != wanted || H5Sget_simple_extent_npoints(space) != 1)
      return std::nullopt;
    return dataset;
  }

  std::unique_lock<std::recursive_mutex> lock_ = io::hdf5_lock();
  fs::path path_;
  io::Hdf5Handle file_;
};

/// An entry of the catalogue of phase centres. Its angles are in radians.
struct CatalogueEntry {
  std::string name, type, frame;
  double longitude, latitude, epoch;
};

Target target_of(std::int64_t number, const CatalogueEntry& entry) {
  constexpr double degrees = 180 / std::numbers::pi;
  const std::string frame = entry.frame == "fk5" ? "FK5" : entry.frame == "fk4" ? "FK4" : "ICRS";
  Target target{number,
                entry.name,
                {entry.longitude * degrees, entry.latitude * degrees, frame, entry.epoch}};
  if (entry.type == "unprojected" || entry.type == "driftscan" || entry.type == "drift") {
    target.obstacle =
        "is a drift scan, which has no phase centre; phase it first, as pyuvdata's phase_to_time "
        "does";
  } else if (entry.type != "sidereal" && entry.type != "phased") {
    target.obstacle = fmt::format(
        "has a phase centre of the type \"{}\"; phase it to a fixed place on the sky", entry.type);
  } else if (frame == "ICRS" && entry.frame != "icrs" && !entry.frame.empty()) {
    target.obstacle = fmt::format("is phased in the frame {}; use icrs, fk5 or fk4", entry.frame);
  }
  return target;
}

/// An entry is a group of datasets or, in files from before 2022, a JSON text under its name.
CatalogueEntry read_entry(const Header& header, const fs::path& path, std::int64_t number) {
  const std::string group = fmt::format("phase_center_catalog/{}", number);
  if (header.has(group + "/cat_type")) {
    return {header.text(group + "/cat_name"),  header.text(group + "/cat_type"),
            header.text(group + "/cat_frame"), header.number(group + "/cat_lon"),
            header.number(group + "/cat_lat"), header.number(group + "/cat_epoch", 2000)};
  }
  constexpr std::string_view prefix = "/Header/";
  for (const io::ListedDataset& listed : io::list_file(path).datasets) {
    if (!listed.dataset.starts_with("/Header/phase_center_catalog/")) continue;
    auto entry =
        nlohmann::json::parse(header.text(listed.dataset.substr(prefix.size())), nullptr, false);
    const std::string key = fs::path(listed.dataset).filename();
    if (!entry.is_object() || (entry["cat_id"] != number && key != std::to_string(number)))
      continue;
    const auto text = [&](const char* name, const std::string& fallback) {
      return entry[name].is_string() ? entry[name].get<std::string>() : fallback;
    };
    const auto real = [&](const char* name, double fallback) {
      return entry[name].is_number() ? entry[name].get<double>() : fallback;
    };
    return {text("cat_name", key), text("cat_type", ""), text("cat_frame", ""),
            real("cat_lon", NAN),  real("cat_lat", NAN), real("cat_epoch", 2000)};
  }
  throw InputError(fmt::format("{} has rows of the phase centre {}, which its catalogue lacks",
                               path.string(), number));
}

class Uvh5 final : public Observation {
 public:
  Uvh5(const fs::path& path, const ObservationRequest& request) : path_(path) {
    const Header header(path);
    info_.name = path.string();
    info_.files = {path};
    info_.telescope = header.text("telescope_name");
    uvw_ = header.array("uvw_array");
    info_.rows = uvw_->rank() > 0 ? uvw_->shape()[0] : 0;
    require_shape(*uvw_, {info_.rows, 3});
    antennas_ = {per_row(header, "ant_1_array"), per_row(header, "ant_2_array")};
    choose_target(read_targets(header), request);
    info_.windows = {header.array("freq_array")->read_all<double>()};
    choose_correlations(header, request.stokes);
    values_ = per_sample("visdata");
    flags_ = per_sample("flags");
    counts_ = per_sample("nsamples");
    info_.fits_single = values_->fits_single();
  }

 private:
  static void require_shape(const io::Array& array, const Shape& wanted) {
    if (array.shape() == wanted) return;
    throw InputError(fmt::format("{} has the shape {}, but the file's header asks for {}",
                                 array.name(), format_shape(array.shape()), format_shape(wanted)));
  }

  [[nodiscard]] io::ArrayPointer per_row(const Header& header, const std::string& name) const {
    io::ArrayPointer array = header.array(name);
    require_shape(*array, {info_.rows});
    return array;
  }

  /// As [rows, channels, correlations]. Older files have an axis for the spectral windows.
  [[nodiscard]] io::ArrayPointer per_sample(const std::string& name) {
    io::ArrayPointer array = io::open_array({path_, "/Data/" + name});
    info_.files.insert(info_.files.end(), array->files().begin(), array->files().end());
    if (array->rank() == 4) array = io::rearranged(array, {{0}, {1, 2}, {3}});
    require_shape(*array, {info_.rows, info_.channels(), correlations_});
    return array;
  }

  std::vector<Target> read_targets(const Header& header) {
    if (!header.has("phase_center_catalog")) {
      return {target_of(
          0, {header.text("object_name"), header.text("phase_type"),
              header.text("phase_center_frame"), header.number("phase_center_ra"),
              header.number("phase_center_dec"), header.number("phase_center_epoch", 2000)})};
    }
    centres_ = per_row(header, "phase_center_id_array");
    std::set<std::int64_t> used;
    for (const double number : centres_->read_all<double>()) used.insert(std::llround(number));
    std::vector<Target> targets;
    targets.reserve(used.size());
    for (const std::int64_t number : used)
      targets.push_back(target_of(number, read_entry(header, path_, number)));
    return targets;
  }

  void choose_correlations(const Header& header, const std::string& stokes) {
    if (header.has("flex_spw_polarization_array")) {
      throw InputError(
          fmt::format("{} has a polarisation for each spectral window; undo that with pyuvdata's "
                      "remove_flex_pol",
                      info_.name));
    }
    std::vector<std::string> names;
    for (const double code : header.array("polarization_array")->read_all<double>())
      names.push_back(correlation_from_fits(static_cast<int>(std::lround(code))));
    correlations_ = std::ssize(names);
    hands_ = choose_hands(stokes, names, header.text("pol_convention") == "sum", info_.name);
    hands_.first_factor = std::conj(hands_.first_factor);
    hands_.second_factor = std::conj(hands_.second_factor);
  }

  template <typename Number>
  static std::vector<Number> read_part(const io::Array& array, const Shape& start,
                                       const Shape& count) {
    std::vector<Number> numbers(checked_product(count, array.name()));
    array.read(start, count, std::span(numbers));
    return numbers;
  }

  void read(RowBlock& block) const override {
    const auto [first, rows] = block.rows;
    uvw_->read({first, 0}, {rows, 3}, std::span(block.uvw));
    const Shape start{first, block.channels.first, 0};
    const Shape count{rows, block.channels.count, correlations_};
    const auto flags = read_part<float>(*flags_, start, count);
    const auto counts = read_part<double>(*counts_, start, count);
    const auto ones = read_part<double>(*antennas_[0], {first}, {rows});
    const auto others = read_part<double>(*antennas_[1], {first}, {rows});
    for (std::int64_t index = 0; index < std::ssize(block.weights); ++index) {
      const std::int64_t row = index / block.channels.count;
      const std::int64_t one = index * correlations_ + hands_.first;
      const std::int64_t other = index * correlations_ + hands_.second;
      if (ones[row] != others[row] && flags[one] == 0 && flags[other] == 0)
        block.weights[index] = hands_.weight(counts[one], counts[other]);
    }
    if (centres_ && info_.target) {
      std::ranges::transform(read_part<double>(*centres_, {first}, {rows}), block.windows.begin(),
                             [own = info_.target->number](double number) {
                               return std::llround(number) == own ? 0 : RowBlock::other_field;
                             });
    }
    if (block.values.empty()) return;
    const auto values = read_part<std::complex<double>>(*values_, start, count);
    for (std::int64_t index = 0; index < std::ssize(block.values); ++index) {
      block.values[index] = hands_.value(values[index * correlations_ + hands_.first],
                                         values[index * correlations_ + hands_.second]);
    }
  }

  fs::path path_;
  io::ArrayPointer uvw_, centres_, values_, flags_, counts_;
  std::array<io::ArrayPointer, 2> antennas_;
  std::int64_t correlations_ = 0;
  Hands hands_;
};

}  // namespace

bool is_uvh5(const fs::path& file) {
  const Header header(file);
  return header.has("uvw_array") || header.has("Nblts");
}

std::unique_ptr<Observation> open_uvh5(const fs::path& file, const ObservationRequest& request) {
  return std::make_unique<Uvh5>(file, request);
}

}  // namespace nufft::radio

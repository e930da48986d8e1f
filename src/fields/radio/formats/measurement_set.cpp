// Measurement Sets, version 2. Each data description that the field's rows use is a spectral window
// here, with correlations of its own.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numbers>
#include <set>

#include "fields/radio/formats/casa_table.hpp"
#include "fields/radio/formats/readers.hpp"
#include "fields/radio/formats/stokes.hpp"
#include "nufft/errors.hpp"

namespace nufft::radio {
namespace {

namespace fs = std::filesystem;

#if NUFFT_CASACORE

Target read_target(const CasaTable& fields, int field) {
  const auto [radians, size] = fields.cell<double>("PHASE_DIR", field);
  constexpr double degrees = 180 / std::numbers::pi;
  Target target{field, fields.text("NAME", field), {NAN, NAN}};
  if (size >= 2) target.centre = {radians[0] * degrees, radians[1] * degrees};
  const std::string frame = fields.frame("PHASE_DIR", field);
  if (frame == "J2000") {
    target.centre.frame = "FK5";
  } else if (frame == "B1950" || frame == "B1950_VLA") {
    target.centre.frame = "FK4";
    target.centre.equinox = frame == "B1950" ? 1950 : 1979.9;
  } else if (frame != "ICRS") {
    target.obstacle = fmt::format(
        "has its phase centre in the frame {}; phase it to a fixed place in J2000 or ICRS", frame);
  }
  return target;
}

class MeasurementSet final : public Observation {
 public:
  MeasurementSet(const fs::path& folder, const ObservationRequest& request)
      : folder_(folder), table_(folder) {
    const auto lock = CasaTable::lock();
    info_.name = folder.string();
    info_.rows = table_.rows();
    for (const auto& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file() && entry.path().filename() != "table.lock")
        info_.files.push_back(entry.path());
    }
    weights_ = table_.has_column("WEIGHT_SPECTRUM") ? "WEIGHT_SPECTRUM" : "WEIGHT";
    values_ =
        request.column.value_or(table_.has_column("CORRECTED_DATA") ? "CORRECTED_DATA" : "DATA");
    info_.notes.push_back(fmt::format("the columns {} and {} are read", values_, weights_));

    std::map<int, std::set<int>> descriptions;  // Of each field's rows.
    for (std::int64_t row = 0; row < info_.rows; ++row)
      descriptions[table_.integer("FIELD_ID", row)].insert(table_.integer("DATA_DESC_ID", row));
    const CasaTable fields(folder / "FIELD");
    std::vector<Target> targets;
    targets.reserve(descriptions.size());
    for (const auto& [field, used] : descriptions) targets.push_back(read_target(fields, field));
    choose_target(std::move(targets), request);
    field_ = static_cast<int>(info_.target.value_or(Target{}).number);
    for (const int description : descriptions[field_]) add_window(description, request.stokes);
    if (const CasaTable sessions(folder / "OBSERVATION"); sessions.rows() > 0)
      info_.telescope = sessions.text("TELESCOPE_NAME", 0);
  }

 private:
  struct Window {
    std::int32_t number = 0;
    std::int64_t correlations = 0;
    Hands hands;
  };

  void add_window(int description, const std::string& stokes) {
    const CasaTable descriptions(folder_ / "DATA_DESCRIPTION");
    const CasaTable windows(folder_ / "SPECTRAL_WINDOW");
    const CasaTable setups(folder_ / "POLARIZATION");
    const auto [codes, correlations] =
        setups.cell<int>("CORR_TYPE", descriptions.integer("POLARIZATION_ID", description));
    std::vector<std::string> names(correlations);
    std::transform(codes, codes + correlations, names.begin(), correlation_from_casa);
    const bool are_summed = table_.keyword("pyuvdata_polconv") == "sum";
    windows_[description] = {static_cast<std::int32_t>(info_.windows.size()), correlations,
                             choose_hands(stokes, names, are_summed, info_.name)};
    const auto [hertz, channels] =
        windows.cell<double>("CHAN_FREQ", descriptions.integer("SPECTRAL_WINDOW_ID", description));
    info_.windows.emplace_back(hertz, hertz + channels);
  }

  void read(RowBlock& block) const override {
    const auto lock = CasaTable::lock();
    if (!block.values.empty() && !table_.has_column(values_)) {
      throw InputError(fmt::format("{} has no column {}; set input.column to one of {}", info_.name,
                                   values_, fmt::join(table_.complex_columns(), ", ")));
    }
    for (std::int64_t row = 0; row < block.rows.count; ++row) read_row(row, block);
  }

  template <typename Number>
  [[nodiscard]] const Number* cell(const std::string& column, std::int64_t row,
                                   std::int64_t wanted) const {
    const auto [numbers, size] = table_.cell<Number>(column, row);
    if (size == wanted) return numbers;
    throw InputError(
        fmt::format("{}: row {} of {} has {} numbers, but its spectral window asks for {}",
                    info_.name, row, column, size, wanted));
  }

  /// A cell is [channels, correlations], in C order.
  void read_row(std::int64_t place, RowBlock& block) const {
    const std::int64_t row = block.rows.first + place;
    block.windows[place] = RowBlock::other_field;
    if (table_.integer("FIELD_ID", row) != field_) return;
    const auto& [number, correlations, hands] = windows_.at(table_.integer("DATA_DESC_ID", row));
    block.windows[place] = number;
    std::copy_n(cell<double>("UVW", row, 3), 3, &block.uvw[3 * place]);
    if (table_.flag("FLAG_ROW", row) ||
        table_.integer("ANTENNA1", row) == table_.integer("ANTENNA2", row))
      return;

    const std::int64_t channels = std::ssize(info_.windows[number]);
    const bool has_spectrum = weights_ != "WEIGHT";
    const auto* flags = cell<bool>("FLAG", row, channels * correlations);
    const auto* weights = cell<float>(weights_, row, (has_spectrum ? channels : 1) * correlations);
    const auto* values = block.values.empty()
                             ? nullptr
                             : cell<std::complex<float>>(values_, row, channels * correlations);
    for (std::int64_t channel = block.channels.first;
         channel < std::min(block.channels.end(), channels); ++channel) {
      const std::int64_t at = channel * correlations;
      if (flags[at + hands.first] || flags[at + hands.second]) continue;
      const std::int64_t index = place * block.channels.count + channel - block.channels.first;
      const float* own = weights + (has_spectrum ? at : 0);
      block.weights[index] = hands.weight(own[hands.first], own[hands.second]);
      if (values != nullptr)
        block.values[index] = hands.value(values[at + hands.first], values[at + hands.second]);
    }
  }

  fs::path folder_;
  CasaTable table_;
  std::string values_, weights_;  ///< The names of their columns.
  int field_ = 0;
  std::map<int, Window> windows_;  ///< By data description.
};

io::FileListing list_columns(const fs::path& folder) {
  const auto lock = CasaTable::lock();
  const CasaTable table(folder);
  io::FileListing listing{.format = "Measurement Set"};
  for (const std::string& name : table.complex_columns())
    listing.datasets.push_back(
        {.dataset = name, .shape = Shape{table.rows()}, .type = "rows of visibilities"});
  return listing;
}

#else

io::FileListing list_columns(const fs::path& /*folder*/) { return {}; }

#endif

io::ArrayPointer refuse_dataset(const io::DatasetPath& path) {
  throw InputError(fmt::format(
      "{} is a Measurement Set, which the tasks dirty-image, clean and predict read as a whole; "
      "name no dataset in it",
      path.file.string()));
}

}  // namespace

const io::Format measurement_set_format{.name = "Measurement Set",
                                        .recognises =
                                            [](const fs::path& folder, std::string_view) {
                                              std::error_code unreadable;
                                              return fs::exists(folder / "table.dat", unreadable) ||
                                                     fs::exists(folder / "SPECTRAL_WINDOW",
                                                                unreadable);
                                            },
                                        .open = refuse_dataset,
                                        .list = list_columns,
                                        .missing_library = NUFFT_CASACORE ? "" : "casacore",
                                        .remedy = "install casacore-dev and build it again",
                                        .is_folder = true};

std::unique_ptr<Observation> open_measurement_set(
    [[maybe_unused]] const fs::path& folder, [[maybe_unused]] const ObservationRequest& request) {
#if NUFFT_CASACORE
  return std::make_unique<MeasurementSet>(folder, request);
#else
  throw std::logic_error("a format without its library is refused before it is opened");
#endif
}

}  // namespace nufft::radio

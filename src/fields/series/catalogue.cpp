#include "fields/series/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "core/text.hpp"
#include "io/views.hpp"

namespace nufft::series {
namespace {

/// A column in single precision holds the marker as it was rounded.
bool is_same(double number, double marker) {
  return number == marker || number == static_cast<float>(marker);
}

Source read_source(Config& config, const std::string& key, bool is_label = false) {
  Source source{{.key = key, .is_label = is_label}};
  if (config.has(key) && !config.is_text(key) && !config.is_list(key)) {
    source.column.number = config.integer(key, 1, std::numeric_limits<int>::max());
    config.use_input_file();
  } else {
    source.column.name = config.text(key);
    source.dataset = config.dataset(key);
  }
  return source;
}

/// The rows of one file, each with the number of its curve.
struct Rows {
  Column times{}, values{}, errors{};
  std::vector<std::int64_t> curves{};  ///< Empty for a single curve.
  std::vector<std::string> names{};
  Shape shape{};
};

/// Numbers the curves in the order in which their labels first appear. A row without one has -1.
void split_by_label(const std::vector<std::string>& labels, Rows& rows) {
  std::unordered_map<std::string_view, std::int64_t> numbers{{"", -1}};
  for (const std::string& label : labels) {
    const auto [found, is_new] = numbers.try_emplace(label, std::ssize(rows.names));
    if (is_new) rows.names.push_back(label);
    rows.curves.push_back(found->second);
  }
  rows.shape = {std::ssize(rows.names)};
}

Rows read_columns(const CatalogueKeys& keys, const std::filesystem::path& file) {
  std::vector wanted{keys.times.column, keys.values.column};
  if (keys.errors) wanted.push_back(keys.errors->column);
  if (keys.id) wanted.push_back(keys.id->column);
  if (keys.offsets)
    throw InputError(fmt::format(
        "{} is a table, which input.id splits into curves, and not input.offsets", file.string()));
  std::vector<Column> columns = read_table(file, wanted);
  Rows rows{std::move(columns[0]), std::move(columns[1])};
  if (keys.errors) rows.errors = std::move(columns[2]);
  if (keys.id) split_by_label(columns.back().labels, rows);
  return rows;
}

void split_by_offsets(const io::Array& array, Rows& rows) {
  const std::vector<double> offsets = array.read_all<double>();
  const std::size_t points = rows.values.numbers.size();
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != static_cast<double>(points) ||
      !std::ranges::is_sorted(offsets) ||
      !std::ranges::all_of(offsets, [](double offset) { return offset == std::floor(offset); })) {
    throw InputError(
        fmt::format("{} must be whole numbers that go from 0 to the {} points, and never fall",
                    array.name(), points));
  }
  for (std::int64_t curve = 0; curve + 1 < std::ssize(offsets); ++curve)
    rows.curves.resize(static_cast<std::size_t>(offsets[curve + 1]), curve);
  rows.shape = {std::ssize(offsets) - 1};
}

/// Values are [curves..., points]. The times and errors have that shape too, or are shared.
Rows read_datasets(const CatalogueKeys& keys, const InputFile& file, Catalogue& catalogue) {
  const auto open = [&](const std::optional<DatasetName>& name, const std::string& key) {
    if (!name)
      throw InputError(
          fmt::format("{} is no table, so {} must name a dataset", file.path.string(), key));
    io::ArrayPointer array = io::open_array(file.locate(*name));
    catalogue.files.insert(catalogue.files.end(), array->files().begin(), array->files().end());
    catalogue.notes.insert(catalogue.notes.end(), array->notes().begin(), array->notes().end());
    return array;
  };
  const io::ArrayPointer values = open(keys.values.dataset, keys.values.column.key);
  // MATLAB stores a vector as one column.
  const bool is_vector =
      io::squeezed(values)->rank() <= 1 && (values->rank() == 0 || values->shape().back() == 1);
  const Shape shape = is_vector ? Shape{values->size()} : values->shape();
  const auto numbers_of = [&](const Source& source) {
    const io::ArrayPointer array = open(source.dataset, source.column.key);
    std::vector<double> numbers = array->read_all<double>();
    if (std::ranges::any_of(numbers, [&](double one) {
          return std::isfinite(one) && std::fabs(one) > array->info().exact_up_to;
        }))
      throw InputError(
          fmt::format("{} holds integers too large to be read exactly", array->name()));
    if (array->shape() == values->shape()) return numbers;
    if (array->size() != shape.back() || io::squeezed(array)->rank() > 1) {
      throw InputError(fmt::format("{} has the shape {}, but the values have {}", array->name(),
                                   format_shape(array->shape()), format_shape(values->shape())));
    }
    numbers.resize(values->size());
    for (std::int64_t at = shape.back(); at < values->size(); ++at)
      numbers[at] = numbers[at - shape.back()];
    return numbers;
  };
  Rows rows{{"time", numbers_of(keys.times)},
            {keys.values.column.name, values->read_all<double>()}};
  if (keys.errors) rows.errors.numbers = numbers_of(*keys.errors);
  if (keys.id) {
    std::vector<std::string> labels;
    for (const double number : numbers_of(*keys.id)) labels.push_back(fmt::format("{}", number));
    split_by_label(labels, rows);
  } else if (keys.offsets) {
    split_by_offsets(*open(keys.offsets, "input.offsets"), rows);
  } else if (shape.size() > 1) {
    rows.shape.assign(shape.begin(), shape.end() - 1);
    for (std::int64_t at = 0; at < values->size(); ++at) rows.curves.push_back(at / shape.back());
  }
  return rows;
}

/// Sorts the rows of each file into curves, and counts those that it leaves out.
class Sifter {
 public:
  Sifter(const CatalogueKeys& keys, Catalogue& catalogue) : keys_(keys), catalogue_(catalogue) {}

  void add(const Rows& rows) {
    std::vector<std::vector<std::size_t>> kept(checked_product(rows.shape, "the curves"));
    for (std::size_t row = 0; row < rows.times.numbers.size(); ++row) {
      ++rows_;
      const std::int64_t curve = rows.curves.empty() ? 0 : rows.curves[row];
      if (std::int64_t* tally = curve < 0 ? &empty_ : reason_to_drop(rows, row)) {
        ++*tally;
      } else {
        kept[curve].push_back(row);
      }
    }
    for (const std::vector<std::size_t>& curve : kept) {
      for (const std::size_t row : curve) {
        catalogue_.times.push_back(rows.times.numbers[row]);
        catalogue_.values.push_back(rows.values.numbers[row]);
        if (keys_.errors) catalogue_.errors.push_back(rows.errors.numbers[row]);
      }
      catalogue_.offsets.push_back(std::ssize(catalogue_.times));
      if (curve.size() < 4) ++short_curves_;
      const auto is_first_value = [&](std::size_t row) {
        return rows.values.numbers[row] == rows.values.numbers[curve[0]];
      };
      if (curve.size() >= 4 && std::ranges::all_of(curve, is_first_value)) ++flat_curves_;
    }
    for (const Column* column : {&rows.values, &rows.times, &rows.errors}) {
      for (const double found : find_markers(column->numbers)) {
        if (!is_missing(found)) markers_.insert(found);
      }
    }
  }

  void report(const std::string& name) const {
    if (catalogue_.times.empty() || (catalogue_.shape.empty() && short_curves_ > 0)) {
      throw InputError(fmt::format(
          "{} has {} usable rows of {}, and a periodogram needs at least 4; the others are empty, "
          "missing or have no error above 0",
          name, catalogue_.times.size(), rows_));
    }
    const auto tell = [&](std::vector<std::string>& list, std::int64_t count,
                          std::string_view why) {
      if (count > 0)
        list.push_back(fmt::format("{} of {} rows are left out: {}", count, rows_, why));
    };
    tell(catalogue_.notes, empty_, "they are empty, limits, or not finite");
    tell(catalogue_.notes, marked_, "they hold input.missing");
    tell(catalogue_.warnings, unweighted_, "their error is not above 0");
    if (!markers_.empty()) {
      std::set<double> all = markers_;
      all.insert(keys_.missing.begin(), keys_.missing.end());
      catalogue_.warnings.push_back(fmt::format(
          "some rows hold {}, far from all other numbers; if that marks missing rows, set "
          "input.missing = {}",
          fmt::join(markers_, " or "),
          all.size() > 1 ? fmt::format("[{}]", fmt::join(all, ", "))
                         : fmt::to_string(*all.begin())));
    }
    if (flat_curves_ > 0) {
      catalogue_.warnings.push_back(fmt::format(
          "{} curve(s) have the same value in every row, and so no period", flat_curves_));
    }
    if (short_curves_ > 0) {
      catalogue_.warnings.push_back(fmt::format(
          "{} curve(s) have fewer than 4 points, so their power says nothing of a period",
          short_curves_));
    }
  }

 private:
  [[nodiscard]] bool is_missing(double number) const {
    return std::ranges::any_of(keys_.missing,
                               [&](double marker) { return is_same(number, marker); });
  }

  /// The tally that the row counts towards; null for a row that is kept.
  std::int64_t* reason_to_drop(const Rows& rows, std::size_t row) {
    const double time = rows.times.numbers[row];
    const double value = rows.values.numbers[row];
    const double error = keys_.errors ? rows.errors.numbers[row] : 1;
    if (is_missing(time) || is_missing(value) || (keys_.errors && is_missing(error)))
      return &marked_;
    if (!std::isfinite(time) || !std::isfinite(value) || !std::isfinite(error)) return &empty_;
    return error > 0 ? nullptr : &unweighted_;
  }

  const CatalogueKeys& keys_;
  Catalogue& catalogue_;
  std::int64_t rows_ = 0, empty_ = 0, marked_ = 0, unweighted_ = 0, short_curves_ = 0,
               flat_curves_ = 0;
  std::set<double> markers_;
};

}  // namespace

std::set<double> find_markers(std::span<const double> column) {
  constexpr double usual[] = {99,    99.9,   99.99,   99.999, 99.9999, 999,
                              999.9, 999.99, 999.999, 9999,   99999,   999999};
  double low = HUGE_VAL, high = -HUGE_VAL;
  std::set<double> suspects, huge;
  for (const double number : column) {
    if (!std::isfinite(number)) continue;
    const double* match =
        std::ranges::find_if(usual, [&](double one) { return is_same(std::fabs(number), one); });
    if (match != std::end(usual)) {
      suspects.insert(std::copysign(*match, number));
      continue;
    }
    if (std::fabs(number) >= 1e19) {
      // Many different ones are measurements, such as luminosities.
      huge.insert(number);
      if (huge.size() > 3) return {};
      continue;
    }
    low = std::min(low, number);
    high = std::max(high, number);
  }
  suspects.merge(huge);
  std::erase_if(suspects, [&](double suspect) {
    return low > high || (suspect > low - (high - low) && suspect < high + (high - low));
  });
  return suspects;
}

CatalogueKeys CatalogueKeys::read(Config& config) {
  CatalogueKeys keys{read_source(config, "input.times"), read_source(config, "input.values")};
  if (config.has("input.errors")) keys.errors = read_source(config, "input.errors");
  if (config.has("input.id")) keys.id = read_source(config, "input.id", true);
  keys.offsets = config.optional_dataset("input.offsets");
  if (keys.id && keys.offsets)
    config.fail("input.offsets", "stands in place of input.id; give only one of them");
  if (config.has("input.missing")) keys.missing = config.numbers("input.missing");
  return keys;
}

Catalogue read_catalogue(const CatalogueKeys& keys, std::span<const InputFile> files) {
  Catalogue catalogue;
  Sifter sifter(keys, catalogue);
  for (const InputFile& file : files) {
    // A name such as "/LIGHTCURVE/TIME" is a dataset, in a FITS file too.
    const bool has_columns =
        !file.path.empty() && !keys.values.column.name.starts_with('/') && is_table(file.path);
    Rows rows = has_columns ? read_columns(keys, file.path) : read_datasets(keys, file, catalogue);
    sifter.add(rows);
    catalogue.value_name = rows.values.name;
    catalogue.shape = rows.shape;
    if (!file.path.empty()) catalogue.files.push_back(file.path);
    if (files.size() > 1 && !keys.id)
      rows.names.assign(checked_product(rows.shape, "the curves"), file.path.filename().string());
    for (const std::string& name : rows.names) catalogue.names.push_back(valid_utf8(name));
  }
  if (files.size() > 1) catalogue.shape = {std::ssize(catalogue.offsets) - 1};
  sifter.report(files.front().path.empty() ? "the input" : files.front().path.string());
  return catalogue;
}

}  // namespace nufft::series

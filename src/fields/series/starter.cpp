// Proposes a periodogram for a table: its columns by their names or, without names, by their
// numbers.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "fields/series/task.hpp"

namespace nufft::series {
namespace {

using Place = std::optional<std::size_t>;

struct Roles {
  Place times{}, values{}, errors{}, id{};
};

std::string plain_name(const std::string& name) {
  std::string plain;
  for (const unsigned char letter : name.substr(0, name.find_first_of("(["))) {
    if (std::isalnum(letter) != 0) plain += static_cast<char>(std::tolower(letter));
  }
  return plain;
}

/// The column that has the earliest of these names.
Place find_named(const std::vector<Column>& columns, const std::vector<std::string>& names,
                 bool may_be_text = false) {
  for (const std::string& name : names) {
    for (std::size_t place = 0; place < columns.size(); ++place) {
      if (plain_name(columns[place].name) == name && (may_be_text || !columns[place].is_text))
        return place;
    }
  }
  return std::nullopt;
}

/// The first column with such a name as "Vmag" or "BMJD", but not as "e_Vmag".
Place find_ending(const std::vector<Column>& columns, std::initializer_list<const char*> endings) {
  for (const char* ending : endings) {
    for (std::size_t place = 0; place < columns.size(); ++place) {
      const std::string& name = columns[place].name;
      const bool is_error = name.starts_with("e_") || plain_name(name).starts_with("err") ||
                            plain_name(name).starts_with("sig");
      if (!columns[place].is_text && !is_error && plain_name(name).ends_with(ending)) return place;
    }
  }
  return std::nullopt;
}

Roles roles_by_name(const std::vector<Column>& columns) {
  Roles roles{
      .times = find_named(columns,
                          {"t", "time", "times", "bjd", "hjd", "hmjd", "mjd", "jd", "btjd", "bkjd",
                           "obsmjd", "obsjd", "mjdobs", "epoch", "date", "day", "days"}),
      .values = find_named(columns, {"mag", "magnitude", "magpsf", "psfmag", "pdcsapflux", "flux",
                                     "psfflux", "sapflux", "rv", "y", "value", "values", "signal"}),
      .id = find_named(columns,
                       {"id", "oid", "objid", "objectid", "sourceid", "starid", "star", "object",
                        "source", "name"},
                       true)};
  if (!roles.times) roles.times = find_ending(columns, {"jd", "time", "jdtdb", "jdutc"});
  if (!roles.values) roles.values = find_ending(columns, {"mag", "flux"});
  // A stray word in a column is for the run to point out.
  if (!roles.times)
    roles.times = find_named(columns, {"t", "time", "bjd", "hjd", "mjd", "jd"}, true);
  if (!roles.values) roles.values = find_named(columns, {"mag", "magnitude", "flux"}, true);
  if (!roles.values) return roles;
  const std::string own = plain_name(columns[*roles.values].name);
  roles.errors = find_named(
      columns, {own + "err", own + "error", "e" + own, "d" + own, "sigma" + own, own + "unc", "err",
                "error", "errors", "sigma", "sigmapsf", "uncertainty"});
  return roles;
}

/// Without the entries that are empty or marked.
std::vector<double> present(const Column& column) {
  std::vector<double> numbers = column.numbers;
  const std::set<double> markers = find_markers(numbers);
  std::erase_if(numbers, [&](double number) {
    return !std::isfinite(number) || std::ranges::any_of(markers, [&](double marker) {
      return static_cast<float>(number) == static_cast<float>(marker);
    });
  });
  return numbers;
}

double median(std::vector<double> numbers) {
  if (numbers.empty()) return 0;
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

bool mostly_rises(const std::vector<double>& numbers) {
  std::size_t rises = 0, counts_on = 0;
  for (std::size_t row = 1; row < numbers.size(); ++row) {
    rises += numbers[row] > numbers[row - 1] ? 1 : 0;
    counts_on += numbers[row] == numbers[row - 1] + 1 && numbers[0] <= 1 ? 1 : 0;
  }
  return 5 * rises > 4 * numbers.size() && counts_on + 1 < numbers.size();
}

/// Times mostly rise, and values and errors follow them. Of several bands side by side, that with
/// the smallest errors is taken.
Roles roles_by_number(const std::vector<Column>& columns) {
  Roles best;
  double least_error = HUGE_VAL;
  for (const bool must_rise : {true, false}) {
    for (std::size_t place = 0; place + 1 < columns.size(); ++place) {
      if (columns[place].is_text || columns[place + 1].is_text) continue;
      if (must_rise && !mostly_rises(present(columns[place]))) continue;
      const std::vector<double> errors = place + 2 < columns.size() && !columns[place + 2].is_text
                                             ? present(columns[place + 2])
                                             : std::vector<double>{};
      const bool has_errors = !errors.empty() && std::ranges::min(errors) > 0;
      if (best.times && !(must_rise && has_errors && median(errors) < least_error)) continue;
      best = {place, place + 1, has_errors ? Place(place + 2) : std::nullopt};
      if (has_errors) least_error = median(errors);
    }
  }
  return best;
}

/// Even times have their Nyquist limit. Uneven ones resolve far shorter periods than their gaps, so
/// they are searched to 0.05, which in days is beyond most variable stars.
double propose_min_period(std::vector<double> times) {
  std::ranges::sort(times);
  std::vector<double> gaps;
  for (std::size_t row = 1; row < times.size(); ++row) {
    if (times[row] > times[row - 1]) gaps.push_back(times[row] - times[row - 1]);
  }
  if (gaps.empty()) return 0.05;
  const double gap = median(gaps);
  const double span = times.back() - times.front();
  const auto even =
      std::ranges::count_if(gaps, [&](double one) { return std::fabs(one - gap) < 0.01 * gap; });
  if (10 * even > 9 * std::ssize(gaps)) return 2.01 * gap;
  return std::max(std::min(0.05, span / 100), span / 2e5);
}

bool repeats(const std::filesystem::path& file, std::size_t place) {
  const ColumnName name{"input.id", "", static_cast<std::int64_t>(place) + 1, true};
  const std::vector<std::string> labels = read_table(file, {&name, 1}).front().labels;
  const std::size_t distinct = std::set(labels.begin(), labels.end()).size();
  return distinct > 1 && 4 * distinct <= labels.size();
}

void add_columns(StarterText& config, const std::vector<Column>& columns, const Roles& roles) {
  std::set<double> markers;
  for (const auto& [key, place] : {std::pair{"times", roles.times},
                                   {"values", roles.values},
                                   {"errors", roles.errors},
                                   {"id", roles.id}}) {
    if (!place) {
      if (std::string_view(key) == "times" || std::string_view(key) == "values")
        config.line(fmt::format(R"({} = "CHOOSE")", key), "One of the columns above.");
      continue;
    }
    const Column& column = columns[*place];
    const bool has_name = !column.name.empty() && !column.name.starts_with('/') &&
                          std::ranges::count(columns, column.name, &Column::name) == 1;
    config.line(
        fmt::format("{} = {}", key, has_name ? toml_text(column.name) : std::to_string(*place + 1)),
        place == roles.times ? "A column's name, or its number from 1." : "");
    if (place != roles.id) markers.merge(find_markers(column.numbers));
  }
  if (markers.empty()) return;
  config.line(markers.size() == 1 ? fmt::format("missing = {}", *markers.begin())
                                  : fmt::format("missing = [{}]", fmt::join(markers, ", ")),
              "Rows that hold it are left out.");
}

}  // namespace

std::optional<StarterText> starter_config(std::span<const ListedFile> files) {
  const auto has_columns = [](const ListedFile& file) {
    return std::ranges::count_if(file.listing.datasets, [](const io::ListedDataset& listed) {
             return listed.type.ends_with("column");
           }) > 1;
  };
  if (!std::ranges::all_of(files, has_columns)) return std::nullopt;
  const std::filesystem::path& first = files.front().path;
  const std::vector<Column> columns = read_table(first, {});
  Roles roles = roles_by_name(columns);
  // The order of the columns counts only where it agrees with their names, and leaves no choice.
  const Roles ordered = roles_by_number(columns);
  const bool is_plain = columns.size() <= 3 && (!roles.times || roles.times == ordered.times) &&
                        (!roles.values || roles.values == ordered.values);
  if ((!roles.times && !roles.values) || (is_plain && !(roles.times && roles.values)))
    roles = {ordered.times, ordered.values, ordered.errors, roles.id};
  if (!roles.times && !roles.values) return std::nullopt;
  if (roles.id && !repeats(first, *roles.id)) roles.id.reset();

  StarterText config;
  config.line(R"(task = "periodogram")");
  config.input(files, "All curves go to one result.");
  add_columns(config, columns, roles);
  if (const Place band =
          find_named(columns, {"band", "filter", "filtercode", "fid", "passband"}, true);
      band && !roles.id && repeats(first, *band)) {
    config.line("id = " + toml_text(columns[*band].name),
                "Each band is a curve, since their means differ.");
  }
  config.table("periodogram");
  config.line(fmt::format("min_period = {:.3g}",
                          roles.times ? propose_min_period(present(columns[*roles.times])) : 0.05),
              "The shortest to search for, in the unit of the times.");
  config.line("peaks = 3", "The highest of each curve are listed.");
  config.output(first);
  return config;
}

}  // namespace nufft::series

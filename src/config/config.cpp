#include "config/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "config/nearest_key.hpp"
#include "config/paths.hpp"
#include "io/endings.hpp"
#include "nufft/errors.hpp"

namespace nufft {
namespace {

namespace fs = std::filesystem;

DatasetName split_dataset(const std::string& text, const fs::path& folder) {
  std::size_t colon = text.rfind(":/");
  if (colon == std::string::npos) {
    // Files that hold one array.
    if (has_ending(text, {".npy", ".cfl", ".hdr", ".nii", ".nii.gz"}))
      return {beneath(folder, text), ""};
    colon = text.rfind(':');
    if (colon == std::string::npos || !fs::path(text.substr(0, colon)).has_extension()) {
      return {{}, text.starts_with('/') ? text : "/" + text};
    }
  }
  const std::string dataset = text.substr(colon + 1);
  return {beneath(folder, text.substr(0, colon)),
          dataset.starts_with('/') ? dataset : "/" + dataset};
}

}  // namespace

bool Config::has(const std::string& key) const {
  const auto within = entries_.lower_bound(key + ".");
  return entries_.contains(key) ||
         (within != entries_.end() && within->first.starts_with(key + "."));
}

bool Config::is_text(const std::string& key) const {
  const auto found = entries_.find(key);
  return found != entries_.end() && !found->second.is_list &&
         std::holds_alternative<std::string>(found->second.values.front());
}

bool Config::is_list(const std::string& key) const {
  const auto found = entries_.find(key);
  return found != entries_.end() && found->second.is_list;
}

void Config::fail(const std::string& key, std::string_view problem) const {
  const auto found = entries_.lower_bound(key);
  const bool present = found != entries_.end() && has(key);
  throw InputError(fmt::format("{}: {} {}", present ? found->second.origin : name_, key, problem));
}

bool Config::is_known(const std::string& key) const { return std::ranges::count(known_, key) != 0; }

void Config::require_known_keys(Keys known) {
  known_ = std::move(known);
  for (const auto& [key, entry] : entries_) {
    if (is_known(key)) continue;
    const std::string table = key + ".";
    const auto member = std::ranges::find_if(
        known_, [&](std::string_view other) { return other.starts_with(table); });
    if (member != known_.end()) {
      fail(key, fmt::format("must be a table, with keys such as {}", *member));
    }
    throw InputError(
        fmt::format("{}: unknown key {}; the nearest known key is {}{}", entry.origin, key,
                    nearest_key(key, known_),
                    key.ends_with(".task") ? ", which goes at the top, before any table" : ""));
  }
}

void Config::require_all_used(std::string_view task) const {
  for (const auto& [key, entry] : entries_) {
    if (!resolved_.contains(key)) {
      fail(key, fmt::format("is not used by the task \"{}\"; remove it", task));
    }
  }
}

const Config::Entry& Config::read(const std::string& key) {
  if (!is_known(key)) throw std::logic_error(key + " is not among the known keys");
  const auto found = entries_.find(key);
  if (found == entries_.end()) {
    const std::size_t dot = key.find('.');
    fail(key, dot == std::string::npos ? "is missing; add it at the top, before any table"
                                       : fmt::format("is missing; add {} under [{}]",
                                                     key.substr(dot + 1), key.substr(0, dot)));
  }
  resolved_[key] = found->second;
  return found->second;
}

template <typename Value>
const Config::Scalar& Config::read_one(const std::string& key,
                                       const std::optional<Value>& fallback) {
  if (fallback && is_known(key) && !entries_.contains(key)) {
    return (resolved_[key] = Entry{{*fallback}}).values.front();
  }
  const Entry& entry = read(key);
  if (entry.is_list) fail(key, "must be one value, not a list");
  return entry.values.front();
}

const std::vector<Config::Scalar>& Config::read_list(const std::string& key) {
  const Entry& entry = read(key);
  if (entry.values.empty()) fail(key, "is an empty list; give it at least one value");
  return entry.values;
}

std::int64_t Config::as_integer(const std::string& key, const Scalar& value, std::int64_t least,
                                std::int64_t most) const {
  std::optional<std::int64_t> integer;
  if (const auto* exact = std::get_if<std::int64_t>(&value)) integer = *exact;
  if (const auto* number = std::get_if<double>(&value)) {
    // People write large sizes as 1e6.
    if (std::abs(*number) < 0x1p53 && *number == std::floor(*number)) {
      integer = static_cast<std::int64_t>(*number);
    }
  }
  if (!integer) fail(key, fmt::format("must be a whole number, not {}", format_value(value)));
  if (*integer < least) fail(key, fmt::format("must be at least {}, not {}", least, *integer));
  if (*integer > most) fail(key, fmt::format("must be at most {}, not {}", most, *integer));
  return *integer;
}

double Config::as_number(const std::string& key, const Scalar& value) const {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<double>(*integer);
  const auto* number = std::get_if<double>(&value);
  if (number == nullptr || !std::isfinite(*number)) {
    fail(key, fmt::format("must be a finite number{}, not {}",
                          std::holds_alternative<std::string>(value)
                              ? ", written like 0.001 or 1e-3 and without quotes"
                              : "",
                          format_value(value)));
  }
  return *number;
}

const std::string& Config::as_text(const std::string& key, const Scalar& value) const {
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) {
    fail(key, fmt::format("must be a string in quotes, not {}", format_value(value)));
  }
  if (text->empty()) fail(key, "must not be empty");
  if (text->find('\0') != std::string::npos) fail(key, "must not hold a null character");
  return *text;
}

bool Config::read_if_empty_list(const std::string& key) {
  return is_list(key) && entries_.at(key).values.empty() && read(key).values.empty();
}

bool Config::flag(const std::string& key, std::optional<bool> fallback) {
  const Scalar& value = read_one(key, fallback);
  if (!std::holds_alternative<bool>(value)) {
    fail(key, fmt::format("must be true or false, not {}", format_value(value)));
  }
  return std::get<bool>(value);
}

std::int64_t Config::integer(const std::string& key, std::int64_t least, std::int64_t most,
                             std::optional<std::int64_t> fallback) {
  return as_integer(key, read_one(key, fallback), least, most);
}

double Config::number(const std::string& key, std::optional<double> fallback) {
  return as_number(key, read_one(key, fallback));
}

std::string Config::text(const std::string& key, const std::optional<std::string>& fallback) {
  return as_text(key, read_one(key, fallback));
}

fs::path Config::folder_of(const std::string& key) const { return entries_.at(key).folder; }

fs::path Config::path(const std::string& key) {
  const std::string given = text(key);
  fs::path absolute = beneath(folder_of(key), given);
  resolved_[key].values = {absolute.string()};
  return absolute;
}

std::vector<std::int64_t> Config::integers(const std::string& key, std::int64_t least,
                                           std::int64_t most) {
  std::vector<std::int64_t> result;
  if (is_text(key) && !is_list(key))
    fail(key, fmt::format("must be a whole number, or a list such as [64, 64], not {}",
                          format_value(read_list(key).front())));
  for (const Scalar& value : read_list(key)) result.push_back(as_integer(key, value, least, most));
  return result;
}

std::vector<double> Config::numbers(const std::string& key) {
  std::vector<double> result;
  for (const Scalar& value : read_list(key)) result.push_back(as_number(key, value));
  return result;
}

std::vector<std::string> Config::texts(const std::string& key) {
  std::vector<std::string> result;
  for (const Scalar& value : read_list(key)) result.push_back(as_text(key, value));
  return result;
}

std::vector<DatasetName> Config::datasets(const std::string& key) {
  std::vector<DatasetName> names;
  for (const std::string& given : texts(key)) {
    const DatasetName name = split_dataset(given, folder_of(key));
    if (name.file.empty()) {
      reads_input_file_ = true;
      if (!has("input.file")) {
        fail(key, fmt::format("names no file; add input.file, or write \"FILE:{}\"", name.dataset));
      }
    } else {
      files_.insert(name.file);
      resolved_[key].values[names.size()] =
          name.file.string() + (name.dataset.empty() ? "" : ":") + name.dataset;
    }
    names.push_back(name);
  }
  return names;
}

DatasetName Config::dataset(const std::string& key) {
  if (is_list(key)) fail(key, "must be one dataset, not a list");
  return datasets(key).front();
}

std::optional<DatasetName> Config::optional_dataset(const std::string& key) {
  return has(key) ? std::optional(dataset(key)) : std::nullopt;
}

std::size_t Config::index_of(const std::string& key, std::string_view value,
                             const std::vector<std::string_view>& names) const {
  const auto found = std::ranges::find(names, value);
  if (found == names.end()) {
    fail(key, fmt::format("must be one of \"{}\", not \"{}\"", fmt::join(names, "\", \""), value));
  }
  return found - names.begin();
}

std::vector<std::string> Config::differences(const Config& other) const {
  std::vector<std::string> keys;
  for (const auto& [key, entry] : entries_) {
    const auto found = other.entries_.find(key);
    if (found == other.entries_.end() || found->second.values != entry.values) keys.push_back(key);
  }
  for (const auto& [key, entry] : other.entries_) {
    if (!entries_.contains(key)) keys.push_back(key);
  }
  return keys;
}

}  // namespace nufft

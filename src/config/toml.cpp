// The part of Config that knows TOML's syntax.

// The packaged build of toml++ writes 1e-5 with 17 digits. Its headers, with this, write the fewest
// that read back as the same number.
#define TOML_FLOAT_CHARCONV 1

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "config/config.hpp"
#include "core/sizes.hpp"
#include "core/text.hpp"
#include "nufft/errors.hpp"

namespace nufft {
namespace {

namespace fs = std::filesystem;
using Entries = std::map<std::string, Config::Entry>;

constexpr std::size_t most_config_bytes = 1 << 20;
constexpr int most_nesting = 16;

/// The parser recurses once for each part of a dotted key, without a limit of its own.
void require_shallow_keys(std::string_view text, const std::string& name) {
  int line = 1;
  int dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '#') {
      at = std::min(text.find('\n', at), text.size()) - 1;
    } else if (letter == '"' || letter == '\'') {
      const std::string triple(3, letter);
      const std::string quote = text.substr(at, 3) == triple ? triple : std::string(1, letter);
      for (at += quote.size(); at < text.size() && text.substr(at, quote.size()) != quote; ++at) {
        if (text[at] == '\n') ++line;
        if (text[at] == '\\' && letter == '"') ++at;
      }
      at += quote.size() - 1;
      while (quote == triple && at + 1 < text.size() && text[at + 1] == letter) ++at;
    } else if (letter == '\n' || letter == ',' || letter == '=') {
      dots = 0;
      if (letter == '\n') ++line;
    } else if (letter == '.' && ++dots >= most_nesting) {
      throw InputError(
          fmt::format("{}:{}: keys may be nested {} deep at most", name, line, most_nesting));
    }
  }
}

std::optional<Config::Scalar> to_scalar(const toml::node& node) {
  if (const auto* value = node.as_boolean()) return value->get();
  if (const auto* value = node.as_integer()) return value->get();
  if (const auto* value = node.as_floating_point()) return value->get();
  if (const auto* value = node.as_string()) return value->get();
  return std::nullopt;
}

struct Flattener {
  std::string name;
  bool has_lines;
  fs::path folder;
  Entries entries{};

  void add(const std::string& key, const toml::node& node) {
    const std::string origin =
        has_lines ? fmt::format("{}:{}", name, node.source().begin.line) : name;
    if (const auto* table = node.as_table()) {
      for (const auto& [part, child] : *table) {
        add((key.empty() ? "" : key + ".") + std::string(part.str()), child);
      }
      return;
    }
    Config::Entry entry{
        .values = {}, .is_list = node.is_array(), .origin = origin, .folder = folder};
    const auto append = [&](const toml::node& element) {
      const auto scalar = to_scalar(element);
      if (!scalar) {
        throw InputError(fmt::format(
            "{}: {} must be a number, a string, true or false, or a plain list of those", origin,
            key));
      }
      entry.values.push_back(*scalar);
    };
    if (const auto* list = node.as_array()) {
      for (const toml::node& element : *list) append(element);
    } else {
      append(node);
    }
    if (!entries.emplace(key, std::move(entry)).second) {
      throw InputError(fmt::format("{}: {} is given twice", origin, key));
    }
  }
};

std::string line_of(std::string_view text, std::size_t number) {
  for (; number > 1 && text.find('\n') != std::string_view::npos; --number) {
    text.remove_prefix(text.find('\n') + 1);
  }
  std::string line(text.substr(0, std::min<std::size_t>(text.find_first_of("\r\n"), 100)));
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
  return line;
}

[[noreturn]] void report_syntax(const toml::parse_error& error, std::string_view text,
                                const std::string& name) {
  const std::string_view cause = error.description();
  const auto mentions = [&](std::string_view words) { return cause.find(words) != cause.npos; };
  const auto line = error.source().begin.line;
  if (mentions("utf-8") || text.find('\0') != text.npos) {
    throw InputError(fmt::format(
        "{}:{}: this is not UTF-8 text; give the job's TOML config, saved as UTF-8", name, line));
  }
  throw InputError(
      fmt::format("{}:{}: not valid TOML: {}, in: {}{}", name, line, cause, line_of(text, line),
                  mentions("escape") ? " (write a path with / or in 'single quotes')" : ""));
}

/// Calls `use` with the value as toml++ takes it.
template <typename Use>
void visit_value(const Config::Scalar& value, Use use) {
  const auto* text = std::get_if<std::string>(&value);
  std::visit(use, text != nullptr ? valid_utf8(*text) : value);
}

std::string format_node(const toml::node& node) {
  std::ostringstream stream;
  stream << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return stream.str();
}

void insert(toml::table& table, std::string_view key, const Config::Entry& entry) {
  if (const std::size_t dot = key.find('.'); dot != key.npos) {
    toml::node& inner = table.emplace<toml::table>(key.substr(0, dot)).first->second;
    return insert(*inner.as_table(), key.substr(dot + 1), entry);
  }
  toml::array list;
  for (const Config::Scalar& value : entry.values)
    visit_value(value, [&](const auto& typed) { list.push_back(typed); });
  if (entry.is_list) {
    table.insert(key, std::move(list));
  } else {
    table.insert(key, list.front());
  }
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

}  // namespace

Config Config::parse(std::string_view text, const std::string& name, const fs::path& folder) {
  require_shallow_keys(text, name);
  Flattener flattener{name, true, folder};
  try {
    flattener.add("", toml::parse(text));
  } catch (const toml::parse_error& error) {
    report_syntax(error, text, name);
  }
  Config config;
  config.name_ = name;
  config.entries_ = std::move(flattener.entries);
  return config;
}

Config Config::load(const fs::path& file, const std::vector<std::string>& overrides) {
  std::ifstream stream(file, std::ios::binary);
  std::string text(most_config_bytes + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) {
    throw InputError(
        fmt::format("cannot read the config {}: {}", file.string(), std::strerror(errno)));
  }
  text.resize(stream.gcount());
  if (text.size() > most_config_bytes) {
    throw InputError(fmt::format(
        "{} is larger than {}, the limit for a config; give the job's TOML file, not its data",
        file.string(), format_bytes(most_config_bytes)));
  }
  Config config = parse(text, file.string(), fs::absolute(file).parent_path());
  for (const std::string& assignment : overrides) config.apply_override(assignment);
  return config;
}

void Config::apply_override(const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string key(trimmed(std::string_view(assignment).substr(0, equals)));
  if (equals == std::string::npos || key.empty()) {
    throw InputError(fmt::format("--set {}: write it as table.key=value", assignment));
  }
  const std::string value(trimmed(std::string_view(assignment).substr(equals + 1)));
  Flattener flattener{"--set", false, fs::current_path()};
  const std::string line = "value = " + value;
  require_shallow_keys(line, "--set");
  toml::table parsed;
  try {
    parsed = toml::parse(line);
  } catch (const toml::parse_error&) {
    parsed.clear();
  }
  const toml::node* node = parsed.size() == 1 ? parsed.get("value") : nullptr;
  if (node != nullptr && (to_scalar(*node) || node->is_array() || node->is_table())) {
    flattener.add(key, *node);
  } else {
    flattener.add(key, toml::value<std::string>(value));
  }
  for (auto& [name, entry] : flattener.entries) entries_[name] = std::move(entry);
}

std::string Config::resolved(const std::map<std::string, Entry>& replacements) const {
  toml::table root;
  for (const auto& [key, entry] : replacements) insert(root, key, entry);
  for (const auto& [key, entry] : resolved_) {
    if (!replacements.contains(key)) insert(root, key, entry);
  }
  return format_node(root) + "\n";
}

std::string format_value(const Config::Scalar& value) {
  std::string text;
  visit_value(value, [&](const auto& typed) { text = format_node(toml::value(typed)); });
  return text;
}

}  // namespace nufft

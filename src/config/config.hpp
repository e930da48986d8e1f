#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace nufft {

/// What a key such as `input.points` holds: "/coords", "traj.h5:/coords" or "traj.npy".
struct DatasetName {
  std::filesystem::path file;  ///< Absolute; empty for the job's `input.file`.
  std::string dataset;         ///< Empty for a .npy file.
  bool operator==(const DatasetName&) const = default;
};

using Keys = std::vector<std::string_view>;

/// The keys of a config file, by their dotted names: "transform.modes", "image.x.start".
///
/// Each getter checks the type, and throws an InputError that names the file, line and key. One
/// without a fallback requires the key. What was read, fallbacks included, makes up `resolved`;
/// what was not is refused by `require_all_used`. Only known keys may be read.
class Config {
 public:
  using Scalar = std::variant<bool, std::int64_t, double, std::string>;
  struct Entry {
    std::vector<Scalar> values;
    bool is_list = false;
    std::string origin{};            ///< Such as "config.toml:12", or "--set".
    std::filesystem::path folder{};  ///< What its paths are relative to.
  };

  /// Each override is "table.key=value".
  static Config load(const std::filesystem::path& file, const std::vector<std::string>& overrides);
  /// For a config in memory. `name` stands for it in messages.
  static Config parse(std::string_view text, const std::string& name,
                      const std::filesystem::path& folder);

  /// Refuses any other key, and names the nearest of these.
  void require_known_keys(Keys known);

  /// Whether the key, or for a table any key within it, is there. This does not count as reading.
  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] bool is_text(const std::string& key) const;
  [[nodiscard]] bool is_list(const std::string& key) const;

  /// Whether the key is [], which then counts as read.
  bool read_if_empty_list(const std::string& key);
  bool flag(const std::string& key, std::optional<bool> fallback = {});
  /// Within [least, most].
  std::int64_t integer(const std::string& key, std::int64_t least, std::int64_t most,
                       std::optional<std::int64_t> fallback = {});
  /// Finite. An integer is a number too.
  double number(const std::string& key, std::optional<double> fallback = {});
  std::string text(const std::string& key, const std::optional<std::string>& fallback = {});
  std::filesystem::path path(const std::string& key);
  DatasetName dataset(const std::string& key);
  std::optional<DatasetName> optional_dataset(const std::string& key);

  /// A list that is not empty. One value alone reads as a list of one.
  std::vector<std::int64_t> integers(const std::string& key, std::int64_t least, std::int64_t most);
  std::vector<double> numbers(const std::string& key);
  std::vector<std::string> texts(const std::string& key);
  std::vector<DatasetName> datasets(const std::string& key);

  /// The value that goes with the key's text. The first is the default.
  template <typename Value>
  Value choice(const std::string& key,
               std::initializer_list<std::pair<std::string_view, Value>> choices) {
    std::vector<std::string_view> names;
    for (const auto& named : choices) names.push_back(named.first);
    const std::string chosen = text(key, std::string(names.front()));
    return choices.begin()[index_of(key, chosen, names)].second;
  }
  /// The place of `value` among `names`; or else fails, and lists them.
  [[nodiscard]] std::size_t index_of(const std::string& key, std::string_view value,
                                     const std::vector<std::string_view>& names) const;

  /// Throws an InputError such as "config.toml:7: transform.sign " followed by `problem`.
  [[noreturn]] void fail(const std::string& key, std::string_view problem) const;
  /// Refuses a key that nothing has read.
  void require_all_used(std::string_view task) const;

  [[nodiscard]] const std::string& name() const { return name_; }
  /// What paths in this key are relative to.
  [[nodiscard]] std::filesystem::path folder_of(const std::string& key) const;
  /// The files that the datasets read so far name for themselves.
  [[nodiscard]] const std::set<std::filesystem::path>& dataset_files() const { return files_; }
  /// Whether any of them is in `input.file` instead.
  [[nodiscard]] bool reads_input_file() const { return reads_input_file_; }
  /// For a task that reads `input.file` as a whole, and so needs that key.
  void use_input_file() {
    texts("input.file");
    reads_input_file_ = true;
  }
  /// The keys read so far as TOML in UTF-8, with absolute paths, and `replacements` in place of
  /// theirs.
  [[nodiscard]] std::string resolved(const std::map<std::string, Entry>& replacements = {}) const;
  /// The keys whose values differ between this config's text and the other's.
  [[nodiscard]] std::vector<std::string> differences(const Config& other) const;

 private:
  void apply_override(const std::string& assignment);
  [[nodiscard]] bool is_known(const std::string& key) const;
  const Entry& read(const std::string& key);
  template <typename Value>
  const Scalar& read_one(const std::string& key, const std::optional<Value>& fallback);
  const std::vector<Scalar>& read_list(const std::string& key);
  [[nodiscard]] std::int64_t as_integer(const std::string& key, const Scalar& value,
                                        std::int64_t least, std::int64_t most) const;
  [[nodiscard]] double as_number(const std::string& key, const Scalar& value) const;
  [[nodiscard]] const std::string& as_text(const std::string& key, const Scalar& value) const;

  std::string name_;
  Keys known_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, Entry> resolved_;
  std::set<std::filesystem::path> files_;
  bool reads_input_file_ = false;
};

/// A value as TOML writes it.
std::string format_value(const Config::Scalar& value);

}  // namespace nufft

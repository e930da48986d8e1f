// The configs that `nufft init` proposes.

#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/files.hpp"

namespace nufft {

struct ListedFile {
  std::filesystem::path path;  ///< Absolute.
  io::FileListing listing;
};

/// The text of a config, built a line at a time.
class StarterText {
 public:
  /// `code` is TOML, or empty for a comment alone. Comments stand in a column.
  void line(std::string_view code, std::string_view comment = "");
  /// Begins a table, such as "input".
  void table(std::string_view name, std::string_view comment = "");
  /// Begins [input] with its file.
  void input(const std::filesystem::path& file);
  /// The same for files that `input.join` makes one data set, with a comment that says to what end.
  void input(std::span<const ListedFile> files, std::string_view purpose);
  /// Begins [output] with a result and a preview that are named after the input.
  void output(const std::filesystem::path& input, std::string_view ending = ".h5");
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

/// A config for the files, of which there is at least one; nothing where they are not a field's.
using Starter = std::optional<StarterText> (*)(std::span<const ListedFile> files);

/// As a TOML string.
std::string toml_text(const std::string& text);
/// One name, or a list of them. A .npy file has no names, and "/" stands for all of it.
std::string toml_datasets(const std::vector<std::string>& names);

}  // namespace nufft

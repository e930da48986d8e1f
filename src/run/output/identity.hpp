#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace nufft::run {

/// What a result, finished or not, was computed from.
struct Identity {
  std::string config;  ///< Resolved, as TOML.
  std::string inputs;  ///< A line per file: its bytes, when it was changed, and its path.
  void members(auto& visit) { visit(config, inputs); }
};

/// Whether stored text still reads as `Identity::config`.
bool is_config(const std::string& text);

/// `Identity::inputs` for these files as they are now.
std::string stamp_files(std::vector<std::filesystem::path> files);

/// Such as "the config has changed (transform.tolerance)"; nothing where the two give one result.
std::optional<std::string> config_change(const std::string& before, const std::string& now);
/// The same for the files that `inputs` lists.
std::optional<std::string> input_change(const std::string& inputs);

/// Throws the InputError that refuses to resume `what`, if there is a change.
void require_unchanged(const std::optional<std::string>& change, const std::string& what);

}  // namespace nufft::run

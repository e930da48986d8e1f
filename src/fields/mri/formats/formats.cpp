#include "fields/mri/formats/formats.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "io/views.hpp"
#include "nufft/errors.hpp"

namespace nufft::mri {

namespace fs = std::filesystem;

io::DatasetPath image_view(const io::DatasetPath& path, int dimensions) {
  if (!io::path_components(path.dataset).empty() || dimensions == 0) return path;
  return {path.file, fmt::format("/{}D images", dimensions)};
}

io::ArrayPointer present(const io::ArrayPointer& stored, const io::DatasetPath& path) {
  if (io::path_components(path.dataset).empty()) return io::squeezed(stored);
  for (int dimensions = 1; dimensions <= max_dimensions; ++dimensions) {
    if (path != image_view({path.file, ""}, dimensions)) continue;
    std::vector<io::Axes> axes;
    for (int axis = 0; axis < stored->rank() - dimensions; ++axis) {
      if (stored->shape()[axis] != 1) axes.push_back({axis});
    }
    for (int axis = 0; axis < dimensions; ++axis) axes.push_back({stored->rank() - 1 - axis});
    return io::rearranged(stored, axes);
  }
  throw InputError(fmt::format("{} holds one array and no dataset {}; name the file alone",
                               path.file.string(), path.dataset));
}

fs::path details_file(const fs::path& file) { return fs::path(file) += ".h5"; }

void save_details(const run::TaskInfo& info, const run::Conversion& conversion) {
  if (info.extras.empty()) return;
  std::error_code no_links;
  fs::create_hard_link(conversion.result.file, details_file(conversion.file), no_links);
  if (no_links) fs::copy_file(conversion.result.file, details_file(conversion.file));
}

std::string identity_text(const run::Identity& identity) {
  return nlohmann::json{{"nufft_config", identity.config}, {"nufft_inputs", identity.inputs}}.dump(
      0, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::optional<run::Identity> parse_identity(const std::string& text) {
  try {
    const auto stored = nlohmann::json::parse(text);
    return run::Identity{stored.at("nufft_config"), stored.at("nufft_inputs")};
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace nufft::mri

#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "check/self_test.hpp"
#include "config/starter.hpp"
#include "io/formats.hpp"
#include "run/task.hpp"

namespace nufft {

/// A simulated data set for `nufft example NAME DIR`, whose config is data/NAME.toml.
struct Example {
  std::string name;
  std::string data_file;  ///< The name that the config gives as `input.file`.
  void (*write_data)(const std::filesystem::path& file);
};

/// All that one folder of src/fields adds to the program.
struct Field {
  std::vector<run::TaskKind> tasks{};
  std::vector<const io::Format*> formats{};  ///< Of input files.
  std::vector<Starter> starters{};  ///< For `nufft init`, which takes the first that applies.
  std::vector<Example> examples{};
  /// Seeded problems for `nufft check --self-test`, which use each of its operators.
  std::vector<check::SelfTest> self_tests{};
  /// Formats with a `write`, each for the tasks of a name, which may be another field's.
  std::vector<std::pair<std::string_view, const run::ResultFormat*>> result_formats{};
};

/// The sum of the fields that are listed in field.cpp. The first call hands their formats to io.
const Field& all_fields();

}  // namespace nufft

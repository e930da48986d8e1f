#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "nufft/options.hpp"
#include "run/task.hpp"

namespace nufft::run {

/// One data set of a job, and where its result goes. A batch of files has one for each file.
struct Subjob {
  std::vector<InputFile> inputs;  ///< Several only with `input.join`.
  std::filesystem::path output;
  std::filesystem::path preview;         ///< Empty for none.
  const ResultFormat* format = nullptr;  ///< Of the output; null for HDF5.

  /// The other files that its format may write.
  [[nodiscard]] std::vector<std::filesystem::path> companions() const;
};

/// A config that has been checked, with its globs expanded. No dataset has been opened yet.
struct Job {
  Config config;
  std::string task_name{};
  TaskOpener open{};
  std::vector<Subjob> subjobs{};
  bool is_batch = false;  ///< `input.file` is a glob or a list, and is not joined.

  Compute compute{};           ///< `device` is the first of `devices`.
  std::vector<int> devices{};  ///< Empty where the config lists none.

  std::filesystem::path output_pattern{};  ///< With its placeholders still in it.
  std::string dataset{};
  bool root_sum_of_squares = false;

  /// The config that runs this subjob alone, as TOML.
  [[nodiscard]] std::string config_text(const Subjob& subjob) const;
  /// The files that the config names as this subjob's inputs.
  [[nodiscard]] std::vector<std::filesystem::path> named_inputs(const Subjob& subjob) const;
};

/// Throws an InputError for any key that is wrong or unused, and for two inputs with one output.
Job read_job(Config config, std::span<const TaskKind> tasks);

}  // namespace nufft::run

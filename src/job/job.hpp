#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "job/config.hpp"
#include "job/task.hpp"
#include "nufft/options.hpp"

namespace nufft::job {

/// One data set of a job, and where its result goes.
struct Unit {
  std::vector<InputFile> inputs;  ///< Several only with `input.join`.
  std::filesystem::path output;
  std::filesystem::path preview;  ///< Empty for none.
};

/// A config that has been checked, with its globs expanded. No dataset has been opened yet.
struct Job {
  Config config;
  std::string task_name{};
  TaskOpener open{};
  std::vector<Unit> units{};
  bool is_batch = false;  ///< `input.file` is a glob or a list, and is not joined.

  Compute compute{};           ///< `device` is the first of `devices`.
  std::vector<int> devices{};  ///< Empty where the config lists none.

  std::filesystem::path output_pattern{};  ///< With its placeholders still in it.
  std::string dataset{};
  bool root_sum_of_squares = false;

  /// The config that runs this unit alone, as TOML.
  [[nodiscard]] std::string config_text(const Unit& unit) const;
  /// The files that the config names as this unit's inputs.
  [[nodiscard]] std::vector<std::filesystem::path> named_inputs(const Unit& unit) const;
};

/// The keys of [compute]. `device` is the first that is listed.
Compute read_compute(Config& config);

/// Throws an InputError for any key that is wrong or unused, and for two inputs with one output.
Job read_job(Config config);

}  // namespace nufft::job

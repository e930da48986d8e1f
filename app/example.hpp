#pragma once

#include <filesystem>
#include <string>

namespace nufft::app {

/// A simulated data set for `nufft example NAME DIR`, whose config is data/NAME.toml.
struct Example {
  std::string name;
  std::string data_file;  ///< The name that the config gives as `input.file`.
  void (*write_data)(const std::filesystem::path& file);
};

/// Each example's file adds it to the command with one constant of this type.
struct ExampleRegistration {
  explicit ExampleRegistration(Example example);
};

}  // namespace nufft::app

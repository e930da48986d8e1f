// nufft info [FILE]

#include <fmt/format.h>

#include <algorithm>

#include "backend/device.hpp"
#include "command.hpp"
#include "core/build_info.hpp"
#include "io/formats.hpp"
#include "io/hdf5.hpp"
#include "listing.hpp"
#include "nufft/errors.hpp"
#include "run/scheduling/ranks.hpp"

namespace nufft::app {
namespace {

std::string one_line(std::string_view text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

/// Letters, not bytes: UTF-8 goes on with bytes 10xxxxxx.
std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0U) != 0x80U; });
}

std::string name_of(const std::filesystem::path& file, const io::ListedDataset& listed) {
  return one_line(listed.dataset.empty() ? file.filename().string() : listed.dataset);
}

std::string shape_of(const io::ListedDataset& listed) {
  return listed.shape ? format_shape(*listed.shape) : "?";
}

/// A message about a dataset, without the name that it starts with.
std::string remark(std::string_view message, const io::DatasetPath& path) {
  if (const std::string name = io::to_string(path); message.starts_with(name)) {
    message.remove_prefix(std::min(message.find_first_not_of(": ", name.size()), message.size()));
  }
  return "      " + one_line(message);
}

void print_gpus() {
  const GpuSurvey& survey = survey_gpus();
  if (built_with_cuda) {
    const auto or_none = [](const std::string& version) {
      return version.empty() ? "none" : version;
    };
    print_row("CUDA",
              fmt::format("runtime {}, driver {}, cuFFT {}", or_none(survey.runtime_version),
                          or_none(survey.driver_version), or_none(survey.cufft_version)));
  }
  for (std::size_t index = 0; index < survey.gpus.size(); ++index) {
    const GpuInfo& gpu = survey.gpus[index];
    print_row(fmt::format("GPU {}", index),
              fmt::format("{}, compute capability {}.{}, {}", gpu.name, gpu.compute_capability / 10,
                          gpu.compute_capability % 10,
                          format_bytes(static_cast<double>(gpu.memory_bytes))));
    if (!survey.obstacle.empty()) continue;
    const auto failure = [&]() -> std::string {
      try {
        return gpu_obstacle(static_cast<int>(index));
      } catch (const DeviceError& busy) {
        return busy.what();
      }
    }();
    if (!failure.empty()) print_row("", "not usable: " + failure);
  }
  if (!survey.obstacle.empty()) print_row("GPU", "none is usable: " + survey.obstacle);
}

void print_system() {
  const auto host = open_device({.backend = Backend::cpu});
  print_row("nufft", version_text);
  print_row("CPU", fmt::format("{}, {} free", host->name(),
                               format_bytes(static_cast<double>(host->free_bytes()))));
  print_gpus();
  print_row("libraries", fmt::format("{}, HDF5 {}.{}.{}", cpu::library_versions(), H5_VERS_MAJOR,
                                     H5_VERS_MINOR, H5_VERS_RELEASE));
  for (const io::Format* format : io::all_formats()) {
    print_row("format",
              format->missing_library.empty()
                  ? std::string(format->name)
                  : fmt::format("not {}: built without {}", format->name, format->missing_library));
  }
  print_row("MPI", run::built_with_mpi ? "yes" : "no");
}

ExitStatus show_info(const Arguments& arguments) {
  if (!arguments.has("FILE")) {
    print_system();
    return ExitStatus::done;
  }
  const std::filesystem::path file = arguments.text("FILE");
  fmt::print("{}\n", fmt::join(listing_lines(file, io::list_file(file)), "\n"));
  return ExitStatus::done;
}

Command make_info() {
  return {.name = "info",
          .summary = "Show the version and the GPUs, or what a data file holds",
          .parameters = {{.name = "FILE", .help = "A data file"}},
          .examples = {"nufft info", "nufft info scan.mat"},
          .run = show_info};
}

const CommandRegistration info_command(make_info);

}  // namespace

std::vector<std::string> listing_lines(const std::filesystem::path& file,
                                       const io::FileListing& listing) {
  const bool reversed = listing.format.starts_with("MATLAB") || listing.format == "Octave";
  const std::size_t count = listing.datasets.size();
  std::vector lines{fmt::format("{}: {}, {} dataset{}{}", one_line(file.string()), listing.format,
                                count, count == 1 ? "" : "s",
                                reversed ? "; the axes are in reverse of the writer's order" : "")};
  std::size_t name_width = 0;
  std::size_t shape_width = 0;
  for (const io::ListedDataset& listed : listing.datasets) {
    name_width = std::max(name_width, width_of(name_of(file, listed)));
    shape_width = std::max(shape_width, shape_of(listed).size());
  }
  for (const io::ListedDataset& listed : listing.datasets) {
    const std::string name = name_of(file, listed);
    lines.push_back(fmt::format("  {}{}  {:<{}}  {}{}", name,
                                std::string(name_width - width_of(name), ' '), shape_of(listed),
                                shape_width, one_line(listed.type),
                                listed.storage.empty() ? "" : "; " + one_line(listed.storage)));
    const io::DatasetPath path{file, listed.dataset};
    // The type says enough of text and the like.
    if (!listed.problem.empty() &&
        (listed.type.empty() || !listed.problem.ends_with(listed.type))) {
      lines.push_back(remark(listed.problem, path));
    }
    for (const std::string& note : listed.notes) lines.push_back(remark(note, path));
  }
  return lines;
}

}  // namespace nufft::app

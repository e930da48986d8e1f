// Proposes a config for a file of visibilities, with an image that suits its baselines.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "fields/radio/tasks.hpp"
#include "fields/radio/visibilities.hpp"
#include "io/fits_file.hpp"

namespace nufft::radio {
namespace {

/// The first dataset whose own name is one of these.
std::optional<std::string> find_dataset(const io::FileListing& listing,
                                        std::initializer_list<std::string_view> names) {
  for (const io::ListedDataset& listed : listing.datasets) {
    std::string name = std::filesystem::path(listed.dataset).filename();
    std::ranges::transform(name, name.begin(), [](unsigned char one) { return std::tolower(one); });
    if (listed.problem.empty() && std::ranges::count(names, name) > 0) return listed.dataset;
  }
  return std::nullopt;
}

/// Null where the names do not look like an observation's.
std::unique_ptr<Observation> propose_arrays(const ListedFile& file, StarterText& config) {
  const auto uvw = find_dataset(file.listing, {"uvw"});
  const auto hertz = find_dataset(file.listing, {"freq", "freqs", "frequency", "frequencies"});
  const auto values =
      find_dataset(file.listing, {"vis", "data", "values", "visibilities", "result"});
  const auto weights = find_dataset(file.listing, {"weight", "weights", "wgt"});
  if (!uvw || !hertz || !values) return nullptr;
  config.line("uvw = " + toml_text(*uvw), "[rows, 3], in metres.");
  config.line("frequencies = " + toml_text(*hertz), "In hertz.");
  config.line("values = " + toml_text(*values), "[rows, channels]");
  if (weights) config.line("weights = " + toml_text(*weights), "Optional.");
  config.line("# phase_centre = [0.0, 0.0]", "Right ascension and declination, in degrees.");
  const auto open = [&](const std::string& name) { return io::open_array({file.path, name}); };
  return open_arrays({open(*uvw), open(*hertz), open(*values), weights ? open(*weights) : nullptr});
}

/// Stokes I, or the one parallel hand of a file that has no more.
std::unique_ptr<Observation> open_any_hand(const std::filesystem::path& file, std::string& stokes) {
  std::exception_ptr first_failure;
  for (const char* name : {"I", "RR", "LL", "XX", "YY"}) {
    try {
      return open_telescope_file(file, {.stokes = stokes = name, .is_a_look = true});
    } catch (const InputError&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

/// Rounded down to 1, 1.5, 2, 3 or 5 times a power of ten of its unit.
std::string round_angle(double radians, double& rounded) {
  const std::string text = format_angle(radians);
  std::size_t digits = 0;
  const double size = std::stod(text, &digits);
  const double power = std::pow(10.0, std::floor(std::log10(size)));
  double round = power;
  for (const double factor : {1.5, 2.0, 3.0, 5.0}) {
    if (factor * power <= size) round = factor * power;
  }
  rounded = radians * round / size;
  return fmt::format("{:g}{}", round, text.substr(digits));
}

/// Four pixels go to the finest fringe, and the image spans twice the widest.
void propose_image(const Observation& observation, StarterText& config) {
  double shortest = HUGE_VAL;
  const Survey found = survey(observation, [&](const double* uvw, double hertz, double) {
    const double squared = (uvw[0] * uvw[0] + uvw[1] * uvw[1]) * hertz * hertz;
    if (squared > 0) shortest = std::min(shortest, squared);
  });
  shortest = std::sqrt(shortest) / light_speed;
  const double longest = std::max(found.reach.in_plane, 1.0);
  double pixel = 0;
  const std::string angle = round_angle(0.25 / longest, pixel);
  const double wanted = std::min(std::clamp(2 / (shortest * pixel), 512.0, 4096.0), 1.5 / pixel);
  const auto size = std::bit_floor(static_cast<std::uint64_t>(wanted));
  config.table("image", fmt::format("The baselines are {:.4g} to {:.4g} wavelengths long.",
                                    shortest, longest));
  config.line(fmt::format("size = [{0}, {0}]", size),
              fmt::format("[ny, nx]: {} across.", format_angle(static_cast<double>(size) * pixel)));
  config.line("pixel = " + toml_text(angle),
              fmt::format("The finest fringes are {} apart.", format_angle(1 / longest)));
}

}  // namespace

std::optional<StarterText> starter_config(std::span<const ListedFile> files) {
  if (files.size() > 1) return std::nullopt;
  const ListedFile& file = files.front();
  StarterText config;
  config.line(R"(task = "clean")", R"(Or "dirty-image".)");
  config.input(file.path);
  std::string stokes = "I";
  const bool is_arrays = !is_telescope_file(file.path);
  const auto observation =
      is_arrays ? propose_arrays(file, config) : open_any_hand(file.path, stokes);
  if (!observation) return std::nullopt;
  if (const std::vector<Target>& targets = observation->info().all_targets; targets.size() > 1) {
    config.line(fmt::format("field = {}", targets.front().number), "Choose one:");
    for (const Target& target : targets) config.line("", describe(target));
  }
  if (const auto& target = observation->info().target; target && !target->obstacle.empty()) {
    config.table("image", "To settle: the file " + target->obstacle);
    config.line("size = [512, 512]");
    config.line(R"(pixel = "CHOOSE")");
  } else {
    propose_image(*observation, config);
  }
  config.table("radio");
  config.line(R"(weighting = "natural")", R"(Or "uniform", or "briggs" with robust = 0.)");
  if (!is_arrays) config.line("stokes = " + toml_text(stokes));
  config.output(file.path, io::built_with_fits ? ".fits" : ".h5");
  return config;
}

}  // namespace nufft::radio

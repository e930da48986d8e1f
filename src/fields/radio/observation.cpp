#include "fields/radio/observation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fields/radio/formats/readers.hpp"
#include "io/fits_file.hpp"
#include "nufft/errors.hpp"

namespace nufft::radio {

std::int64_t ObservationInfo::channels() const {
  std::int64_t most = 0;
  for (const auto& window : windows) most = std::max<std::int64_t>(most, std::ssize(window));
  return most;
}

std::vector<double> ObservationInfo::frequencies() const {
  const std::int64_t widest = channels();
  std::vector<double> all;
  for (const auto& window : windows) {
    all.insert(all.end(), window.begin(), window.end());
    all.insert(all.end(), widest - window.size(), window.empty() ? 0 : window.back());
  }
  return all;
}

void Observation::for_each_block(Range rows, Range channels, bool with_values,
                                 const std::function<void(const RowBlock&)>& use) const {
  // A reader may have to take in all channels of a row.
  const std::int64_t step = std::max<std::int64_t>((1 << 17) / (info_.channels() + 1), 1);
  RowBlock block;
  block.channels = channels;
  for (std::int64_t first = rows.first; first < rows.end(); first += step) {
    block.rows = {first, std::min(step, rows.end() - first)};
    block.uvw.assign(3 * block.rows.count, 0);
    block.windows.assign(block.rows.count, 0);
    block.weights.assign(block.rows.count * channels.count, 0);
    block.values.assign(with_values ? block.weights.size() : 0, 0);
    read(block);
    screen(block);
    use(block);
  }
}

void Observation::screen(RowBlock& block) const {
  const auto refuse = [&](std::string_view what, std::int64_t row, std::int64_t channel) {
    throw InputError(fmt::format(
        "{}: the {} of row {}, channel {} is not finite, and the sample is not flagged; flag it, "
        "or give it the weight 0",
        info_.name, what, block.rows.first + row, block.channels.first + channel));
  };
  for (std::int64_t row = 0, index = 0; row < block.rows.count; ++row) {
    const auto uvw = std::span(block.uvw).subspan(3 * row, 3);
    const bool is_placed = std::ranges::all_of(uvw, [](double one) { return std::isfinite(one); });
    for (std::int64_t channel = 0; channel < block.channels.count; ++channel, ++index) {
      double& weight = block.weights[index];
      if (weight <= 0 || block.windows[row] == RowBlock::other_field) {
        weight = 0;
        if (!block.values.empty()) block.values[index] = 0;
        continue;
      }
      if (!std::isfinite(weight)) refuse("weight", row, channel);
      if (!is_placed) refuse("uvw", row, channel);
      if (block.values.empty()) continue;
      const std::complex<double> value = block.values[index];
      if (!std::isfinite(value.real()) || !std::isfinite(value.imag()))
        refuse("value", row, channel);
    }
    if (!is_placed) block.windows[row] = RowBlock::other_field;
    if (block.windows[row] == RowBlock::other_field) std::ranges::fill(uvw, 0);
  }
}

std::string describe(const Target& target) {
  return fmt::format("{} \"{}\" at {:.4f}, {:+.4f}", target.number, target.name,
                     target.centre.right_ascension, target.centre.declination);
}

void Observation::choose_target(std::vector<Target> targets, const ObservationRequest& request) {
  if (targets.empty()) throw InputError(fmt::format("{} has no rows", info_.name));
  std::vector<std::string> listed;
  std::vector<Target> matches;
  for (Target& target : targets) {
    double& degrees = target.centre.right_ascension;
    degrees -= 360 * std::floor(degrees / 360);
    listed.push_back(describe(target));
    if (!request.field || *request.field == std::to_string(target.number))
      matches.push_back(target);
  }
  if (matches.empty()) {
    std::ranges::copy_if(targets, std::back_inserter(matches),
                         [&](const Target& target) { return request.field == target.name; });
  }
  if (matches.empty()) {
    throw InputError(fmt::format("{} has no field \"{}\"; set input.field to one of {}", info_.name,
                                 request.field.value_or(""), fmt::join(listed, "; ")));
  }
  if (matches.size() > 1 && !request.is_a_look) {
    throw InputError(
        fmt::format("{} has {} fields; choose one by its number or name with input.field: {}",
                    info_.name, targets.size(), fmt::join(listed, "; ")));
  }
  const Target& chosen = matches.front();
  if (!chosen.obstacle.empty() && !request.is_a_look)
    throw InputError(fmt::format("{} {}", info_.name, chosen.obstacle));
  if (chosen.obstacle.empty() &&
      !(std::isfinite(chosen.centre.right_ascension) && std::fabs(chosen.centre.declination) <= 90))
    throw InputError(
        fmt::format("{} has no usable phase centre: {}", info_.name, describe(chosen)));
  info_.target = chosen;
  info_.all_targets = std::move(targets);
}

bool is_telescope_file(const std::filesystem::path& file) {
  const io::Format& format = io::format_of(file);
  if (&format == &io::fits_format) return io::FitsFile(file).kind() == io::FitsFile::Kind::groups;
  return &format == &measurement_set_format || (&format == &io::hdf5_format && is_uvh5(file));
}

std::unique_ptr<Observation> open_telescope_file(const std::filesystem::path& file,
                                                 const ObservationRequest& request) {
  if (!is_telescope_file(file)) {
    throw InputError(fmt::format(
        "{} is not UVFITS, UVH5 or a Measurement Set; name its datasets with input.uvw, "
        "input.frequencies and input.values",
        file.string()));
  }
  const io::Format& format = io::format_of(file);
  if (&format == &measurement_set_format) return open_measurement_set(file, request);
  if (request.column) {
    throw InputError(
        fmt::format("input.column is for a Measurement Set, and {} is none", file.string()));
  }
  return &format == &io::fits_format ? open_uvfits(file, request) : open_uvh5(file, request);
}

}  // namespace nufft::radio

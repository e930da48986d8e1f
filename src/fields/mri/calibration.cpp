#include "fields/mri/calibration.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include "fields/mri/library/espirit.hpp"
#include "io/hdf5_writer.hpp"
#include "io/posix_file.hpp"
#include "io/views.hpp"

namespace nufft::mri {
namespace {

constexpr const char* coarse_name = "/calibration";

}  // namespace

Calibration::Calibration(io::Inputs inputs, Options options, Sharing sharing,
                         std::optional<CoilMixing> mixing, bool is_saved)
    : inputs_(std::move(inputs)),
      options_(std::move(options)),
      sharing_(std::move(sharing)),
      mixing_(std::move(mixing)),
      is_saved_(is_saved),
      sets_(sharing_.count()) {}

std::int64_t Calibration::numbers_per_set() const {
  return (coils_of(inputs_) + 1) * checked_product(coarse_grid(options_.modes), "the coil maps");
}

void Calibration::describe(run::TaskInfo& info) const {
  if (is_saved_) info.extras.push_back({coarse_name, {sharing_.count(), numbers_per_set(), 2}});
  info.notes.push_back(fmt::format(
      "{} set{} of coil maps estimated from the centre of k-space (ESPIRiT){}", sharing_.count(),
      sharing_.count() == 1 ? "" : "s", is_saved_ ? ", and saved as /coil_maps" : ""));
}

double Calibration::host_bytes() const {
  return calibration_bytes(options_, coils_of(inputs_), inputs_.point_count() * inputs_.sets()) +
         8 * static_cast<double>(sharing_.count() * numbers_per_set());
}

std::shared_ptr<const CoarseMaps> Calibration::maps(Device& device, std::int64_t set,
                                                    const run::Range& items,
                                                    run::Outcome& outcome) const {
  const Indices images = sharing_.items_of(set);
  Set& own = sets_[set];
  const std::scoped_lock lock(own.mutex);
  try {
    if (!own.maps) {
      Centre centre = calibration_centre(options_, coils_of(inputs_));
      gather(centre, sample_sources(inputs_, images), options_);
      own.maps = std::make_shared<CoarseMaps>(estimate_coarse_maps(device, centre, options_.modes));
    }
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}{}: {}", sets_.size() > 1 ? fmt::format("image {} of ", images.front()) : "",
                    inputs_.values->name(), error.what()));
  }
  if (is_saved_ && images.front() >= items.first) {
    const auto* parts = reinterpret_cast<const float*>(own.maps->numbers.data());
    outcome.extras.push_back(
        {coarse_name, 2 * set * numbers_per_set(), {parts, parts + 2 * numbers_per_set()}});
  }
  return own.maps;
}

// A later job mixes these as it mixes the values, and so gets back the maps that this one used.
void Calibration::save_maps(const std::filesystem::path& file) const {
  if (!is_saved_) return;
  using Complex = std::complex<float>;
  const std::int64_t coils = mixing_ ? mixing_->backward.rows : coils_of(inputs_);
  Shape shape = sharing_.shape();
  shape.push_back(coils);
  shape.insert(shape.end(), options_.modes.begin(), options_.modes.end());
  const double bytes = 8 * static_cast<double>(checked_product(shape, "the coil maps"));
  io::require_room(file, static_cast<double>(std::filesystem::file_size(file)) + bytes, bytes);
  io::Hdf5Writer writer(file, false);
  std::int64_t offset = writer.add_dataset("/coil_maps", shape, io::Element::of<Complex>());
  writer.close();

  const io::File out(file, O_WRONLY);
  const auto host = open_device({.backend = Backend::cpu});
  const Buffer<Complex> map(*host, checked_product(options_.modes, "the modes"));
  CoarseMaps coarse{coarse_grid(options_.modes), coils_of(inputs_),
                    std::vector<Complex>(numbers_per_set())};
  for (std::int64_t set = 0; set < sharing_.count(); ++set) {
    // Opened anew, since an open array refuses a file that has been written to.
    io::complex_from_parts(io::open_array({file, coarse_name}))
        ->read({set, 0}, {1, numbers_per_set()}, std::span(coarse.numbers));
    MapInterpolator<float> interpolator(*host, coarse, options_.modes, options_.mode_order);
    if (mixing_) {
      const std::int64_t cells = checked_product(coarse.grid, "the coil maps");
      std::vector<Complex> unmixed(coils * cells);
      mix_coils(mixing_->backward, coarse.numbers.data(), cells, unmixed.data());
      interpolator.replace_maps(unmixed);
    }
    for (std::int64_t coil = 0; coil < coils; ++coil, offset += map.bytes()) {
      interpolator.write(coil, 1, map.data());
      out.write(offset, map.data(), map.bytes());
    }
  }
}

}  // namespace nufft::mri

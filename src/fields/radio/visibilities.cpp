#include "fields/radio/visibilities.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fields/radio/library/sky_operator.hpp"
#include "operator/precision.hpp"

namespace nufft::radio {

void PieceSamples::hand_to(Operator& target) const {
  visit_as<SkyOperator>(target, [&]<typename Real>(SkyOperator<Real>& sky) {
    const auto share = [&](const auto& all, std::int64_t image) {
      const std::size_t size = all.size() / images;
      return std::span(all).subspan(image * size, size);
    };
    std::vector<WeightedCoverage<Real>> sets;
    sets.reserve(images);
    for (std::int64_t image = 0; image < images; ++image) {
      sets.push_back({{uvw, share(frequencies, image), windows, channels},
                      share(std::get<std::vector<Real>>(weights), image),
                      true});
    }
    sky.set_samples(std::move(sets));
  });
}

Survey survey(const Observation& observation,
              const std::function<void(const double*, double, double)>& visit) {
  const ObservationInfo& info = observation.info();
  const std::int64_t channels = info.channels();
  Survey found;
  double total = 0;
  observation.for_each_block({0, info.rows}, {0, channels}, false, [&](const RowBlock& block) {
    for (std::int64_t row = 0; row < block.rows.count; ++row) {
      if (block.windows[row] == RowBlock::other_field) continue;
      const std::vector<double>& window = info.windows[block.windows[row]];
      double highest = 0;
      for (std::int64_t channel = 0; channel < std::ssize(window); ++channel) {
        const double weight = block.weights[row * channels + channel];
        if (weight == 0) continue;
        ++found.used;
        total += weight;
        found.mean_hertz += weight * window[channel];
        highest = std::max(highest, window[channel]);
        if (visit) visit(&block.uvw[3 * row], window[channel], weight);
      }
      found.all += std::ssize(window);
      found.reach.include({&block.uvw[3 * row], 3}, highest);
    }
  });
  if (found.used == 0) {
    throw InputError(fmt::format(
        "{} has nothing to image: each of its {} samples is flagged, is an autocorrelation or has "
        "no weight above 0",
        info.name, found.all));
  }
  found.mean_hertz /= total;
  return found;
}

Visibilities::Visibilities(std::unique_ptr<Observation> observation, ImageKeys keys)
    : observation_(std::move(observation)), keys_(std::move(keys)) {
  require_memory("the grid of weights", WeightGrid::bytes(keys_.sky, keys_.weighting),
                 static_cast<double>(open_device({.backend = Backend::cpu})->free_bytes()));
  if (keys_.is_cube) {
    survey_ = survey(*observation_);
    for (std::int32_t window = 0; window < std::ssize(info().windows); ++window) {
      for (std::int64_t number = 0; number < std::ssize(info().windows[window]); ++number)
        cube_.push_back({window, number});
    }
    return;
  }
  auto grids = std::make_shared<Grids>();
  WeightGrid& grid = grids->emplace_back(keys_.sky, keys_.weighting, keys_.robust);
  survey_ = survey(*observation_, [&](const double* uvw, double hertz, double weight) {
    grid.count(uvw, hertz, weight);
  });
  grid.finish_counting();
  if (!grid.has_weight()) {
    throw InputError(
        fmt::format("every baseline of {} is too long for pixels of {}, and so has no weight; use "
                    "smaller pixels",
                    info().name, format_angle(keys_.sky.pixel)));
  }
  weighted_images_ = {0, 1};
  grids_ = std::move(grids);
}

std::vector<double> Visibilities::image_frequencies() const {
  if (!keys_.is_cube) return {survey_.mean_hertz};
  std::vector<double> all;
  all.reserve(cube_.size());
  for (const auto [window, number] : cube_) all.push_back(info().windows[window][number]);
  return all;
}

template <typename Visit>
void Visibilities::for_each_sample(Range images, Range rows, bool with_values,
                                   const Visit& visit) const {
  Range wanted{0, info().channels()};
  if (keys_.is_cube) {
    const auto [low, high] = std::ranges::minmax(
        std::span(cube_).subspan(images.first, images.count), {}, &Channel::number);
    wanted = {low.number, high.number - low.number + 1};
  }
  const std::int64_t per_row = channels();
  observation_->for_each_block(rows, wanted, with_values, [&](const RowBlock& block) {
    for (std::int64_t row = 0; row < block.rows.count; ++row) {
      const std::int32_t window = block.windows[row];
      const std::int64_t first_sample = (block.rows.first + row - rows.first) * per_row;
      const auto offer = [&](std::int64_t image, std::int64_t sample, std::int64_t channel) {
        const std::int64_t place = row * wanted.count + channel - wanted.first;
        if (block.weights[place] > 0)
          visit(image, sample, block, row, place, info().windows[window][channel]);
      };
      if (!keys_.is_cube) {
        for (std::int64_t channel = 0; channel < per_row; ++channel)
          offer(0, first_sample + channel, channel);
        continue;
      }
      for (std::int64_t image = 0; image < images.count; ++image) {
        const Channel& own = cube_[images.first + image];
        if (own.window == window) offer(image, first_sample, own.number);
      }
    }
  });
}

std::shared_ptr<const Visibilities::Grids> Visibilities::grids_for(Range images) const {
  const std::scoped_lock lock(mutex_);
  if (grids_ && weighted_images_ == images) return grids_;
  grids_.reset();
  auto grids =
      std::make_shared<Grids>(images.count, WeightGrid(keys_.sky, keys_.weighting, keys_.robust));
  for_each_sample(images, {0, info().rows}, false,
                  [&](std::int64_t image, std::int64_t, const RowBlock& block, std::int64_t row,
                      std::int64_t place, double hertz) {
                    (*grids)[image].count(&block.uvw[3 * row], hertz, block.weights[place]);
                  });
  for (WeightGrid& grid : *grids) grid.finish_counting();
  weighted_images_ = images;
  return grids_ = std::move(grids);
}

/// A row without any weight keeps the coordinates 0, whatever the file has there.
std::shared_ptr<PieceSamples> Visibilities::read_samples(Range images, Range rows,
                                                         bool is_double) const {
  const std::shared_ptr<const Grids> grids = grids_for(images);
  auto samples = std::make_shared<PieceSamples>();
  samples->images = images.count;
  samples->channels = channels();
  samples->uvw.resize(3 * rows.count);
  if (keys_.is_cube) {
    const std::vector<double> all = image_frequencies();
    samples->frequencies.assign(all.begin() + images.first, all.begin() + images.end());
  } else {
    samples->frequencies = info().frequencies();
    if (info().windows.size() > 1) samples->windows.resize(rows.count);
  }
  with_precision(is_double, [&]<typename Real>(Real) {
    auto& weights = std::get<std::vector<Real>>(samples->weights);
    const std::int64_t per_image = rows.count * channels();
    weights.resize(images.count * per_image);
    for_each_sample(images, rows, false,
                    [&](std::int64_t image, std::int64_t sample, const RowBlock& block,
                        std::int64_t row, std::int64_t place, double hertz) {
                      const double* uvw = &block.uvw[3 * row];
                      const std::int64_t own_row = block.rows.first + row - rows.first;
                      for (int axis = 0; axis < 3; ++axis)
                        samples->uvw[3 * own_row + axis] = uvw[axis];
                      if (!samples->windows.empty()) samples->windows[own_row] = block.windows[row];
                      weights[image * per_image + sample] = static_cast<Real>(
                          (*grids)[image].weigh(uvw, hertz, block.weights[place]));
                    });
  });
  return samples;
}

void Visibilities::read_values(Range images, Range rows, Vectors values) const {
  with_precision(values.is_double(), [&]<typename Real>(Real) {
    std::complex<Real>* out = values.as<Real>();
    const std::int64_t per_image = rows.count * channels();
    std::fill_n(out, images.count * per_image, 0);
    for_each_sample(images, rows, true,
                    [&](std::int64_t image, std::int64_t sample, const RowBlock& block,
                        std::int64_t, std::int64_t place, double) {
                      out[image * per_image + sample] = std::complex<Real>(block.values[place]);
                    });
  });
}

}  // namespace nufft::radio

// Grids a plane with the backend's spreader. The coordinates of the plane's samples are worked out
// for one batch at a time, so memory holds none for the others.

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "backend/spectrum.hpp"
#include "backend/spreader.hpp"
#include "backend/vector_work.hpp"
#include "fields/radio/library/plane_gridder.hpp"
#include "fields/radio/library/sample_steps.hpp"
#include "plan/cost_model.hpp"

namespace nufft::radio {
namespace {

/// Successive places in the order, which go to the spreader's points from `point` on.
struct Stretch {
  int plane;  ///< Negative where they are mirrored.
  std::int64_t place;
  std::int64_t point;
  std::int64_t count;
  bool operator==(const Stretch&) const = default;
};
using Batch = std::vector<Stretch>;

template <typename Real>
class BatchGridder final : public PlaneGridder<Real> {
 public:
  using Complex = std::complex<Real>;

  BatchGridder(Device& device, const Design& design)
      : device_(device),
        batch_size_(design.batch),
        grid_cells_(
            cost_model(device.hardware()).layout(design.grid, sizeof(Real) == 8).grid_pitch),
        window_(plane_window<Real>(design.planes)),
        spreader_(make_spreader<Real>(device, design.grid, fit_windows<Real>(design.grid))),
        // The deconvolution is part of the screens.
        spectrum_(make_spectrum<Real>(device, design.grid, no_deconvolution<Real>(design.grid))),
        grid_(device, grid_cells_),
        modes_(device, design.sky.pixels()),
        fft_scratch_(device, spectrum_->prepare_fused(1)) {}

  void set_samples(const Samples<Real>& samples) override {
    samples_ = samples;
    placed_.clear();
    const std::int64_t slabs = samples.slabs();
    // The counters take no more than a byte a sample.
    const std::int64_t chunk = std::max<std::int64_t>(device_.is_gpu() ? 1024 : 64, 4 * slabs);
    SortChunk<Real> sort{samples, static_cast<std::uint32_t>(chunk),
                         divide_up<std::int64_t>(samples.count(), chunk), nullptr};
    Buffer<std::uint32_t> counters(device_, sort.chunks * slabs);
    sort.counters = counters.data();
    const std::int64_t groups = divide_up(sort.chunks, group_chunks);
    Buffer<std::uint32_t> group_places(device_, groups * slabs);
    device_.zero(counters.data(), counters.bytes());
    work_.apply(groups, group_chunks, sort);
    work_.apply(groups, slabs,
                AddUpGroup{sort.chunks, slabs, counters.data(), group_places.data()});
    group_places.upload(first_places(group_places.download()));

    order_.resize(slab_starts_.back());
    ordered_.resize(order_.size());
    sort.group_places = group_places.data();
    sort.order = order_.data();
    work_.apply(groups, group_chunks, sort);
    device_.wait();
  }

  [[nodiscard]] bool is_empty(int plane) const override { return batches_of(plane).empty(); }

  void take_values(const Complex* values) override {
    work_.apply(1, order_.size(),
                GatherValue<Real>{samples_, order_.data(), values, ordered_.data()});
  }

  void add_to_image(int plane, const Screen<Real>& screen, Pixels<Real> image) override {
    spread(begin_plane(plane), grid_.data());
    spectrum_->analyse_and_crop(grid_.data(), modes_.data(), 1, fft_scratch_.data());
    work_.apply(screen.quadrant.rows(), screen.quadrant.columns(),
                AddPlane<Real>{screen, modes_of(screen.quadrant.sky), image});
  }

  void begin_values(Complex* values) override {
    values_ = values;
    device_.zero(ordered_.data(), ordered_.bytes());
    if (order_.size() < samples_.count())
      device_.zero(values, std::int64_t{samples_.count()} * std::int64_t{sizeof(Complex)});
  }

  void add_to_values(int plane, const Screen<Real>& screen, Pixels<const Real> image) override {
    work_.apply(screen.quadrant.rows(), screen.quadrant.columns(),
                FillPlane<Real>{screen, modes_of(screen.quadrant.sky), image});
    const std::vector<Batch> batches = begin_plane(plane);
    spectrum_->pad_and_synthesise(modes_.data(), grid_.data(), 1, fft_scratch_.data());
    interpolate(batches, grid_.data());
  }

  void finish_values() override {
    work_.apply(1, order_.size(),
                ScatterValue<Real>{samples_, order_.data(), ordered_.data(), values_});
  }

 private:
  [[nodiscard]] PlaneModes<Real> modes_of(const SkyGrid& sky) const {
    return {modes_.data(), sky.rows, sky.columns, sky.columns};
  }

  /// Where one batch holds all of a plane's samples, the FFT keeps to their footprint.
  [[nodiscard]] std::optional<CellRange> footprint_of(const std::vector<Batch>& batches) const {
    return batches.size() == 1 ? spreader_->footprint() : std::nullopt;
  }

  std::vector<Batch> begin_plane(int plane) {
    std::vector<Batch> batches = batches_of(plane);
    place(batches[0]);
    spectrum_->confine_to(footprint_of(batches), 0);
    return batches;
  }

  void spread(const std::vector<Batch>& batches, Complex* grid) {
    bool is_first = true;
    for (const Batch& batch : batches) {
      place(batch);
      for (const Stretch& part : batch) {
        work_.apply(1, part.count,
                    ApplyTap<Real>{taps_.data() + part.point, ordered_.data() + part.place,
                                   point_values_.data() + part.point, part.plane < 0, false});
      }
      if (std::exchange(is_first, false)) {
        spreader_->spread_over(footprint_of(batches), point_values_.data(), grid, 1,
                               scratch_.data());
        continue;
      }
      // The padding between rows is added too, so it must hold numbers.
      if (second_grid_.empty()) {
        second_grid_.resize(grid_cells_);
        device_.zero(second_grid_.data(), second_grid_.bytes());
      }
      spreader_->spread(point_values_.data(), second_grid_.data(), 1, scratch_.data());
      work_.apply(1, grid_cells_, AddGrid<Real>{second_grid_.data(), grid});
    }
  }

  void interpolate(const std::vector<Batch>& batches, const Complex* grid) {
    for (const Batch& batch : batches) {
      place(batch);
      spreader_->interpolate(grid, point_values_.data(), 1, scratch_.data());
      for (const Stretch& part : batch) {
        work_.apply(1, part.count,
                    ApplyTap<Real>{taps_.data() + part.point, point_values_.data() + part.point,
                                   ordered_.data() + part.place, part.plane < 0, true});
      }
    }
  }

  /// Turns the counts [groups, slabs] into places, and notes where each slab starts.
  std::vector<std::uint32_t> first_places(std::vector<std::uint32_t> counts) {
    const std::size_t slabs = samples_.slabs();
    slab_starts_.assign(slabs + 1, 0);
    for (std::size_t first = 0; first < counts.size(); first += slabs) {
      for (std::size_t slab = 0; slab < slabs; ++slab)
        slab_starts_[slab + 1] += counts[first + slab];
    }
    for (std::size_t slab = 0; slab < slabs; ++slab) slab_starts_[slab + 1] += slab_starts_[slab];
    std::vector<std::uint32_t> next = slab_starts_;
    for (std::size_t first = 0; first < counts.size(); first += slabs) {
      for (std::size_t slab = 0; slab < slabs; ++slab)
        next[slab] += std::exchange(counts[first + slab], next[slab]);
    }
    return counts;
  }

  [[nodiscard]] std::vector<Batch> batches_of(int plane) const {
    std::vector<Batch> batches;
    std::int64_t filled = batch_size_;
    for (const SlabRange range : {slabs_in(samples_, plane), slabs_in(samples_, -1 - plane)}) {
      const std::int64_t end = slab_starts_[range.end];
      for (std::int64_t place = slab_starts_[range.first]; place < end;) {
        if (filled == batch_size_) {
          batches.emplace_back();
          filled = 0;
        }
        const std::int64_t count = std::min(end - place, batch_size_ - filled);
        batches.back().push_back({range.plane, place, filled, count});
        place += count;
        filled += count;
      }
    }
    return batches;
  }

  /// Gives the spreader the points of a batch, unless it has them from the last call.
  void place(const Batch& batch) {
    if (batch == placed_) return;
    placed_.clear();
    const std::int64_t count = batch.back().point + batch.back().count;
    points_.resize(count);
    taps_.resize(count);
    point_values_.resize(count);
    for (const Stretch& part : batch) {
      work_.apply(1, part.count,
                  PlaceSample<Real>{samples_, window_, part.plane, order_.data() + part.place,
                                    points_.data() + part.point, taps_.data() + part.point});
    }
    const auto* coordinates = reinterpret_cast<const double*>(points_.data());
    if (!spreader_->set_points(Points::interleaved(coordinates, count, 2)))
      throw std::logic_error("the spreader refused samples that are all usable");
    scratch_.resize(spreader_->prepare(1));
    placed_ = batch;
  }

  Device& device_;
  std::int64_t batch_size_;
  std::int64_t grid_cells_;
  WindowPolynomial<Real> window_;
  std::unique_ptr<Spreader<Real>> spreader_;
  std::unique_ptr<Spectrum<Real>> spectrum_;
  Buffer<Complex> grid_;
  Buffer<Complex> modes_;
  Buffer<std::byte> fft_scratch_;
  VectorWork work_{device_};

  Samples<Real> samples_;
  std::vector<std::uint32_t> slab_starts_;
  Buffer<std::uint32_t> order_{device_};
  Buffer<Complex> ordered_{device_};
  Complex* values_ = nullptr;

  Batch placed_;
  Buffer<std::complex<double>> points_{device_};
  Buffer<Real> taps_{device_};
  Buffer<Complex> point_values_{device_};
  Buffer<Complex> second_grid_{device_};
  Buffer<std::byte> scratch_{device_};
};

}  // namespace

template <typename Real>
std::unique_ptr<PlaneGridder<Real>> make_batch_gridder(Device& device, const Design& design) {
  return std::make_unique<BatchGridder<Real>>(device, design);
}

template std::unique_ptr<PlaneGridder<float>> make_batch_gridder(Device&, const Design&);
template std::unique_ptr<PlaneGridder<double>> make_batch_gridder(Device&, const Design&);

}  // namespace nufft::radio

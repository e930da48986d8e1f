#include "job/density.hpp"

#include <algorithm>
#include <mutex>

#include "backend/buffer.hpp"
#include "io/views.hpp"
#include "job/forwarding_task.hpp"
#include "job/job.hpp"
#include "solve/density.hpp"

namespace nufft::job {
namespace {

/// An array [sets, M] like one of weights from a file, so that a task may read it in any pieces.
class EstimatedWeights : public io::Array {
 public:
  EstimatedWeights(io::ArrayPointer points, Options options, bool is_double)
      : Array({.name = "the estimated weights",
               .shape = {points->shape()[0], points->shape()[1]},
               .chunk = {1, 1},
               .fits_single = !is_double}),
        points_(std::move(points)),
        options_(std::move(options)) {}

  [[nodiscard]] const std::vector<double>& numbers() const {
    const std::scoped_lock lock(mutex_);
    if (std::ssize(numbers_) != size()) {
      const auto device = open_device(options_.compute);
      numbers_.reserve(size());
      for (std::int64_t set = std::ssize(numbers_) / shape()[1]; set < shape()[0]; ++set) {
        const std::vector<double> weights = estimate(*device, set);
        numbers_.insert(numbers_.end(), weights.begin(), weights.end());
      }
    }
    return numbers_;
  }

  [[nodiscard]] std::vector<double> estimate(Device& device, std::int64_t set) const {
    return fits_single() ? estimate_as<float>(device, set) : estimate_as<double>(device, set);
  }

  [[nodiscard]] double device_bytes(const Hardware& hardware) const {
    return density_bytes(options_, {.is_double = !fits_single(), .points = shape()[1]}, hardware);
  }
  [[nodiscard]] double host_bytes() const {
    return 16 * static_cast<double>(size()) +
           static_cast<double>(shape()[1]) *
               PointGeometry::bytes_per_point(*points_, nullptr, true);
  }

 private:
  template <typename Real>
  std::vector<double> estimate_as(Device& device, std::int64_t set) const {
    const PointGeometry geometry(*points_, nullptr, {set, 1}, {0, shape()[1]}, true);
    const Buffer<Real> weights(device, shape()[1]);
    geometry.naming_errors(
        [&] { estimate_density(device, options_, geometry.points(), weights.data()); });
    const std::vector<Real> found = weights.download();
    return {found.begin(), found.end()};
  }

  void read_block(const io::Block& block, io::Element element, std::byte* out) const override {
    io::array_over(std::span(numbers()), shape())
        ->read(block, element, std::span(out, block.size() * element.bytes()));
  }

  io::ArrayPointer points_;
  Options options_;
  mutable std::mutex mutex_;
  mutable std::vector<double> numbers_;
};

/// Hands over the weights with the first piece.
class SavingWorker : public Worker {
 public:
  SavingWorker(std::unique_ptr<Worker> worker, std::shared_ptr<const EstimatedWeights> weights)
      : worker_(std::move(worker)), weights_(std::move(weights)) {}

  void set_geometry(const Piece& piece, std::shared_ptr<const Geometry> geometry) override {
    worker_->set_geometry(piece, std::move(geometry));
  }

  Outcome compute(const Piece& piece, const void* values, void* result) override {
    Outcome outcome = worker_->compute(piece, values, result);
    if (piece.items.first == 0 && piece.terms.first == 0 && piece.outputs.first == 0) {
      outcome.extras.push_back({"/weights", 0, weights_->numbers()});
    }
    return outcome;
  }

 private:
  std::unique_ptr<Worker> worker_;
  std::shared_ptr<const EstimatedWeights> weights_;
};

class DensityTask : public ForwardingTask {
 public:
  DensityTask(std::shared_ptr<const Task> task, std::shared_ptr<const EstimatedWeights> weights,
              Shape point_shape)
      : ForwardingTask(std::move(task)),
        weights_(std::move(weights)),
        layout_(ForwardingTask::layout()) {
    if (weights_->shape()[0] > 1) point_shape.insert(point_shape.begin(), weights_->shape()[0]);
    layout_.extras.push_back({"/weights", point_shape});
    layout_.notes.emplace_back(
        "weights are estimated from the points (Pipe-Menon), and saved as /weights");
  }

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  /// The estimate may run while a worker holds its memory.
  [[nodiscard]] Method plan(const Setting& setting) const override {
    Method method = ForwardingTask::plan(remainder(setting));
    method.device_bytes += weights_->device_bytes(setting.hardware);
    method.geometry_bytes += weights_->host_bytes();
    return method;
  }

  [[nodiscard]] std::unique_ptr<Worker> make_worker(Device& device,
                                                    const Setting& setting) const override {
    return std::make_unique<SavingWorker>(ForwardingTask::make_worker(device, remainder(setting)),
                                          weights_);
  }

  [[nodiscard]] std::vector<StageSample> intermediates(Device& device, const Setting& /*setting*/,
                                                       const Piece& /*piece*/) const override {
    // Each of 25 iterations rounds two sums, and none undoes another's rounding.
    const double unit = layout_.is_double ? 0x1p-53 : 0x1p-24;
    const std::vector<double> weights = weights_->estimate(device, 0);
    return {{"density weights", {weights.begin(), weights.end()}, 25 * 32 * unit}};
  }

 private:
  [[nodiscard]] Setting remainder(Setting setting) const {
    const double needed = weights_->device_bytes(setting.hardware);
    require_memory("estimating the density", needed, setting.device_bytes);
    setting.device_bytes = std::max(1.0, setting.device_bytes - needed);
    return setting;
  }

  std::shared_ptr<const EstimatedWeights> weights_;
  Layout layout_;
};

}  // namespace

DensityKeys DensityKeys::read(Config& config) {
  DensityKeys keys;
  if (!config.choice<bool>("transform.density", {{"none", false}, {"pipe-menon", true}}))
    return keys;
  if (config.has("input.weights"))
    config.fail("transform.density",
                "estimates the weights that input.weights gives; keep one of them");
  keys.compute_ = read_compute(config);
  keys.compute_->memory_limit = 0;  // The job's own budget has room for the estimate.
  return keys;
}

std::unique_ptr<Task> DensityKeys::apply(io::Inputs inputs, const Options& options, bool is_double,
                                         const MakeTask& make) const {
  if (!compute_) return make(std::move(inputs));
  Options estimating = options;
  estimating.compute = *compute_;
  const auto weights =
      std::make_shared<const EstimatedWeights>(inputs.points, estimating, is_double);
  inputs.weights = weights;
  const Shape point_shape = inputs.point_shape;
  return std::make_unique<DensityTask>(make(std::move(inputs)), weights, point_shape);
}

}  // namespace nufft::job

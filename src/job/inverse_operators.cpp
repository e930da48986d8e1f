// The operators of the inverse, each as a task with an exact sum, for the consistency check.

#include <algorithm>
#include <numeric>

#include "core/noise.hpp"
#include "job/exact_sum.hpp"
#include "job/inverse_task.hpp"

namespace nufft::job {
namespace {

using Numbers = std::vector<std::complex<double>>;

/// The exact normal operator needs every value, which only an image of few pixels makes affordable.
constexpr std::int64_t lit_pixels = 64;

template <typename Real>
class OperatorWorker : public EncodingWorker<Real> {
 public:
  template <typename... Arguments>
  explicit OperatorWorker(Direction kind, Arguments&&... arguments)
      : EncodingWorker<Real>(std::forward<Arguments>(arguments)...), kind_(kind) {}

  Outcome compute(const Piece& piece, const void* values, void* result) override {
    this->encoding_.apply(kind_, {values, sizeof(Real) == 8}, {result, sizeof(Real) == 8},
                          piece.items.count);
    return {};
  }

 private:
  Direction kind_;
};

/// The adjoint takes the job's values; the others take a seeded image, the same for every item.
class OperatorTask : public InverseTask {
 public:
  OperatorTask(const InverseTask& inverse, Direction kind)
      : InverseTask(inverse), kind_(kind), modes_(checked_product(options_.modes, "the modes")) {
    layout_.extras.clear();
    layout_.description = kind == Direction::forward   ? "forward operator"
                          : kind == Direction::adjoint ? "adjoint operator"
                                                       : "normal operator";
    if (kind == Direction::forward) layout_.output_shape = {coils(), inputs_.point_count()};
    if (kind != Direction::adjoint) layout_.terms = modes_;
    if (kind == Direction::normal) layout_.tolerance *= 2;  // It is two transforms.
  }

  [[nodiscard]] std::unique_ptr<Worker> make_worker(Device& device,
                                                    const Setting& setting) const override {
    if (layout_.is_double)
      return std::make_unique<OperatorWorker<double>>(kind_, device, options(setting), solver_,
                                                      design(setting), read_coil_maps<double>());
    return std::make_unique<OperatorWorker<float>>(kind_, device, options(setting), solver_,
                                                   design(setting), read_coil_maps<float>());
  }

  void read_values(const Piece& piece, void* values) const override {
    if (kind_ == Direction::adjoint) return InverseTask::read_values(piece, values);
    const std::vector<std::complex<float>> image = test_image();
    for (std::int64_t item = 0; item < piece.items.count; ++item) {
      if (layout_.is_double) {
        std::ranges::copy(image, static_cast<std::complex<double>*>(values) + item * modes_);
      } else {
        std::ranges::copy(image, static_cast<std::complex<float>*>(values) + item * modes_);
      }
    }
  }

  [[nodiscard]] Numbers exact(Device& device, const Piece& piece,
                              std::span<const std::int64_t> outputs) const override {
    const Numbers maps = inputs_.coil_maps ? read_coil_maps<double>() : Numbers(modes_, 1);
    Numbers all;
    for (std::int64_t item = piece.items.first; item < piece.items.end(); ++item) {
      const Range set{layout_.geometry_per_item ? item / layout_.multiple.items : 0, 1};
      const PointGeometry geometry(*inputs_.points, inputs_.weights.get(), set,
                                   {0, inputs_.point_count()}, true);
      const Numbers one = kind_ == Direction::forward
                              ? exact_forward(device, geometry, maps, outputs)
                              : exact_adjoint(device, geometry, maps,
                                              adjoint_input(device, geometry, maps, item), outputs);
      all.insert(all.end(), one.begin(), one.end());
    }
    return all;
  }

 private:
  /// In single precision, which both precisions hold exactly.
  [[nodiscard]] std::vector<std::complex<float>> test_image() const {
    if (kind_ == Direction::forward) return white_noise<float>(modes_);
    std::vector<std::complex<float>> image(modes_);
    Noise noise(4);
    for (std::int64_t pixel = 0; pixel < lit_pixels; ++pixel) {
      const std::int64_t index = noise.index(modes_);
      image[index] = std::complex<float>(noise.complex());
    }
    return image;
  }

  [[nodiscard]] ExactSum towards_points(const PointGeometry& geometry) const {
    ExactSum sum = direct_sum_for<double, double>(options_, geometry.points());
    sum.towards_points = true;
    sum.sign = -sum.sign;
    return sum;
  }

  [[nodiscard]] Numbers exact_forward(Device& device, const PointGeometry& geometry,
                                      const Numbers& maps,
                                      std::span<const std::int64_t> outputs) const {
    const std::vector<std::complex<float>> image = test_image();
    const std::int64_t points = inputs_.point_count();
    Numbers values(outputs.size());
    for (std::int64_t coil = 0; coil < coils(); ++coil) {
      std::vector<std::int64_t> selection;
      for (const std::int64_t output : outputs) {
        if (output / points == coil) selection.push_back(output % points);
      }
      Numbers seen(modes_);
      for (std::int64_t mode = 0; mode < modes_; ++mode)
        seen[mode] = maps[coil * modes_ + mode] * std::complex<double>(image[mode]);
      const Numbers found = sum_selected(device, towards_points(geometry), {}, seen, selection);
      for (std::size_t index = 0, next = 0; index < outputs.size(); ++index) {
        if (outputs[index] / points == coil) values[index] = found[next++];
      }
    }
    return values;
  }

  /// [coils, points]: the job's values, or those of the lit pixels.
  [[nodiscard]] Numbers adjoint_input(Device& device, const PointGeometry& geometry,
                                      const Numbers& maps, std::int64_t item) const {
    if (kind_ == Direction::adjoint) {
      Numbers values(coils() * inputs_.point_count());
      InverseTask::read_values({item, 1}, values.data(), true);
      return values;
    }
    const std::vector<std::complex<float>> image = test_image();
    ExactSum sum = towards_points(geometry);
    std::vector<double> frequencies;
    std::vector<std::int64_t> lit;
    for (std::int64_t mode = 0; mode < modes_; ++mode) {
      if (image[mode] == 0.0F) continue;
      double frequency[max_dimensions];
      sum.frequency(mode, frequency);
      frequencies.insert(frequencies.end(), frequency, frequency + sum.points.dimensions);
      lit.push_back(mode);
    }
    Numbers seen;
    for (std::int64_t coil = 0; coil < coils(); ++coil) {
      for (const std::int64_t mode : lit)
        seen.push_back(maps[coil * modes_ + mode] * std::complex<double>(image[mode]));
    }
    sum.targets = Points::interleaved(frequencies.data(), std::ssize(lit), sum.points.dimensions);
    sum.vectors = coils();
    std::vector<std::int64_t> every_point(inputs_.point_count());
    std::iota(every_point.begin(), every_point.end(), 0);
    return sum_selected(device, sum, {}, seen, every_point);
  }

  [[nodiscard]] Numbers exact_adjoint(Device& device, const PointGeometry& geometry,
                                      const Numbers& maps, const Numbers& values,
                                      std::span<const std::int64_t> outputs) const {
    ExactSum sum = direct_sum_for<double, double>(options_, geometry.points());
    sum.vectors = coils();
    const Numbers coil_images =
        sum_selected(device, sum, geometry.weights<double>(), values, outputs);
    Numbers image(outputs.size());
    for (std::size_t index = 0; index < coil_images.size(); ++index) {
      const std::size_t pixel = index % outputs.size();
      image[pixel] +=
          std::conj(maps[index / outputs.size() * modes_ + outputs[pixel]]) * coil_images[index];
    }
    return image;
  }

  Direction kind_;
  std::int64_t modes_;
};

}  // namespace

std::vector<std::shared_ptr<const Task>> InverseTask::operators() const {
  std::vector<std::shared_ptr<const Task>> tasks;
  for (const Direction kind : {Direction::forward, Direction::adjoint, Direction::normal})
    tasks.push_back(std::make_shared<OperatorTask>(*this, kind));
  return tasks;
}

}  // namespace nufft::job

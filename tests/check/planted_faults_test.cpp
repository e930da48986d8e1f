// A second CPU stands in for the GPU, with one thing wrong at a time.

#include <gtest/gtest.h>

#include <limits>
#include <set>

#include "check/check.hpp"
#include "check/sample.hpp"
#include "core/noise.hpp"
#include "fields/fourier/transform_task.hpp"
#include "fields/mri/inverse_task.hpp"
#include "io/views.hpp"
#include "job/forwarding_task.hpp"
#include "support/data.hpp"

namespace nufft::check {
namespace {

using Complex = std::complex<float>;
constexpr std::int64_t point_count = 20000;
constexpr std::int64_t lost_point = 1234;

/// Forgets one point, when it spreads or when it interpolates.
class DroppingSpreader : public Spreader<float> {
 public:
  DroppingSpreader(std::unique_ptr<Spreader<float>> sound, bool when_spreading)
      : sound_(std::move(sound)), when_spreading_(when_spreading) {}

  bool set_points(const Points& points) override { return sound_->set_points(points); }
  void set_weights(const float* weights) override { sound_->set_weights(weights); }
  std::int64_t prepare(std::int64_t vectors) override { return sound_->prepare(vectors); }
  [[nodiscard]] PointProbe<float> probe(std::int64_t points) const override {
    return sound_->probe(points);
  }

  void spread(const Complex* values, Complex* grids, std::int64_t vectors,
              std::byte* scratch) override {
    std::vector<Complex> kept(values, values + point_count);
    if (when_spreading_) kept[lost_point] = 0;
    sound_->spread(kept.data(), grids, vectors, scratch);
  }
  void interpolate(const Complex* grids, Complex* values, std::int64_t vectors,
                   std::byte* scratch) override {
    sound_->interpolate(grids, values, vectors, scratch);
    if (!when_spreading_) values[lost_point] = 0;
  }

 private:
  std::unique_ptr<Spreader<float>> sound_;
  bool when_spreading_;
};

using Damage = std::function<void(std::span<Complex>)>;

/// Damages what one device makes of a task, after all its stages.
class DamagedTask : public run::ForwardingTask {
 public:
  DamagedTask(std::shared_ptr<const Task> task, const Device* victim, Damage damage)
      : ForwardingTask(std::move(task)), victim_(victim), damage_(std::move(damage)) {}

  [[nodiscard]] std::unique_ptr<run::Worker> make_worker(
      Device& device, const run::Setting& setting) const override {
    auto worker = ForwardingTask::make_worker(device, setting);
    if (&device != victim_) return worker;
    return std::make_unique<Damaging>(std::move(worker), damage_);
  }

 private:
  struct Damaging : run::Worker {
    Damaging(std::unique_ptr<Worker> worker, Damage harm)
        : sound(std::move(worker)), damage(std::move(harm)) {}
    void set_geometry(const run::Piece& piece,
                      std::shared_ptr<const run::Geometry> geometry) override {
      sound->set_geometry(piece, geometry);
    }
    run::Outcome compute(const run::Piece& piece, const void* values, void* result) override {
      run::Outcome outcome = sound->compute(piece, values, result);
      damage(std::span(static_cast<Complex*>(result), piece.outputs.count));
      return outcome;
    }
    std::unique_ptr<Worker> sound;
    Damage damage;
  };

  const Device* victim_;
  Damage damage_;
};

class PlantedFault : public ::testing::Test {
 protected:
  Factories<float>& faulty() { return std::get<Factories<float>>(backends.gpu.factories); }

  /// The name of the first comparison out of bounds.
  std::string first_miss(const std::shared_ptr<const run::Task>& task) {
    report = {};
    check_task(task, backends, {.least_terms = 0}, report);
    return report.passed() ? "none" : report.first_miss()->name;
  }

  std::unique_ptr<Device> cpu = open_device({.backend = Backend::cpu});
  std::unique_ptr<Device> other = open_device({.backend = Backend::cpu});
  Backends backends{{cpu.get()}, {other.get()}};
  Report report;

  const std::vector<double> points = testing::random_reals<double>(2 * point_count, 1);
  const std::vector<Complex> values = testing::random_complex<float>(point_count, 2);
  const io::Inputs inputs{.points = io::array_over(std::span(points), {1, point_count, 2}),
                          .values = io::array_over(std::span(values), {1, point_count})};
  const Options options{.modes = {48, 40}};
  const std::shared_ptr<const run::Task> type1 =
      std::make_shared<run::TransformTask>(inputs, options, false, false);
};

TEST_F(PlantedFault, NoneIsFoundWhereThereIsNone) {
  EXPECT_EQ(first_miss(type1), "none");
  ASSERT_EQ(report.stages.size(), 9);
  for (const Comparison& stage : report.stages)
    EXPECT_TRUE(stage.difference && stage.difference->identical) << stage.name;
}

TEST_F(PlantedFault, AWrongCoefficientShowsInTheWindowValues) {
  faulty().spreader = [](Device& device, const GridPlan& plan, Windows<float> windows) {
    windows[1].coefficients[0][1] *= 1.00001F;
    return make_spreader<float>(device, plan, windows);
  };
  EXPECT_EQ(first_miss(type1), "window values");
  EXPECT_NE(report.first_miss()->difference->where.find("axis 1"), std::string::npos);
}

TEST_F(PlantedFault, AShiftedOriginShowsInThePointLocation) {
  faulty().spreader = [](Device& device, GridPlan plan, const Windows<float>& windows) {
    plan.axes[0].map.origin += 1e-6;
    return make_spreader<float>(device, plan, windows);
  };
  EXPECT_EQ(first_miss(type1), "point location");
}

TEST_F(PlantedFault, ADroppedPointShowsWhereItIsDroppedAndNowhereElse) {
  for (const bool when_spreading : {true, false}) {
    faulty().spreader = [=](Device& device, const GridPlan& plan, const Windows<float>& windows) {
      return std::make_unique<DroppingSpreader>(make_spreader<float>(device, plan, windows),
                                                when_spreading);
    };
    EXPECT_EQ(first_miss(type1), when_spreading ? "spreading" : "interpolation");
    EXPECT_EQ(std::ranges::count_if(report.stages, &Comparison::missed), 1);
  }
  EXPECT_EQ(report.first_miss()->difference->where, "point 1234");
}

TEST_F(PlantedFault, AFlippedSignShowsInTheFft) {
  faulty().spectrum = [](Device& device, GridPlan plan, const Deconvolution<float>& factors) {
    plan.sign = -plan.sign;
    return make_spectrum<float>(device, plan, factors);
  };
  EXPECT_EQ(first_miss(type1), "FFT");
}

TEST_F(PlantedFault, AWrongFactorShowsInTheDeconvolution) {
  faulty().spectrum = [](Device& device, const GridPlan& plan, Deconvolution<float> factors) {
    factors[0][7] *= 1.0001F;
    return make_spectrum<float>(device, plan, factors);
  };
  EXPECT_EQ(first_miss(type1), "deconvolution");
}

TEST_F(PlantedFault, OneNanIsAMissThoughFewOutputsAreSampled) {
  const Damage poison = [](std::span<Complex> result) {
    result[85] = std::numeric_limits<float>::quiet_NaN();
  };
  EXPECT_EQ(first_miss(std::make_shared<DamagedTask>(type1, other.get(), poison)),
            "GPU against CPU");
  EXPECT_EQ(report.first_miss()->difference->where, "output [2, 5]");
  EXPECT_LT(report.sampling.checked.outputs, 100);
  backends.gpu = {};
  EXPECT_EQ(first_miss(std::make_shared<DamagedTask>(type1, cpu.get(), poison)),
            "CPU against exact");
}

TEST_F(PlantedFault, AnErrorJustOverTheToleranceIsAMissWithoutAGpu) {
  backends.gpu = {};
  const Damage amplify = [](std::span<Complex> result) {
    for (Complex& number : result) number *= 1 + 1.5e-5F;
  };
  EXPECT_EQ(first_miss(std::make_shared<DamagedTask>(type1, cpu.get(), amplify)),
            "CPU against exact");
  EXPECT_FALSE(report.error(Pair::gpu_vs_exact));
}

TEST(Sample, ASparseImageDoesNotInflateTheError) {
  constexpr std::int64_t length = 100000;
  Numbers exact(length, 1e-3);
  std::fill_n(exact.begin(), 100, 1);
  Numbers result = exact;
  for (std::complex<double>& number : result) number += 1e-7;
  const Sample sample = choose_sample(result, nullptr, {length}, length, 64);
  const double estimate =
      sample.error(result, length, sample.pick(exact, length), place_in("output", {})).relative;
  EXPECT_NEAR(estimate / testing::relative_error(result, exact), 1, 1e-3);
}

/// Aliasing is far the largest at the edges, which a sample must neither miss nor dwell on.
TEST(Sample, FindsAnErrorThatLiesNearTheEdgesOfAnyAxis) {
  for (const Shape& shape :
       {Shape{4096}, Shape{256, 256}, Shape{100, 1, 37}, Shape{64, 64, 64}, Shape{2, 9000}}) {
    const std::int64_t length = checked_product(shape, "the result");
    const Numbers exact = white_noise<double>(length);
    std::int64_t pitch = length;
    for (const std::int64_t size : shape) {
      pitch /= size;
      Numbers result = exact;
      for (std::int64_t output = 0; output < length; ++output) {
        if ((output / pitch + size / 8) % size <= size / 4) result[output] += 1e-6;
      }
      const Sample sample = choose_sample(result, nullptr, shape, length, 64);
      EXPECT_EQ(std::set(sample.outputs.begin(), sample.outputs.end()).size(), 64);
      const double estimate =
          sample.error(result, length, sample.pick(exact, length), place_in("output", {})).relative;
      EXPECT_NEAR(estimate / testing::relative_error(result, exact), 1, 0.15)
          << format_shape(shape) << " along " << size;
    }
  }
}

TEST_F(PlantedFault, SolutionsThatDifferAreAMissThoughTheOperatorsAgree) {
  const auto inverse = std::make_shared<run::InverseTask>(inputs, options, SolverOptions{}, false);
  EXPECT_EQ(first_miss(inverse), "none");
  const Damage drop = [](std::span<Complex> result) { result[3] = 0; };
  EXPECT_EQ(first_miss(std::make_shared<DamagedTask>(inverse, other.get(), drop)),
            "solution: GPU against CPU");
}

}  // namespace
}  // namespace nufft::check

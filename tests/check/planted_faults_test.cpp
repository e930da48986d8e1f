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
#include "operator/wrapper.hpp"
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

  void spread_over(const std::optional<CellRange>& part, const Complex* values, Complex* grids,
                   std::int64_t vectors, std::byte* scratch) override {
    std::vector<Complex> kept(values, values + point_count);
    if (when_spreading_) kept[lost_point] = 0;
    sound_->spread_over(part, kept.data(), grids, vectors, scratch);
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

/// Damages one direction of the operator that a task makes on one device, after all its stages.
template <typename Sound>
class DamagedTask : public Sound {
 public:
  DamagedTask(const Device* victim, Direction direction, Damage damage, auto... arguments)
      : Sound(std::move(arguments)...),
        victim_(victim),
        direction_(direction),
        damage_(std::move(damage)) {}

  [[nodiscard]] std::unique_ptr<Operator> make_operator(
      Device& device, const run::Setting& setting) const override {
    return std::make_unique<Damaging>(Sound::make_operator(device, setting), *this);
  }
  void set_geometry(Operator& target, const run::Geometry& geometry,
                    const run::Geometry* previous) const override {
    Sound::set_geometry(dynamic_cast<Damaging&>(target).wrapped(), geometry, previous);
  }

 private:
  struct Damaging : OperatorWrapper {
    Damaging(std::unique_ptr<Operator> inner, const DamagedTask& owner)
        : OperatorWrapper(inner->device(), false), sound(std::move(inner)), task(&owner) {}
    [[nodiscard]] Operator& wrapped() const override { return *sound; }
    void adjoint(ConstVectors input, Vectors output, std::int64_t count) override {
      sound->adjoint(input, output, count);
      harm(Direction::adjoint, output);
    }
    void normal(ConstVectors input, Vectors output, std::int64_t count) override {
      sound->normal(input, output, count);
      harm(Direction::normal, output);
    }
    void harm(Direction direction, Vectors output) const {
      if (&device() == task->victim_ && direction == task->direction_)
        task->damage_(std::span(output.as<float>(), columns()));
    }
    std::unique_ptr<Operator> sound;
    const DamagedTask* task;
  };

  const Device* victim_;
  Direction direction_;
  Damage damage_;
};

/// Damages the images that the solver gives on one device, though its operator is sound.
class DamagedSolver : public mri::InverseTask {
 public:
  DamagedSolver(const Device* victim, Damage damage, const io::Inputs& inputs,
                const Options& options)
      : InverseTask(inputs, options, {}, false), victim_(victim), damage_(std::move(damage)) {}

  [[nodiscard]] std::unique_ptr<run::Procedure> make_procedure(Device& device) const override {
    auto sound = InverseTask::make_procedure(device);
    if (&device != victim_) return sound;
    return std::make_unique<Damaging>(std::move(sound), damage_);
  }

 private:
  struct Damaging : run::Procedure {
    Damaging(std::unique_ptr<Procedure> inner, Damage harm)
        : sound(std::move(inner)), damage(std::move(harm)) {}
    void run(Operator& model, const run::Geometry& geometry, const run::Piece& piece,
             ConstVectors values, Vectors result, run::Outcome& outcome) override {
      sound->run(model, geometry, piece, values, result, outcome);
      damage(std::span(result.as<float>(), piece.outputs.count));
    }
    std::unique_ptr<Procedure> sound;
    Damage damage;
  };

  const Device* victim_;
  Damage damage_;
};

class PlantedFault : public ::testing::Test {
 protected:
  Factories<float>& faulty() { return std::get<Factories<float>>(backends.gpu.factories); }

  /// The name of the first comparison out of bounds.
  std::string first_miss(const run::Task& task) {
    report = {};
    const run::Budget budget{.hardware = cpu->hardware(), .host_bytes = 1e9};
    check_task(task, run::make_schedule(task, budget, false), backends, {.least_terms = 0}, report);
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
  const fourier::TransformTask type1{inputs, options, Direction::adjoint, false};

  [[nodiscard]] DamagedTask<fourier::TransformTask> damaged_type1(const Device* victim,
                                                                  const Damage& damage) const {
    return {victim, Direction::adjoint, damage, inputs, options, Direction::adjoint, false};
  }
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
    std::vector<float> wrong = *factors.tables[0];
    wrong[7] *= 1.0001F;
    factors.set(0, wrong);
    return make_spectrum<float>(device, plan, factors);
  };
  EXPECT_EQ(first_miss(type1), "deconvolution");
}

TEST_F(PlantedFault, OneNanIsAMissThoughFewOutputsAreSampled) {
  const Damage poison = [](std::span<Complex> result) {
    result[85] = std::numeric_limits<float>::quiet_NaN();
  };
  EXPECT_EQ(first_miss(damaged_type1(other.get(), poison)), "GPU against CPU");
  EXPECT_EQ(report.first_miss()->difference->where, "output [2, 5]");
  EXPECT_LT(report.sampling.checked.outputs, 100);
  backends.gpu = {};
  EXPECT_EQ(first_miss(damaged_type1(cpu.get(), poison)), "CPU against exact");
}

TEST_F(PlantedFault, AnErrorJustOverTheToleranceIsAMissWithoutAGpu) {
  backends.gpu = {};
  const Damage amplify = [](std::span<Complex> result) {
    for (Complex& number : result) number *= 1 + 1.5e-5F;
  };
  EXPECT_EQ(first_miss(damaged_type1(cpu.get(), amplify)), "CPU against exact");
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
  EXPECT_EQ(first_miss(mri::InverseTask(inputs, options, {}, false)), "none");
  const Damage drop = [](std::span<Complex> result) { result[3] = 0; };
  EXPECT_EQ(first_miss(DamagedSolver(other.get(), drop, inputs, options)),
            "solution: GPU against CPU");
}

TEST_F(PlantedFault, ARuinedSolutionIsAMissWithoutAGpu) {
  backends.gpu = {};
  const Damage ruin = [](std::span<Complex> result) { result[3] *= 100; };
  EXPECT_EQ(first_miss(DamagedSolver(cpu.get(), ruin, inputs, options)),
            "solution: residual of the CPU's");
}

TEST_F(PlantedFault, AWrongNormalOperatorIsNamed) {
  backends.gpu = {};
  const Damage amplify = [](std::span<Complex> result) {
    for (Complex& number : result) number *= 1 + 1e-4F;
  };
  EXPECT_EQ(first_miss(DamagedTask<mri::InverseTask>(cpu.get(), Direction::normal, amplify, inputs,
                                                     options, mri::InverseModel{}, false)),
            "normal operator: CPU against exact");
}

}  // namespace
}  // namespace nufft::check

// Every operator, on every backend, against the same three laws. A new operator adds one function
// here, and one line to `examples`.

#include <gtest/gtest.h>

#include <functional>

#include "fields/mri/library/encoding.hpp"
#include "fields/radio/library/sky_operator.hpp"
#include "fields/sar/library/radar_operator.hpp"
#include "fields/sar/scenario.hpp"
#include "operator/chain.hpp"
#include "operator/diagonal.hpp"
#include "operator/host_arrays.hpp"
#include "operator/type3.hpp"
#include "support/backends.hpp"
#include "support/transforms.hpp"
#include "transform/cloud.hpp"

namespace nufft::testing {
namespace {

NUFFT_BACKEND_SUITE(EveryOperator);

constexpr std::int64_t sets = 2;
constexpr std::int64_t count = 2 * sets;
constexpr std::int64_t points = 150;

/// `weights` are those of each vector's rows, [count, rows]; empty for none.
using Judge = std::function<void(Operator& linear_map, const std::vector<double>& weights)>;

/// Each makes one operator, and has it judged while its arrays are alive.
template <typename Real>
struct Examples {
  Device& device;
  double tolerance;
  Judge judge;
  const std::vector<double> coordinates = random_reals<double>(sets * points * 2, 1);
  const Points sources = Points::interleaved(coordinates.data(), points, 2, sets);
  const std::vector<Real> weights = random_reals<Real>(sets * points, 2, 0, 2);

  [[nodiscard]] std::vector<double> weights_for(std::int64_t coils) const {
    std::vector<double> all;
    for (std::int64_t vector = 0; vector < count * coils; ++vector) {
      const auto first = weights.begin() + vector / (count * coils / sets) * points;
      all.insert(all.end(), first, first + points);
    }
    return all;
  }

  [[nodiscard]] Options options(Shape modes, bool gridding = true) const {
    return {.modes = std::move(modes),
            .tolerance = tolerance,
            .sign = -1,
            .origin = {0.3},
            .scale = 0.7,
            .oversampling = gridding ? 2.0 : 0.0,
            .batch = count / sets,
            .compute = {.backend = gridding ? Backend::automatic : Backend::direct}};
  }

  void transform(bool gridding) const {
    const Options chosen = options({21, 16}, gridding);
    TransformOperator<Real> made(
        device, chosen,
        choose_design(chosen, {sizeof(Real) == 8, points, sets, count / sets}, device.hardware(),
                      1e9));
    made.set_points(sources);
    made.set_weights(weights);
    judge(made, weights_for(1));
  }

  void type3(bool gridding) const {
    const std::vector<double> far = random_reals<double>(2 * 90, 3, 4, 20);
    const Points targets = Points::interleaved(far.data(), 90, 2);
    const auto host = open_device({.backend = Backend::cpu});
    const Options chosen = options({}, gridding);
    Type3Operator<Real> made(
        device, chosen,
        choose_type3_design(
            chosen,
            measure_cloud(*host, Points::interleaved(coordinates.data(), sets * points, 2), ""),
            measure_cloud(*host, targets, ""), {sizeof(Real) == 8, points, 90}, device.hardware(),
            1e9));
    made.set_points(sources, targets, weights);
    judge(made, weights_for(1));
  }

  void diagonal() const {
    Diagonal<Real> made(device, random_complex<Real>(3 * 50, 4), 50);
    judge(made, {});
  }

  void chain_of_diagonals() const {
    Diagonal<Real> left(device, random_complex<Real>(2 * 50, 5), 50);
    Diagonal<Real> right(device, random_complex<Real>(3 * 50, 6), 50);
    Chain made(left, right);
    judge(made, {});
  }

  void encoding(std::int64_t coils, Toeplitz toeplitz) const {
    Encoding<Real> made(device, options({21, 16}), {.toeplitz = toeplitz});
    made.set_coil_maps(random_complex<Real>(coils * 21 * 16, 7));
    made.set_points(sources);
    made.set_weights(weights);
    judge(made, weights_for(made.coils()));
  }

  /// Each image has maps of its own.
  void coils_in_turn() const {
    using Complex = std::complex<Real>;
    const Options chosen = options({21, 16});
    InverseDesign design =
        choose_inverse_design(chosen, {}, {sizeof(Real) == 8, points, sets, count / sets},
                              {.coils = 3}, device.hardware(), 1e9);
    design.coils_per_pass = 2;
    design.holds_maps = false;
    Encoding<Real> made(device, chosen, {}, design);
    made.set_coil_maps(mri::MapSets<Real>{
        .whole = std::make_shared<std::vector<Complex>>(random_complex<Real>(3 * 3 * 21 * 16, 7)),
        .coils = 3,
        .set_of_image = {2, 0, 1, 2}});
    made.set_points(sources);
    made.set_weights(weights);
    judge(made, weights_for(3));
    const auto coarse = std::make_shared<mri::CoarseMaps>(
        mri::CoarseMaps{{8, 7}, 3, random_complex<float>(3 * 8 * 7, 8)});
    coarse->numbers.resize(4 * 8 * 7, 1);
    made.set_coil_maps(mri::MapSets<Real>{.coarse = {coarse}, .coils = 3});
    judge(made, weights_for(3));
  }

  void off_resonance() const {
    Encoding<Real> made(device, options({21, 16}), {});
    made.set_coil_maps(random_complex<Real>(2 * 21 * 16, 7));
    made.set_off_resonance(std::make_shared<mri::OffResonance>(mri::OffResonance{
        std::make_shared<mri::Segmentation>(mri::Interval{-150, 250}, mri::Interval{0.002, 0.032},
                                            mri::segments_share * tolerance),
        random_reals<double>(count * 21 * 16, 8, -150, 250),
        random_reals<double>(sets * points, 9, 0.002, 0.032)}));
    made.set_points(sources);
    made.set_weights(weights);
    judge(made, weights_for(2));
  }

  void radar() const {
    const Scenario scenario({.pulses = 6, .tones = 20, .columns = 18, .rows = 11});
    const BackprojectionOptions chosen{
        .tolerance = tolerance, .sign = -1, .scale = 0.7, .taper = {Taper::hamming, Taper::taylor}};
    sar::Problem problem{sar::Survey(false), sar::Band(scenario.frequencies, chosen), chosen};
    problem.survey.add_pixels(sar::whole_scene(scenario.scene()));
    problem.survey.add_pulses(sar::whole_aperture(scenario.aperture()));
    const sar::Design design = sar::choose_design(problem.survey, problem.band, chosen,
                                                  sizeof(Real) == 8, device.hardware());
    const std::vector<Pulse> pulses =
        sar::make_pulses(sar::whole_aperture(scenario.aperture()), problem.survey.centre(), chosen);
    sar::RadarOperator<Real> made(
        device, problem, design,
        sar::choose_footprint(problem, design, device.hardware(), {6, problem.survey.pixels, 1e9}));
    made.set_pixels(sar::whole_scene(scenario.scene()));
    made.set_pulses(pulses);
    judge(made, {});
  }

  /// A cube, with a frequency for each set.
  void sky(bool gridding) const {
    const std::vector<double> uvw = random_reals<double>(3 * points, 8, -70, 70);
    const std::vector<double> hertz{140e6, 150e6};
    radio::Design design =
        radio::Planner({21, 16, 0.012}, radio::reach_of({uvw, hertz, {}, 2}), tolerance)
            .choose(sizeof(Real) == 8, {points, 1}, device.hardware(), 1e9);
    design.gridding = gridding || device.is_gpu();  // Only a CPU sums directly.
    radio::SkyOperator<Real> made(device, design);
    made.set_samples({{{uvw, std::span(hertz).first(1), {}, 1}, std::span(weights).first(points)},
                      {{uvw, std::span(hertz).last(1), {}, 1}, std::span(weights).last(points)}});
    judge(made, weights_for(1));
  }

  [[nodiscard]] std::map<std::string, std::function<void()>> examples() const {
    return {{"transform", [this] { transform(true); }},
            {"transform, summed", [this] { transform(false); }},
            {"type 3", [this] { type3(true); }},
            {"type 3, summed", [this] { type3(false); }},
            {"sky", [this] { sky(true); }},
            {"sky, summed", [this] { sky(false); }},
            {"diagonal", [this] { diagonal(); }},
            {"chain", [this] { chain_of_diagonals(); }},
            {"Toeplitz", [this] { encoding(0, Toeplitz::always); }},
            {"coils", [this] { encoding(3, Toeplitz::never); }},
            {"coils and Toeplitz", [this] { encoding(3, Toeplitz::always); }},
            {"coils in turn", [this] { coils_in_turn(); }},
            {"off-resonance", [this] { off_resonance(); }},
            {"radar", [this] { radar(); }}};
  }
};

using Law = std::function<void(Operator&, const std::vector<double>& weights, double tolerance)>;

void hold_all_to(const Compute& compute, const Law& law) {
  for (const bool is_double : {false, true}) {
    with_precision(is_double, [&]<typename Real>(Real) {
      const double tolerance = is_double ? 1e-10 : 1e-4;
      const auto device = open_device(compute);
      const Examples<Real> all{*device, tolerance, [&](Operator& made, const auto& weights) {
                                 law(made, weights, tolerance);
                               }};
      for (const auto& [name, make_and_judge] : all.examples()) {
        SCOPED_TRACE(name + (is_double ? ", double" : ", single"));
        make_and_judge();
      }
    });
  }
}

std::complex<double> inner_product(const Numbers& left, const Numbers& right,
                                   const std::vector<double>& weights = {}) {
  std::complex<double> sum;
  for (std::size_t index = 0; index < left.size(); ++index)
    sum += std::conj(left[index]) * (weights.empty() ? 1 : weights[index]) * right[index];
  return sum;
}

TEST_P(EveryOperator, KeepsTheInnerProductIdentity) {
  hold_all_to(compute(), [](Operator& made, const std::vector<double>& weights, double tolerance) {
    const Numbers x = random_input(count * made.columns(), 11);
    const Numbers y = random_input(count * made.rows(), 12);
    const Numbers forward = apply_from_host(made, Direction::forward, x, count);
    const Numbers adjoint = apply_from_host(made, Direction::adjoint, y, count);
    // Products of random vectors are this large; a wrong adjoint misses by as much.
    const double typical = std::sqrt(std::abs(inner_product(adjoint, adjoint)));
    EXPECT_GT(typical, 1);
    const auto mismatch = inner_product(forward, y, weights) - inner_product(x, adjoint);
    // An operator on real images is linear only over the real numbers.
    const bool is_real = std::ranges::all_of(adjoint, [](auto pixel) { return pixel.imag() == 0; });
    EXPECT_LE(std::abs(is_real ? mismatch.real() : mismatch), 2 * tolerance * typical);
  });
}

TEST_P(EveryOperator, MatchesItsExactSumAtChosenOutputs) {
  hold_all_to(compute(), [](Operator& made, const std::vector<double>&, double tolerance) {
    for (const Direction direction : {Direction::forward, Direction::adjoint, Direction::normal}) {
      // Exact sums take a shorter way over an input that is nearly all zeros.
      for (const std::size_t spacing : {1, 14}) {
        Numbers input = random_input(count * made.inputs(direction), 13);
        for (std::size_t index = 0; index < input.size(); ++index) {
          if (index % made.inputs(direction) % spacing != 0) input[index] = 0;
        }
        Indices chosen;
        for (std::int64_t output = made.outputs(direction) - 1; output >= 0; output -= 2)
          chosen.push_back(output);
        const Numbers all = apply_from_host(made, direction, input, count);
        Numbers picked;
        for (std::int64_t vector = 0; vector < count; ++vector) {
          for (const std::int64_t output : chosen)
            picked.push_back(all[vector * made.outputs(direction) + output]);
        }
        EXPECT_LE(relative_error(picked, made.exact(direction, input, count, chosen)),
                  (direction == Direction::normal ? 2 : 1) * tolerance)
            << "direction " << static_cast<int>(direction) << ", spacing " << spacing;
      }
    }
  });
}

TEST_P(EveryOperator, HoldsNoMoreThanItSaysThatItNeeds) {
  hold_all_to(compute(), [](Operator& made, const std::vector<double>&, double) {
    const Numbers input = random_input(count * made.columns(), 14);
    apply_from_host(made, Direction::normal, input, count);
    EXPECT_LE(made.device().held_bytes(), made.bytes_needed(Direction::normal, count));
  });
}

}  // namespace
}  // namespace nufft::testing

// FISTA (Beck and Teboulle, 2009): a gradient step on the squared residual, the penalty's proximal
// map, and momentum. Each iteration applies the normal operator once, and the objective comes free.
//
// The step is the inverse of the operator's norm, from a few power iterations. Those can only fall
// short, so the objective is watched: where it rises the momentum is dropped, and where it rises
// without momentum the step is shortened.

#include "solve/proximal_gradient.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/vector_work.hpp"
#include "core/interrupt.hpp"
#include "solve/conjugate_gradients.hpp"
#include "solve/proximal_steps.hpp"
#include "solve/shrinkage.hpp"

namespace nufft {
namespace {

constexpr int power_iterations = 5;
constexpr double norm_margin = 1.1;

/// One image, or all those that the penalty couples.
struct System {
  double peak = 0;  ///< Of A^H W values.
  double norm = 0;  ///< Of the normal operator.
  double energy = 0;
  double step = 1;
  double pace = 1;  ///< FISTA's t, from which the momentum follows.
  double momentum = 0;
  double objective = 0;  ///< Normalised, and without its constant.
  double change = 0;
  bool running = true;
  std::vector<double> history{};

  /// Chooses the next step and momentum, given the new iterate's objective.
  void advance(double next) {
    history.push_back(energy + next * peak / norm * peak);
    // Smaller rises are rounding, or come from a proximal map that is not exact.
    const double rise = (next - objective) / std::max(std::fabs(next), std::fabs(objective));
    if (rise > 1e-5 && momentum == 0) step *= 0.7;
    if (rise > 1e-6) pace = 1;
    objective = next;
    const double next_pace = (1 + std::sqrt(1 + 4 * pace * pace)) / 2;
    momentum = (pace - 1) / next_pace;
    pace = next_pace;
  }
};

template <typename Real>
class ProximalSolver {
 public:
  using Complex = std::complex<Real>;

  ProximalSolver(Operator& model, const ProximalProblem& problem)
      : model_(&model),
        problem_(problem),
        device_(&model.device()),
        work_(*device_),
        count_(problem.images),
        length_(model.columns()),
        members_(problem.penalty.couples_frames() ? count_ : 1),
        systems_(count_ / members_),
        right_hand_side_(*device_, count_ * length_),
        iterate_(*device_, count_ * length_),
        product_(*device_, count_ * length_),
        descended_(*device_, count_ * length_),
        costs_(*device_, count_ * length_),
        totals_(*device_, count_),
        steps_(*device_),
        controls_(*device_) {
    PenaltyOptions penalty = problem.penalty;
    if (penalty.frames == 0) penalty.frames = count_;
    const auto make = penalty.penalty == Penalty::wavelet ? make_wavelet_shrinkage<Real>
                                                          : make_variation_shrinkage<Real>;
    shrinkage_ = make(*device_, ImageStack::of(problem.shape, count_), penalty);
  }

  SolverReport solve(ConstVectors values, Complex* images) {
    model_->prepare(Direction::normal, count_);
    model_->adjoint(values, right_hand_side_.data(), count_);
    normalise_right_hand_side();
    estimate_norms();
    start();
    device_->zero(images, iterate_.bytes());
    for (int iteration = 1; std::ranges::any_of(systems_, &System::running); ++iteration) {
      poll_interrupt();
      iterate();
      for (std::int64_t index = 0; index < std::ssize(systems_); ++index) {
        System& system = systems_[index];
        const bool ends =
            iteration == problem_.solver.iterations || system.change <= problem_.solver.residual;
        if (system.running && ends) deliver(index, images);
      }
    }
    return report();
  }

 private:
  /// Each system's sum, or largest, of a reduction that leaves its rows' in `totals_`.
  template <typename Reduction>
  std::vector<double> measure(const Reduction& reduction) {
    work_.reduce(count_, length_, reduction);
    std::vector<double> results(systems_.size(), Reduction::identity);
    const std::vector<double> totals = totals_.download();
    for (std::int64_t image = 0; image < count_; ++image) {
      if (!std::isfinite(totals[image])) {
        throw InputError(fmt::format(
            "the solver met a number that is not finite; check the values and coil maps, and that "
            "their products with the weights and scale fit in {} precision",
            sizeof(Real) == 8 ? "double" : "single"));
      }
      results[image / members_] = Reduction::combine(results[image / members_], totals[image]);
    }
    return results;
  }
  std::vector<double> squared_norms(const Buffer<Complex>& images) {
    return measure(MeasureInner<Real>{{}, length_, images.data(), images.data(), totals_.data()});
  }

  /// Gives each system a peak of 1, and returns those that they had.
  std::vector<double> normalise(const Buffer<Complex>& from, const Buffer<Complex>& to) {
    std::vector<double> peaks =
        measure(MeasurePeak<Real>{{}, length_, from.data(), totals_.data()});
    std::vector<double> factors(count_);
    for (std::int64_t image = 0; image < count_; ++image)
      factors[image] = peaks[image / members_] > 0 ? 1 / peaks[image / members_] : 0;
    totals_.upload(factors);
    work_.apply(count_, length_, ScaleRows<Real>{length_, totals_.data(), from.data(), to.data()});
    return peaks;
  }

  void normalise_right_hand_side() {
    const std::vector<double> peaks = normalise(right_hand_side_, right_hand_side_);
    for (std::size_t index = 0; index < peaks.size(); ++index) systems_[index].peak = peaks[index];
    for (std::int64_t image = 0; image < std::ssize(problem_.energies); ++image)
      systems_[image / members_].energy += problem_.energies[image];
  }

  void estimate_norms() {
    work_.apply(count_, length_, FillWithNoise<Real>{length_, iterate_.data()});
    std::vector<double> before, gains;
    for (int iteration = 0; iteration < power_iterations; ++iteration) {
      poll_interrupt();
      if (iteration + 1 == power_iterations) before = squared_norms(iterate_);
      model_->normal(iterate_.data(), product_.data(), count_);
      gains = normalise(product_, iterate_);
    }
    const std::vector<double> after = squared_norms(iterate_);
    for (std::size_t index = 0; index < systems_.size(); ++index) {
      systems_[index].norm =
          gains[index] > 0 ? norm_margin * gains[index] * std::sqrt(after[index] / before[index])
                           : 1;
    }
  }

  /// From zero, the first gradient step leads to the right-hand side.
  void start() {
    for (System& system : systems_) {
      system.history = {system.energy};
      system.running = system.peak > 0;
    }
    for (const Buffer<Complex>* copy : {&product_, &descended_})
      device_->copy(copy->data(), right_hand_side_.data(), copy->bytes());
    shrinkage_->restart();
    upload_controls();
  }

  void upload_controls() {
    std::vector<ProximalControls<Real>> controls;
    std::vector<Real> steps;
    for (std::int64_t image = 0; image < count_; ++image) {
      const System& system = systems_[image / members_];
      steps.push_back(static_cast<Real>(system.step));
      controls.push_back({static_cast<Real>(1 / system.norm), steps.back(),
                          static_cast<Real>(system.running ? system.momentum : 0)});
    }
    controls_.upload(controls);
    steps_.upload(steps);
  }

  void iterate() {
    shrinkage_->shrink(product_.data(), steps_.data(), iterate_.data(), costs_.data());
    model_->normal(iterate_.data(), product_.data(), count_);
    const ProximalState<Real> state{length_,         controls_.data(), right_hand_side_.data(),
                                    iterate_.data(), product_.data(),  descended_.data(),
                                    costs_.data(),   totals_.data()};
    const std::vector<double> objectives = measure(MeasureObjective<Real>{{}, state});
    for (std::size_t index = 0; index < systems_.size(); ++index) {
      System& system = systems_[index];
      if (system.running) {
        system.advance(objectives[index]);
      } else {
        // It is only carried along, and must not grow while nothing watches it.
        system.step = std::max(system.step / 2, 1e-6);
      }
    }
    upload_controls();
    const std::vector<double> changes = measure(Descend<Real>{{}, state});
    const std::vector<double> sizes = squared_norms(descended_);
    for (std::size_t index = 0; index < systems_.size(); ++index) {
      if (systems_[index].running)
        systems_[index].change = changes[index] > 0 ? std::sqrt(changes[index] / sizes[index]) : 0;
    }
  }

  void deliver(std::int64_t index, Complex* images) {
    System& system = systems_[index];
    system.running = false;
    totals_.upload(std::vector<double>(count_, system.peak / system.norm));
    const std::int64_t first = index * members_ * length_;
    work_.apply(members_, length_,
                ScaleRows<Real>{length_, totals_.data(), iterate_.data() + first, images + first});
  }

  [[nodiscard]] SolverReport report() const {
    SolverReport report;
    for (const System& system : systems_) {
      report.iterations = std::max(report.iterations, static_cast<int>(system.history.size()) - 1);
      report.residual = std::max(report.residual, system.change);
    }
    report.converged = report.residual <= problem_.solver.residual;
    for (std::int64_t image = 0; image < count_; ++image) {
      const std::vector<double>& history = systems_[image / members_].history;
      report.residuals.insert(report.residuals.end(), history.begin(), history.end());
      report.residuals.resize((image + 1) * (report.iterations + 1), history.back());
    }
    return report;
  }

  Operator* model_;
  ProximalProblem problem_;
  Device* device_;
  VectorWork work_;
  std::int64_t count_;
  std::int64_t length_;
  std::int64_t members_;  ///< The images of each system.
  std::vector<System> systems_;
  Buffer<Complex> right_hand_side_, iterate_, product_, descended_;
  Buffer<Real> costs_;
  Buffer<double> totals_;
  Buffer<Real> steps_;
  Buffer<ProximalControls<Real>> controls_;
  std::unique_ptr<Shrinkage<Real>> shrinkage_;
};

}  // namespace

ImageStack ImageStack::of(const Shape& shape, std::int64_t images) {
  ImageStack stack{.images = images};
  auto next = stack.sizes.rbegin();
  for (auto size = shape.rbegin(); size != shape.rend(); ++size) {
    if (*size != 1) *next++ = *size;
  }
  return stack;
}

void validate(const PenaltyOptions& penalty) {
  for (const auto& [name, value] :
       {std::pair{"strength", penalty.strength}, {"frame_strength", penalty.frame_strength}}) {
    if (value >= 0 && value <= 1e6) continue;
    throw InputError(
        fmt::format("{} is {}; it is relative to the data's scale, so give 0 to 1e6, such as 0.002",
                    name, value));
  }
  if (penalty.frames < 0) throw InputError(fmt::format("frames is {}", penalty.frames));
}

double proximal_bytes(double images, double image_bytes) {
  return images * ((4.5 + shrinkage_copies) * image_bytes + 0x1p15);
}

SolverReport solve_with_penalty(Operator& model, const ProximalProblem& problem,
                                ConstVectors values, Vectors images) {
  validate(problem.solver);
  validate(problem.penalty);
  if (problem.images == 0) return {};
  if (problem.images % std::max<std::int64_t>(problem.penalty.frames, 1) != 0) {
    throw InputError(fmt::format("there are {} images, which is no multiple of the {} frames",
                                 problem.images, problem.penalty.frames));
  }
  return with_precision(model.is_double(), [&]<typename Real>(Real) {
    return ProximalSolver<Real>(model, problem).solve(values, images.as<Real>());
  });
}

}  // namespace nufft

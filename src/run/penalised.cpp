#include "run/penalised.hpp"

#include <limits>

#include "solve/proximal_gradient.hpp"

namespace nufft::run {
namespace {

constexpr const char* objective_name = "/objective";

class Penalised final : public Procedure {
 public:
  Penalised(ProximalProblem problem, EnergyFunction energies)
      : problem_(std::move(problem)), energies_(energies) {}

  void prepare(Operator& model, const Piece& piece) override {
    model.prepare(Direction::normal, piece.items.count);
  }

  void run(Operator& model, const Geometry& /*geometry*/, const Piece& piece, ConstVectors values,
           Vectors result, Outcome& outcome) override {
    ProximalProblem problem = problem_;
    problem.images = piece.items.count;
    const std::vector<double> energies =
        energies_ != nullptr ? energies_(model, values, problem.images) : std::vector<double>{};
    problem.energies = energies;
    const SolverReport report = solve_with_penalty(model, problem, values, result);

    const std::int64_t row = problem.solver.iterations + 1;
    const std::int64_t entries = report.iterations + 1;
    Outcome::Block block{
        objective_name, piece.items.first * row,
        std::vector(problem.images * row, std::numeric_limits<double>::quiet_NaN())};
    for (std::int64_t item = 0; item < problem.images; ++item)
      std::copy_n(&report.residuals[item * entries], entries, &block.numbers[item * row]);
    outcome.extras.push_back(std::move(block));
  }

 private:
  ProximalProblem problem_;
  EnergyFunction energies_;
};

}  // namespace

void add_objective(TaskInfo& info, const SolverOptions& solver) {
  info.has_procedure = true;
  Shape history = info.batch_shape;
  history.push_back(solver.iterations + 1);
  info.extras.push_back({objective_name, history, true});
}

std::unique_ptr<Procedure> make_penalised(const Shape& shape, const SolverOptions& solver,
                                          const PenaltyOptions& penalty, EnergyFunction energies) {
  return std::make_unique<Penalised>(
      ProximalProblem{.shape = shape, .solver = solver, .penalty = penalty}, energies);
}

}  // namespace nufft::run

#include "run/scheduling/operator_runner.hpp"

#include <utility>

namespace nufft::run {

OperatorRunner::OperatorRunner(const Task& task, Device& device, const Setting& setting)
    : direction_(task.info().direction),
      operator_(task.make_operator(device, setting)),
      procedure_(task.info().has_procedure ? task.make_procedure(device) : nullptr) {}

void OperatorRunner::set_geometry(const Task& task, const Piece& piece,
                                  std::shared_ptr<Geometry> geometry, Outcome& outcome) {
  task.complete_geometry(operator_->device(), piece, *geometry, outcome);
  if (geometry_ && geometry->same_numbers(*geometry_)) return;
  const std::shared_ptr<const Geometry> previous = std::exchange(geometry_, nullptr);
  task.set_geometry(*operator_, *geometry, previous.get());
  geometry_ = std::move(geometry);
}

void OperatorRunner::prepare(const Piece& piece) {
  if (procedure_) return procedure_->prepare(*operator_, piece);
  operator_->prepare(direction_, piece.items.count);
}

void OperatorRunner::compute(const Piece& piece, ConstVectors values, Vectors result,
                             Outcome& outcome) {
  if (procedure_) return procedure_->run(*operator_, *geometry_, piece, values, result, outcome);
  operator_->apply(direction_, values, result, piece.items.count);
}

}  // namespace nufft::run

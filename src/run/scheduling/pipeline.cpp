#include "run/scheduling/pipeline.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/stopwatch.hpp"
#include "io/finite.hpp"

namespace nufft::run {

Pipeline::Pipeline(DeviceWorker& worker, const Task& task, const Schedule& schedule,
                   std::int64_t first, std::int64_t step,
                   const std::filesystem::path& scratch_folder)
    : worker_(&worker),
      task_(&task),
      schedule_(schedule),
      first_(first),
      step_(step),
      count_(divide_up(std::max<std::int64_t>(schedule.count() - first, 0), step)),
      reader_(task, schedule, scratch_folder) {
  worker.prepare_for(task, schedule);
  for (DeviceWorker::Buffers& buffers : worker.buffers) slots_.push_back({.buffers = &buffers});
  try {
    for (const Stage stage : {reading, uploading, computing, downloading}) {
      threads_.emplace_back([this, stage] { run_stage(stage); });
    }
  } catch (...) {
    cancel();
    throw;
  }
}

Pipeline::~Pipeline() { cancel(); }

void Pipeline::cancel() {
  {
    const std::scoped_lock lock(mutex_);
    cancelled_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool Pipeline::is_ready(Stage stage) const {
  if (stage == reading) return done_[reading] < done_[taking] + std::ssize(slots_);
  return done_[stage] < done_[stage - 1];
}

void Pipeline::advance(Stage stage) {
  {
    const std::scoped_lock lock(mutex_);
    ++done_[stage];
  }
  changed_.notify_all();
}

/// An error travels on with its piece, so the pieces before it are still delivered.
void Pipeline::run_stage(Stage stage) {
  constexpr void (Pipeline::* stage_functions[])(Slot&) = {&Pipeline::read, &Pipeline::upload,
                                                           &Pipeline::compute, &Pipeline::download};
  // Indexed apart from the call, which g++ 12's bounds sanitizer gets wrong.
  const auto work = stage_functions[stage];
  for (bool failed = false; !failed && done_[stage] < count_;) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return cancelled_ || is_ready(stage); });
      if (cancelled_) return;
    }
    Slot& slot = slot_of(stage);
    try {
      if (!slot.error) (this->*work)(slot);
    } catch (...) {
      slot.error = std::current_exception();
      if (stage == computing) worker_->runner.reset();
    }
    failed = slot.error != nullptr;
    advance(stage);
  }
}

Computed Pipeline::take(const StopFlag& stop) {
  std::unique_lock lock(mutex_);
  do {
    throw_if_stopped(stop);
  } while (
      !changed_.wait_for(lock, std::chrono::milliseconds(20), [&] { return is_ready(taking); }));
  Slot& slot = slot_of(taking);
  if (slot.error) std::rethrow_exception(slot.error);
  return {slot.buffers->result.host().data(), std::move(slot.outcome)};
}

void Pipeline::release() { advance(taking); }

void Pipeline::read(Slot& slot) {
  const Piece piece = schedule_.at(first_ + done_[reading] * step_);
  const std::span<std::byte> values = slot.buffers->values.host();
  const Stopwatch busy;
  const bool same_geometry =
      geometry_ && piece.terms == geometry_piece_.terms &&
      piece.outputs == geometry_piece_.outputs &&
      (!task_->info().geometry_per_item || piece.items == geometry_piece_.items);
  if (!same_geometry) {
    slot.geometry = geometry_ = task_->read_geometry(piece, geometry_.get());
    geometry_piece_ = piece;
  }
  slot.needs_upload =
      !slot.holds_values || piece.items != slot.piece.items || piece.terms != slot.piece.terms;
  slot.piece = piece;
  if (slot.needs_upload) reader_.read(piece, values);
  slot.holds_values = true;
  timings_.reading += busy.seconds();
}

void Pipeline::upload(Slot& slot) {
  // Allocating here keeps it off the thread that computes.
  slot.buffers->result.host();
  slot.buffers->result.on_device();
  std::byte* values = slot.buffers->values.on_device();
  if (!worker_->upload) return;
  const Stopwatch busy;
  const std::int64_t bytes = task_->info().value_count(slot.piece) * task_->info().complex_bytes();
  if (slot.needs_upload && bytes > 0) {
    worker_->upload->copy(values, slot.buffers->values.host().data(), bytes);
  }
  worker_->upload->wait();
  slot.upload_seconds = busy.seconds();
}

void Pipeline::compute(Slot& slot) {
  const Stopwatch planning;
  std::unique_ptr<OperatorRunner>& runner = worker_->runner;
  if (!runner)
    runner = std::make_unique<OperatorRunner>(*task_, *worker_->device, schedule_.setting);
  slot.outcome = {};
  if (slot.geometry)
    runner->set_geometry(*task_, slot.piece, std::exchange(slot.geometry, nullptr), slot.outcome);
  runner->prepare(slot.piece);
  timings_.planning += planning.seconds();

  const Stopwatch busy;
  const bool is_double = task_->info().is_double;
  runner->compute(slot.piece, {slot.buffers->values.on_device(), is_double},
                  {slot.buffers->result.on_device(), is_double}, slot.outcome);
  task_->complete_result(runner->piece_operator(), runner->geometry(), slot.piece,
                         {slot.buffers->result.on_device(), is_double}, slot.outcome);
  slot.outcome.expected_energy = task_->expected_energy(
      slot.piece, runner->geometry(), {slot.buffers->values.host().data(), is_double});
  worker_->device->wait();
  timings_.computing += busy.seconds();
}

void Pipeline::download(Slot& slot) {
  const Piece& piece = slot.piece;
  const io::Element element{.is_double = task_->info().is_double, .is_complex = true};
  const std::int64_t count = piece.items.count * piece.outputs.count;
  std::byte* result = slot.buffers->result.host().data();
  if (worker_->download) {
    const Stopwatch busy;
    worker_->download->copy(result, slot.buffers->result.on_device(), count * element.bytes());
    worker_->download->wait();
    timings_.copying += slot.upload_seconds + busy.seconds();
  }
  if (const auto index = io::find_non_finite(result, element, count)) {
    io::refuse_overflow(piece.items.first + *index / piece.outputs.count, element);
  }
}

}  // namespace nufft::run

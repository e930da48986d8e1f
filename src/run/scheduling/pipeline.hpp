#pragma once

#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "run/failure.hpp"
#include "run/scheduling/device_worker.hpp"
#include "run/scheduling/value_reader.hpp"

namespace nufft::run {

/// How long each stage was busy. They overlap, so they add up to more than the run took.
struct Timings {
  double reading = 0, copying = 0, planning = 0, computing = 0, writing = 0;
};

/// A computed piece, which the taker may write over.
struct Computed {
  std::byte* numbers;
  Outcome outcome;
};

/// Runs the pieces first, first + step, ... of a schedule on one device. A piece is read, copied to
/// the device, computed and copied back, and each of those stages has a thread of its own. A slot
/// is the buffers of one piece on its way; with several, each stage works on another piece at the
/// same time.
class Pipeline {
 public:
  Pipeline(DeviceWorker& worker, const Task& task, const Schedule& schedule, std::int64_t first,
           std::int64_t step, const std::filesystem::path& scratch_folder);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();

  /// Waits for the next piece, or throws what went wrong with it.
  Computed take(const StopFlag& stop);
  /// Frees the slot of the piece that was taken last.
  void release();
  /// Of a pipeline whose every piece has been taken.
  [[nodiscard]] const Timings& timings() const { return timings_; }

 private:
  enum Stage : int { reading, uploading, computing, downloading, taking, stages };
  struct Slot {
    DeviceWorker::Buffers* buffers = nullptr;
    Piece piece{};
    bool holds_values = false;  ///< Those of `piece`, which the next piece may share.
    bool needs_upload = false;
    double upload_seconds = 0;
    std::shared_ptr<Geometry> geometry{};  ///< Null where the last one still applies.
    Outcome outcome{};
    std::exception_ptr error{};
  };

  void run_stage(Stage stage);
  [[nodiscard]] bool is_ready(Stage stage) const;
  void advance(Stage stage);
  void cancel();
  Slot& slot_of(Stage stage) { return slots_[done_[stage] % std::ssize(slots_)]; }

  void read(Slot& slot);
  void upload(Slot& slot);
  void compute(Slot& slot);
  void download(Slot& slot);

  DeviceWorker* worker_;
  const Task* task_;
  Schedule schedule_;
  std::int64_t first_, step_, count_;
  ValueReader reader_;
  std::shared_ptr<Geometry> geometry_;
  Piece geometry_piece_{};
  Timings timings_;

  std::vector<Slot> slots_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<std::int64_t, stages> done_{};  ///< Pieces that each stage has finished.
  bool cancelled_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace nufft::run

#pragma once

#include <memory>
#include <utility>

#include "job/task.hpp"

namespace nufft::job {

/// Another task, unchanged: the base of those that change one thing about it. Its workers serve one
/// file only.
class ForwardingTask : public Task {
 public:
  explicit ForwardingTask(std::shared_ptr<const Task> task) : task_(std::move(task)) {}

  [[nodiscard]] const Layout& layout() const override { return task_->layout(); }
  [[nodiscard]] Method plan(const Setting& setting) const override { return task_->plan(setting); }
  [[nodiscard]] std::unique_ptr<Worker> make_worker(Device& device,
                                                    const Setting& setting) const override {
    return task_->make_worker(device, setting);
  }
  [[nodiscard]] std::shared_ptr<const Geometry> read_geometry(
      const Piece& piece, const Geometry* previous) const override {
    return task_->read_geometry(piece, previous);
  }
  void read_values(const Piece& piece, void* values) const override {
    task_->read_values(piece, values);
  }
  [[nodiscard]] std::vector<std::complex<double>> exact(
      Device& device, const Piece& piece, std::span<const std::int64_t> outputs) const override {
    return task_->exact(device, piece, outputs);
  }
  [[nodiscard]] std::vector<std::shared_ptr<const Task>> operators() const override {
    return task_->operators();
  }
  [[nodiscard]] std::vector<Gridding> griddings(const Setting& setting,
                                                const Geometry& geometry) const override {
    return task_->griddings(setting, geometry);
  }
  [[nodiscard]] std::vector<StageSample> intermediates(Device& device, const Setting& setting,
                                                       const Piece& piece) const override {
    return task_->intermediates(device, setting, piece);
  }

 private:
  std::shared_ptr<const Task> task_;
};

}  // namespace nufft::job

#include "run/scheduling/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "nufft/errors.hpp"

namespace nufft::run {
namespace {

/// Needs memory in proportion to its piece, and computes nothing.
class PlannedOnly : public Task {
 public:
  explicit PlannedOnly(TaskInfo info) : info_(std::move(info)) {}
  const TaskInfo& info() const override { return info_; }
  Method plan(const Setting& setting) const override {
    return {.device_bytes = 32.0 * static_cast<double>(setting.piece.outputs),
            .geometry_bytes = 16.0 * static_cast<double>(setting.piece.terms)};
  }
  std::unique_ptr<Worker> make_worker(Device&, const Setting&) const override { return {}; }
  std::shared_ptr<const Geometry> read_geometry(const Piece&, const Geometry*) const override {
    return {};
  }
  void read_values(const Piece&, void*) const override {}
  std::vector<std::complex<double>> exact(Device&, const Piece&,
                                          std::span<const std::int64_t>) const override {
    return {};
  }

 private:
  TaskInfo info_;
};

void expect_to_cover_once(const Schedule& schedule, const TaskInfo& info) {
  const Extent total = info.extent();
  std::vector<int> visits(total.items * total.terms * total.outputs);
  for (std::int64_t index = 0; index < schedule.count(); ++index) {
    const Piece piece = schedule.at(index);
    ASSERT_EQ(piece.items.first % info.multiple.items, 0);
    ASSERT_EQ(piece.outputs.first % info.multiple.outputs, 0);
    ASSERT_TRUE(info.splits_terms || piece.terms.count == total.terms);
    ASSERT_TRUE(info.splits_outputs || piece.outputs.count == total.outputs);
    for (std::int64_t item = piece.items.first; item < piece.items.end(); ++item) {
      for (std::int64_t term = piece.terms.first; term < piece.terms.end(); ++term) {
        for (std::int64_t output = piece.outputs.first; output < piece.outputs.end(); ++output) {
          ++visits.at((item * total.terms + term) * total.outputs + output);
        }
      }
    }
  }
  EXPECT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
}

TEST(Schedule, RandomJobsAreCoveredOnceWithinTheirBudget) {
  std::mt19937 random(7);
  const auto up_to = [&](std::int64_t most) { return 1 + std::int64_t(random() % most); };
  int cut_jobs = 0;
  for (int trial = 0; trial < 500; ++trial) {
    SCOPED_TRACE(trial);
    const Extent multiple{up_to(3), 1, up_to(4)};
    const TaskInfo info{.batch_shape = {up_to(8) - 1, multiple.items},
                        .output_shape = {up_to(12), multiple.outputs},
                        .terms = up_to(60) - 1,
                        .splits_terms = up_to(2) == 1,
                        .splits_outputs = up_to(2) == 1,
                        .multiple = multiple,
                        .chunk = {up_to(2) == 1 ? 1 : up_to(30), up_to(2) == 1 ? 1 : up_to(70), 1},
                        .geometry_per_item = up_to(2) == 1};
    const Budget budget{.hardware = {.is_gpu = up_to(2) == 1},
                        .host_bytes = 100.0 * static_cast<double>(up_to(200)),
                        .device_bytes = 100.0 * static_cast<double>(up_to(200)),
                        .all_workers = static_cast<int>(up_to(5))};
    Schedule schedule;
    try {
      schedule = make_schedule(PlannedOnly(info), budget, up_to(2) == 1);
    } catch (const ResourceError&) {
      continue;
    }
    EXPECT_LE(schedule.host_bytes, budget.host_bytes);
    EXPECT_LE(schedule.device_bytes, budget.device_bytes);
    EXPECT_GE(schedule.count(), std::min<std::int64_t>(budget.all_workers, info.batch_shape[0]));
    expect_to_cover_once(schedule, info);
    cut_jobs += schedule.count() > 1 ? 1 : 0;
  }
  EXPECT_GT(cut_jobs, 200);
}

TEST(Schedule, MoreItemsTakeNoMoreMemory) {
  const auto schedule_of = [](std::int64_t items) {
    const TaskInfo info{.batch_shape = {items}, .output_shape = {256, 256}, .terms = 1 << 18};
    return make_schedule(PlannedOnly(info), {.host_bytes = 1 << 30}, false);
  };
  EXPECT_EQ(schedule_of(1'000).host_bytes, schedule_of(10'000'000'000).host_bytes);
}

}  // namespace
}  // namespace nufft::run

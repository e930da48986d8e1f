#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "nufft/errors.hpp"
#include "run/scheduling/scheduler.hpp"
#include "run/toy_task.hpp"

namespace nufft::run {
namespace {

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
      schedule = make_schedule(ToyTask(info), budget, up_to(2) == 1);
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
    return make_schedule(ToyTask(info), {.host_bytes = 1 << 30}, false);
  };
  EXPECT_EQ(schedule_of(1'000).host_bytes, schedule_of(10'000'000'000).host_bytes);
}

TEST(Schedule, TheTermsRunFastestAndTheOutputsSlowest) {
  const Schedule schedule{.total = {3, 5, 4}, .piece = {2, 3, 2}};
  ASSERT_EQ(schedule.count(), 8);
  EXPECT_EQ(schedule.at(1).terms, (Range{3, 2}));
  EXPECT_EQ(schedule.at(2).items, (Range{2, 1}));
  EXPECT_EQ(schedule.at(3).outputs, (Range{0, 2}));
  EXPECT_EQ(schedule.at(4).outputs, (Range{2, 2}));
  EXPECT_THROW(static_cast<void>(schedule.at(8)), std::logic_error);
}

TEST(Schedule, ASumOfNoTermsIsStillAPiece) {
  const TaskInfo info{.output_shape = {6}, .terms = 0};
  EXPECT_EQ(make_schedule(ToyTask(info), {.host_bytes = 1e6}, false).count(), 1);
}

TEST(Schedule, PiecesFollowCompressedChunksOrElseUnpackThem) {
  const TaskInfo info{.batch_shape = {600},
                      .output_shape = {10},
                      .terms = 100,
                      .chunk = {50, 100, 1},
                      .reads_any_terms = true};
  const Schedule roomy = make_schedule(ToyTask(info), {.host_bytes = 6e5}, false);
  EXPECT_GT(roomy.count(), 1);
  EXPECT_EQ(roomy.piece.items % 50, 0);
  EXPECT_FALSE(roomy.unpacks);
  EXPECT_TRUE(make_schedule(ToyTask(info), {.host_bytes = 2e4}, false).unpacks);
}

TEST(Schedule, TheWindowsPieceDoesNotDependOnTheWorkers) {
  const ToyTask task({.batch_shape = {40}, .output_shape = {100}, .terms = 1000});
  const Schedule alone = make_schedule(task, {.host_bytes = 1e9}, false);
  const Schedule shared = make_schedule(task, {.host_bytes = 1e9, .all_workers = 8}, false);
  EXPECT_EQ(shared.count(), 8);
  EXPECT_EQ(shared.setting.piece, alone.setting.piece);
}

TEST(Schedule, OverlapIsGivenUpWhereEachCutRepeatsWork) {
  TaskInfo info{
      .output_shape = {1 << 20}, .terms = 1 << 20, .splits_terms = true, .splits_outputs = true};
  const Budget budget{.host_bytes = 32 << 20};
  const Schedule overlapping = make_schedule(ToyTask(info), budget, false);
  info.cuts_repeat_work = true;
  EXPECT_LT(2 * make_schedule(ToyTask(info), budget, false).count(), overlapping.count());
}

TEST(Schedule, TheRefusalNamesMemoryThatIsEnough) {
  const ToyTask task({.output_shape = {1000}, .terms = 1000, .description = "a toy"});
  try {
    make_schedule(task, {.host_bytes = 1000}, false);
    FAIL() << "it was not refused";
  } catch (const ResourceError& error) {
    const std::string message = error.what();
    EXPECT_THAT(message, ::testing::HasSubstr("a toy"));
    const double needed = std::stod(message.substr(message.rfind('(') + 1));
    EXPECT_EQ(make_schedule(task, {.host_bytes = needed}, false).count(), 1);
    EXPECT_THROW(make_schedule(task, {.host_bytes = 0.8 * needed}, false), ResourceError);
  }
}

/// What was finished before the new cut counts once, and what it drops is done again once.
TEST(Schedule, ARecutCoversWhatIsLeftOnce) {
  std::mt19937 random(11);
  const auto up_to = [&](std::int64_t most) { return 1 + std::int64_t(random() % most); };
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    const Extent total{up_to(5), up_to(6), up_to(7)};
    const auto any_cut = [&] {
      return Schedule{.total = total,
                      .piece = {up_to(total.items), up_to(total.terms), up_to(total.outputs)}};
    };
    const Schedule before = any_cut();
    const std::int64_t finished = up_to(before.count()) - 1;
    const Schedule after = before.recut(finished, any_cut());
    std::vector<int> visits(total.items * total.terms * total.outputs);
    const auto visit = [&](const Piece& piece, const auto& is_kept) {
      for (std::int64_t index = 0; index < std::ssize(visits); ++index) {
        const Extent at{index / total.outputs / total.terms, index / total.outputs % total.terms,
                        index % total.outputs};
        const auto within = [](std::int64_t place, const Range& range) {
          return place >= range.first && place < range.end();
        };
        if (within(at.items, piece.items) && within(at.terms, piece.terms) &&
            within(at.outputs, piece.outputs) && is_kept(at))
          ++visits[index];
      }
    };
    const Piece& start = after.start;
    for (std::int64_t index = 0; index < finished; ++index) {
      visit(before.at(index), [&](const Extent& at) {
        return at.outputs < start.outputs.first ||
               (start.outputs.count > 0 && at.items < start.items.end());
      });
    }
    for (std::int64_t index = 0; index < after.count(); ++index)
      visit(after.at(index), [](const Extent&) { return true; });
    EXPECT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
  }
}

}  // namespace
}  // namespace nufft::run

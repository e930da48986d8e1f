// Whole runs of the toy task, through the pipeline's threads and the result file. CI runs these
// under ThreadSanitizer too.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

#include "io/files.hpp"
#include "run/run.hpp"
#include "run/toy_task.hpp"

namespace nufft::run {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class ToyRun : public ::testing::Test {
 protected:
  ToyRun() {
    std::string name = fs::temp_directory_path() / "nufft-XXXXXX";
    folder = mkdtemp(name.data());
    current = this;
  }
  ~ToyRun() override { fs::remove_all(folder); }

  SubjobReport run(std::int64_t memory_limit, const RunOptions& options = {},
                   const std::string& output = "file = 'out.h5'") {
    const TaskKind kind{"toy", [](Config&) -> TaskOpener { return open; }, {}, {&text_format}};
    const std::string text =
        fmt::format("task = 'toy'\n[compute]\nbackend = 'cpu'\nmemory_limit = {}\n[output]\n{}",
                    memory_limit, output);
    stop = false;
    const Job job = read_job(Config::parse(text, "toy.toml", folder), {&kind, 1});
    return run_job(job, Ranks(stop), options,
                   [&](const Progress& now) {
                     if (now.done >= stop_at) stop = true;
                   })
        .subjobs.at(0);
  }

  void interrupt(std::int64_t memory_limit, double share) {
    stop_at = share;
    EXPECT_THROW(run(memory_limit), Interrupted);
    stop_at = 2;
  }

  void expect_right_result() const {
    const io::ArrayPointer array = io::open_array({folder / "out.h5", "/result"});
    const Extent total = info.extent();
    std::vector<std::complex<double>> actual(total.items * total.outputs), expected;
    array->read({0, 0}, array->shape(), std::span(actual));
    for (std::int64_t index = 0; index < std::ssize(actual); ++index)
      expected.emplace_back(toy_result(index / total.outputs, total.terms, index % total.outputs));
    EXPECT_EQ(actual, expected);
  }

  /// Writes the result's first number and the identity as lines of text, with a companion.
  struct ConvertingTask : ToyTask {
    using ToyTask::ToyTask;
    void convert(const Conversion& conversion) const override {
      std::vector<double> first(1);
      io::open_array(conversion.result)->read({0, 1}, {1, 1}, std::span(first));
      std::ofstream(conversion.file) << "toy\n" << conversion.identity.config;
      std::ofstream(fs::path(conversion.file) += ".first") << first[0];
    }
  };
  static std::optional<Identity> read_text_identity(const fs::path& file) {
    std::ifstream stream(file);
    std::string mark, config;
    std::getline(stream, mark);
    std::getline(stream, config, '\0');
    return mark == "toy" ? std::optional(Identity{config, ""}) : std::nullopt;
  }
  static inline const ResultFormat text_format{
      .name = "text",
      .endings = {".txt"},
      .read_identity = read_text_identity,
      .companions = [](const fs::path& file) { return std::vector{fs::path(file) += ".first"}; }};

  static std::unique_ptr<Task> open(std::span<const InputFile>) {
    auto task = std::make_unique<ConvertingTask>(current->info);
    current->adjust(*task);
    return task;
  }
  static inline ToyRun* current = nullptr;

  fs::path folder;
  TaskInfo info{.batch_shape = {12},
                .output_shape = {90},
                .terms = 200,
                .splits_terms = true,
                .splits_outputs = true};
  std::function<void(ToyTask&)> adjust = [](ToyTask&) {};
  StopFlag stop{false};
  double stop_at = 2;
};

TEST_F(ToyRun, AnyLimitGivesTheSameResult) {
  bool overlapped = false, summed_in_parts = false;
  for (const std::int64_t limit : {1'000'000, 60'000, 20'000, 6'000, 2'000}) {
    const SubjobReport report = run(limit);
    ASSERT_FALSE(report.failure) << report.failure->message;
    expect_right_result();
    overlapped = overlapped || report.schedule.slots > 1;
    summed_in_parts = summed_in_parts || report.schedule.piece.terms < info.terms;
  }
  EXPECT_TRUE(overlapped && summed_in_parts);
}

TEST_F(ToyRun, GeometryIsReadOnceWhileItStaysTheSame) {
  std::atomic<int> most_read = 0;
  adjust = [&](ToyTask& task) {
    task.on_read = [&](const Piece&) { most_read = task.geometries_read.load(); };
  };
  EXPECT_GT(run(60'000).schedule.count(), 2);
  EXPECT_EQ(most_read, 1);
}

TEST_F(ToyRun, AnErrorInAnyStageEndsTheRunAndLeavesNothing) {
  for (const auto hook : {&ToyTask::on_read, &ToyTask::on_compute}) {
    adjust = [&](ToyTask& task) {
      task.*hook = [calls = 0](const Piece&) mutable {
        if (++calls == 5) throw InputError("the fifth piece is bad");
      };
    };
    const SubjobReport report = run(6'000);
    ASSERT_TRUE(report.failure);
    EXPECT_EQ(report.failure->message, "the fifth piece is bad");
    EXPECT_TRUE(fs::is_empty(folder));
  }
}

TEST_F(ToyRun, ResumesUnderAnyOtherLimit) {
  for (const std::int64_t before : {20'000, 6'000, 2'000}) {
    for (const std::int64_t after : {1'000'000, 6'000, 1'000}) {
      SCOPED_TRACE(fmt::format("{} then {}", before, after));
      interrupt(before, 0.6);
      const SubjobReport report = run(after, {.resume = true});
      ASSERT_FALSE(report.failure) << report.failure->message;
      EXPECT_THAT(report.warnings, ::testing::IsEmpty());
      EXPECT_TRUE(report.resumed_pieces > 0 || after < before);
      expect_right_result();
      fs::remove(folder / "out.h5");
    }
  }
}

TEST_F(ToyRun, DamageToAnyFileOfTheStateChangesNoResult) {
  const fs::path partial = folder / "out.h5.nufft-partial";
  int redone = 0;
  for (const char* name : {"result", "checksums", "state"}) {
    for (const double share : {0.0, 0.3, 0.5, 0.99}) {
      SCOPED_TRACE(fmt::format("{} at {}", name, share));
      interrupt(2'000, 0.9);
      {
        std::fstream file(partial / name, std::ios::in | std::ios::out | std::ios::binary);
        ASSERT_TRUE(file);
        file.seekp(static_cast<std::streamoff>(share *
                                               static_cast<double>(fs::file_size(partial / name))));
        file << "\x7f\x7e\x7d\x7c";
      }
      const SubjobReport report = run(2'000, {.resume = true});
      ASSERT_FALSE(report.failure) << report.failure->message;
      expect_right_result();
      redone += report.warnings.empty() ? 0 : 1;
      fs::remove(folder / "out.h5");
    }
  }
  EXPECT_GE(redone, 8);
}

TEST_F(ToyRun, ARealResultIsStoredAsReal) {
  info.is_real = true;
  EXPECT_FALSE(run(6'000).element.is_complex);
  expect_right_result();
}

TEST_F(ToyRun, AFieldsFormatReplacesOnlyItsOwnFiles) {
  info.is_real = true;
  const std::string output = "file = 'out.TXT'";
  std::ofstream(folder / "out.TXT.first") << "a user's";
  EXPECT_THAT(run(6'000, {}, output).failure.value().message, HasSubstr("out.TXT.first exists"));
  ASSERT_FALSE(run(6'000, {.force = true}, output).failure);
  double first = 0;
  std::ifstream(folder / "out.TXT.first") >> first;
  EXPECT_EQ(first, toy_result(0, info.terms, 1));
  EXPECT_FALSE(run(6'000, {}, output).failure);
  EXPECT_TRUE(run(6'000, {.resume = true}, output).was_finished);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
}

}  // namespace
}  // namespace nufft::run

// How `nufft run` shares a batch of files among several cards.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "fields/field.hpp"
#include "io/hdf5_writer.hpp"
#include "run/run.hpp"
#include "several_gpus/machine.hpp"

namespace nufft::testing {
namespace {

namespace fs = std::filesystem;

/// Four files of zeros, which is all that the stand-in computes.
run::JobReport run_batch(
    const std::string& keys, const run::ProgressListener& listener = [](const run::Progress&) {}) {
  std::string folder = fs::temp_directory_path() / "nufft-XXXXXX";
  EXPECT_NE(mkdtemp(folder.data()), nullptr);
  for (int file = 0; file < 4; ++file) {
    const fs::path path = fmt::format("{}/in{}.h5", folder, file);
    io::Hdf5Writer writer(path, true);
    static_cast<void>(writer.add_dataset("/x", {4000}, io::Element::of<float>()));
    writer.close();
  }
  const std::string text =
      "task = 'type1'\ninput = { file = 'in*.h5', points = '/x', values = '/x' }\n"
      "output.file = 'out/{stem}.h5'\ntransform.modes = [128]\ntransform.oversampling = 2\n" +
      keys;
  const run::StopFlag stop{false};
  run::JobReport report =
      run::run_job(run::read_job(Config::parse(text, "job.toml", folder), all_fields().tasks),
                   run::Ranks(stop), {}, listener);
  fs::remove_all(folder);
  return report;
}

TEST(JobOnSeveralGpus, TouchesOnlyTheListedCard) {
  on_machine({{.busy = true}, {}, {}}, [] {
    const run::JobReport report = run_batch("compute.devices = [2]");
    ASSERT_FALSE(report.failure) << report.failure->message;
    EXPECT_GT(cards()[2].launches, 0);
    EXPECT_FALSE(cards()[0].has_context || cards()[1].has_context);
  });
}

TEST(JobOnSeveralGpus, AutoPassesOverAnOldCardAndFallsBackToTheCpu) {
  on_machine({{.capability = 61}, {}},
             [] { EXPECT_THAT(run_batch("").backend, ::testing::HasSubstr("device 1")); });
  on_machine({{.unloadable = true}},
             [] { EXPECT_THAT(run_batch("").backend, ::testing::StartsWith("cpu")); });
}

TEST(JobOnSeveralGpus, EachFilesDensityIsEstimatedOnTheCardThatTakesIt) {
  on_machine({{}, {}}, [] {
    run_batch("compute.devices = [1]\ntransform.density = 'pipe-menon'");
    const int per_file = std::exchange(cards()[1].launches, 0) / 4;
    EXPECT_FALSE(cards()[0].has_context);
    run_batch("compute.devices = [0, 1]\ntransform.density = 'pipe-menon'");
    for (const Card& card : cards())
      EXPECT_TRUE(card.launches == 0 || card.launches > per_file / 2);
  });
}

TEST(JobOnSeveralGpus, LaterFilesAreNotBlamedForACardThatHasFailed) {
  on_machine({{}}, [] {
    const run::JobReport report =
        run_batch("", [](const run::Progress&) { cards()[0].faulted = true; });
    ASSERT_EQ(report.subjobs.size(), 4);
    EXPECT_FALSE(report.subjobs[0].failure);
    EXPECT_FALSE(report.subjobs[3].was_begun);
    EXPECT_THAT(report.subjobs[3].failure.value().message, ::testing::HasSubstr("--resume"));
  });
}

}  // namespace
}  // namespace nufft::testing

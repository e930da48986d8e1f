#include "io/posix_file.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

namespace nufft::testing {
namespace {

// Adding or removing a name stamps its folder with the time.
TEST(PosixFile, TrialsAndScratchFilesHaveNoNameThatAKillCouldLeave) {
  namespace fs = std::filesystem;
  const int trial = open(::testing::TempDir().c_str(), O_TMPFILE | O_RDWR, 0600);
  if (trial < 0) GTEST_SKIP() << "this file system has no unnamed files";
  close(trial);
  const fs::path folder = ::testing::TempDir() + std::to_string(getpid()) + "unnamed";
  io::make_folders(folder);
  fs::last_write_time(folder, fs::last_write_time(folder) - std::chrono::hours(1));
  const fs::file_time_type before = fs::last_write_time(folder);

  io::require_writable(folder / "out.h5");
  const io::File scratch = io::File::scratch(folder);
  scratch.write(0, "text", 4);
  EXPECT_EQ(scratch.size(), 4);
  EXPECT_TRUE(fs::last_write_time(folder) == before);
  fs::remove(folder);
}

}  // namespace
}  // namespace nufft::testing

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

#include "cpu/host_limits.hpp"
#include "cpu/parallel.hpp"
#include "kernels/cpu_support.hpp"
#include "nufft/errors.hpp"
#include "plan/cpu_tiling.hpp"

namespace nufft::testing {
namespace {

/// A made-up /proc and /sys.
class CpuHostLimits : public ::testing::Test {
 protected:
  void SetUp() override { write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:  4000 kB\n"); }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = root_ + "/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  std::string root_ = ::testing::TempDir() + "nufft_host_" + std::to_string(getpid());
};

TEST_F(CpuHostLimits, AreTheSystemsOutsideAContainer) {
  write("proc/self/cgroup", "0::/\n");
  write("sys/fs/cgroup/memory.max", "max\n");
  write("sys/fs/cgroup/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu::available_memory(root_), 4000 * 1024);
  EXPECT_EQ(cpu::core_quota(root_), std::numeric_limits<int>::max());
}

TEST_F(CpuHostLimits, FollowTheTightestAncestorInVersion2) {
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "10000\n");
  write("sys/fs/cgroup/job/memory.current", "7000\n");
  write("sys/fs/cgroup/job/memory.stat", "anon 4000\ninactive_file 2000\nactive_file 1000\n");
  write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu::available_memory(root_), 6000);
  EXPECT_EQ(cpu::core_quota(root_), 3);
}

TEST_F(CpuHostLimits, AreFoundAtTheMountInVersion1) {
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "10000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "12000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu::available_memory(root_), 0);
  EXPECT_EQ(cpu::core_quota(root_), 1);
}

TEST(CpuDevice, RefusesAnAbsurdNumberOfThreads) { EXPECT_THROW(open_host(1'000'000), InputError); }

TEST(CpuDevice, WakesNoThreadsForSmallWork) {
  EXPECT_EQ(cpu::threads_for(*open_host(8), 1e-5), 1);
  EXPECT_EQ(cpu::threads_for(*open_host(8), 1e-3), 8);
}

TEST(CpuTiling, CutsEveryGridIntoTilesThatColoursKeepApart) {
  for (const int vector_bytes : {16, 32, 64}) {
    for (const int width : {2, 5, 8, 16}) {
      const bool is_double = width > max_width<float>;
      for (std::int64_t cells = 2 * width; cells < std::int64_t{1} << 34;
           cells += 2 + (cells > 3000 ? cells / 50 * 2 : 0)) {
        for (const Shape& shape : {Shape{cells}, Shape{cells, cells}, Shape{cells, 32, cells}}) {
          const CpuTiling tiling =
              choose_cpu_tiling(plan_on(shape, width), is_double, 1000, vector_bytes);
          for (int index = tiling.first_axis(); index < max_dimensions; ++index) {
            const TileAxis& axis = tiling.axes[index];
            const std::int64_t last = axis.cells - (axis.tiles - 1) * axis.edge;
            ASSERT_TRUE(axis.tiles % 2 == 0 && last >= width - 1 && last <= axis.edge)
                << format_shape(shape) << " at width " << width;
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace nufft::testing

#include "core/thread_pool.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <thread>

namespace nufft::testing {
namespace {

/// Whether each item was done once, by a worker in range that did nothing else meanwhile.
bool loop_is_sound(int threads, int items) {
  std::vector<int> visits(items);
  std::vector<std::atomic<int>> users(std::min(threads, items));
  std::atomic<bool> is_sound = true;
  for_each_item(threads, items, [&](int worker, std::int64_t item) {
    if (worker >= std::ssize(users) || users[worker]++ != 0) is_sound = false;
    ++visits[item];
    if (worker < std::ssize(users)) --users[worker];
  });
  return is_sound && std::ranges::count(visits, 1) == items;
}

/// Returns only if `threads` threads are in the loop at once.
void meet(int threads) {
  std::atomic<int> arrived = 0;
  for_each_item(threads, threads, [&](int, std::int64_t) {
    for (++arrived; arrived < threads;) std::this_thread::yield();
  });
}

template <typename Work>
int status_of_child(const Work& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST(ThreadPool, DoesEachItemOnce) {
  for (int round = 0; round < 300; ++round) {
    for (const int threads : {1, 2, 7}) EXPECT_TRUE(loop_is_sound(threads, round * round % 1009));
  }
}

TEST(ThreadPool, RunsItemsSideBySide) {
  for (const int threads : {2, 5, 3}) meet(threads);
}

TEST(ThreadPool, AnItemMayWaitForTheOneBefore) {
  std::atomic<std::int64_t> finished = 0;
  for_each_item(4, 2000, [&](int, std::int64_t item) {
    while (finished < item) std::this_thread::yield();
    ++finished;
  });
  EXPECT_EQ(finished, 2000);
}

TEST(ThreadPool, ServesSeveralCallersAndNestedLoops) {
  std::atomic<int> sound = 0;
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for_each_item(3, 50, [&](int, std::int64_t) { sound += loop_is_sound(3, 20) ? 1 : 0; });
    });
  }
  callers.clear();
  EXPECT_EQ(sound, 200);
}

TEST(ThreadPoolAfterFork, AChildHasThreadsOfItsOwn) {
  meet(3);
  EXPECT_EQ(status_of_child([] {
              meet(3);
              return loop_is_sound(3, 1000);
            }),
            0);
}

TEST(ThreadPoolAfterFork, GoesOnWithFewerThreadsWhereNoMoreCanStart) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "sanitizers need unlimited address space";
#endif
  EXPECT_EQ(status_of_child([] {
              rlim_t pages = 0;
              std::ifstream("/proc/self/statm") >> pages;
              const rlim_t bytes = pages * getpagesize() + (4 << 20);
              const rlimit limit{bytes, bytes};
              return setrlimit(RLIMIT_AS, &limit) == 0 && loop_is_sound(500, 5000);
            }),
            0);
}

}  // namespace
}  // namespace nufft::testing

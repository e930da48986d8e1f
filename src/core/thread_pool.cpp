#include "core/thread_pool.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <strings.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <new>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace nufft {
namespace {

/// A number that threads can wait on. They first poll it for a while, since the next loop of a
/// transform usually follows within microseconds, and waking a thread takes tens of them.
class alignas(64) Signal {
 public:
  std::atomic<int> value{0};

  void wait_while_equal(int unwanted) {
    using Clock = std::chrono::steady_clock;
    for (const auto end = Clock::now() + polling_time(); Clock::now() < end;) {
      for (int poll = 0; poll < 16; ++poll) {
        if (value.load() != unwanted) return;
        relax();
      }
    }
    ++sleepers_;
    while (value.load() == unwanted) futex(FUTEX_WAIT_PRIVATE, unwanted);
    --sleepers_;
  }

  /// Call it after changing `value`.
  void wake(int threads) {
    if (sleepers_.load() > 0) futex(FUTEX_WAKE_PRIVATE, threads);
  }

 private:
  static std::chrono::microseconds polling_time() {
    static const bool is_passive = [] {
      const char* policy = std::getenv("OMP_WAIT_POLICY");
      return policy != nullptr && strcasecmp(policy, "passive") == 0;
    }();
    return std::chrono::microseconds(is_passive ? 0 : 300);
  }

  static void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
  }

  void futex(int operation, int number) {
    syscall(SYS_futex, &value, operation, number, nullptr, nullptr, 0);
  }

  std::atomic<int> sleepers_{0};
};

thread_local bool is_within_loop = false;

struct Loop {
  ItemFunction function;
  const void* context;
  std::int64_t items;
  std::int64_t items_per_turn;
  alignas(64) std::atomic<std::int64_t> next_item{0};
  std::atomic<int> next_worker{0};

  void take_items() {
    is_within_loop = true;
    int worker = -1;
    for (std::int64_t first = 0; (first = next_item.fetch_add(items_per_turn)) < items;) {
      if (worker < 0) worker = next_worker++;
      const std::int64_t end = std::min(first + items_per_turn, items);
      for (std::int64_t item = first; item < end; ++item) function(context, worker, item);
    }
    is_within_loop = false;
  }
};

/// With OMP_PROC_BIND, OpenMP ties the main thread to one core, and a new thread would inherit
/// that.
void allow_all_openmp_places() {
#ifdef _OPENMP
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    int numbers[CPU_SETSIZE];
    const int count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE) return;
    omp_get_place_proc_ids(place, numbers);
    for (int index = 0; index < count; ++index) CPU_SET(numbers[index], &cores);
  }
  if (CPU_COUNT(&cores) > 0) sched_setaffinity(0, sizeof cores, &cores);
#endif
}

/// Helper threads that serve one caller at a time. A team lasts until the process ends.
class Team {
 public:
  void run(Loop& loop, int wanted_helpers) {
    while (helpers_ < wanted_helpers && start_helper()) ++helpers_;
    const int offered = std::min(wanted_helpers, helpers_);
    loop_ = &loop;
    finished_.value = 0;
    vacancies_.value = offered;
    vacancies_.wake(offered);
    loop.take_items();
    const int joined = offered - vacancies_.value.exchange(0);
    for (int finished = 0; (finished = finished_.value.load()) < joined;) {
      finished_.wait_while_equal(finished);
    }
  }

  Team* next_idle = nullptr;

 private:
  bool start_helper() {
    const auto body = [](void* team) -> void* { static_cast<Team*>(team)->help(); };
    pthread_t thread{};
    if (pthread_create(&thread, nullptr, body, this) != 0) return false;
    pthread_detach(thread);
    return true;
  }

  [[noreturn]] void help() {
    allow_all_openmp_places();
    for (;;) {
      vacancies_.wait_while_equal(0);
      int open = vacancies_.value.load();
      if (open == 0 || !vacancies_.value.compare_exchange_weak(open, open - 1)) continue;
      loop_->take_items();
      ++finished_.value;
      finished_.wake(1);
    }
  }

  Signal vacancies_;  ///< How many more helpers may join the loop.
  Signal finished_;   ///< How many have joined it and found no more items.
  Loop* loop_ = nullptr;
  int helpers_ = 0;
};

std::mutex teams_mutex;
Team* idle_teams = nullptr;

/// A forked child has none of the helper threads, so it forgets the teams and makes its own.
[[maybe_unused]] const int forgets_teams_after_fork =
    pthread_atfork([] { teams_mutex.lock(); }, [] { teams_mutex.unlock(); },
                   [] {
                     idle_teams = nullptr;
                     teams_mutex.unlock();
                   });

/// Null where memory has run out.
Team* borrow_team() {
  const std::scoped_lock lock(teams_mutex);
  if (idle_teams == nullptr) return new (std::nothrow) Team;
  return std::exchange(idle_teams, idle_teams->next_idle);
}

void return_team(Team* team) {
  const std::scoped_lock lock(teams_mutex);
  team->next_idle = std::exchange(idle_teams, team);
}

}  // namespace

int default_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  const char* asked = std::getenv("OMP_NUM_THREADS");
  if (const long threads = asked == nullptr ? 0 : std::strtol(asked, nullptr, 10); threads > 0)
    return static_cast<int>(std::min<long>(threads, CPU_SETSIZE));
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
#endif
}

void run_items(int threads, std::int64_t items, ItemFunction function, const void* context) {
  Team* team = threads > 1 && items > 1 && !is_within_loop ? borrow_team() : nullptr;
  if (team == nullptr) {
    for (std::int64_t item = 0; item < items; ++item) function(context, 0, item);
    return;
  }
  // Many small items go out several at a time, so that threads seldom contend for the counter.
  const std::int64_t per_turn = std::max<std::int64_t>(1, items / (std::int64_t{threads} * 64));
  Loop loop{function, context, items, per_turn};
  team->run(loop, static_cast<int>(std::min<std::int64_t>(threads, items)) - 1);
  return_team(team);
}

}  // namespace nufft

#include "io/rehearsal.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <latch>
#include <mutex>
#include <thread>

#include "nufft/errors.hpp"

namespace nufft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// Rehearses `step`, and then refuses the file: the parent's only evidence that the child went on.
void rehearse_to_the_end(const std::function<void()>& step) {
  io::rehearse("/proc/self/exe", "its records", [&](const std::function<void()>& step_done) {
    step();
    step_done();
    throw InputError("reached the end");
  });
}

TEST(Rehearsal, ALockThatAnotherThreadHeldAtTheForkDoesNotHangIt) {
  std::mutex mutex;
  std::latch locked(1);
  std::array<int, 2> begun{};
  ASSERT_EQ(pipe(begun.data()), 0);
  std::thread holder([&] {
    const std::scoped_lock lock(mutex);
    locked.count_down();
    char byte = 0;
    EXPECT_EQ(read(begun[0], &byte, 1), 1);
  });
  locked.wait();

  const auto step = [&] {
    if (write(begun[1], "", 1) != 1) throw InputError("could not release the holder");
    const std::scoped_lock lock(mutex);
  };
  EXPECT_THAT([&] { rehearse_to_the_end(step); }, ThrowsMessage<InputError>("reached the end"));
  close(begun[1]);
  holder.join();
  close(begun[0]);
}

TEST(Rehearsal, ASlowDiskIsNoDamageEvenWhereChildrenLeaveNoStatus) {
  const auto wait = [] { std::this_thread::sleep_for(std::chrono::milliseconds(1200)); };
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_THAT([&] { rehearse_to_the_end(wait); }, ThrowsMessage<InputError>("reached the end"));
  std::signal(SIGCHLD, before);
}

TEST(Rehearsal, AnEndlessLoopIsNamed) {
  const auto loop = [] {
    for (const volatile bool again = true; again;) {
    }
  };
  EXPECT_THAT([&] { rehearse_to_the_end(loop); },
              ThrowsMessage<InputError>(HasSubstr("reads its records loops for ever")));
}

}  // namespace
}  // namespace nufft::testing

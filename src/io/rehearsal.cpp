#include "io/rehearsal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <string_view>
#include <tuple>

#include "core/recent_values.hpp"
#include "nufft/errors.hpp"

namespace nufft::io {
namespace {

namespace fs = std::filesystem;

using RiskyRead = std::function<void(const std::function<void()>&)>;

constexpr int most_seconds_per_step = 4;
/// The child's last words start with one of these. Without any, it has died.
constexpr char got_through = '+';
constexpr char refused = '!';
constexpr char stood_still = '?';

/// Set in the child alone.
int verdict_pipe = -1;

[[noreturn]] void end_with(std::string_view verdict) {
  std::signal(SIGALRM, SIG_IGN);  // Else a second verdict could follow this one.
  _exit(write(verdict_pipe, verdict.data(), verdict.size()) < 0 ? 1 : 0);
}

/// Gives the next step its processor time, and `patience` seconds on the clock.
void restart_timers(std::time_t patience) {
  const itimerval working{.it_interval = {}, .it_value = {most_seconds_per_step, 0}};
  const itimerval waiting{.it_interval = {}, .it_value = {patience, 0}};
  setitimer(ITIMER_VIRTUAL, &working, nullptr);
  setitimer(ITIMER_REAL, &waiting, nullptr);
}

[[noreturn]] void be_child(int pipe_end, const RiskyRead& read, std::time_t patience) {
  // A crash here is expected: it needs no report, core file or handler of the parent's.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  for (const int number : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGVTALRM}) {
    std::signal(number, SIG_DFL);
  }
  // This goes through the pipe, because a parent that was started with SIGCHLD ignored gets no exit
  // status.
  verdict_pipe = pipe_end;
  std::signal(SIGALRM, [](int) { end_with({&stood_still, 1}); });
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  restart_timers(patience);
  std::string verdict(1, got_through);
  try {
    read([patience] { restart_timers(patience); });
  } catch (const InputError& error) {
    verdict = refused + std::string(error.what());
  } catch (const std::exception&) {
    verdict =
        got_through;  // A shortage is no fault of the file's, and the parent will meet it too.
  }
  end_with(verdict);
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 1024> block{};
  for (;;) {
    const ssize_t count = ::read(descriptor, block.data(), block.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return text;
    text.append(block.data(), std::max<ssize_t>(count, 0));
  }
}

/// Returns false where a step outlasted `patience`, which says nothing about the file. Returns true
/// without a rehearsal where the system has no process to spare.
bool run_child(const fs::path& file, const std::string& part, const RiskyRead& read,
               std::time_t patience) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return true;
  const pid_t child = fork();
  if (child == 0) be_child(ends[1], read, patience);
  close(ends[1]);
  const std::string verdict = read_to_end(ends[0]);
  close(ends[0]);
  if (child < 0) return true;
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (verdict.starts_with(got_through)) return true;
  if (verdict.starts_with(refused)) throw InputError(verdict.substr(1));
  if (verdict.starts_with(stood_still)) return false;
  const bool loops = WIFSIGNALED(status) && WTERMSIG(status) == SIGVTALRM;
  throw InputError(fmt::format("{} is damaged: the library that reads {} {} on it; copy it again",
                               file.string(), part, loops ? "loops for ever" : "crashes"));
}

}  // namespace

void rehearse(const fs::path& file, const std::string& part, const RiskyRead& read) {
  using Key = std::tuple<fs::path, std::uintmax_t, fs::file_time_type, std::string>;
  static auto& sound_files = RecentValues<Key, bool>::create(256);
  sound_files.get({file, fs::file_size(file), fs::last_write_time(file), part}, [&] {
    // A lock that another thread held at the fork stays locked in the child, and only a new child
    // gets past it. A slow disk looks the same, so each child may wait longer than the last.
    std::time_t patience = 1;
    while (!run_child(file, part, read, patience)) patience *= 8;
    return true;
  });
}

}  // namespace nufft::io

// A script below mpirun passes the launcher's environment on to every program that it calls. If it
// calls nufft twice, MPI_Init ends the second process, with no exit handler run. If only one rank
// calls it, MPI_Init never returns. So a child process watches, and says what to do.

#include "mpi_start.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "command.hpp"

namespace nufft::app {
namespace {

/// The parent writes a byte once MPI has started. The pipe closes without one if it dies first.
[[noreturn]] void watch(int pipe) {
  constexpr int patience_milliseconds = 10'000;
  std::signal(SIGTERM, SIG_IGN);  // The launcher sends it as soon as the parent has failed.
  pollfd parent{.fd = pipe, .events = POLLIN, .revents = 0};
  if (poll(&parent, 1, patience_milliseconds) == 0) {
    print_message("warning",
                  "still waiting for the other MPI ranks; if only this one calls nufft, or each "
                  "has a job of its own, pass --no-mpi");
  }
  char byte = 0;
  if (read(pipe, &byte, 1) == 0) {
    print_message("error",
                  "MPI did not start. A rank can join it only once, so a script below mpirun or "
                  "srun that calls nufft again must pass --no-mpi");
  }
  _exit(0);
}

class Watcher {
 public:
  Watcher() {
    if (pipe(ends_) != 0) return;
    child_ = fork();
    if (child_ != 0) return;
    close(ends_[1]);
    watch(ends_[0]);
  }
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher() {
    if (child_ > 0 && write(ends_[1], "", 1) == 1) waitpid(child_, nullptr, 0);
    for (const int end : ends_) close(end);
  }

 private:
  int ends_[2] = {-1, -1};
  pid_t child_ = -1;
};

}  // namespace

run::Ranks join_ranks(const run::StopFlag& stop) {
  if (!run::built_with_mpi || run::launched_processes() <= 1) return run::Ranks::join(stop);
  const Watcher watcher;
  return run::Ranks::join(stop);
}

}  // namespace nufft::app

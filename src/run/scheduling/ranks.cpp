#include "run/scheduling/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "core/stopwatch.hpp"

#if NUFFT_MPI
#include <mpi.h>
#include <sched.h>
#endif

namespace nufft::run {
namespace {

#if NUFFT_MPI
constexpr std::int64_t most_message_bytes = 1 << 30;

/// MPI's own wait keeps a core busy, and ignores signals.
void wait_for(MPI_Request& request, const StopFlag& stop) {
  const Stopwatch waiting;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    throw_if_stopped(stop);
    if (waiting.seconds() < 1e-3) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
}

/// A launcher may bind ranks to cores, to sockets or not at all. Each core counts for the ranks
/// that may run on it in equal parts.
int share_of_cores(MPI_Comm host) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::array<int, CPU_SETSIZE> ranks_on{};
  for (int core = 0; core < CPU_SETSIZE; ++core) ranks_on[core] = CPU_ISSET(core, &allowed) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, ranks_on.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, host);
  double share = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) share += 1.0 / ranks_on[core];
  }
  return std::max(static_cast<int>(share + 1e-9), 1);
}

template <typename Start>
void in_messages(std::int64_t count, const StopFlag& stop, Start start) {
  for (std::int64_t offset = 0; offset < count; offset += most_message_bytes) {
    MPI_Request request = MPI_REQUEST_NULL;
    start(offset, static_cast<int>(std::min(most_message_bytes, count - offset)), &request);
    wait_for(request, stop);
  }
}
#endif

}  // namespace

long launched_processes() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) return std::strtol(value, nullptr, 10);
  }
  return 1;
}

#if NUFFT_MPI

Ranks Ranks::join(const StopFlag& stop) {
  Ranks ranks(stop);
  const long launched = launched_processes();
  if (launched <= 1) return ranks;
  int threading = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks.size_);
  if (ranks.size_ != launched) {
    throw InputError(
        fmt::format("started as {} processes, but MPI joins only {}; start them with the mpirun of "
                    "the MPI that nufft was built with, or with srun --mpi=pmix; or pass --no-mpi "
                    "for each to run by itself",
                    launched, ranks.size_));
  }
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &ranks.local_rank_);
  MPI_Comm_size(host, &ranks.local_size_);
  if (ranks.local_size_ > 1) ranks.cores_ = share_of_cores(host);
  MPI_Comm_free(&host);
  return ranks;
}

void Ranks::leave() const {
  if (size_ > 1) MPI_Finalize();
}

void Ranks::send_bytes(int to, const void* bytes, std::int64_t count) const {
  in_messages(count, *stop_, [&](std::int64_t offset, int size, MPI_Request* request) {
    MPI_Isend(static_cast<const char*>(bytes) + offset, size, MPI_BYTE, to, 0, MPI_COMM_WORLD,
              request);
  });
}

void Ranks::receive_bytes(int from, void* bytes, std::int64_t count) const {
  in_messages(count, *stop_, [&](std::int64_t offset, int size, MPI_Request* request) {
    MPI_Irecv(static_cast<char*>(bytes) + offset, size, MPI_BYTE, from, 0, MPI_COMM_WORLD, request);
  });
}

std::string Ranks::broadcast_bytes(std::string bytes) const {
  MPI_Request request = MPI_REQUEST_NULL;
  int count = static_cast<int>(bytes.size());
  MPI_Ibcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
  wait_for(request, *stop_);
  bytes.resize(count);
  MPI_Ibcast(bytes.data(), count, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
  wait_for(request, *stop_);
  return bytes;
}

std::vector<std::string> Ranks::gather_bytes(const std::string& bytes) const {
  MPI_Request request = MPI_REQUEST_NULL;
  const int count = static_cast<int>(bytes.size());
  std::vector<int> counts(size_), offsets(size_);
  MPI_Iallgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
  wait_for(request, *stop_);
  std::exclusive_scan(counts.begin(), counts.end(), offsets.begin(), 0);
  std::string all(offsets.back() + counts.back(), '\0');
  MPI_Iallgatherv(bytes.data(), count, MPI_BYTE, all.data(), counts.data(), offsets.data(),
                  MPI_BYTE, MPI_COMM_WORLD, &request);
  wait_for(request, *stop_);
  std::vector<std::string> each(size_);
  for (int rank = 0; rank < size_; ++rank) each[rank] = all.substr(offsets[rank], counts[rank]);
  return each;
}

#else

Ranks Ranks::join(const StopFlag& stop) {
  if (const long launched = launched_processes(); launched > 1) {
    throw InputError(fmt::format(
        "started as {} ranks, but this build has no MPI, so each would do the whole job; run one "
        "process, pass --no-mpi if each has a job of its own, or install Open MPI and build again",
        launched));
  }
  return Ranks(stop);
}

void Ranks::leave() const {}
void Ranks::send_bytes(int, const void*, std::int64_t) const { throw std::logic_error("no MPI"); }
void Ranks::receive_bytes(int, void*, std::int64_t) const { throw std::logic_error("no MPI"); }
std::string Ranks::broadcast_bytes(std::string bytes) const { return bytes; }
std::vector<std::string> Ranks::gather_bytes(const std::string& bytes) const { return {bytes}; }

#endif

std::optional<Failure> Ranks::attempt(const std::function<void()>& step) const {
  try {
    step();
    return std::nullopt;
  } catch (const Interrupted&) {
    throw;
  } catch (...) {
    Failure failure = Failure::current();
    if (!is_root()) failure.message = fmt::format("rank {}: {}", rank_, failure.message);
    return failure;
  }
}

std::optional<Failure> Ranks::together(const std::function<void()>& step) const {
  for (const std::optional<Failure>& failure : gather(attempt(step))) {
    if (failure) return failure;
  }
  return std::nullopt;
}

}  // namespace nufft::run

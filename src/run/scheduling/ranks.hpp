#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "run/failure.hpp"
#include "run/packet.hpp"

namespace nufft::run {

inline constexpr bool built_with_mpi = NUFFT_MPI != 0;

/// How many processes Open MPI, MPICH or Slurm's srun says that it started; 1 without a launcher.
long launched_processes();

/// The processes that share a job. Use it from the main thread. Every wait throws Interrupted once
/// the stop flag is set.
class Ranks {
 public:
  /// This process alone.
  explicit Ranks(const StopFlag& stop) : stop_(&stop) {}
  /// All that the launcher started; MPI is touched only if they are several. Throws an InputError
  /// when they are and this build cannot join them.
  static Ranks join(const StopFlag& stop);
  /// Waits for the others. A process that ends without it makes the launcher end them all.
  void leave() const;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }
  /// The same among the processes of this host.
  [[nodiscard]] int local_rank() const { return local_rank_; }
  [[nodiscard]] int local_size() const { return local_size_; }
  /// This rank's share of the cores that it may run on; 0 where it is alone on its host.
  [[nodiscard]] int cores() const { return cores_; }
  [[nodiscard]] const StopFlag& stop() const { return *stop_; }

  void send_bytes(int to, const void* bytes, std::int64_t count) const;
  void receive_bytes(int from, void* bytes, std::int64_t count) const;

  template <typename Value>
  void send(int to, const Value& value) const {
    const std::string bytes = pack(value);
    const std::int64_t count = std::ssize(bytes);
    send_bytes(to, &count, sizeof count);
    send_bytes(to, bytes.data(), count);
  }
  template <typename Value>
  [[nodiscard]] Value receive(int from) const {
    std::int64_t count = 0;
    receive_bytes(from, &count, sizeof count);
    std::string bytes(count, '\0');
    receive_bytes(from, bytes.data(), count);
    return unpack<Value>(bytes);
  }

  /// The root's value, on every rank.
  template <typename Value>
  [[nodiscard]] Value broadcast(const Value& value) const {
    return size_ == 1 ? value : unpack<Value>(broadcast_bytes(pack(value)));
  }
  /// Every rank's value, on every rank.
  template <typename Value>
  [[nodiscard]] std::vector<Value> gather(const Value& value) const {
    if (size_ == 1) return {value};
    std::vector<Value> values;
    for (const std::string& bytes : gather_bytes(pack(value)))
      values.push_back(unpack<Value>(bytes));
    return values;
  }

  /// Runs `step` and gives what it throws, with the rank's number unless that is the root. An
  /// interruption passes through.
  [[nodiscard]] std::optional<Failure> attempt(const std::function<void()>& step) const;
  /// Every rank attempts `step`, and all get the failure of the first that had one.
  [[nodiscard]] std::optional<Failure> together(const std::function<void()>& step) const;

 private:
  [[nodiscard]] std::string broadcast_bytes(std::string bytes) const;
  [[nodiscard]] std::vector<std::string> gather_bytes(const std::string& bytes) const;

  const StopFlag* stop_;
  int rank_ = 0, size_ = 1, local_rank_ = 0, local_size_ = 1, cores_ = 0;
};

}  // namespace nufft::run

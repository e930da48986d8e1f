#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "job/failure.hpp"
#include "job/packet.hpp"

namespace nufft::job {

inline constexpr bool built_with_mpi = NUFFT_MPI != 0;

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
    if (!is_root()) return receive<Value>(0);
    for (int other = 1; other < size_; ++other) send(other, value);
    return value;
  }
  /// Every rank's value on the root, and none on the others.
  template <typename Value>
  [[nodiscard]] std::vector<Value> gather(const Value& value) const {
    if (!is_root()) {
      send(0, value);
      return {};
    }
    std::vector<Value> values{value};
    for (int other = 1; other < size_; ++other) values.push_back(receive<Value>(other));
    return values;
  }

  /// Runs `step` and gives what it throws, with the rank's number unless that is the root. An
  /// interruption passes through.
  [[nodiscard]] std::optional<Failure> attempt(const std::function<void()>& step) const;
  /// Every rank attempts `step`, and all get the failure of the first that had one.
  [[nodiscard]] std::optional<Failure> together(const std::function<void()>& step) const;

 private:
  const StopFlag* stop_;
  int rank_ = 0, size_ = 1, local_rank_ = 0, local_size_ = 1;
};

}  // namespace nufft::job

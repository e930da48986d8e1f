// One block guesses the layout from a few points, and then all points are compared with that guess.

#include "cuda/repetition.cuh"

namespace nufft::cuda {
namespace {

constexpr int guessing_threads = 1024;
/// Fewer would leave too much of their last group empty.
constexpr unsigned fewest_partitions = 2 * group_vectors;

struct StackPoints {
  Points points;
  StackAxis stack;
  int within[2];

  [[nodiscard]] __device__ int partition(unsigned index) const {
    return find_partition(coordinate_of(points, index, stack.coordinate), stack);
  }
  [[nodiscard]] __device__ double2 place(unsigned index) const {
    return {coordinate_of(points, index, within[0]), coordinate_of(points, index, within[1])};
  }
  /// Whether a point repeats the one `turns` runs before it, which is in the first partition.
  [[nodiscard]] __device__ bool repeats(const Repetition& guess, unsigned index,
                                        unsigned turns) const {
    const double2 own = place(index);
    const double2 first = place(index - turns * guess.values.run);
    const int expected = guess.first_partition + static_cast<int>(turns);
    return own.x == first.x && own.y == first.y &&
           partition(index) == expected - (expected < stack.partitions ? 0 : stack.partitions);
  }
};

struct Answer {
  Repetition guess;
  bool is_plausible;
};

/// The lowest thread of the block for which `found` is true; or the number of threads.
__device__ unsigned first_thread(bool found) {
  __shared__ unsigned lowest;
  __syncthreads();
  if (threadIdx.x == 0) lowest = guessing_threads;
  __syncthreads();
  const unsigned lanes = __ballot_sync(whole_warp, found);
  if (lanes != 0 && threadIdx.x % warp_size == 0)
    atomicMin(&lowest, threadIdx.x + __ffs(static_cast<int>(lanes)) - 1);
  __syncthreads();
  return lowest;
}

__global__ void __launch_bounds__(guessing_threads)
    guess_repetition(const __grid_constant__ StackPoints given, Answer* answer) {
  const auto count = static_cast<unsigned>(given.points.count);
  Repetition guess{.values = {}, .first_partition = given.partition(0)};
  const auto is_elsewhere = [&](std::uint64_t index) {
    return index >= count || given.partition(index) != guess.first_partition;
  };
  // The first power of two beyond the first run lies in the second.
  unsigned span = 1U << first_thread(is_elsewhere(std::uint64_t{1} << min(threadIdx.x, 31U)));
  unsigned last = 0;  // Of the first run, as far as is known.
  while (span > 1) {
    const unsigned stride = divide_up<unsigned>(span, guessing_threads);
    last += stride * first_thread(is_elsewhere(last + std::uint64_t{stride} * (threadIdx.x + 1)));
    span = stride;
  }
  guess.values.run = last + 1;
  const std::uint64_t start = std::uint64_t{threadIdx.x} * guess.values.run;
  guess.values.vectors =
      first_thread(static_cast<int>(threadIdx.x) >= given.stack.partitions ||
                   start + last >= count || !given.repeats(guess, start + last, threadIdx.x));
  if (threadIdx.x > 0) return;
  *answer = {guess, guess.first_partition >= 0 && guess.values.vectors >= fewest_partitions &&
                        count % (guess.values.run * guess.values.vectors) == 0};
}

/// It also copies the points of the first partition. `failed` is in the host's memory, so only one
/// thread of a block writes it.
__global__ void __launch_bounds__(plain_block)
    compare_with_guess(const __grid_constant__ StackPoints given, Repetition guess,
                       double2* repeated, unsigned* failed) {
  const auto index = static_cast<unsigned>(min(thread_index(), given.points.count - 1));
  const auto [run, vectors] = guess.values;
  const unsigned turns = index / run % vectors;
  if (turns == 0) repeated[index / run / vectors * run + index % run] = given.place(index);
  if (__syncthreads_and(given.repeats(guess, index, turns) ? 1 : 0) == 0 && threadIdx.x == 0)
    *failed = 1;
}

}  // namespace

RepetitionSearch::RepetitionSearch(Device& device, const StackDesign& design)
    : device_(&device),
      stack_(design.axis),
      within_{design.partition.axes[0].coordinate, design.partition.axes[1].coordinate},
      note_(device.number()),
      coordinates_(device) {}

std::optional<Repetition> RepetitionSearch::find(const Points& points) {
  last_.reset();
  if (points.count >= std::int64_t{1} << 31 || stack_.partitions > guessing_threads)
    return std::nullopt;
  const DeviceScope scope(*device_);
  Launch{"comparing the partitions", scope.stream(), 1, guessing_threads}(
      guess_repetition, StackPoints{points, stack_, {within_[0], within_[1]}}, note_.as<Answer>());
  device_->wait();
  const auto [guess, is_plausible] = *note_.as<Answer>();
  if (!is_plausible) return std::nullopt;
  start_comparing(points, guess);
  if (holds()) last_ = guess;
  return last_;
}

std::optional<Repetition> RepetitionSearch::presume(const Points& points) {
  if (!last_ || points.count != repeated_.count * last_->values.vectors) return std::nullopt;
  start_comparing(points, *last_);
  return last_;
}

bool RepetitionSearch::holds() {
  device_->wait();
  return *note_.as<unsigned>() == 0;
}

void RepetitionSearch::start_comparing(const Points& points, const Repetition& guess) {
  const StackPoints given{points, stack_, {within_[0], within_[1]}};
  const DeviceScope scope(*device_);
  repeated_ = {.stride = 2,
               .count = points.count / guess.values.vectors,
               .dimensions = 3,
               .is_double = true};
  coordinates_.resize(2 * repeated_.count);
  for (int axis = 0; axis < 2; ++axis) repeated_.axes[within_[axis]] = coordinates_.data() + axis;
  auto* const failed = note_.as<unsigned>();
  *failed = 0;
  launch_over("comparing the partitions", scope.stream(), points.count)(
      compare_with_guess, given, guess, reinterpret_cast<double2*>(coordinates_.data()), failed);
}

}  // namespace nufft::cuda

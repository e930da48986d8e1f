#include <thread>

#include "backend/buffer.hpp"
#include "cuda/contexts.hpp"
#include "cuda/launch.cuh"
#include "cuda/spare_memory.hpp"
#include "nufft/cache.hpp"
#include "nufft/plan.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace nufft::testing {
namespace {

using Complex = std::complex<float>;

/// Capturing fails on any allocation or wait, and on any use of the default stream.
TEST(GpuStream, ExecutionOnlyQueuesWorkOnThePlansStream) {
  NUFFT_REQUIRE_GPU();
  cudaStream_t stream{};
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  for (const bool deterministic : {false, true}) {
    const Options options{
        .modes = {20, 14, 12},
        .oversampling = 2,
        .batch = 2,
        .compute = {.backend = Backend::gpu, .stream = stream, .deterministic = deterministic}};
    const auto device = open_device(options.compute);
    const std::vector<double> points = random_reals<double>(300, 1);
    const std::vector<Complex> input = random_complex<float>(200, 2);
    const Buffer<Complex> values(*device, input);
    const Buffer<Complex> coefficients(*device, 2 * 20 * 14 * 12);
    Plan<float> plan(options);
    plan.set_points(Points::interleaved(points.data(), 100, 3));

    cudaGraph_t graph{};
    cudaGraphExec_t runnable{};
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    plan.type1(values.span(), coefficients.span());
    plan.type2(coefficients.span(), values.span());
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    EXPECT_TRUE(values.download() == input) << "something ran outside the stream";
    ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
    ASSERT_EQ(cudaGraphLaunch(runnable, stream), cudaSuccess);

    const Exact expected = reference_type1(options, points, {input.begin(), input.end()});
    EXPECT_LE(relative_error(coefficients.download(), expected), options.tolerance);
    EXPECT_LE(relative_error(values.download(), reference_type2(options, points, expected)),
              2 * options.tolerance);
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

TEST(GpuStream, AGraphOutlivesALargerBatchAndNewPoints) {
  NUFFT_REQUIRE_GPU();
  cudaStream_t stream{};
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  for (const Shape& modes : {Shape{3, 2}, Shape{90, 70}}) {
    const Options options{.modes = modes, .compute = {.backend = Backend::gpu, .stream = stream}};
    const auto device = open_device(options.compute);
    const std::int64_t count = modes[0] * modes[1];
    const std::vector<double> points = random_reals<double>(2 * count, 1);
    const std::vector<Complex> input = random_complex<float>(count, 2);
    const Buffer<Complex> values(*device, input);
    const Buffer<Complex> coefficients(*device, count);
    Plan<float> plan(options);
    plan.set_points(Points::interleaved(points.data(), count, 2));

    cudaGraph_t graph{};
    cudaGraphExec_t runnable{};
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    plan.type1(values.span(), coefficients.span());
    ASSERT_EQ(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
    const Exact expected = reference_type1(options, points, {input.begin(), input.end()});

    std::vector<Complex> larger_batch(9 * count);
    plan.type1(random_complex<float>(9 * count, 3), larger_batch);
    for (const std::int64_t other : {count - 1, 50 * count}) {
      const std::vector<double> others = random_reals<double>(2 * other, 4);
      plan.set_points(Points::interleaved(others.data(), other, 2));
      empty_caches();
      device->zero(coefficients.data(), coefficients.bytes());
      ASSERT_EQ(cudaGraphLaunch(runnable, stream), cudaSuccess);
      EXPECT_LE(relative_error(coefficients.download(), expected), options.tolerance);
    }
    cudaGraphExecDestroy(runnable);
    cudaGraphDestroy(graph);
  }
  cudaStreamDestroy(stream);
}

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

TEST(GpuStream, ThreadsThatTakeTurnsOnThePerThreadStreamStayInOrder) {
  NUFFT_REQUIRE_GPU();
  const Options options{.modes = {50, 40},
                        .oversampling = 2,
                        .compute = {.backend = Backend::gpu, .stream = cudaStreamPerThread}};
  const auto device = open_device({.backend = Backend::gpu});
  const std::vector<double> points = random_reals<double>(600, 1);
  const std::vector<Complex> input = random_complex<float>(300, 2);
  const Buffer<Complex> values(*device, input);
  const Buffer<Complex> coefficients(*device, std::vector<Complex>(2000));
  std::vector<Complex> results(300);
  Plan<float> plan(options);
  plan.set_points(Points::interleaved(points.data(), 300, 2));
  plan.type2(coefficients.span(), results);  // Loading a kernel or allocating might wait.
  plan.type1(std::vector<Complex>(300), coefficients.span());

  spin<<<1, 1, 0, cudaStreamPerThread>>>(200000000);
  plan.type1(values.span(), coefficients.span());
  std::jthread([&] { plan.type2(coefficients.span(), results); }).join();
  const Exact modes = reference_type1(options, points, {input.begin(), input.end()});
  EXPECT_LE(relative_error(results, reference_type2(options, points, modes)),
            2 * options.tolerance);
}

TEST(GpuDevice, TheRuntimeWorksInAContextThatTheDriverEntered) {
  NUFFT_REQUIRE_GPU();
  std::jthread([] {
    ASSERT_TRUE(cuda::enter_context(0));
    EXPECT_TRUE(cuda::has_context(0));
    {
      const auto device = open_device({.backend = Backend::gpu});
      const std::vector<int> numbers{3, 1, 4};
      EXPECT_EQ(Buffer<int>(*device, numbers).download(), numbers);
      EXPECT_FALSE(device->is_lost());
    }
    cuda::leave_context();
  }).join();
}

TEST(GpuDevice, FreedMemoryIsKeptUntilTheCachesAreEmptied) {
  NUFFT_REQUIRE_GPU();
  const auto device = open_device({.backend = Backend::gpu});
  constexpr std::int64_t bytes = 20 << 20;
  empty_caches();
  const void* const first = Buffer<std::byte>(*device, bytes).data();
  EXPECT_EQ(cuda::spare_bytes(), bytes);
  EXPECT_EQ(Buffer<std::byte>(*device, bytes - 1000).data(), first);
  empty_caches();
  EXPECT_EQ(cuda::spare_bytes(), 0);

  const auto limited = open_device({.backend = Backend::gpu, .memory_limit = 2 * bytes});
  Buffer<std::byte>(*limited, bytes).clear();
  EXPECT_EQ(cuda::spare_bytes(), 0);
}

__global__ void set_first_numbers(float* numbers, std::int64_t rows, std::int64_t pitch) {
  const std::int64_t row = cuda::thread_index();
  if (row < rows) numbers[row * pitch] = static_cast<float>(row + 1);
}

Complex read_one(Device& device, const Complex* place) {
  Complex value;
  device.copy(&value, place, sizeof value);
  device.wait();
  return value;
}

class GpuOffsets : public ::testing::Test {
 protected:
  void SetUp() override {
    NUFFT_REQUIRE_GPU();
    device = open_device({.backend = Backend::gpu});
    if (device->free_bytes() < std::int64_t{48} << 30) GTEST_SKIP() << "needs 48 GiB on the GPU";
  }
  std::unique_ptr<Device> device;
};

TEST_F(GpuOffsets, BatchOfMoreThanTwoToThe31Values) {
  constexpr std::int64_t count = 1 << 20;
  constexpr std::int64_t batch = 2100;
  const std::vector<float> points = random_reals<float>(count, 1);
  const Buffer<Complex> values(*device, batch * count);
  const Buffer<Complex> coefficients(*device, batch * 512);
  device->zero(values.data(), values.bytes());
  cuda::launch_over("testing", nullptr, batch)(
      set_first_numbers, reinterpret_cast<float*>(values.data()), batch, 2 * count);
  Plan<float> plan({.modes = {512}, .batch = batch, .compute = {.backend = Backend::gpu}});
  plan.set_points(Points::interleaved(points.data(), count, 1));
  plan.type1(values.span(), coefficients.span());
  EXPECT_NEAR(std::abs(read_one(*device, coefficients.data() + coefficients.size() - 256)) / batch,
              1, 1e-5);
  plan.type2(coefficients.span(), values.span());
  EXPECT_NEAR(read_one(*device, values.data() + values.size() - count).real() / (512 * batch), 1,
              1e-5);
}

TEST_F(GpuOffsets, GridOfMoreThanTwoToThe31Cells) {
  constexpr std::int64_t modes = 656;
  const std::array<double, 3> point{-0.02, 0.3, -1.1};
  Plan<float> plan(
      {.modes = {modes, modes, modes}, .oversampling = 2, .compute = {.backend = Backend::gpu}});
  plan.set_points(Points::interleaved(point.data(), 1, 3));
  const Buffer<Complex> coefficients(*device, modes * modes * modes);
  std::vector<Complex> value{1};
  plan.type1(value, coefficients.span());
  const Complex found = read_one(*device, coefficients.data() + (300 * modes + 400) * modes + 200);
  EXPECT_LE(std::abs(std::complex<double>(found) -
                     std::polar(1.0, -28 * point[0] + 72 * point[1] - 128 * point[2])),
            1e-5);
  plan.type2(coefficients.span(), value);
  EXPECT_NEAR(value[0].real() / static_cast<double>(coefficients.size()), 1, 1e-5);
}

}  // namespace
}  // namespace nufft::testing

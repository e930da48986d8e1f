#include "backend/buffer.hpp"
#include "cuda/launch.cuh"
#include "nufft/window.hpp"
#include "support/backends.hpp"
#include "support/data.hpp"

namespace nufft::testing {
namespace {

template <typename Real>
struct Results {
  Real values[4];
};

template <typename Real>
__host__ __device__ Results<Real> evaluate(Real x) {
  return {
      {i0(x), i0e(x), kaiser_bessel(x / 4, 7, 15.5), static_cast<Real>(i0(static_cast<short>(x)))}};
}

template <typename Real>
__global__ void evaluate_all(const Real* arguments, Results<Real>* results, std::int64_t count) {
  const std::int64_t index = cuda::thread_index();
  if (index < count) results[index] = evaluate(arguments[index]);
}

template <typename Real>
void expect_same_bits() {
  std::vector<Real> arguments = random_reals<Real>(200000, 1, -16, 16);
  for (const Real x : random_reals<Real>(100000, 2, -800, 800)) arguments.push_back(x);
  for (const Real x : random_reals<Real>(10000, 3, -100, 10)) arguments.push_back(std::exp(x));
  const auto device = open_device({.backend = Backend::gpu});
  const Buffer<Real> input(*device, arguments);
  const Buffer<Results<Real>> output(*device, input.size());
  cuda::launch_over("testing", nullptr, input.size())(evaluate_all<Real>, input.data(),
                                                      output.data(), input.size());
  const std::vector<Results<Real>> results = output.download();
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    for (int which = 0; which < 4; ++which) {
      ASSERT_EQ(results[index].values[which], evaluate(arguments[index]).values[which])
          << arguments[index];
    }
  }
}

TEST(I0, GivesTheSameBitsOnTheGpu) {
  NUFFT_REQUIRE_GPU();
  expect_same_bits<float>();
  expect_same_bits<double>();
}

}  // namespace
}  // namespace nufft::testing

// The library's bookkeeping on machines with several cards, old cards and busy cards.

#include <cuda_runtime_api.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "backend/spectrum.hpp"
#include "nufft/cache.hpp"
#include "nufft/plan.hpp"
#include "several_gpus/machine.hpp"

namespace nufft::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Backend transform_on(const Compute& compute) {
  const std::vector<double> points(200, 0.5);
  const std::vector<std::complex<float>> values(100);
  std::vector<std::complex<float>> coefficients(900);
  Plan<float> plan({.modes = {30, 30}, .oversampling = 2, .compute = compute});
  plan.set_points(Points::interleaved(points.data(), 100, 2));
  plan.type1(values, coefficients);
  return plan.info().backend;
}

int current_gpu() {
  int number = -1;
  cudaGetDevice(&number);
  return number;
}

TEST(SeveralGpus, WorkOnOneOpensNoContextOnAnother) {
  for (const bool busy : {false, true}) {
    on_machine({{.busy = busy}, {}, {}}, [] {
      transform_on({.device = 2});
      empty_caches();
      EXPECT_GT(cards()[2].launches, 0);
      EXPECT_FALSE(cards()[0].has_context || cards()[1].has_context);
      EXPECT_EQ(current_gpu(), 0);
    });
  }
}

TEST(SeveralGpus, TheCallersChoiceOfGpuIsRestored) {
  on_machine({{}, {}, {}}, [] {
    cudaSetDevice(1);
    transform_on({.device = 2});
    EXPECT_EQ(current_gpu(), 1);
    EXPECT_EQ(cards()[1].launches, 0);
  });
}

TEST(SeveralGpus, ABusyGpuIsAnErrorUntilItIsFree) {
  on_machine({{}, {.busy = true}}, [] {
    EXPECT_THAT([] { transform_on({.device = 1}); },
                ThrowsMessage<DeviceError>(HasSubstr("opening GPU 1: busy")));
    EXPECT_EQ(cards()[0].launches, 0);
    cards()[1].busy = false;
    EXPECT_EQ(transform_on({.device = 1}), Backend::gpu);
  });
}

TEST(SeveralGpus, AutomaticPassesOverCardsThatCannotRunTheKernels) {
  on_machine({{.capability = 61}, {.unloadable = true}, {}}, [] {
    EXPECT_EQ(transform_on({}), Backend::gpu);
    EXPECT_GT(cards()[2].launches, 0);
    EXPECT_FALSE(cards()[0].has_context);
    EXPECT_THAT(gpu_obstacle(0), HasSubstr("sm_61"));
    EXPECT_THAT(gpu_obstacle(1), HasSubstr("-DCMAKE_CUDA_ARCHITECTURES=86"));
    EXPECT_EQ(gpu_obstacle(2), "");
    EXPECT_THAT([] { transform_on({.backend = Backend::gpu}); },
                ThrowsMessage<DeviceError>(HasSubstr("sm_61")));
    EXPECT_THAT([] { transform_on({.device = 1}); },
                ThrowsMessage<DeviceError>(HasSubstr("cannot load")));
  });
  on_machine({{.unloadable = true}}, [] { EXPECT_EQ(transform_on({}), Backend::cpu); });
}

TEST(SeveralGpus, AFaultLosesOnlyItsOwnGpu) {
  on_machine({{}, {}}, [] {
    const auto first = open_device({.device = 0});
    const auto second = open_device({.device = 1});
    cards()[1].faulted = true;
    EXPECT_THROW(second->wait(), DeviceError);
    EXPECT_TRUE(second->is_lost());
    EXPECT_FALSE(first->is_lost());
  });
}

TEST(SeveralGpus, EmptyingTheCachesFreesEveryCard) {
  on_machine({{}, {}}, [] {
    for (const int number : {0, 1}) transform_on({.device = number});
    const int kept = cards()[1].blocks;
    EXPECT_GT(kept, 0);
    transform_on({.device = 1});
    EXPECT_EQ(cards()[1].blocks, kept) << "the second plan allocated anew";
    empty_caches();
    EXPECT_EQ(cards()[0].blocks + cards()[1].blocks, 0);
  });
}

TEST(SeveralGpus, CufftsErrorsAreNamed) {
  on_machine({{.fft_fails = true}}, [] {
    const auto device = open_device({});
    const GridPlan plan{.dimensions = 1, .axes = {GridAxis{.modes = 2, .cells = 4}}};
    const auto spectrum = make_spectrum<float>(*device, plan, no_deconvolution<float>(plan));
    EXPECT_THAT([&] { spectrum->prepare(1); },
                ThrowsMessage<DeviceError>(HasSubstr("CUFFT_INTERNAL_ERROR")));
  });
}

TEST(SeveralGpus, TheEnvironmentChoosesAmongTheKernelsThatWereBuilt) {
  on_machine({{}}, [] {
    setenv("NUFFT_GPU_KERNELS", "portable", 1);
    EXPECT_FALSE(open_device({})->hardware().double_tensor_cores);
    setenv("NUFFT_GPU_KERNELS", "tensor", 1);
    EXPECT_THAT([] { open_device({}); }, ThrowsMessage<DeviceError>(HasSubstr("sm_80")));
    setenv("NUFFT_GPU_KERNELS", "fast", 1);
    EXPECT_THAT([] { open_device({}); }, ThrowsMessage<InputError>(HasSubstr("\"portable\"")));
  });
}

}  // namespace
}  // namespace nufft::testing

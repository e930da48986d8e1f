#include "cuda/contexts.hpp"

#include <cuda.h>
#include <dlfcn.h>

#include <map>
#include <mutex>

#include "cuda/device.hpp"

namespace nufft::cuda {
namespace {

struct Driver {
  decltype(&cuDevicePrimaryCtxGetState) get_state{};
  decltype(&cuDevicePrimaryCtxRetain) retain{};
  decltype(&cuCtxPushCurrent) push{};
  decltype(&cuCtxPopCurrent) pop{};
  bool loaded = false;
};

Driver load() {
  void* const handle = dlopen("libcuda.so.1", RTLD_NOW);
  if (handle == nullptr) return {};
  Driver driver{.loaded = true};
  const auto bind = [&]<typename Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(handle, symbol));
    driver.loaded = driver.loaded && function != nullptr;
  };
  bind(driver.get_state, "cuDevicePrimaryCtxGetState");
  bind(driver.retain, "cuDevicePrimaryCtxRetain");
  bind(driver.push, "cuCtxPushCurrent_v2");
  bind(driver.pop, "cuCtxPopCurrent_v2");
  return driver;
}

const Driver& driver() {
  static const Driver instance = load();
  return instance;
}

}  // namespace

bool has_context(int number) {
  unsigned flags = 0;
  int active = 0;
  return driver().loaded && driver().get_state(number, &flags, &active) == CUDA_SUCCESS &&
         active != 0;
}

bool enter_context(int number) {
  if (!driver().loaded) return false;
  // Like the runtime, we hold a context until the process ends.
  static std::mutex mutex;
  static auto* const held = new std::map<int, CUcontext>;
  const std::scoped_lock lock(mutex);
  CUcontext& context = (*held)[number];
  if ((context == nullptr || !has_context(number)) &&
      driver().retain(&context, number) != CUDA_SUCCESS) {
    return false;
  }
  return driver().push(context) == CUDA_SUCCESS;
}

void leave_context() noexcept {
  CUcontext left{};
  driver().pop(&left);
}

ContextName current_context() {
  ContextName name = 0;
  check(cudaStreamGetId(cudaStreamLegacy, &name), "opening its context");
  return name;
}

}  // namespace nufft::cuda

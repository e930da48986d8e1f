#include "cuda/cufft.hpp"

#include <cufft.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <vector>

#include "nufft/errors.hpp"

namespace nufft::cuda {
namespace {

struct Library {
  std::string obstacle;
  decltype(&cufftCreate) create{};
  decltype(&cufftDestroy) destroy{};
  decltype(&cufftSetAutoAllocation) set_auto_allocation{};
  decltype(&cufftMakePlanMany64) make_plan{};
  decltype(&cufftSetWorkArea) set_work_area{};
  decltype(&cufftSetStream) set_stream{};
  decltype(&cufftExecC2C) run_single{};
  decltype(&cufftExecZ2Z) run_double{};
  decltype(&cufftGetProperty) get_property{};
};

Library load() {
  Library library;
  const std::string name = fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR);
  void* handle = dlopen(name.c_str(), RTLD_NOW);
  if (handle == nullptr) {
    const std::string reason = dlerror();
    handle = dlopen((NUFFT_TOOLKIT_LIBRARIES "/" + name).c_str(), RTLD_NOW);
    if (handle == nullptr) return {.obstacle = fmt::format("cuFFT cannot be loaded ({})", reason)};
  }
  const auto bind = [&]<typename Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(handle, symbol));
    if (function == nullptr) library.obstacle = fmt::format("{} has no {}", name, symbol);
  };
  bind(library.create, "cufftCreate");
  bind(library.destroy, "cufftDestroy");
  bind(library.set_auto_allocation, "cufftSetAutoAllocation");
  bind(library.make_plan, "cufftMakePlanMany64");
  bind(library.set_work_area, "cufftSetWorkArea");
  bind(library.set_stream, "cufftSetStream");
  bind(library.run_single, "cufftExecC2C");
  bind(library.run_double, "cufftExecZ2Z");
  bind(library.get_property, "cufftGetProperty");
  return library;
}

const Library& cufft() {
  static const Library library = load();
  return library;
}

void check(cufftResult status, std::string_view doing) {
  if (status == CUFFT_SUCCESS) return;
  if (status == CUFFT_ALLOC_FAILED) {
    throw ResourceError(fmt::format("the GPU ran out of memory while cuFFT was {}", doing));
  }
  throw DeviceError(
      fmt::format("cuFFT failed with status {} while {}", static_cast<int>(status), doing));
}

}  // namespace

const std::string& cufft_obstacle() { return cufft().obstacle; }

std::string cufft_version() {
  if (!cufft_obstacle().empty()) return {};
  std::vector<int> parts;
  for (const auto property : {MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL}) {
    cufft().get_property(property, &parts.emplace_back());
  }
  return fmt::format("{}", fmt::join(parts, "."));
}

FftPlan::FftPlan(Layout layout, bool is_double) : is_double_(is_double) {
  check(cufft().create(&handle_), "starting");
  try {
    std::vector<long long> sizes(layout.sizes.begin(), layout.sizes.end());
    const std::string doing =
        fmt::format("planning {} transforms of {}", layout.count, format_shape(layout.sizes));
    std::size_t bytes = 0;
    check(cufft().set_auto_allocation(handle_, 0), doing);
    check(
        cufft().make_plan(handle_, static_cast<int>(sizes.size()), sizes.data(), sizes.data(),
                          layout.stride, layout.distance, sizes.data(), layout.stride,
                          layout.distance, is_double ? CUFFT_Z2Z : CUFFT_C2C, layout.count, &bytes),
        doing);
    scratch_bytes_ = static_cast<std::int64_t>(bytes);
  } catch (...) {
    cufft().destroy(handle_);
    throw;
  }
}

FftPlan::~FftPlan() { cufft().destroy(handle_); }

void FftPlan::run(void* data, int sign, std::byte* scratch, cudaStream_t stream) const {
  check(cufft().set_stream(handle_, stream), "taking its stream");
  if (scratch_bytes_ > 0) check(cufft().set_work_area(handle_, scratch), "taking its work area");
  const int direction = sign < 0 ? CUFFT_FORWARD : CUFFT_INVERSE;
  auto* singles = static_cast<cufftComplex*>(data);
  auto* doubles = static_cast<cufftDoubleComplex*>(data);
  check(is_double_ ? cufft().run_double(handle_, doubles, doubles, direction)
                   : cufft().run_single(handle_, singles, singles, direction),
        "transforming");
}

}  // namespace nufft::cuda

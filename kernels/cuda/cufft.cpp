// cuFFT, loaded at run time so that programs start without it. Plans allocate no work area of their
// own: the caller supplies it, so that it counts towards the memory limit.

#include "cuda/cufft.hpp"

#include <cufft.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <vector>

#include "cuda/device.hpp"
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

/// Where NVIDIA's wheels put their libraries, seen from a module or a program in another wheel.
std::vector<std::string> wheel_folders() {
  Dl_info own{};
  if (dladdr(reinterpret_cast<void*>(&wheel_folders), &own) == 0) return {};
  const std::string packages = std::filesystem::path(own.dli_fname).parent_path() / "..";
  return {packages + "/nvidia/cu13/lib/", packages + "/nvidia/cufft/lib/"};
}

/// The few functions that we call are the same in the cuFFT of CUDA 12 and of CUDA 13.
void* open_library() {
  std::vector<std::string> folders = wheel_folders();
  folders.insert(folders.begin(), "");
  folders.emplace_back(NUFFT_TOOLKIT_LIBRARIES "/");
  for (const int version : {CUFFT_VER_MAJOR, 12, 11}) {
    for (const std::string& folder : folders) {
      if (void* handle = dlopen(fmt::format("{}libcufft.so.{}", folder, version).c_str(), RTLD_NOW))
        return handle;
    }
  }
  return nullptr;
}

Library load() {
  Library library;
  const std::string name = fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR);
  void* handle = open_library();
  // Once more by its plain name, for the loader's own reason.
  if (handle == nullptr) handle = dlopen(name.c_str(), RTLD_NOW);
  if (handle == nullptr) {
    return {
        .obstacle = fmt::format(
            "cuFFT cannot be loaded ({}); install the CUDA toolkit, or with pip kbnufft[cuda{}]",
            dlerror(), CUFFT_VER_MAJOR + 1)};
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

/// cuFFT has no function for this.
std::string name_of(cufftResult status) {
  constexpr std::pair<cufftResult, const char*> names[] = {
      {CUFFT_INVALID_PLAN, "CUFFT_INVALID_PLAN"},
      {CUFFT_INVALID_TYPE, "CUFFT_INVALID_TYPE"},
      {CUFFT_INVALID_VALUE, "CUFFT_INVALID_VALUE"},
      {CUFFT_INTERNAL_ERROR, "CUFFT_INTERNAL_ERROR"},
      {CUFFT_EXEC_FAILED, "CUFFT_EXEC_FAILED"},
      {CUFFT_SETUP_FAILED, "CUFFT_SETUP_FAILED"},
      {CUFFT_INVALID_SIZE, "CUFFT_INVALID_SIZE"},
      {CUFFT_UNALIGNED_DATA, "CUFFT_UNALIGNED_DATA"},
      {CUFFT_INVALID_DEVICE, "CUFFT_INVALID_DEVICE"},
      {CUFFT_NO_WORKSPACE, "CUFFT_NO_WORKSPACE"},
      {CUFFT_NOT_IMPLEMENTED, "CUFFT_NOT_IMPLEMENTED"},
      {CUFFT_NOT_SUPPORTED, "CUFFT_NOT_SUPPORTED"},
#if CUFFT_VER_MAJOR >= 12
      {CUFFT_MISSING_DEPENDENCY, "CUFFT_MISSING_DEPENDENCY"},
      {CUFFT_NVRTC_FAILURE, "CUFFT_NVRTC_FAILURE"},
      {CUFFT_NVJITLINK_FAILURE, "CUFFT_NVJITLINK_FAILURE"},
#endif
  };
  for (const auto& [known, name] : names) {
    if (known == status) return name;
  }
  return fmt::format("status {}", static_cast<int>(status));
}

void check(cufftResult status, std::string_view doing) {
  if (status == CUFFT_SUCCESS) return;
  if (status == CUFFT_ALLOC_FAILED) {
    throw ResourceError(fmt::format("the GPU ran out of memory while cuFFT was {}", doing));
  }
  throw DeviceError(fmt::format("cuFFT failed with {} while {}", name_of(status), doing));
}

void make(FftPlan::Made& plan) {
  const FftPlan::Layout& layout = plan.layout;
  std::vector<long long> sizes(layout.sizes.begin(), layout.sizes.end());
  const std::string doing =
      fmt::format("planning {} transforms of {}", layout.count, format_shape(layout.sizes));
  check(cufft().create(&plan.handle), doing);
  std::size_t bytes = 0;
  cufftResult status = cufft().set_auto_allocation(plan.handle, 0);
  if (status == CUFFT_SUCCESS) {
    status = cufft().make_plan(plan.handle, static_cast<int>(sizes.size()), sizes.data(),
                               sizes.data(), layout.stride, layout.distance, sizes.data(),
                               layout.stride, layout.distance,
                               plan.is_double ? CUFFT_Z2Z : CUFFT_C2C, layout.count, &bytes);
  }
  if (status != CUFFT_SUCCESS) cufft().destroy(plan.handle);
  check(status, doing);
  plan.scratch_bytes = static_cast<std::int64_t>(bytes);
}

/// Planning takes twenty times as long as a small transform, so a few small plans are kept after
/// their use. They hold only their twiddle factors.
class Shelf {
 public:
  bool take(FftPlan::Made& wanted) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(plans_, [&](const FftPlan::Made& plan) {
      return plan.context == wanted.context && plan.is_double == wanted.is_double &&
             plan.layout == wanted.layout;
    });
    if (found == plans_.end()) return false;
    wanted = std::move(*found);
    plans_.erase(found);
    return true;
  }

  bool keep(FftPlan::Made& plan) {
    constexpr std::int64_t most_cells = 1 << 20;
    if (plan.layout.stride != 1 || plan.layout.distance > most_cells) return false;
    const std::scoped_lock lock(mutex_);
    if (plans_.size() == most_plans) {
      // The oldest plan of this context makes room; one of another may no longer exist.
      const auto oldest = std::ranges::find(plans_, plan.context, &FftPlan::Made::context);
      if (oldest == plans_.end()) return false;
      cufft().destroy(oldest->handle);
      plans_.erase(oldest);
    }
    plans_.push_back(std::move(plan));
    return true;
  }

  void empty(ContextName context) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(plans_, [&](const FftPlan::Made& plan) {
      if (plan.context == context) cufft().destroy(plan.handle);
      return plan.context == context;
    });
  }

 private:
  static constexpr std::size_t most_plans = 16;
  std::mutex mutex_;
  std::vector<FftPlan::Made> plans_;
};

/// Never destroyed, since a caller's static plan may end after it would be.
Shelf& shelf() {
  static auto* const instance = new Shelf;
  return *instance;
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

void destroy_kept_fft_plans() { shelf().empty(current_context()); }

FftPlan::FftPlan(Layout layout, bool is_double)
    : made_{.layout = std::move(layout), .is_double = is_double, .context = current_context()} {
  if (!shelf().take(made_)) make(made_);
}

FftPlan::~FftPlan() {
  if (!shelf().keep(made_)) cufft().destroy(made_.handle);
}

void FftPlan::run(void* data, int sign, std::byte* scratch, cudaStream_t stream) const {
  check(cufft().set_stream(made_.handle, stream), "taking its stream");
  if (made_.scratch_bytes > 0)
    check(cufft().set_work_area(made_.handle, scratch), "taking its work area");
  const int direction = sign < 0 ? CUFFT_FORWARD : CUFFT_INVERSE;
  auto* singles = static_cast<cufftComplex*>(data);
  auto* doubles = static_cast<cufftDoubleComplex*>(data);
  check(made_.is_double ? cufft().run_double(made_.handle, doubles, doubles, direction)
                        : cufft().run_single(made_.handle, singles, singles, direction),
        "transforming");
}

}  // namespace nufft::cuda

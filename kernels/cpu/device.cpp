#include "backend/device.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "core/sizes.hpp"
#include "cpu/axis_fft.hpp"
#include "cpu/host_limits.hpp"
#include "cpu/parallel.hpp"
#include "cpu/tile_kernels.hpp"
#include "nufft/errors.hpp"

namespace nufft::cpu {
namespace {

constexpr std::int64_t huge_page_bytes = std::int64_t{2} << 20;

/// Bytes that all host devices have ever allocated.
std::atomic<std::int64_t> allocated_bytes = 0;

/// `available_memory`, which reads several files and so takes longer than a small transform. A
/// recent answer serves again, less what has been allocated since, while that is only a small part.
std::int64_t recently_available_memory() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point expiry{};
  thread_local std::int64_t available = 0;
  thread_local std::int64_t allocated_before = 0;
  if (Clock::now() >= expiry || allocated_bytes - allocated_before > available / 64) {
    allocated_before = allocated_bytes;
    available = available_memory();
    expiry = Clock::now() + std::chrono::milliseconds(20);
  }
  return available - (allocated_bytes - allocated_before);
}

class HostDevice final : public Device {
 public:
  using Device::Device;

  [[nodiscard]] std::string name() const override {
    static const std::string processor = processor_name();
    return processor;
  }

  [[nodiscard]] std::int64_t free_bytes() const override {
    std::int64_t bytes = recently_available_memory();
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
      rlimit limit{};
      if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < (rlim_t{1} << 62)) {
        bytes = std::min(bytes, static_cast<std::int64_t>(limit.rlim_cur) - held_bytes());
      }
    }
    return std::max<std::int64_t>(bytes, 0);
  }

  [[nodiscard]] bool can_address(const void*) const override { return true; }

  void* allocate(std::int64_t bytes) override {
    // Huge pages spare the TLB, which columns of a grid and scattered points both overrun.
    const bool is_large = bytes >= 2 * huge_page_bytes;
    const std::int64_t alignment = is_large ? huge_page_bytes : 256;
    const auto size = static_cast<std::size_t>(round_up<std::int64_t>(bytes + (bytes == 0), 256));
    void* pointer = nullptr;
    if (posix_memalign(&pointer, alignment, size) != 0) {
      throw ResourceError(fmt::format("cannot allocate {} of host memory, with {} free",
                                      format_bytes(static_cast<double>(bytes)),
                                      format_bytes(static_cast<double>(free_bytes()))));
    }
    allocated_bytes += bytes;
#ifdef MADV_HUGEPAGE
    if (is_large) madvise(pointer, size, MADV_HUGEPAGE);
#endif
    return pointer;
  }
  void release(void* pointer) noexcept override { std::free(pointer); }
  void* allocate_staging(std::int64_t bytes) override { return allocate(bytes); }
  void release_staging(void* pointer) noexcept override { release(pointer); }

  void copy(void* to, const void* from, std::int64_t bytes) override {
    for_each_piece(bytes, [&](std::int64_t first, std::int64_t size) {
      std::memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first, size);
    });
  }
  void zero(void* pointer, std::int64_t bytes) override {
    for_each_piece(bytes, [&](std::int64_t first, std::int64_t size) {
      std::memset(static_cast<char*>(pointer) + first, 0, size);
    });
  }
  void wait() override {}

  double time(const std::function<void()>& work) override {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

 private:
  template <typename Work>
  void for_each_piece(std::int64_t bytes, const Work& work) const {
    for_each_item(hardware().threads, divide_up(bytes, huge_page_bytes),
                  [&](int, std::int64_t piece) {
                    const std::int64_t first = piece * huge_page_bytes;
                    work(first, std::min(huge_page_bytes, bytes - first));
                  });
  }
};

int all_cores() {
  static const int quota = core_quota();
  return std::min({default_threads(), quota, max_threads});
}

}  // namespace

std::unique_ptr<Device> open_device(const Compute& compute, bool prefers_fftw) {
  if (compute.threads > max_threads) {
    throw InputError(fmt::format("threads is {}; give at most {}, or 0 for all cores",
                                 compute.threads, max_threads));
  }
  return std::make_unique<HostDevice>(
      Hardware{.cpu_fft = choose_cpu_fft(simd_target().vector_bytes, prefers_fftw),
               .threads = compute.threads > 0 ? compute.threads : all_cores(),
               .vector_bytes = simd_target().vector_bytes,
               .deterministic = compute.deterministic});
}

std::string library_versions(bool prefers_fftw) {
  const SimdTarget target = simd_target();
  return fmt::format("{}, Highway {}.{}.{} ({})",
                     describe_cpu_fft(choose_cpu_fft(target.vector_bytes, prefers_fftw)),
                     target.version[0], target.version[1], target.version[2], target.name);
}

}  // namespace nufft::cpu

#include "cuda/host_note.hpp"

#include <vector>

#include "cuda/device.hpp"

namespace nufft::cuda {
namespace {

constexpr std::size_t notes_to_a_page = 256;

struct FreeNotes {
  std::vector<void*> notes;
};
using Pools = ByContext<FreeNotes>;

}  // namespace

HostNote::HostNote(int gpu) {
  const CurrentGpu current(gpu);
  context_ = current_context();
  const std::scoped_lock lock(Pools::all().mutex);
  std::vector<void*>& notes = Pools::all().kept[context_].notes;
  if (notes.empty()) {
    std::byte* page = nullptr;
    check(cudaHostAlloc(reinterpret_cast<void**>(&page), notes_to_a_page * bytes,
                        cudaHostAllocMapped),
          "pinning host memory");
    for (std::size_t note = 0; note < notes_to_a_page; ++note) notes.push_back(page + note * bytes);
  }
  memory_ = notes.back();
  notes.pop_back();
}

HostNote::~HostNote() {
  const std::scoped_lock lock(Pools::all().mutex);
  Pools::all().kept[context_].notes.push_back(memory_);
}

}  // namespace nufft::cuda

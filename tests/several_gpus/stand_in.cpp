#include "several_gpus/stand_in.hpp"

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cufft.h>
#pragma GCC visibility pop

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

std::vector<stand_in::Card>& stand_in::cards() {
  static auto* const all = new std::vector<Card>;
  return *all;
}

namespace {

using stand_in::cards;

constexpr std::size_t card_bytes = std::size_t{1} << 31;

thread_local int chosen = 0;
thread_local std::vector<int> pushed;
thread_local cudaError_t last_error = cudaSuccess;

int current() { return pushed.empty() ? chosen : pushed.back(); }
stand_in::Card& card() { return cards().at(current()); }

cudaError_t fail(cudaError_t status) { return last_error = status; }

cudaError_t open(int number) {
  if (cards().at(number).busy) return fail(cudaErrorDevicesUnavailable);
  cards()[number].has_context = true;
  return cudaSuccess;
}

cudaError_t use() { return card().faulted ? fail(cudaErrorIllegalAddress) : open(current()); }

cudaError_t load() { return card().unloadable ? fail(cudaErrorUnsupportedPtxVersion) : use(); }

template <typename Value>
cudaError_t answer(Value* place, std::type_identity_t<Value> value) {
  *place = value;
  return cudaSuccess;
}

}  // namespace

// The names, and the parameters that most of these ignore, are NVIDIA's.
// NOLINTBEGIN(readability-*, bugprone-reserved-identifier, performance-no-int-to-ptr)
#pragma GCC visibility push(default)
extern "C" {

// What nvcc's generated code calls.
void* __cudaRegisterFatBinary() { return &chosen; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}
int __cudaPushCallConfiguration() { return 0; }
int __cudaPopCallConfiguration() { return 0; }
int __cudaGetKernel() { return 0; }
int __cudaLaunchKernel() {
  const cudaError_t status = load();
  if (status == cudaSuccess) ++card().launches;
  return status;
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t*, const void*, void**) {
  return static_cast<cudaError_t>(__cudaLaunchKernel());
}

CUresult cuDevicePrimaryCtxGetState(CUdevice number, unsigned*, int* active) {
  *active = cards().at(number).has_context ? 1 : 0;
  return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice number) {
  if (cards().at(number).busy) return CUDA_ERROR_DEVICE_UNAVAILABLE;
  cards()[number].has_context = true;
  *context = reinterpret_cast<CUcontext>(std::intptr_t{number} + 1);
  return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
  pushed.push_back(static_cast<int>(reinterpret_cast<std::intptr_t>(context) - 1));
  return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext*) {
  pushed.pop_back();
  return CUDA_SUCCESS;
}

cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return answer(count, std::ssize(cards())); }
cudaError_t cudaGetDevice(int* number) { return answer(number, current()); }
cudaError_t cudaSetDevice(int number) {
  const cudaError_t status = open(number);
  if (status == cudaSuccess) (pushed.empty() ? chosen : pushed.back()) = number;
  return status;
}
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorDevicesUnavailable      ? "busy or unavailable"
         : status == cudaErrorUnsupportedPtxVersion ? "unsupported PTX"
                                                    : "an illegal memory access";
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int number) {
  *properties = {};
  std::strcpy(properties->name, "Stand-in");
  properties->major = cards().at(number).capability / 10;
  properties->minor = cards().at(number).capability % 10;
  properties->totalGlobalMem = card_bytes;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int) {
  const bool is_large = which == cudaDevAttrL2CacheSize || which == cudaDevAttrMaxGridDimX;
  return answer(value, which == cudaDevAttrMaxSharedMemoryPerBlockOptin ? 99 << 10
                       : is_large                                       ? 6 << 20
                                                                        : 64);
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  attributes->ptxVersion = 75;
  return load();
}
cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return load(); }
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int,
                                                                   size_t, unsigned) {
  return answer(blocks, 2);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = *total = card_bytes;
  return use();
}
cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  if (use() != cudaSuccess) return last_error;
  ++card().blocks;
  return answer(pointer, std::calloc(bytes, 1));
}
cudaError_t cudaFree(void* pointer) {
  std::free(pointer);
  --card().blocks;
  return use();
}
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) {
  *pointer = std::calloc(bytes, 1);
  return use();
}
cudaError_t cudaFreeHost(void* pointer) {
  std::free(pointer);
  return use();
}
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void*) {
  attributes->type = cudaMemoryTypeUnregistered;
  return use();
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t) {
  std::memmove(to, from, bytes);
  return use();
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t) {
  std::memset(to, value, bytes);
  return use();
}

cudaError_t cudaDeviceSynchronize() { return use(); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { return use(); }
cudaError_t cudaStreamDestroy(cudaStream_t) { return use(); }
cudaError_t cudaStreamGetId(cudaStream_t, unsigned long long* name) {
  *name = current();
  return use();
}
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  *status = cudaStreamCaptureStatusNone;
  return use();
}
cudaError_t cudaStreamSynchronize(cudaStream_t) { return use(); }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return use(); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned) { return use(); }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return use(); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return use(); }
cudaError_t cudaEventElapsedTime(float* time, cudaEvent_t, cudaEvent_t) { return answer(time, 1); }

cufftResult cufftCreate(cufftHandle*) {
  return card().fft_fails ? CUFFT_INTERNAL_ERROR : CUFFT_SUCCESS;
}
cufftResult cufftDestroy(cufftHandle) { return CUFFT_SUCCESS; }
cufftResult cufftSetAutoAllocation(cufftHandle, int) { return CUFFT_SUCCESS; }
cufftResult cufftMakePlanMany64(cufftHandle, int, long long*, long long*, long long, long long,
                                long long*, long long, long long, cufftType, long long, size_t*) {
  return CUFFT_SUCCESS;
}
cufftResult cufftSetWorkArea(cufftHandle, void*) { return CUFFT_SUCCESS; }
cufftResult cufftSetStream(cufftHandle, cudaStream_t) { return CUFFT_SUCCESS; }
cufftResult cufftExecC2C(cufftHandle, cufftComplex*, cufftComplex*, int) { return CUFFT_SUCCESS; }
cufftResult cufftExecZ2Z(cufftHandle, cufftDoubleComplex*, cufftDoubleComplex*, int) {
  return CUFFT_SUCCESS;
}
cufftResult cufftGetProperty(libraryPropertyType, int* value) {
  *value = 0;
  return CUFFT_SUCCESS;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-*, bugprone-reserved-identifier, performance-no-int-to-ptr)

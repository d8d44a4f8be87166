// The device runtime on a real GPU.
#include "backends/cuda/runtime.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdio>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>

#include "backends/status.hpp"
#include "ck/platform/thread.hpp"

namespace pyck {
namespace {

/// A pool keeps at most this fraction of its device's memory for reuse; other libraries need it.
constexpr std::uint64_t kRetainedMemoryDivisor = 16;

struct OutOfDeviceMemory : std::bad_alloc {
  const char* what() const noexcept override { return "the CUDA device is out of memory"; }
};

void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report this error as its own.
  if (error == cudaErrorMemoryAllocation) throw OutOfDeviceMemory();
  throw std::runtime_error(std::string("CUDA could not ") + action + ": " +
                           cudaGetErrorString(error) + " (" + cudaGetErrorName(error) + ")");
}

/// The driver's functions are looked up by name, so that this library loads where there is none.
template <typename Function>
Function* find(const char* name) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) {
    throw std::runtime_error(std::string("no NVIDIA driver could be loaded (") + dlerror() + ")");
  }
  void* function = dlsym(library, name);
  if (!function) throw std::runtime_error(std::string("the NVIDIA driver is too old for ") + name);
  return reinterpret_cast<Function*>(function);
}

/// The calls whose runtime counterparts would create a context on the thread's default device, or
/// are missing from CUDA 12.0.
struct Driver {
#define PYCK_FIND(member, function) decltype(function)* member = find<decltype(function)>(#function)
  PYCK_FIND(get_error_name, cuGetErrorName);
  PYCK_FIND(get_context, cuCtxGetCurrent);
  PYCK_FIND(set_context, cuCtxSetCurrent);
  PYCK_FIND(get_pointer_attributes, cuPointerGetAttributes);
  PYCK_FIND(load_library, cuLibraryLoadData);
  PYCK_FIND(get_kernel, cuLibraryGetKernel);
  PYCK_FIND(get_kernel_attribute, cuKernelGetAttribute);
  PYCK_FIND(launch_kernel, cuLaunchKernelEx);
#undef PYCK_FIND
};

const Driver& driver() {
  static const Driver instance;
  return instance;
}

void check(CUresult error, const char* action) {
  if (error == CUDA_SUCCESS) return;
  if (error == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfDeviceMemory();
  const char* name = nullptr;
  driver().get_error_name(error, &name);
  throw std::runtime_error(std::string("CUDA could not ") + action + ": " +
                           (name ? name : "driver error " + std::to_string(error)));
}

/// While any thread captures a graph, CUDA by default fails that capture at an allocation or a
/// host wait elsewhere in the process. Ours involve no captured work, so they are let through.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

template <typename Body>
pyck_status on_device(std::int32_t device, Body&& body) noexcept {
  return guarded([&] {
    const DeviceScope scope(device);
    const RelaxedCapture relaxed;
    body();
  });
}

cudaStream_t as_stream(void* stream) { return static_cast<cudaStream_t>(stream); }

struct DestroyEvent {
  void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};
using Event = std::unique_ptr<CUevent_st, DestroyEvent>;

Event record(void* stream, unsigned flags) {
  cudaEvent_t created = nullptr;
  check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming | flags), "create an event");
  Event event(created);
  check(cudaEventRecord(created, as_stream(stream)), "record an event on the stream");
  return event;
}

int attribute(cudaDeviceAttr which, std::int32_t device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device), "describe the device");
  return value;
}

cudaDeviceProp properties(std::int32_t device) {
  cudaDeviceProp result{};
  check(cudaGetDeviceProperties(&result, device), "describe the device");
  return result;
}

cudaMemPool_t create_pool(std::int32_t device) {
  if (!attribute(cudaDevAttrMemoryPoolsSupported, device)) return nullptr;
  cudaMemPoolProps wanted{};
  wanted.allocType = cudaMemAllocationTypePinned;
  wanted.location.type = cudaMemLocationTypeDevice;
  wanted.location.id = device;
  std::uint64_t retained = properties(device).totalGlobalMem / kRetainedMemoryDivisor;
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &wanted), "create a memory pool");
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained),
        "configure a memory pool");
  return pool;
}

/// Our own pool, since the settings of the default one belong to the application.
/// Null on a device without stream-ordered allocation.
cudaMemPool_t pool_of(std::int32_t device) {
  static std::mutex mutex;
  static auto& pools = *new std::map<std::int32_t, cudaMemPool_t>;  // Used during exit too.
  const std::lock_guard lock(mutex);
  if (!pools.contains(device)) pools.emplace(device, create_pool(device));
  return pools.at(device);
}

std::int64_t bytes_in(cudaMemPool_t pool, cudaMemPoolAttr which) {
  std::uint64_t bytes = 0;
  check(cudaMemPoolGetAttribute(pool, which, &bytes), "describe a memory pool");
  return static_cast<std::int64_t>(bytes);
}

std::int64_t bytes_to_keep(cudaMemPool_t pool) {
  return bytes_in(pool, cudaMemPoolAttrUsedMemCurrent) +
         bytes_in(pool, cudaMemPoolAttrReleaseThreshold);
}

pyck_status count_devices(std::int32_t* count) {
  return guarded([&] {
    driver();
    const cudaError_t error = cudaGetDeviceCount(count);
    if (error == cudaErrorInsufficientDriver) {
      throw std::runtime_error("the NVIDIA driver is too old for CUDA " +
                               std::to_string(CUDART_VERSION / 1000));
    }
    check(error, error == cudaErrorInitializationError
                     ? "start (it cannot in a process forked from one that has used it)"
                     : "start");
    if (*count == 0) throw std::runtime_error("no CUDA device is visible");
  });
}

pyck_status find_driver_version(std::int32_t* version) {
  return guarded([&] { check(cudaDriverGetVersion(version), "ask for the driver's version"); });
}

pyck_status name_device(std::int32_t device, char* name, std::int32_t capacity) {
  return guarded([&] {
    const cudaDeviceProp found = properties(device);
    std::snprintf(name, capacity, "%s (sm_%d%d)", found.name, found.major, found.minor);
  });
}

pyck_status locate(const void* pointer, std::int32_t* device) {
  return guarded([&] {
    if (!pointer) {
      CUcontext context = nullptr;
      check(driver().get_context(&context), "find the current device");
      *device = 0;
      if (context) check(cudaGetDevice(device), "find the current device");
      return;
    }
    unsigned memory_type = 0;  // Stays 0 for memory that CUDA does not know.
    int ordinal = -1;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void* values[] = {&memory_type, &ordinal};
    check(driver().get_pointer_attributes(std::size(wanted), wanted, values,
                                          reinterpret_cast<CUdeviceptr>(pointer)),
          "find the device of a pointer");
    *device = memory_type != 0 && ordinal >= 0 ? ordinal : -1;
  });
}

pyck_status allocate(std::int32_t device, std::int64_t bytes, void* stream, void** pointer) {
  return on_device(device, [&] {
    const cudaMemPool_t pool = pool_of(device);
    check(pool ? cudaMallocFromPoolAsync(pointer, bytes, pool, as_stream(stream))
               : cudaMalloc(pointer, bytes),
          "allocate memory");
  });
}

pyck_status release(std::int32_t device, void* pointer, void* stream) {
  return on_device(device, [&] {
    check(pool_of(device) ? cudaFreeAsync(pointer, as_stream(stream)) : cudaFree(pointer),
          "free memory");
  });
}

pyck_status count_surplus(std::int32_t device, std::int64_t* bytes) {
  return on_device(device, [&] {
    const cudaMemPool_t pool = pool_of(device);
    *bytes = pool ? bytes_in(pool, cudaMemPoolAttrReservedMemCurrent) - bytes_to_keep(pool) : 0;
    if (*bytes < 0) *bytes = 0;
  });
}

pyck_status trim(std::int32_t device) {
  return on_device(device, [&] {
    const cudaMemPool_t pool = pool_of(device);
    if (pool) check(cudaMemPoolTrimTo(pool, bytes_to_keep(pool)), "give memory back");
  });
}

pyck_status transfer(std::int32_t device, const void* src, void* dst, std::int64_t bytes,
                     void* stream) {
  return on_device(device, [&] {
    check(cudaMemcpyAsync(dst, src, bytes, cudaMemcpyDefault, as_stream(stream)),
          "copy between host and device");
    check(cudaStreamSynchronize(as_stream(stream)), "finish the work on the stream");
  });
}

pyck_status order_streams(std::int32_t device, void* earlier, void* later) {
  return on_device(device, [&] {
    const Event event = record(earlier, cudaEventDefault);
    check(cudaStreamWaitEvent(as_stream(later), event.get(), 0),
          "make one stream wait for another");
  });
}

pyck_status is_capturing(std::int32_t device, void* stream, std::int32_t* capturing) {
  return on_device(device, [&] {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    const cudaError_t error = cudaStreamIsCapturing(as_stream(stream), &status);
    *capturing = error == cudaErrorStreamCaptureImplicit || status != cudaStreamCaptureStatusNone;
    if (error != cudaErrorStreamCaptureImplicit) return check(error, "query the stream");
    cudaGetLastError();  // Asking has left the capture as it was.
  });
}

pyck_status record_event(std::int32_t device, void* stream, std::int32_t patience, void** event) {
  return on_device(device, [&] {
    Event recorded = record(stream, cudaEventBlockingSync);
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(patience);
    bool done = false;
    do {
      done = cudaEventQuery(recorded.get()) == cudaSuccess;
    } while (!done && std::chrono::steady_clock::now() < deadline);
    cudaGetLastError();  // "Not ready" is no error, and finish_event reports any other.
    // A pool gives back only the frees that a wait has passed, and this one returns at once.
    if (done) check(cudaEventSynchronize(recorded.get()), "finish the work on the stream");
    *event = done ? nullptr : recorded.release();
  });
}

pyck_status finish_event(std::int32_t device, void* event) {
  return on_device(device, [&] {
    const Event owned(static_cast<cudaEvent_t>(event));
    check(cudaEventSynchronize(owned.get()), "finish the work on the stream");
  });
}

pyck_status find_architecture(std::int32_t device, std::int32_t* architecture) {
  return guarded([&] {
    *architecture = 10 * attribute(cudaDevAttrComputeCapabilityMajor, device) +
                    attribute(cudaDevAttrComputeCapabilityMinor, device);
  });
}

pyck_status load_kernel(const void* image, void** kernel) {
  return guarded([&] {
    const RelaxedCapture relaxed;
    CUlibrary library = nullptr;
    CUkernel found = nullptr;
    check(driver().load_library(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0),
          "load a compiled kernel");
    check(driver().get_kernel(&found, library, "pyck_kernel"), "find a compiled kernel");
    *kernel = found;
  });
}

pyck_status launch_kernel(std::int32_t device, void* kernel, std::int32_t grid_size,
                          std::int32_t block_size, std::int32_t shared_bytes, const void* argument,
                          void* stream) {
  if (grid_size == 0) return PYCK_OK;
  // The first launch on a device also copies the kernel there, hence the relaxed capture.
  return on_device(device, [&] {
    void* parameters[] = {const_cast<void*>(argument)};
    int driver_version = 0, ptx_version = 0;
    check(cudaDriverGetVersion(&driver_version), "ask for the driver's version");
    check(driver().get_kernel_attribute(&ptx_version, CU_FUNC_ATTRIBUTE_PTX_VERSION,
                                        static_cast<CUkernel>(kernel), device),
          "describe a compiled kernel");
    CUlaunchAttribute early{};
    early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    early.value.programmaticStreamSerializationAllowed = 1;
    CUlaunchConfig config{};
    config.gridDimX = grid_size;
    config.blockDimX = block_size;
    config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
    config.sharedMemBytes = shared_bytes;
    config.hStream = as_stream(stream);
    config.attrs = &early;
    config.numAttrs = kStartsEarly && ck::platform::can_start_early(ptx_version, driver_version);
    check(driver().launch_kernel(&config, static_cast<CUfunction>(kernel), parameters, nullptr),
          "launch a compiled kernel");
  });
}

}  // namespace

const pyck_device_runtime device_runtime = {
    .architectures = PYCK_CUDA_ARCHITECTURES,
    .count_devices = count_devices,
    .find_driver_version = find_driver_version,
    .name_device = name_device,
    .locate = locate,
    .allocate = allocate,
    .release = release,
    .count_surplus = count_surplus,
    .trim = trim,
    .transfer = transfer,
    .order_streams = order_streams,
    .is_capturing = is_capturing,
    .record_event = record_event,
    .finish_event = finish_event,
    .find_architecture = find_architecture,
    .load_kernel = load_kernel,
    .launch_kernel = launch_kernel,
};

pyck_machine describe_device(std::int32_t device) {
  return {.core_cache_bytes = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, device),
          .shared_cache_bytes = attribute(cudaDevAttrL2CacheSize, device)};
}

DeviceScope::DeviceScope(std::int32_t device) {
  CUcontext context = nullptr;
  check(driver().get_context(&context), "find the current device");
  if (context) {
    int current = 0;
    check(cudaGetDevice(&current), "find the current device");
    if (current == device) return;
  }
  check(cudaSetDevice(device), "select the device");
  previous_context_ = context;
  switched_ = true;
}

DeviceScope::~DeviceScope() {
  if (switched_) driver().set_context(static_cast<CUcontext>(previous_context_));
}

}  // namespace pyck

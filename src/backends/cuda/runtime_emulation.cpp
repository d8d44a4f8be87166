// The device runtime on host memory: one device, whose work is done when its call returns.
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <stdexcept>
#include <string>

#include "backends/cuda/runtime.hpp"
#include "backends/status.hpp"

namespace pyck {
namespace {

constexpr std::align_val_t kAlignment{256};

/// The live allocations, by which `locate` tells "device" memory from the rest.
struct Allocations {
  std::mutex mutex;
  std::map<std::uintptr_t, std::uintptr_t> start_by_end;
};

Allocations& allocations() {
  static auto& instance = *new Allocations;  // Used during exit too.
  return instance;
}

std::uintptr_t address(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

void check_device(std::int32_t device) {
  if (device == 0) return;
  throw std::runtime_error("the CUDA emulation has no device " + std::to_string(device));
}

pyck_status count_devices(std::int32_t* count) {
  *count = 1;
  return PYCK_OK;
}

pyck_status find_driver_version(std::int32_t* version) {
  *version = 0;
  return PYCK_OK;
}

pyck_status name_device(std::int32_t, char* name, std::int32_t capacity) {
  std::snprintf(name, capacity, "host emulation");
  return PYCK_OK;
}

pyck_status locate(const void* pointer, std::int32_t* device) {
  return guarded([&] {
    auto& [mutex, start_by_end] = allocations();
    const std::lock_guard lock(mutex);
    const auto next = start_by_end.upper_bound(address(pointer));
    const bool inside = next != start_by_end.end() && next->second <= address(pointer);
    *device = inside || !pointer ? 0 : -1;
  });
}

pyck_status allocate(std::int32_t, std::int64_t bytes, void*, void** pointer) {
  return guarded([&] {
    *pointer = ::operator new(static_cast<std::size_t>(bytes), kAlignment, std::nothrow);
    if (!*pointer) throw std::bad_alloc();  // AddressSanitizer's own `new` would abort.
    auto& [mutex, start_by_end] = allocations();
    const std::lock_guard lock(mutex);
    start_by_end.emplace(address(*pointer) + bytes, address(*pointer));
  });
}

pyck_status release(std::int32_t, void* pointer, void*) {
  return guarded([&] {
    auto& [mutex, start_by_end] = allocations();
    const std::lock_guard lock(mutex);
    start_by_end.erase(start_by_end.upper_bound(address(pointer)));
    ::operator delete(pointer, kAlignment);
  });
}

pyck_status count_surplus(std::int32_t, std::int64_t* bytes) {
  *bytes = 0;
  return PYCK_OK;
}

pyck_status transfer(std::int32_t, const void* src, void* dst, std::int64_t bytes, void*) {
  std::memcpy(dst, src, static_cast<std::size_t>(bytes));
  return PYCK_OK;
}

pyck_status is_capturing(std::int32_t, void*, std::int32_t* capturing) {
  *capturing = 0;
  return PYCK_OK;
}

pyck_status record_event(std::int32_t, void*, std::int32_t, void** event) {
  *event = nullptr;
  return PYCK_OK;
}

pyck_status find_architecture(std::int32_t, std::int32_t* architecture) {
  *architecture = 0;
  return PYCK_OK;
}

pyck_status load_kernel(const void* image, void** kernel) {
  *kernel = const_cast<void*>(image);
  return PYCK_OK;
}

pyck_status launch_kernel(std::int32_t device, void* kernel, std::int32_t grid_size,
                          std::int32_t block_size, std::int32_t shared_bytes, const void* argument,
                          void*) {
  return guarded([&] {
    check_device(device);
    reinterpret_cast<void (*)(const void*, int, int, int)>(kernel)(argument, grid_size, block_size,
                                                                   shared_bytes);
  });
}

template <typename... Arguments>
pyck_status nothing_to_wait_for(Arguments...) {
  return PYCK_OK;
}

}  // namespace

const pyck_device_runtime device_runtime = {
    .architectures = "",
    .count_devices = count_devices,
    .find_driver_version = find_driver_version,
    .name_device = name_device,
    .locate = locate,
    .allocate = allocate,
    .release = release,
    .count_surplus = count_surplus,
    .trim = nothing_to_wait_for,
    .transfer = transfer,
    .order_streams = nothing_to_wait_for,
    .is_capturing = is_capturing,
    .record_event = record_event,
    .finish_event = nothing_to_wait_for,
    .find_architecture = find_architecture,
    .load_kernel = load_kernel,
    .launch_kernel = launch_kernel,
};

pyck_machine describe_device(std::int32_t device) {
  check_device(device);
  // With so small a cache, the jobs of the tests are ordered as large ones are on a GPU.
  return {.core_cache_bytes = 228 << 10, .shared_cache_bytes = 128 << 10};
}

DeviceScope::DeviceScope(std::int32_t device) { check_device(device); }

DeviceScope::~DeviceScope() = default;

}  // namespace pyck

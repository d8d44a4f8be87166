// DeviceMem, for ck and ck_tile alike.
#pragma once

#include "ck/host_utility/standard_headers.hpp"
#include "ck/platform/device_memory.hpp"

namespace ck::host_side {

/// Owns one allocation that kernels can address. A call that fails throws std::runtime_error.
class DeviceMem {
 public:
  DeviceMem() = default;
  /// The bytes are not cleared.
  DeviceMem(size_t bytes) { Realloc(bytes); }

  DeviceMem(DeviceMem&& other) noexcept { Swap(other); }
  DeviceMem& operator=(DeviceMem other) noexcept {
    Swap(other);
    return *this;
  }
  ~DeviceMem() {
    if (address_) platform::free_on_device(address_);
  }

  void* GetDeviceBuffer() const { return address_; }
  size_t GetBufferSize() const { return bytes_; }

  /// The contents are lost.
  void Realloc(size_t bytes) {
    *this = DeviceMem();
    Check(platform::allocate_on_device(&address_, bytes), "allocate", bytes);
    bytes_ = bytes;
    is_allocated_ = true;
  }

  void ToDevice(const void* from) const { ToDevice(from, bytes_); }
  void ToDevice(const void* from, size_t bytes) const { Copy(address_, from, bytes); }
  void FromDevice(void* to) const { FromDevice(to, bytes_); }
  void FromDevice(void* to, size_t bytes) const { Copy(to, address_, bytes); }

  void SetZero() const {
    if (address_) Check(platform::fill_on_device(address_, 0, bytes_), "clear", bytes_);
  }

  template <typename T>
  void SetValue(T value) const {
    if (bytes_ % sizeof(T) != 0) {
      throw std::runtime_error("cannot fill a DeviceMem of " + std::to_string(bytes_) +
                               " bytes with values of " + std::to_string(sizeof(T)) + " bytes");
    }
    if (bytes_ == 0) return;
    Copy(address_, &value, sizeof(T));
    for (size_t done = sizeof(T); done < bytes_; done *= 2) {
      Copy(static_cast<char*>(address_) + done, address_, std::min(done, bytes_ - done));
    }
  }

 private:
  static void Check(platform::Status status, const char* action, size_t bytes) {
    if (status == platform::Status::Success) return;
    platform::take_last_error();  // or the next launch would report it again
    throw std::runtime_error(std::string("DeviceMem could not ") + action + " " +
                             std::to_string(bytes) + " bytes: " + platform::describe(status));
  }

  void Copy(void* to, const void* from, size_t bytes) const {
    if (!is_allocated_) throw std::runtime_error("this DeviceMem holds nothing: call Realloc");
    if (bytes > bytes_) {
      throw std::runtime_error("cannot copy " + std::to_string(bytes) +
                               " bytes with a DeviceMem of " + std::to_string(bytes_));
    }
    Check(platform::copy_with_device(to, from, bytes), "copy", bytes);
  }

  void Swap(DeviceMem& other) {
    std::swap(address_, other.address_);
    std::swap(bytes_, other.bytes_);
    std::swap(is_allocated_, other.is_allocated_);
  }

  void* address_ = nullptr;
  size_t bytes_ = 0;
  bool is_allocated_ = false;  // An allocation of no bytes has no address.
};

}  // namespace ck::host_side

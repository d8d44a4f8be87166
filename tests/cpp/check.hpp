// What a C++ test program needs, on every target. It supplies main():
//
//   program                 runs every test
//   program NAME [REPLIES]  runs one, which may receive() arrays and send() others to that file
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <vector>

#include "ck/platform/launch.hpp"
#include "ck/platform/thread.hpp"

/// Reports a false condition and carries on, in host or device code.
#define CHECK(...) check::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

#define CHECK_THROWS(Exception, ...)                                  \
  try {                                                               \
    __VA_ARGS__;                                                      \
    check::expect(false, #__VA_ARGS__ " throws", __FILE__, __LINE__); \
  } catch (const Exception&) {                                        \
  }

/// A test that runs on the host, and may launch kernels.
#define TEST(name)                                    \
  static void name();                                 \
  static const check::Test name##_test(#name, &name); \
  static void name()

/// A test that runs only when it is named, since it exchanges arrays with a Python test.
#define SERVICE(name)                                       \
  static void name();                                       \
  static const check::Test name##_test(#name, &name, true); \
  static void name()

/// A test whose body runs as the one thread of a kernel.
#define KERNEL_TEST(name)                            \
  __global__ void name##_kernel();                   \
  TEST(name) { check::launch(name##_kernel, 1, 1); } \
  __global__ void name##_kernel()

namespace check {

inline int host_failures = 0;
#if defined(CK_CUDA_COMPILER)
__device__ int device_failures = 0;
#endif

__host__ __device__ inline void expect(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
#if defined(CK_CUDA_DEVICE)
  const int earlier = atomicAdd(&device_failures, 1);
#else
  const int earlier = host_failures++;
#endif
  if (earlier < 20) printf("%s:%d: failed: %s\n", file, line, text);
}

inline void copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
#if defined(CK_CUDA_COMPILER)
  ck::platform::check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
#else
  std::memcpy(to, from, bytes);
#endif
}

/// Runs a kernel to its end.
template <typename... Params, typename... Args>
void launch(void (*kernel)(Params...), int blocks, int threads, const Args&... args) {
  ck::platform::launch(kernel, {blocks, threads}, nullptr, args...);
#if defined(CK_CUDA_COMPILER)
  ck::platform::check(cudaDeviceSynchronize());
#endif
}

/// An array in the memory that kernels use, aligned to 16 bytes, between guard bytes.
template <typename T>
class Buffer {
 public:
  explicit Buffer(const std::vector<T>& values) : size_(values.size()) {
    std::vector<unsigned char> bytes(Bytes() + 2 * kGuardBytes, kGuard);
    if (size_ > 0) std::memcpy(&bytes[kGuardBytes], values.data(), Bytes());
#if defined(CK_CUDA_COMPILER)
    ck::platform::check(cudaMalloc(&start_, bytes.size()));
#else
    start_ = static_cast<unsigned char*>(std::malloc(bytes.size()));
#endif
    copy(start_, bytes.data(), bytes.size());
  }
  Buffer(size_t size, T value) : Buffer(std::vector<T>(size, value)) {}
  Buffer(const Buffer&) = delete;

  ~Buffer() {
#if defined(CK_CUDA_COMPILER)
    cudaFree(start_);
#else
    std::free(start_);
#endif
  }

  T* data() const { return reinterpret_cast<T*>(start_ + kGuardBytes); }
  ck::index_t size() const { return static_cast<ck::index_t>(size_); }

  /// The values now. Also checks the guard bytes.
  std::vector<T> Fetch() const {
    unsigned char guards[2 * kGuardBytes];
    copy(guards, start_, kGuardBytes);
    copy(guards + kGuardBytes, data() + size_, kGuardBytes);
    for (unsigned char guard : guards) CHECK(guard == kGuard);
    std::vector<T> values(size_);
    copy(values.data(), data(), Bytes());
    return values;
  }

 private:
  static constexpr size_t kGuardBytes = 256;
  static constexpr unsigned char kGuard = 0x5a;

  size_t Bytes() const { return size_ * sizeof(T); }

  size_t size_;
  unsigned char* start_ = nullptr;
};

inline std::FILE* replies = nullptr;

/// The next array that the Python test passed.
template <typename T>
std::vector<T> receive() {
  int64_t bytes = 0;
  CHECK(std::fread(&bytes, sizeof bytes, 1, stdin) == 1 && bytes % sizeof(T) == 0);
  std::vector<T> values(bytes / sizeof(T));
  CHECK(values.empty() || std::fread(values.data(), bytes, 1, stdin) == 1);
  return values;
}

template <typename T>
void send(const std::vector<T>& values) {
  const int64_t bytes = values.size() * sizeof(T);
  CHECK(std::fwrite(&bytes, sizeof bytes, 1, replies) == 1);
  CHECK(values.empty() || std::fwrite(values.data(), bytes, 1, replies) == 1);
}

struct Test {
  Test(const char* test_name, void (*test_body)(), bool on_request = false)
      : name(test_name), body(test_body), only_on_request(on_request) {
    all().push_back(this);
  }
  static std::vector<const Test*>& all() {
    static std::vector<const Test*> tests;
    return tests;
  }

  const char* name;
  void (*body)();
  bool only_on_request;
};

inline int count_failures() {
  int on_device = 0;
#if defined(CK_CUDA_COMPILER)
  ck::platform::check(cudaMemcpyFromSymbol(&on_device, device_failures, sizeof on_device));
#endif
  return host_failures + on_device;
}

}  // namespace check

int main(int argc, char** argv) {
  if (argc > 2) check::replies = std::fopen(argv[2], "wb");
  int ran = 0, failures = 0;
  for (const check::Test* test : check::Test::all()) {
    if (argc > 1 ? std::strcmp(argv[1], test->name) != 0 : test->only_on_request) continue;
    test->body();
    ran += 1;
    if (check::count_failures() > failures) std::printf("FAILED %s\n", test->name);
    failures = check::count_failures();
  }
  std::printf("%d tests, %d failed checks\n", ran, failures);
  return ran > 0 && failures == 0 ? 0 : 1;
}

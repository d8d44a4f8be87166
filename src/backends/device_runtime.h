/* The memory, streams and run-time kernels of a device back end. */
#ifndef PYCK_BACKENDS_DEVICE_RUNTIME_H
#define PYCK_BACKENDS_DEVICE_RUNTIME_H

#include <stdint.h>

#include "backends/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Every function may be called from any thread, without the GIL, and leaves the caller's current
 * device as it was. Streams are as in pyck_queue. The back end's `last_error` explains a failure.
 * Call `count_devices` first: the rest require that it succeeded.
 *
 * None waits for the whole device: that would fail any capture in the process, and XLA captures
 * unasked. */
typedef struct pyck_device_runtime {
  /* The GPUs that the fixed instances were compiled for, as in CMake: "80-real,90". */
  const char* architectures;

  /* Starts the driver. Fails, saying why, unless there is at least one device. */
  pyck_status (*count_devices)(int32_t* count);
  /* The newest CUDA version that the driver serves: 1000 times the major, plus 10 times the minor.
   */
  pyck_status (*find_driver_version)(int32_t* version);
  pyck_status (*name_device)(int32_t device, char* name, int32_t capacity);

  /* The device that `pointer` belongs to, or -1 if no device can read it. A null pointer belongs
   * to the current device. */
  pyck_status (*locate)(const void* pointer, int32_t* device);

  /* Both take effect in the order of `stream`. Requires: bytes > 0. Ensures: 256-byte alignment. */
  pyck_status (*allocate)(int32_t device, int64_t bytes, void* stream, void** pointer);
  pyck_status (*release)(int32_t device, void* pointer, void* stream);

  /* Released memory stays in a pool for reuse. Its surplus is what the pool holds beyond its share
   * of the device. `trim` gives that back, as far as the releases have taken effect. */
  pyck_status (*count_surplus)(int32_t device, int64_t* bytes);
  pyck_status (*trim)(int32_t device);

  /* Copies between the host and `device`, either way, after the work queued on `stream`.
   * Returns when the copy is done. */
  pyck_status (*transfer)(int32_t device, const void* src, void* dst, int64_t bytes, void* stream);

  /* Work queued on `later` from now on waits for the work now on `earlier`. The host does not. */
  pyck_status (*order_streams)(int32_t device, void* earlier, void* later);

  /* The legacy stream never captures, but counts as capturing while a blocking stream does: any
   * work on it would then fail that capture. */
  pyck_status (*is_capturing)(int32_t device, void* stream, int32_t* capturing);

  /* An event marks the work now on `stream`, and may outlive that stream. It is null if the work
   * is done within `patience` microseconds; any other must be passed to `finish_event`, which waits
   * and destroys it. */
  pyck_status (*record_event)(int32_t device, void* stream, int32_t patience, void** event);
  pyck_status (*finish_event)(int32_t device, void* event);

  /* Ten times the major compute capability plus the minor one, or 0 for the host emulation. */
  pyck_status (*find_architecture)(int32_t device, int32_t* architecture);

  /* `image` is a cubin, or PTX that ends in a zero, that holds `pyck_kernel`; the caller may then
   * free it. The emulation takes the address of `pyck_emulate`. The kernel serves every device
   * that can run the image, and is never unloaded, since a CUDA graph may hold it. */
  pyck_status (*load_kernel)(const void* image, void** kernel);

  /* Queues the kernel, with a copy of `argument` as its only parameter. A block has up to 48 KiB
   * of shared memory. */
  pyck_status (*launch_kernel)(int32_t device, void* kernel, int32_t grid_size, int32_t block_size,
                               int32_t shared_bytes, const void* argument, void* stream);
} pyck_device_runtime;

#ifdef __cplusplus
}
#endif

#endif

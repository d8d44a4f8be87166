/* The C ABI of a back end: a shared library that exports `pyck_get_backend` and nothing else. */
#ifndef PYCK_BACKENDS_BACKEND_H
#define PYCK_BACKENDS_BACKEND_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raise it with any change to these tables, to an instance list or to an instance's argument. */
#define PYCK_ABI_VERSION 8

typedef enum pyck_status {
  PYCK_OK = 0,
  PYCK_OUT_OF_MEMORY = 1,
  PYCK_FAILED = 2,
  PYCK_INTERRUPTED = 3 /* by the queue's watch, with part of the job done */
} pyck_status;

/* Which instance list a back end holds. The host emulation of CUDA holds the CUDA list. */
typedef enum pyck_target { PYCK_TARGET_CPU = 0, PYCK_TARGET_CUDA = 1 } pyck_target;

/* What the planner needs to know of one device. */
typedef struct pyck_machine {
  int64_t core_cache_bytes;   /* a core's private cache, or a multiprocessor's shared memory */
  int64_t shared_cache_bytes; /* the last-level cache */
} pyck_machine;

/* Lets the caller stop a long call. One watch serves all the jobs of the call. */
typedef struct pyck_watch {
  /* Nonzero stops the job. Called on the caller's thread, a few times a second, while the job
   * rests. It may run other jobs. */
  int (*interrupted)(void);
  int64_t due; /* 0 at first, and then the back end's */
} pyck_watch;

struct pyck_backend;

/* Where a job runs. The CPU reads `threads` and `watch`; CUDA reads `device` and `stream`. */
typedef struct pyck_queue {
  int32_t device;
  int32_t threads;
  void* stream;      /* a cudaStream_t: 0 or 1 is the legacy default, 2 the per-thread default */
  pyck_watch* watch; /* may be null */
  const struct pyck_backend* pool; /* the CPU back end whose threads a library of the port uses */
} pyck_queue;

/* Memory and streams of a device back end: see device_runtime.h. */
struct pyck_device_runtime;

/* Every function may be called from any thread, in any floating-point mode, without the GIL, and
 * throws nothing. */
typedef struct pyck_backend {
  uint32_t abi_version;
  pyck_target target;
  const char* name; /* "x86-64-v2", "x86-64-v3", "x86-64-v4", "neon", "cuda", "cuda-emulation" */
  const char* compiler;

  /* Why the calling thread's last call did not return PYCK_OK. */
  const char* (*last_error)(void);

  pyck_status (*describe)(int32_t device, pyck_machine* machine);

  /* Runs row `instance` of the target's instance list, with the `argument` that the planner made
   * for that row. The CPU returns when the job is done. CUDA returns when it is queued; it neither
   * allocates nor waits, and leaves the caller's current device as it was. */
  pyck_status (*run)(int32_t instance, const void* argument, const void* src, void* dst,
                     const pyck_queue* queue);

  const struct pyck_device_runtime* runtime; /* null on the CPU */

  /* Only on the CPU. Calls `work` on ranges that cover 0 to `count`, on the queue's threads. */
  pyck_status (*share)(int32_t count, void (*work)(void* context, int32_t begin, int32_t end),
                       void* context, const pyck_queue* queue);
} pyck_backend;

__attribute__((visibility("default"))) const pyck_backend* pyck_get_backend(void);

#ifdef __cplusplus
}
#endif

#endif

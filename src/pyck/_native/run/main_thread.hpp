// Tells, without the GIL, whether this is the thread on which Python runs signal handlers.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

namespace pyck {

/// In a forked child, that is the thread which forked, for Linux as for Python.
inline bool is_main_thread() { return syscall(SYS_gettid) == getpid(); }

}  // namespace pyck

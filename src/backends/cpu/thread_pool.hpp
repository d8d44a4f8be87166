// Threads that help a caller with its job. They start on first use, and again in a forked child.
#pragma once

#include <cstddef>

namespace pyck::cpu {

using SeatWork = void (*)(void* context, int seat, char* scratch) noexcept;

/// Calls `work(context, 0, scratch)`, while up to `seats - 1` other threads each call it with
/// another seat number and `scratch_bytes` of their own, and returns when all those calls have.
/// Helpers may come late or never, so any one call must be able to finish the job alone. Several
/// threads may call this at once.
void run_with_helpers(int seats, SeatWork work, void* context, char* scratch,
                      std::size_t scratch_bytes);

}  // namespace pyck::cpu

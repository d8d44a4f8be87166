// Threads that help a caller with its job. They start on first use, and again in a forked child.
#pragma once

namespace pyck::cpu {

/// Calls `work(context, 0)`, while up to `seats - 1` other threads each call it with another seat
/// number, and returns when all those calls have. Helpers may come late or never, so any one call
/// must be able to finish the job alone. Several threads may call this at once.
void run_with_helpers(int seats, void (*work)(void* context, int seat) noexcept, void* context);

}  // namespace pyck::cpu

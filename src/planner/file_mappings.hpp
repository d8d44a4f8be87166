// Finds arrays that share memory at different addresses, as two mappings of one file do.
#pragma once

#include <cstddef>
#include <span>

namespace pyck {

/// Replaces each address that lies in a mapped file, or in shared memory, by a made-up one that is
/// the same for every mapping of that byte. The first `inputs` addresses are read, and the others
/// written. Null ones are passed over.
///
/// Returns whether a write through one mapping can reach an address in another. If not, or if /proc
/// is not mounted, the real addresses tell all, and the made-up ones are of no use.
bool unify_mappings(std::span<void*> addresses, std::size_t inputs);

}  // namespace pyck

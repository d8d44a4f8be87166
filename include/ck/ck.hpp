// Index types, execution-space keywords and the operations that a store can apply.
#pragma once

#include "ck/platform/target.hpp"

namespace ck {

enum struct InMemoryDataOperationEnum { Set, AtomicAdd, AtomicMax, Add };

/// Lds is a block's shared memory, and Vgpr a thread's registers.
enum struct AddressSpaceEnum { Generic, Global, Lds, Sgpr, Vgpr };

}  // namespace ck

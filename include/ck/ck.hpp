// Index types, execution-space keywords and the operations that a store can apply.
#pragma once

#include "ck/platform/target.hpp"

// CK's programs skip the types that are not enabled.
#if !defined(CK_ENABLE_FP16)
#define CK_ENABLE_FP16 1
#endif
#if !defined(CK_ENABLE_BF16)
#define CK_ENABLE_BF16 1
#endif
#if !defined(CK_ENABLE_FP32)
#define CK_ENABLE_FP32 1
#endif
#if !defined(CK_ENABLE_FP64)
#define CK_ENABLE_FP64 1
#endif
#if !defined(CK_ENABLE_INT8)
#define CK_ENABLE_INT8 1
#endif

namespace ck {

enum struct InMemoryDataOperationEnum { Set, AtomicAdd, AtomicMax, Add };

/// Lds is a block's shared memory, and Vgpr a thread's registers.
enum struct AddressSpaceEnum { Generic, Global, Lds, Sgpr, Vgpr };

}  // namespace ck

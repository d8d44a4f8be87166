// The CUDA instances, for a host compiler.
#include "backends/cuda/backend.cu"
#include "backends/cuda/programs.cu"

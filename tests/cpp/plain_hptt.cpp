// Stands in for HPTT's C interface in the benchmarks' tests: B = alpha * A, permuted. It serves
// only dense, row-major tensors and a beta of 0, and otherwise writes nothing.
#include <vector>

template <typename T>
void transpose(const int* perm, int rank, T alpha, const T* a, const int* size_a,
               const int* outer_a, T beta, T* b, const int* outer_b, int threads, int row_major) {
  if (outer_a || outer_b || beta != 0 || threads < 1 || row_major != 1) return;
  std::vector<long> strides(rank);
  long count = 1;
  for (int k = rank; k-- > 0; count *= size_a[k]) strides[k] = count;
  for (long to = 0; to < count; ++to) {
    long from = 0, rest = to;
    for (int k = rank; k-- > 0; rest /= size_a[perm[k]]) {
      from += rest % size_a[perm[k]] * strides[perm[k]];
    }
    b[to] = alpha * a[from];
  }
}

#define EXPORT(name, T)                                                                     \
  extern "C" void name(const int* perm, int rank, T alpha, const T* a, const int* size_a,   \
                       const int* outer_a, T beta, T* b, const int* outer_b, int threads,   \
                       int row_major) {                                                     \
    transpose(perm, rank, alpha, a, size_a, outer_a, beta, b, outer_b, threads, row_major); \
  }

EXPORT(sTensorTranspose, float)
EXPORT(dTensorTranspose, double)

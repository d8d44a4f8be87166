// Tags for the layout of a matrix. No operator here takes one, but CK's programs include this.
#pragma once

namespace ck::tensor_layout::gemm {

struct RowMajor {
  static constexpr const char* name = "RowMajor";
};

struct ColumnMajor {
  static constexpr const char* name = "ColumnMajor";
};

}  // namespace ck::tensor_layout::gemm

// The interfaces through which a program holds operators without knowing their tuning.
#pragma once

#include <string>

#include "ck/stream_config.hpp"

namespace ck::tensor_operation::device {

struct BaseArgument {
  virtual ~BaseArgument() = default;
};

struct BaseInvoker {
  virtual ~BaseInvoker() = default;

  /// Launches as launch_and_time_kernel does, and returns what it returns.
  virtual float Run(const BaseArgument*, const StreamConfig& = {}) { return 0; }
};

struct BaseOperator {
  virtual ~BaseOperator() = default;

  virtual bool IsSupportedArgument(const BaseArgument*) { return false; }
  virtual std::string GetTypeString() const { return ""; }
  virtual size_t GetWorkSpaceSize(const BaseArgument*) const { return 0; }
};

}  // namespace ck::tensor_operation::device

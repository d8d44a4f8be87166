// An array whose length is known only at run time, but is seldom large.
#pragma once

#include <memory>

namespace pyck {

template <typename T, std::size_t Usual>
class Room {
 public:
  /// Uninitialised. Call it once.
  T* reserve(std::size_t count) {
    if (count <= Usual) return usual_;
    large_.reset(new T[count]);
    return large_.get();
  }

 private:
  T usual_[Usual];
  std::unique_ptr<T[]> large_;
};

}  // namespace pyck

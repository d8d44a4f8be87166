// A list of Python objects for the paths that every call takes. Under the limited API, making a
// Python list and reading an item of it each cost several calls into the interpreter.
#pragma once

#include <Python.h>

#include <cstddef>
#include <vector>

namespace pyck {

/// Owns a reference to each item. The garbage collector does not see them. Use it with the GIL.
class References {
 public:
  References() = default;
  References(const References&) = delete;
  References& operator=(const References&) = delete;
  ~References() { truncate(0); }

  Py_ssize_t size() const { return size_; }

  /// Borrowed.
  PyObject* at(Py_ssize_t k) const { return k < kInPlace ? first_[k] : rest_[k - kInPlace]; }

  void append(PyObject* item) {
    if (size_ < kInPlace) {
      first_[size_] = item;
    } else {
      rest_.push_back(item);
    }
    ++size_;
    Py_IncRef(item);
  }

  void truncate(Py_ssize_t size) {
    while (size_ > size) {
      PyObject* const item = at(--size_);
      if (size_ >= kInPlace) rest_.pop_back();
      Py_DecRef(item);
    }
  }

 private:
  static constexpr Py_ssize_t kInPlace = 12;

  PyObject* first_[kInPlace];
  std::vector<PyObject*> rest_;
  Py_ssize_t size_ = 0;
};

}  // namespace pyck

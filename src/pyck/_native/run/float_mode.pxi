# The standard floating-point mode, for the conversions of numbers that are not the back ends' work.

cdef extern from "backends/float_mode.hpp":
    """
    static PyObject* pyck_call_in_standard_float_mode(PyObject* function, PyObject* arguments) {
      const pyck::StandardFloatMode mode;
      return PyObject_CallObject(function, arguments);
    }
    """
    object call_in_standard_float_mode "pyck_call_in_standard_float_mode"(object, tuple)
    bint has_standard_float_mode "pyck::has_standard_float_mode"()


def in_standard_float_mode(function, /, *arguments):
    return call_in_standard_float_mode(function, arguments)

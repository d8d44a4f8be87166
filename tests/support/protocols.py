"""Hand-made producers and consumers of the exchange protocols."""

import ctypes
from typing import ClassVar

import numpy as np

CPU, CUDA, PINNED_HOST, MANAGED = 1, 2, 3, 13
READ_ONLY, COPIED = 1, 2
FLOAT32 = (2, 32, 1)


def address_of(array):
    if isinstance(array, np.ndarray):
        return array.ctypes.data
    return array.__cuda_array_interface__["data"][0]


class InterfaceProducer:
    """Offers `owner`'s memory through the CUDA array interface alone, with any fields changed."""

    def __init__(self, owner, without=(), **changes):
        self.owner = owner
        fields = {**owner.__cuda_array_interface__, **changes}
        self.__cuda_array_interface__ = {k: v for k, v in fields.items() if k not in without}


class DLPackOnly:
    """Hides which library an array belongs to."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Legacy(ctypes.Structure):
    _fields_ = (("tensor", DLTensor), ("context", ctypes.c_void_p), ("deleter", Deleter))


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context", ctypes.c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("tensor", DLTensor),
    )


def _python_api(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


new_capsule = _python_api(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)
capsule_name = _python_api("PyCapsule_GetName", ctypes.c_char_p, ctypes.py_object)
rename_capsule = _python_api("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
capsule_pointer = _python_api(
    "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)


def look_inside(capsule):
    name = capsule_name(capsule)
    kind = {b"dltensor": Legacy, b"dltensor_versioned": Versioned}[name]
    return kind.from_address(capsule_pointer(capsule, name))


class DLPackProducer:
    """Exports `owner`'s memory with exactly the given fields, and records what is asked of it."""

    # A tensor must outlive the test that exported it, since its deleter may run later.
    _exported: ClassVar[list] = []

    def __init__(
        self,
        owner,
        shape,
        *,
        strides=None,
        item_type=FLOAT32,
        byte_offset=0,
        version=(1, 1),
        flags=0,
        device=None,
        has_deleter=True,
    ):
        self.owner = owner
        self.device = device or (CPU if isinstance(owner, np.ndarray) else CUDA, 0)
        self.calls = []
        self.deletions = 0
        self.capsule = None
        tensor = DLTensor(
            address_of(owner),
            self.device,
            len(shape),
            *item_type,
            (ctypes.c_int64 * len(shape))(*shape),
            None if strides is None else (ctypes.c_int64 * len(strides))(*strides),
            byte_offset,
        )
        deleter = Deleter(self._delete) if has_deleter else Deleter()
        self.managed = (
            Versioned(version, None, deleter, flags, tensor)
            if version
            else Legacy(tensor, None, deleter)
        )

    def forget(self):
        """Requires: no consumer holds the tensor any more."""
        self._exported[:] = (other for other in self._exported if other is not self)

    def _delete(self, _):
        self.deletions += 1

    def __dlpack_device__(self):
        self.calls.append("device")
        return self.device

    def __dlpack__(self, **arguments):
        self.calls.append(arguments)
        self._exported.append(self)
        name = b"dltensor" if isinstance(self.managed, Legacy) else b"dltensor_versioned"
        self.capsule = new_capsule(ctypes.addressof(self.managed), name, None)
        return self.capsule

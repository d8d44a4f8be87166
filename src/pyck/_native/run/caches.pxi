# Every cache can be emptied, which is the first answer to a lack of memory.

import weakref

# The functions that empty the caches which Python holds.
CACHE_CLEARERS = []

# A weak reference to each Cache.
cdef set caches = set()


cpdef drop_caches():
    for clear in CACHE_CLEARERS:
        clear()
    for reference in list(caches):
        if (cache := reference()) is not None:
            cache.clear()
    for backend in backends:
        for device in list((<Backend>backend).devices.values()):
            (<Device>device).planner.forget_plans()


def making_room(function, /, *arguments):
    try:
        return function(*arguments)
    except MemoryError:
        drop_caches()
    return function(*arguments)


@cython.final
cdef class Cache:
    cdef dict entries  # Of a value and its bytes, the least recently used first.
    cdef tuple newest
    cdef int64_t held_bytes
    cdef public int64_t capacity, max_bytes
    cdef object __weakref__

    def __init__(self, int64_t capacity, int64_t max_bytes, /):
        self.entries = {}
        self.capacity = capacity
        self.max_bytes = max_bytes
        caches.add(weakref.ref(self, caches.discard))

    def __len__(self):
        return len(self.entries)

    @property
    def last_used(self):
        return None if self.newest is None else self.newest[0]

    cpdef get(self, key):
        cdef tuple entry = self.entries.get(key)
        if entry is None:
            return None
        if entry is not self.newest:
            del self.entries[key]
            self.entries[key] = self.newest = entry
        return entry[0]

    def put(self, key, value, int64_t nbytes, /):
        # Freeing a value can run any code, so the dropped ones outlive the bookkeeping.
        cdef list dropped = [self.drop(key)] if key in self.entries else []
        while self.entries and (
            len(self.entries) >= self.capacity or self.held_bytes + nbytes > self.max_bytes
        ):
            dropped.append(self.drop(next(iter(self.entries))))
        self.entries[key] = self.newest = value, nbytes
        self.held_bytes += nbytes

    cdef drop(self, key):
        entry = self.entries.pop(key)
        self.held_bytes -= entry[1]
        return key, entry

    def clear(self):
        dropped = self.entries, self.newest
        self.entries, self.newest, self.held_bytes = {}, None, 0
        dropped[0].clear()

# Every cache can be emptied, which is the first answer to a lack of memory.

# The functions that empty the caches which Python holds.
CACHE_CLEARERS = []


cpdef drop_caches():
    for clear in CACHE_CLEARERS:
        clear()
    for backend in backends:
        for device in list((<Backend>backend).devices.values()):
            (<Device>device).planner.forget_plans()


def making_room(function, /, *arguments):
    try:
        return function(*arguments)
    except MemoryError:
        drop_caches()
    return function(*arguments)

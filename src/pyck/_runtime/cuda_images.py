"""Whether a GPU can run the kernels that pyck was built with."""

import re

# An integrated GPU that runs only its own machine code, unlike the others of its generation.
_JETSON_ORIN = 87

Version = tuple[int, int]


def why_not_runnable(built: str, toolkit: Version, driver: Version, gpu: int) -> str | None:
    """`built` lists architectures as CMake does, with commas: "80-real,90"."""
    matches = [re.fullmatch(r"(\d+)[af]?(?:-(real|virtual))?", each) for each in built.split(",")]
    entries = [(int(match[1]), match[2]) for match in matches if match]
    if len(entries) < len(matches):
        return None  # Such as "native". The first launch will tell.
    machine_code = [number for number, kind in entries if kind != "virtual"]
    ptx = [number for number, kind in entries if kind != "real"]
    if gpu in machine_code or (
        gpu != _JETSON_ORIN and any(gpu // 10 * 10 <= each <= gpu for each in machine_code)
    ):
        return None
    rebuild = f"reinstall pyck from source with CUDAARCHS={gpu}"
    if not any(each <= gpu for each in ptx):
        advice = rebuild if gpu >= 80 else "pyck supports GPUs from sm_80 on"
        return f"this build has kernels for {built}, and none that runs on sm_{gpu}: {advice}"
    if driver < toolkit:
        return (
            f"sm_{gpu} would run this build's PTX, which needs a driver for CUDA "
            f"{toolkit[0]}.{toolkit[1]}, but the driver is for {driver[0]}.{driver[1]}: "
            f"update it, or {rebuild}"
        )
    return None

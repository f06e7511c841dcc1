"""What this machine has, found out without asking the product. Only this may cause a skip."""

import ctypes
import functools
import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

HARDWARE, SOFTWARE, BREAKPOINT = 0, 1, 5
INSTRUCTIONS, PAGE_FAULTS = 1, 2
PMUS = Path("/sys/bus/event_source/devices")


def _refusal(kind, config=0, watched=(0, 0, 0)):
    """Why the kernel does not let this process count an event in user mode, if it does not."""
    perf_event_open = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
    size, user_mode_only = 72, 0b110_0000
    attributes = struct.pack("IIQ24xQ4xIQQ", kind, size, config, user_mode_only, *watched)
    libc = ctypes.CDLL(None, use_errno=True)
    descriptor = libc.syscall(perf_event_open, attributes, 0, -1, -1, ctypes.c_ulong(0))
    return os.strerror(ctypes.get_errno()) if descriptor < 0 else os.close(descriptor)


def require_counters():
    if refusal := _refusal(SOFTWARE, PAGE_FAULTS):
        pytest.skip(f"perf_event_open is refused: {refusal}")


def breakpoint_refusal():
    writes, address, length = 2, 0x1000, 8
    return _refusal(BREAKPOINT, watched=(writes, address, length))


def pmu_refusal():
    return _refusal(HARDWARE, INSTRUCTIONS)


def has_nvidia_driver():
    return (
        bool(shutil.which("nvidia-smi"))
        and subprocess.run(["nvidia-smi", "-L"], capture_output=True).returncode == 0
    )


def require_breakpoints():
    if refusal := breakpoint_refusal():
        pytest.skip(f"this machine has no breakpoints: {refusal}")


def require_pmu():
    if refusal := pmu_refusal():
        pytest.skip(f"this machine has no PMU that this user may use: {refusal}")


def require_no_pmu():
    if (PMUS / "cpu").exists() or any(PMUS.glob("*/cpus")):
        pytest.skip("this machine has a PMU")


def require_reads_in_user_space():
    switches = [*PMUS.glob("cpu*/rdpmc"), Path("/proc/sys/kernel/perf_user_access")]
    # Only root may read x86's switch, which is on unless a site has turned it off.
    present = [switch for switch in switches if switch.exists()]
    if not any(not os.access(each, os.R_OK) or int(each.read_text()) for each in present):
        pytest.skip("this kernel does not allow reads in user space")


@functools.cache
def mpi_family(mpicc):
    """The family, "openmpi" or "mpich", that a compiler wrapper's header belongs to."""
    command = [mpicc, "-E", "-dM", "-x", "c", "-include", "mpi.h", os.devnull]
    macros = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout.split()
    return "openmpi" if "OPEN_MPI" in macros else "mpich" if "MPICH_VERSION" in macros else None


def require_debian():
    release = Path("/etc/os-release")
    if not release.exists() or "ID=debian" not in release.read_text().split():
        pytest.skip("needs packages that only Debian has")

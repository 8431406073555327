"""A known load through CUDA's driver API: it holds 1 GiB, and is idle for 3 s, busy for 12 s and idle for 3 s."""

import ctypes
import sys
import time

HELD_BYTES = 1 << 30
IDLE_SECONDS, BUSY_SECONDS = 3, 12

KERNEL = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry spin(.param .u64 out)
{
    .reg .u32 count;
    .reg .u64 address;
    .reg .f32 value;
    .reg .pred more;
    mov.u32 count, %tid.x;
    cvt.rn.f32.u32 value, count;
AGAIN:
    fma.rn.f32 value, value, 0f3F7FFFF0, 0f3F800000;
    add.u32 count, count, 1;
    setp.lt.u32 more, count, 200000;
    @more bra AGAIN;
    ld.param.u64 address, [out];
    st.global.f32 [address], value;
    ret;
}
"""


def main():
    cuda = ctypes.CDLL("libcuda.so.1")

    def call(name, *arguments):
        if status := getattr(cuda, name)(*arguments):
            sys.exit(f"{name} failed with CUDA error {status}")

    device, memory = ctypes.c_int(), ctypes.c_uint64()
    context, module, function = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(HELD_BYTES))
    call("cuModuleLoadData", ctypes.byref(module), KERNEL)
    call("cuModuleGetFunction", ctypes.byref(function), module, b"spin")
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(memory))

    time.sleep(IDLE_SECONDS)
    end = time.monotonic() + BUSY_SECONDS
    while time.monotonic() < end:
        call("cuLaunchKernel", function, 2048, 1, 1, 256, 1, 1, 0, None, parameters, None)
        call("cuCtxSynchronize")
    time.sleep(IDLE_SECONDS)


if __name__ == "__main__":
    main()

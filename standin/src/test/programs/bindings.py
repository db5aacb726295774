"""NVIDIA's own Python bindings: the driver through cuGetProcAddress, and NVML through ctypes."""
import array

import pynvml
from cuda.bindings import driver


def ok(answer):
    assert answer[0] == driver.CUresult.CUDA_SUCCESS, answer[0]
    return answer[-1]


ok(driver.cuInit(0))
context = ok(driver.cuDevicePrimaryCtxRetain(1))
ok(driver.cuCtxSetCurrent(context))
address = ok(driver.cuMemAlloc(1 << 30))
back = array.array("i", [0, 0])
ok(driver.cuMemcpyHtoD(address, array.array("i", [4, 2]), 8))
ok(driver.cuMemcpyDtoH(back, address, 8))

pynvml.nvmlInit()
gpus = [pynvml.nvmlDeviceGetHandleByIndex(i) for i in range(pynvml.nvmlDeviceGetCount())]
used = [pynvml.nvmlDeviceGetMemoryInfo(gpu).used >> 30 for gpu in gpus]
print(list(back), pynvml.nvmlDeviceGetName(gpus[0]), used)
pynvml.nvmlShutdown()
ok(driver.cuMemFree(address))
ok(driver.cuDevicePrimaryCtxRelease(1))

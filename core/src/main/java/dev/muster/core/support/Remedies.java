package dev.muster.core.support;

import dev.muster.platform.CudaError;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;

/** What to do about a native error, where the caller knows no better. */
public final class Remedies {
  private Remedies() {}

  public static String of(PlatformException e) {
    if (e.is(Errno.EMFILE) || e.is(Errno.ENFILE) || e.is(Errno.ETOOMANYREFS)) {
      return "Raise the limit on open files (ulimit -n): a rank needs one for each peer.";
    } else if (e.is(Errno.ENOMEM) || e.is(Errno.ENOBUFS) || e.is(Errno.ENOSPC)) {
      return "Free host memory, or raise the container's memory limit.";
    } else if (e.is(Errno.EAGAIN)) {
      return "Raise the limit on threads (ulimit -u, or the container's pids limit).";
    } else if (e.is(Errno.EACCES) || e.is(Errno.EPERM)) {
      return "Check permissions, and the container's seccomp or SELinux policy.";
    } else if (e.is(CudaError.OUT_OF_MEMORY)) {
      return "Free memory on the GPU; nvidia-smi shows who holds it.";
    } else if (e.is(CudaError.UNSUPPORTED_PTX_VERSION) || e.is(CudaError.INVALID_PTX)) {
      return "Use a GPU of compute capability 7.0 or later, with a driver for CUDA 11.3 or later.";
    } else if (e.is(CudaError.INVALID_HANDLE) || e.is(CudaError.INVALID_CONTEXT)) {
      return "Pass a live stream of the primary context of the rank's device.";
    } else if (e.is(CudaError.ILLEGAL_ADDRESS) || e.is(CudaError.LAUNCH_FAILED)) {
      return "A kernel has faulted, which ends CUDA in this process. Find it with compute-sanitizer.";
    } else if (e.source() == NativeError.Source.OS || e.source() == NativeError.Source.NET) {
      return "Run `muster doctor` on that rank's machine.";
    }
    return "Run `muster doctor` on that rank's machine, and look for Xid errors in the kernel's log.";
  }
}

package dev.muster.core.support;

import dev.muster.platform.CudaError;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.NvmlError;
import dev.muster.platform.PlatformException;

/** What to do about a native error, where the caller knows no better. */
public final class Remedies {
  private static final String DOCTOR = "Run `muster doctor` on that rank's machine.";
  private static final String UNEXPLAINED =
      "Look for Xid errors in the kernel's log (dmesg), and run `muster doctor` on that machine.";
  private static final String RESET =
      "Drain the node, and reset the GPU with `nvidia-smi -r` or reboot. If it happens again, ";
  private static final String MISMATCH =
      "The library is not the kernel module's version: reboot after a driver upgrade";

  private Remedies() {}

  public static String of(PlatformException e) {
    boolean onAGpu = e.source() == NativeError.Source.CUDA || e.source() == NativeError.Source.NVML;
    return NativeError.of(e.source(), e.code())
        .map(Remedies::of)
        .orElse(onAGpu ? UNEXPLAINED : DOCTOR);
  }

  public static String of(NativeError error) {
    return switch (error) {
      case CudaError cuda -> ofDriver(cuda);
      case NvmlError nvml -> ofNvml(nvml);
      case Errno errno -> ofSystem(errno);
      default -> DOCTOR;
    };
  }

  private static String ofSystem(Errno error) {
    return switch (error) {
      case EMFILE, ENFILE, ETOOMANYREFS ->
          "Raise the limit on open files (ulimit -n): a rank needs one for each peer.";
      case ENOMEM, ENOBUFS, ENOSPC -> "Free host memory, or raise the container's memory limit.";
      case EAGAIN -> "Raise the limit on threads (ulimit -u, or the container's pids limit).";
      case EACCES, EPERM -> "Check permissions, and the container's seccomp or SELinux policy.";
      default -> DOCTOR;
    };
  }

  private static String ofDriver(CudaError error) {
    return switch (error) {
      // Broken hardware.
      case ECC_UNCORRECTABLE ->
          "The GPU's memory has an error that ECC could not correct. " + RESET + "replace the GPU.";
      case NVLINK_UNCORRECTABLE ->
          "An NVLink has failed; look for Xid 74 in dmesg. " + RESET + "have the link repaired.";
      case CONTAINED ->
          "The GPU has contained an error of its hardware or of an access over NVLink. Look for Xid errors in dmesg, run `muster doctor`, and restart the process.";
      // A GPU that falls off the bus gives these too.
      case LAUNCH_FAILED, HARDWARE_STACK_ERROR, ILLEGAL_INSTRUCTION, INVALID_PC ->
          "Either the GPU has failed or a kernel has faulted, and this process can no longer use CUDA. "
              + UNEXPLAINED;
      case LAUNCH_TIMEOUT ->
          "The GPU's watchdog has ended a kernel. Use a GPU that drives no display, or look for Xid errors in dmesg.";

      // A machine that is not set up.
      case SYSTEM_NOT_READY ->
          "Start the fabric manager (`systemctl start nvidia-fabricmanager`), which must have the driver's version.";
      case SYSTEM_DRIVER_MISMATCH ->
          MISMATCH + ", or take the cuda/compat directory out of the library path.";
      case COMPAT_NOT_SUPPORTED_ON_DEVICE ->
          "This GPU has no forward compatibility: take the cuda/compat directory out of the library path, or upgrade the driver.";
      case STUB_LIBRARY -> "This is the toolkit's stub: take its directory out of LD_LIBRARY_PATH.";
      case NO_DEVICE ->
          "Check CUDA_VISIBLE_DEVICES, the container's --gpus, and that nvidia-smi shows a GPU.";
      case DEVICE_UNAVAILABLE ->
          "Check the GPU's compute mode, and whether another process holds it; nvidia-smi shows both. If neither explains it, run `muster doctor`.";
      case DEVICE_NOT_LICENSED -> "Give this vGPU a licence; `nvidia-smi -q` shows its status.";
      case CALL_REQUIRES_NEWER_DRIVER -> "Install a newer NVIDIA driver.";
      case UNSUPPORTED_PTX_VERSION, INVALID_PTX, NO_BINARY_FOR_GPU ->
          "Use a GPU of compute capability 7.0 or later, with a driver for CUDA 11.3 or later.";
      case JIT_COMPILER_NOT_FOUND ->
          "Install the driver's libnvidia-ptxjitcompiler, which the container or the package lacks.";
      case JIT_COMPILATION_DISABLED -> "Unset CUDA_DISABLE_PTX_JIT.";
      case MPS_CONNECTION_FAILED, MPS_RPC_FAILURE, MPS_SERVER_NOT_READY, MPS_CLIENT_TERMINATED ->
          "Read the MPS server's log and restart it, or run without MPS.";
      case MPS_MAX_CLIENTS_REACHED, MPS_MAX_CONNECTIONS_REACHED ->
          "Put fewer processes on this GPU, or lower CUDA_DEVICE_MAX_CONNECTIONS.";
      case OPERATING_SYSTEM, NOT_PERMITTED ->
          "Check this user's access to /dev/nvidia*, the limit on locked memory, and the container's seccomp policy.";
      case OUT_OF_MEMORY -> "Free memory on the GPU; nvidia-smi shows who holds it.";
      case TOO_MANY_PEERS -> "A GPU has 8 peers at most: stop the jobs that hold them.";

      // The program's own mistakes.
      case ILLEGAL_ADDRESS, MISALIGNED_ADDRESS, INVALID_ADDRESS_SPACE ->
          "A kernel has touched a bad address, which ends CUDA in this process. Find it with compute-sanitizer; if that finds nothing, run `muster doctor`.";
      case ASSERT ->
          "An assertion has failed on the GPU, which ends CUDA in this process. Its message, or the failure that led to it, is earlier in the log.";
      case INVALID_HANDLE, INVALID_CONTEXT, CONTEXT_IS_DESTROYED ->
          "Pass a live stream of the primary context of the rank's device.";
      case DEINITIALIZED -> "Close Muster before the process begins to exit.";
      case STREAM_CAPTURE_UNSUPPORTED,
          STREAM_CAPTURE_INVALIDATED,
          STREAM_CAPTURE_IMPLICIT,
          STREAM_CAPTURE_ISOLATION ->
          "A call has invalidated a graph capture. End the capture before waiting, allocating or using the default stream.";
      default -> UNEXPLAINED;
    };
  }

  private static String ofNvml(NvmlError error) {
    return switch (error) {
      case GPU_IS_LOST ->
          "Look for Xid 79 in dmesg, and reboot. If the GPU is lost again, check its power and have it reseated.";
      case RESET_REQUIRED -> RESET + "replace the GPU.";
      case LIBRARY_NOT_FOUND ->
          "Install libnvidia-ml.so.1; in a container, add `utility` to NVIDIA_DRIVER_CAPABILITIES.";
      case LIB_RM_VERSION_MISMATCH -> MISMATCH + ".";
      case DRIVER_NOT_LOADED ->
          "Load the kernel module with `modprobe nvidia`; dmesg says why it fails.";
      case NO_PERMISSION -> "Check this user's access to /dev/nvidia*.";
      default -> UNEXPLAINED;
    };
  }
}

package dev.muster.core.support;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.CudaError;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class RemediesTest {
  @ParameterizedTest
  @CsvSource({
    "EMFILE, ulimit -n",
    "ENFILE, ulimit -n",
    "ETOOMANYREFS, ulimit -n",
    "ENOMEM, host memory",
    "ENOBUFS, host memory",
    "ENOSPC, host memory",
    "EAGAIN, ulimit -u",
    "EACCES, seccomp",
    "EPERM, seccomp",
    "EIO, machine."
  })
  void aSystemErrorHasItsOwn(Errno error, String words) {
    assertThat(Remedies.of(new PlatformException("call", error))).contains(words);
  }

  @ParameterizedTest
  @EnumSource(
      names = {
        "ECC_UNCORRECTABLE",
        "NVLINK_UNCORRECTABLE",
        "CONTAINED",
        "LAUNCH_FAILED",
        "LAUNCH_TIMEOUT",
        "HARDWARE_STACK_ERROR",
        "ILLEGAL_INSTRUCTION",
        "INVALID_PC",
        "DEVICE_UNAVAILABLE",
        "SYSTEM_NOT_READY",
        "EXTERNAL_DEVICE",
        "UNKNOWN"
      })
  void anErrorThatBrokenHardwareGivesDoesNotBlameTheKernel(CudaError error) {
    assertThat(Remedies.of(error))
        .doesNotContain("compute-sanitizer")
        .doesNotStartWith("A kernel")
        .containsAnyOf("Xid", "nvidia-smi", "fabric manager");
  }

  @ParameterizedTest
  @CsvSource({
    "OUT_OF_MEMORY, nvidia-smi",
    "UNSUPPORTED_PTX_VERSION, compute capability",
    "INVALID_PTX, compute capability",
    "INVALID_HANDLE, live stream",
    "INVALID_CONTEXT, live stream",
    "ILLEGAL_ADDRESS, compute-sanitizer",
    "SYSTEM_NOT_READY, Start the fabric manager",
    "COMPAT_NOT_SUPPORTED_ON_DEVICE, cuda/compat",
    "MPS_RPC_FAILURE, MPS",
    "ECC_UNCORRECTABLE, replace the GPU",
    "NVLINK_UNCORRECTABLE, Xid 74",
    "UNKNOWN, Xid"
  })
  void aDriverErrorHasItsOwn(CudaError error, String words) {
    assertThat(Remedies.of(new PlatformException("call", error))).contains(words);
  }
}

package dev.muster.core.support;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.platform.CudaError;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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
  @CsvSource({
    "OUT_OF_MEMORY, nvidia-smi",
    "UNSUPPORTED_PTX_VERSION, compute capability",
    "INVALID_PTX, compute capability",
    "INVALID_HANDLE, live stream",
    "INVALID_CONTEXT, live stream",
    "ILLEGAL_ADDRESS, compute-sanitizer",
    "LAUNCH_FAILED, compute-sanitizer",
    "UNKNOWN, Xid"
  })
  void aDriverErrorHasItsOwn(CudaError error, String words) {
    assertThat(Remedies.of(new PlatformException("call", error))).contains(words);
  }
}

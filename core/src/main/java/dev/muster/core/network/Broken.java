package dev.muster.core.network;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.support.Failures;
import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetError;
import dev.muster.platform.PlatformException;
import java.util.stream.Stream;

/** A connection has failed, which more often follows from a failure than causes one. */
final class Broken extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int peer;

  Broken(int peer, String how) {
    super(how);
    this.peer = peer;
  }

  /** What an error on a connection means: that it is broken, or else a failure of this rank. */
  static RuntimeException or(PlatformException e, int peer) {
    return isCause(e) ? new Broken(peer, String.valueOf(e.getMessage())) : e;
  }

  static boolean isCause(PlatformException e) {
    return Stream.<NativeError>of(
            Errno.EPIPE,
            Errno.ECONNRESET,
            Errno.ECONNREFUSED,
            Errno.ETIMEDOUT,
            Errno.EHOSTUNREACH,
            Errno.ENETUNREACH,
            Errno.ENETDOWN,
            NetError.REMOTE_ERROR)
        .anyMatch(e::is);
  }

  Failure failure(int witness, String step) {
    return Failures.by(
        peer,
        Result.REMOTE_ERROR,
        step,
        "rank " + peer + " cannot be reached from rank " + witness + " (" + getMessage() + ")",
        "Check the network and firewalls between their hosts; NCCL_SOCKET_IFNAME picks the interface.");
  }
}

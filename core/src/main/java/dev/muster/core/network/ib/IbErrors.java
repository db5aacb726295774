package dev.muster.core.network.ib;

import dev.muster.platform.Errno;
import dev.muster.platform.NativeError;
import dev.muster.platform.NetError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Verbs.Completion;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns what goes wrong on a port into a network's error, with the cause and the remedy. */
record IbErrors(Platform platform, IbPort port) {
  private static final Pattern LOCKED_LIMIT = Pattern.compile("Max locked memory +(\\d+)");
  private static final String OR_DISABLE = "or set NCCL_IB_DISABLE=1 to use sockets";

  /** Runs one of the network's calls. */
  <T extends @Nullable Object> T explaining(String call, Supplier<T> work) {
    try {
      return work.get();
    } catch (PlatformException e) {
      throw e.source() == NativeError.Source.NET ? e : local(call, e);
    }
  }

  PlatformException of(Completion failed, long context, IbAddress peer, IbSettings settings) {
    String between = "between " + port.name() + " and " + peer.describe();
    if (isDown(context)) {
      return error(
          "netTest",
          NetError.SYSTEM_ERROR,
          "the port "
              + port.name()
              + " has gone down, which broke the connection to "
              + peer.describe(),
          "Check its cable and its switch with ibstat, or leave it out with NCCL_IB_HCA=^="
              + port.name());
    }
    return switch (failed.status()) {
      case Completion.RETRIES_EXCEEDED ->
          error(
              "netTest",
              NetError.REMOTE_ERROR,
              "retries were exhausted "
                  + between
                  + ", which did not answer for "
                  + settings.retryTime().toMillis()
                  + " ms",
              "Check that the peer lives, and with ibstat that its port is active. On RoCE check NCCL_IB_GID_INDEX; on a busy fabric raise NCCL_IB_TIMEOUT");
      case Completion.LOCAL_LENGTH_ERROR, Completion.REMOTE_INVALID_REQUEST ->
          error(
              "netTest",
              NetError.INVALID_USAGE,
              "a message " + between + " was larger than the buffer for it",
              "Have all ranks make the same calls, with the same settings");
      default ->
          error(
              "netTest",
              NetError.SYSTEM_ERROR,
              "a work request " + between + " ended with ibv_wc_status " + failed.status(),
              "See what the card's driver says in dmesg, " + OR_DISABLE);
    };
  }

  PlatformException otherLinkLayer(IbAddress peer) {
    return error(
        "netConnect",
        NetError.INVALID_USAGE,
        "of "
            + port.name()
            + " and the peer's port at "
            + peer.describe()
            + ", one is InfiniBand and one RoCE",
        "Choose ports of one kind with NCCL_IB_HCA");
  }

  /** The TCP connection over which queue pairs are introduced has failed. */
  static PlatformException unreachable(String where, String why) {
    return error(
        "netConnect",
        NetError.REMOTE_ERROR,
        "the peer's listener at " + where + " cannot be reached: " + why,
        "IB sets its connections up over TCP, so check the firewall and NCCL_SOCKET_IFNAME");
  }

  private PlatformException local(String call, PlatformException cause) {
    String what = cause.getMessage() + " on " + port.name();
    boolean pins = cause.call().matches("ibv_(reg_mr|create_cq|create_qp)");
    Optional<String> limit =
        pins && (cause.is(Errno.ENOMEM) || cause.is(Errno.EPERM))
            ? lockedLimit()
            : Optional.empty();
    if (limit.isPresent()) {
      return error(
          call,
          NetError.SYSTEM_ERROR,
          what + ", and this process may lock only " + limit.get() + " bytes of memory",
          "Raise that with `ulimit -l unlimited` or Docker's --ulimit memlock=-1, " + OR_DISABLE);
    }
    return error(
        call,
        NetError.SYSTEM_ERROR,
        what,
        cause.call().equals("ibv_modify_qp")
            ? "Check that the port is active and has a route to the peer's; on RoCE check NCCL_IB_GID_INDEX"
            : "Run `muster doctor`, " + OR_DISABLE);
  }

  private boolean isDown(long context) {
    try {
      return !platform.verbs().port(context, port.number()).active();
    } catch (PlatformException unknown) {
      return false;
    }
  }

  private Optional<String> lockedLimit() {
    try {
      return LOCKED_LIMIT
          .matcher(platform.storage().readText("/proc/self/limits").orElse(""))
          .results()
          .map(row -> row.group(1))
          .findFirst();
    } catch (PlatformException unknown) {
      return Optional.empty();
    }
  }

  private static PlatformException error(String call, NetError code, String cause, String remedy) {
    return new PlatformException(call, NativeError.Source.NET, code.code(), cause, remedy + ".");
  }
}

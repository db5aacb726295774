package dev.muster.core.bootstrap;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.UniqueId;
import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Owner;
import dev.muster.core.wire.Channel;
import dev.muster.core.wire.ClientHandshake;
import dev.muster.core.wire.Message;
import dev.muster.core.wire.Poller;
import dev.muster.core.wire.Root;
import dev.muster.core.wire.RootSocket;
import dev.muster.core.wire.Secret;
import dev.muster.core.wire.Tcp;
import dev.muster.platform.Endpoint;
import dev.muster.platform.PlatformException;
import java.util.BitSet;
import java.util.Optional;

/** Finds a job's root through the {@link IdServer} at the address in its id. */
public final class IdClient {
  private IdClient() {}

  /**
   * On rank 0, opens the root and says where it is. On others, waits until rank 0 has. A failure in
   * the context is passed on to the ranks that ask later.
   *
   * @param owner keeps the root's socket
   */
  public static ExternalBootstrap.Meeting meet(JoinContext context, UniqueId id, Owner owner) {
    Endpoint.Inet address = id.address().orElseThrow();
    Deadline deadline = context.after(context.settings().timeout());
    try (Owner.Part briefly = owner.part()) {
      Poller poller = new Poller(context, briefly.owner());
      Channel server =
          Tcp.connect(context.platform(), address, briefly.owner())
              .orElseThrow(() -> gone(address));
      ClientHandshake handshake = new ClientHandshake(context, new Secret(id), server);
      Message.Challenge challenge =
          Slices.next(context, server, deadline, poller, NodeBootstrap.STEP)
              .flatMap(handshake::proven)
              .orElseThrow(() -> gone(address));
      String ip = server.localEndpoint().ip();
      Optional<RootSocket> socket =
          context.rank() == 0
              ? Optional.of(RootSocket.open(context.platform(), ip, owner))
              : Optional.empty();
      var _ =
          handshake.claim(
              challenge,
              context.rank(),
              context.size(),
              socket.map(open -> new Message.Location("", ip, open.root().port())));
      Message answer =
          Slices.next(context, server, deadline, poller, NodeBootstrap.STEP).orElse(null);
      if (answer instanceof Message.Parent parent) {
        Root root = new Root(parent.location().ip(), parent.location().port());
        // A second rank 0 goes to the first, which tells both of the mistake.
        return new ExternalBootstrap.Meeting(
            id, Optional.of(root), socket.filter(open -> open.root().equals(root)));
      } else if (answer instanceof Message.Failed failed) {
        context.failure().fail(failed.origin());
      } else if (server.hasEnded()) {
        throw gone(address);
      } else {
        context
            .failure()
            .fail(
                JoinFailures.missingAtRoot(
                    BitSet.valueOf(new long[] {1}), context.settings().timeout()));
      }
      throw context.failure().exception();
    } catch (PlatformException e) {
      throw context.failure().fail(e);
    }
  }

  private static MusterException gone(Endpoint.Inet address) {
    return new MusterException(
        Result.REMOTE_ERROR,
        NodeBootstrap.STEP,
        "the process that made the id does not answer at " + address,
        "Keep it alive until all ranks have joined, and make a new id for each job. NCCL_SOCKET_IFNAME picks the interface.");
  }
}

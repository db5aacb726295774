package dev.muster.core.network;

import dev.muster.core.support.Interrupts;
import dev.muster.core.support.Owner;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The built-in network: one TCP connection for each pair of ranks that talk, worked by the caller's
 * thread. Of a pair, the higher rank listens.
 */
final class SocketNetwork implements Carrier {
  static final String NAME = "Socket";

  private static final long LEAST_PAUSE_NANOS = 100_000;

  private final Site site;
  private final Signer signer;
  private final Owner owner;
  private final Doorway doorway;
  private final Map<Integer, Connection> connections = new HashMap<>();
  private final Set<Connection> busy = new LinkedHashSet<>();
  private final List<Dialer> dialers = new ArrayList<>();
  private long dialingSince;

  SocketNetwork(Site site, Signer signer, String ip, Owner owner) {
    this.site = site;
    this.signer = signer;
    this.owner = owner;
    this.doorway = new Doorway(site, signer, ip, owner);
  }

  @Override
  public void exchange(List<Piece> sends, List<Piece> receives) {
    sends.forEach(piece -> use(piece.rank()).queueSend(piece));
    receives.forEach(piece -> use(piece.rank()).queueReceive(piece));
    busy.forEach(Connection::start);
    while (true) {
      busy.removeIf(connection -> !connection.isBusy());
      if (busy.isEmpty()) {
        return;
      }
      // A rank whose call does not return is the one that a roll call should name.
      site.waits().inSlices(nanos -> site.job().activity().ask(() -> advance(nanos)));
    }
  }

  private Connection use(int peer) {
    Connection connection = connections.get(peer);
    if (connection == null) {
      connection = new Connection(site.rank(), peer, site.platform().memory());
      connections.put(peer, connection);
      if (site.rank() > peer) {
        doorway.invite(connection);
      } else {
        dialers.add(new Dialer(site, signer, connection, owner));
        dialingSince = site.platform().tasks().nanoTime();
      }
    }
    busy.add(connection);
    return connection;
  }

  /** Waits for at most this long, and says whether the exchange has come any further. */
  private boolean advance(long nanos) {
    Watch watch = new Watch();
    doorway.watch(watch);
    busy.forEach(connection -> connection.watch(watch));
    long pause = nanos;
    for (Dialer dialer : dialers) {
      if (!dialer.watch(watch)) {
        // The courier wakes nobody.
        long waited = site.platform().tasks().nanoTime() - dialingSince;
        pause = Math.min(nanos, Math.max(LEAST_PAUSE_NANOS, waited / 4));
      }
    }
    if (!watch.await(site.platform(), pause)) {
      // A virtual thread keeps its carrier while it polls, and its peer may need one.
      Interrupts.sleep(site.platform().tasks(), 0);
      return false;
    }
    boolean moved = false;
    for (Connection connection : busy) {
      moved |= connection.advance(watch);
    }
    moved |= doorway.advance(watch);
    return dialers.removeIf(dialer -> dialer.advance(watch)) || moved;
  }
}

package dev.muster.core.network.ib;

import dev.muster.platform.Verbs;
import java.nio.ByteBuffer;

/** All that a peer needs to connect to a queue pair. */
record IbAddress(boolean ethernet, int lid, Verbs.Gid gid, int mtu, int queuePair) {
  static final int BYTES = 24;

  static IbAddress of(IbPort port, Verbs.QueuePair pair) {
    Verbs.Port state = port.state();
    return new IbAddress(
        state.ethernet(), state.lid(), port.gid().gid(), state.mtu(), pair.number());
  }

  static IbAddress read(ByteBuffer in) {
    return new IbAddress(
        in.get() != 0,
        in.getChar(),
        new Verbs.Gid(in.getLong(), in.getLong()),
        in.get(),
        in.getInt());
  }

  ByteBuffer write(ByteBuffer out) {
    out.put((byte) (ethernet ? 1 : 0)).putChar((char) lid);
    return out.putLong(gid.high()).putLong(gid.low()).put((byte) mtu).putInt(queuePair);
  }

  Verbs.Route routeFrom(IbPort port, IbSettings settings) {
    boolean otherSubnet = gid.high() != port.gid().gid().high();
    boolean byGid = ethernet || otherSubnet || port.state().needsGid();
    return new Verbs.Route(
        port.number(),
        byGid ? port.gid().index() : -1,
        lid,
        gid,
        queuePair,
        Math.min(mtu, port.state().mtu()),
        settings.serviceLevel(),
        settings.trafficClass());
  }

  /** As {@code ibstat} or {@code show_gids} prints the port's address. */
  String describe() {
    if (!ethernet) {
      return "LID " + lid;
    }
    long low = gid.low();
    return GidRange.IPV4.holds(gid)
        ? ((low >> 24) & 255)
            + "."
            + ((low >> 16) & 255)
            + "."
            + ((low >> 8) & 255)
            + "."
            + (low & 255)
        : "GID " + "%016x%016x".formatted(gid.high(), low).replaceAll("(.{4})(?!$)", "$1:");
  }
}

package dev.muster.core.network;

import dev.muster.core.support.Owner;
import dev.muster.platform.NetPlugin;
import dev.muster.platform.Plugin;

/** One of a plugin's devices, as one rank's task uses it. */
record Device(Site site, Errands errands, NetPlugin net, int index) {
  /** Begins to connect to the listener whose handle lies at an address. */
  Handshake connect(long handle, Owner owner) {
    Handshake connecting = new Handshake(site, errands, net, () -> net.connect(index, handle));
    owner.push(
        () -> {
          if (!net.cancelConnect(handle)) {
            connecting.finish();
          }
          connecting.comm().ifPresent(net::closeSend);
        });
    return connecting;
  }

  /**
   * Listens, writes the handle, and begins to accept.
   *
   * @param listening owns the listener, and unwinds before {@code owner}
   */
  Handshake accept(long handle, Owner listening, Owner owner) {
    long listener = net.listen(index, handle);
    listening.push(() -> net.closeListen(listener));
    Handshake accepting = new Handshake(site, errands, net, () -> net.accept(listener));
    owner.push(() -> accepting.comm().ifPresent(net::closeReceive));
    listening.push(
        () -> {
          try {
            if (accepting.isBlocked()) {
              // Nothing but a caller ends an accept that blocks.
              var _ = connect(handle, owner);
            }
          } finally {
            accepting.stop();
          }
        });
    return accepting;
  }

  static long register(
      Plugin plugin, long comm, long address, long bytes, int pointer, Owner owner) {
    long registration = plugin.register(comm, address, bytes, pointer);
    owner.push(() -> plugin.deregister(registration, comm));
    return registration;
  }
}

package dev.muster.nccl;

import dev.muster.Communicator;
import dev.muster.Registration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** The memory that a program has registered with one communicator, by its handles. */
final class Registered {
  private final Map<Long, Optional<Registration>> handles = new ConcurrentHashMap<>();

  /** A handle whose memory is treated like any other. */
  long addHint() {
    return add(Optional.empty());
  }

  /**
   * Has the peers map a window, together with them. The program may free it as soon as it has
   * deregistered it, so that is safe only where {@code ncclMemFree} can wait for them to unmap it.
   */
  long addWindow(Communicator rank, long address, long bytes) {
    Optional<Runnable> letGo = NcclLibrary.get().devices().hold(address, bytes);
    Optional<Registration> window = Optional.empty();
    try {
      if (rank.allGather(new byte[letGo.isPresent() ? 0 : 1]).stream()
          .allMatch(no -> no.length == 0)) {
        window = Optional.of(rank.register(address, bytes, letGo.orElseThrow()));
      }
    } finally {
      if (window.isEmpty()) {
        letGo.ifPresent(Runnable::run);
      }
    }
    return add(window);
  }

  void remove(long handle) {
    Optional<Registration> registration = handles.get(handle);
    if (registration != null) {
      registration.ifPresent(Registration::close);
      handles.remove(handle);
    } else if (handle != 0) {
      throw Errors.usage(
          "the handle is not registered with this communicator", "Deregister each handle once.");
    }
  }

  private long add(Optional<Registration> registration) {
    long handle = Comm.newHandle();
    handles.put(handle, registration);
    return handle;
  }
}

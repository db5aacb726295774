package dev.muster.core.device;

import dev.muster.core.support.Owner;
import dev.muster.core.support.SlowLock;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.CudaError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/**
 * Counts a process's users of each peer access, which the driver does not. Access that somebody
 * else enabled is left enabled.
 */
final class PeerAccessCounts {
  private static final Duration RELEASE_TIME = Duration.ofMinutes(2);

  private record Route(int device, long peerContext) {}

  private final SlowLock lock;
  private final Map<Route, Integer> users = new HashMap<>();

  private PeerAccessCounts(Tasks tasks) {
    lock = new SlowLock(tasks);
  }

  /** Enables access until {@code owner}, and every other that asked for it, has unwound. */
  static void enable(GpuProcessor gpu, long peerContext, WaitStrategy wait, Owner owner) {
    Platform platform = gpu.platform();
    PeerAccessCounts access =
        platform.self().once(PeerAccessCounts.class, () -> new PeerAccessCounts(platform.tasks()));
    Route route = new Route(gpu.identity().ordinal(), peerContext);
    var _ = access.lock.take(wait, () -> gpu.call(() -> access.add(gpu, route, owner)));
  }

  private boolean add(GpuProcessor gpu, Route route, Owner owner) {
    if (!users.containsKey(route)) {
      try {
        gpu.platform().driver().enablePeerAccess(route.peerContext());
      } catch (PlatformException e) {
        if (e.is(CudaError.PEER_ACCESS_ALREADY_ENABLED)) {
          return false;
        }
        throw e;
      }
    }
    users.merge(route, 1, Integer::sum);
    owner.push(
        () ->
            lock.take(
                WaitStrategy.upTo(gpu.platform().tasks(), RELEASE_TIME), () -> remove(gpu, route)));
    return true;
  }

  private boolean remove(GpuProcessor gpu, Route route) {
    boolean last = users.merge(route, -1, Integer::sum) == 0;
    if (last) {
      users.remove(route);
      gpu.release(() -> gpu.platform().driver().disablePeerAccess(route.peerContext()));
    }
    return last;
  }
}

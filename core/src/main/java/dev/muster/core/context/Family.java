package dev.muster.core.context;

import dev.muster.Failure;
import dev.muster.core.diagnosis.Status;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One rank's communicators that come from one join by splitting. A rank that seems idle in one of
 * them may be waiting in another, so each shows the others whom it waits for. Thread-safe.
 */
public final class Family {
  private final Map<String, List<Status>> waits = new ConcurrentHashMap<>();
  private final AtomicReference<@Nullable Failure> firstFailure = new AtomicReference<>();
  private volatile boolean sharedContext;

  /** Shows the chain of waits that starts at this rank in a communicator, or that there is none. */
  public void show(String communicator, List<Status> chain) {
    if (chain.isEmpty()) {
      waits.remove(communicator);
    } else {
      waits.put(communicator, chain);
    }
  }

  /** The chain of some other communicator in which the rank waits, or none. */
  public List<Status> waitOutside(String communicator) {
    Map<String, List<Status>> others = new TreeMap<>(waits);
    others.remove(communicator);
    return others.values().stream().findFirst().orElse(List.of());
  }

  void noteFailure(Failure failure) {
    firstFailure.compareAndSet(null, failure);
  }

  /** The first failure of any of them, which is the likely reason for closing another early. */
  public Optional<Failure> failure() {
    return Optional.ofNullable(firstFailure.get());
  }

  /** Notes that in one of them the rank shares its GPU's context with another rank. */
  public void noteSharedContext() {
    sharedContext = true;
  }

  public boolean hasSharedContext() {
    return sharedContext;
  }
}

package dev.muster.core.executor;

import dev.muster.core.context.Identity;
import dev.muster.core.link.RankResources;
import dev.muster.core.support.SharedList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;

/**
 * Which of the ranks that share a context each open communicator of the process has. Where those
 * differ, some ranks cannot meet before they launch. Work that waits for a peer elsewhere could
 * then hold up a hardware queue, and with it a rank for which that peer waits. Thread-safe.
 */
final class ContextParts {
  /** One communicator's ranks on one GPU of this process, by their numbers in the job. */
  final class Part {
    private final UUID gpu;
    private final Set<Integer> ranks;

    private Part(UUID gpu, Set<Integer> ranks) {
      this.gpu = gpu;
      this.ranks = ranks;
    }

    boolean differsFromAnother() {
      List<Part> all = parts.get();
      for (int i = 0; i < all.size(); i++) {
        if (all.get(i).gpu.equals(gpu) && !all.get(i).ranks.equals(ranks)) {
          return true;
        }
      }
      return false;
    }
  }

  private final SharedList<Part> parts = new SharedList<>();

  private ContextParts() {}

  /** Adds a rank's part until it closes, if it has shared its context since it joined the job. */
  static Optional<Part> add(RankResources resources) {
    Identity identity = resources.context().join().identity();
    Set<Integer> ranks =
        resources.plan().ranks().stream()
            .filter(resources.self()::sharesContext)
            .map(rank -> identity.jobRank(rank.rank()))
            .collect(Collectors.toSet());
    if (ranks.size() > 1) {
      identity.family().noteSharedContext();
    }
    if (!identity.family().hasSharedContext()) {
      return Optional.empty();
    }
    ContextParts all =
        resources.context().platform().self().once(ContextParts.class, ContextParts::new);
    Part part = all.new Part(resources.self().gpu().orElseThrow().uuid(), ranks);
    all.parts.add(part);
    resources.imports().push(() -> all.parts.remove(part));
    return Optional.of(part);
  }
}

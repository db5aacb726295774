package dev.muster.harness;

import dev.muster.Internal;
import dev.muster.platform.Resource;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A resource that was acquired and not released.
 *
 * @param rank who acquired it
 * @param resource its kind
 * @param handle its address, number or name
 * @param call the native call that acquired it
 * @param nth which of that rank's calls of that name it was
 * @param stack the frames of that call, unless the run was one of a sweep's quick ones
 * @param refusal the error of a release that the system refused, or an empty string
 */
public record LedgerEntry(
    int rank,
    Resource resource,
    String handle,
    String call,
    int nth,
    List<String> stack,
    String refusal) {
  /** Copies the list. */
  @Internal
  public LedgerEntry {
    stack = List.copyOf(stack);
  }

  /** Whether its holder tried to release it. That is the system's doing, and no leak. */
  public boolean isRefused() {
    return !refusal.isEmpty();
  }

  /** One line, and one for each frame. */
  @Override
  public String toString() {
    return "%s %s from %s %d of rank %d".formatted(resource, handle, call, nth, rank)
        + (isRefused() ? " (" + refusal + ")" : "")
        + stack.stream().map(frame -> "\n    at " + frame).collect(Collectors.joining());
  }
}

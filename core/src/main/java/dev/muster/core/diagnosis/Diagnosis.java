package dev.muster.core.diagnosis;

import dev.muster.Failure;
import dev.muster.Result;
import dev.muster.core.support.Phrases;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What holds a rank up.
 *
 * @param culprit the rank to name, in the communicator of the rank that asked
 * @param history the last operations of the ranks at the two ends of the chain
 */
public record Diagnosis(int culprit, String detail, String remedy, List<String> history) {
  private static final String LOOK =
      "Look at what that rank is doing (jstack shows it), or raise the time-out (MUSTER_TIMEOUT).";

  /**
   * Follows a chain of waits to its end, or round its cycle.
   *
   * @param chain starts with the rank that asks
   * @param alsoLate other ranks of its communicator that are known not to have made its call
   */
  public static Diagnosis of(List<Status> chain, BitSet alsoLate) {
    Status first = chain.getFirst();
    Status last = chain.getLast();
    List<String> history = new ArrayList<>();
    for (Status end : chain.size() == 1 ? chain : List.of(first, last)) {
      end.history().forEach(line -> history.add(name(end, first) + ": " + line));
    }
    for (int i = 0; last.state() == Status.State.WAITING && i < chain.size(); i++) {
      if (chain.get(i).isOf(last.communicator(), last.awaited())) {
        return ofCycle(chain, chain.subList(i, chain.size()), history);
      }
    }
    boolean outside = !last.communicator().equals(first.communicator());
    Status culprit = nearest(chain, last);
    BitSet late = new BitSet();
    if (last.state() == Status.State.RUNNING && first.jobRank() == first.rank() && !outside) {
      late.or(alsoLate);
    }
    late.set(culprit.rank());
    String who = late.cardinality() > 1 ? Phrases.ranks(late) : name(last, first);
    String route =
        outside
            ? name(culprit, first)
                + " is waiting in communicator "
                + last.communicator()
                + ", where "
            : "";
    return new Diagnosis(culprit.rank(), route + who + state(last), remedy(last), history);
  }

  private static Diagnosis ofCycle(List<Status> chain, List<Status> cycle, List<String> history) {
    Status first = chain.getFirst();
    // Every rank that meets this cycle starts it at the same place.
    List<Status> ordered = new ArrayList<>(cycle);
    ordered.removeIf(status -> status.state() == Status.State.ELSEWHERE);
    Status lowest = Collections.min(ordered, Comparator.comparingInt(Status::jobRank));
    Collections.rotate(ordered, -ordered.indexOf(lowest));
    List<String> waits = new ArrayList<>();
    boolean oneCall = lowest.collective() != 0;
    for (int i = 0; i < ordered.size(); i++) {
      Status each = ordered.get(i);
      boolean here = each.communicator().equals(first.communicator());
      oneCall &=
          each.collective() == lowest.collective() && each.call().equals(lowest.call()) && here;
      waits.add(
          name(each, first)
              + " waits in "
              + each.call()
              + (here ? "" : " of communicator " + each.communicator())
              + " for "
              + name(ordered.get((i + 1) % ordered.size()), first));
    }
    return new Diagnosis(
        nearest(chain, lowest).rank(),
        (oneCall
                ? "ranks are in the same call, but its data does not arrive: "
                : "ranks wait for each other in a cycle: ")
            + String.join(", and ", waits),
        oneCall
            ? "Check the network between them; NCCL_SOCKET_IFNAME picks the interface."
            : "Make calls in an order that all ranks share, on every communicator.",
        history);
  }

  /** That rank in the asker's communicator, or else the last one there on the way to it. */
  private static Status nearest(List<Status> chain, Status target) {
    Status nearest = chain.getFirst();
    for (Status each : chain) {
      if (each.communicator().equals(chain.getFirst().communicator())) {
        nearest = each;
        if (each.jobRank() == target.jobRank()) {
          break;
        }
      }
    }
    return nearest;
  }

  private static String name(Status status, Status asker) {
    boolean here = status.communicator().equals(asker.communicator());
    String inJob = "rank " + status.jobRank() + " of the job";
    return !here
        ? inJob
        : "rank " + status.rank() + (status.rank() == status.jobRank() ? "" : " (" + inJob + ")");
  }

  private static String state(Status last) {
    return switch (last.state()) {
      case RUNNING -> " did not get that far";
      case ON_DEVICE -> " has made the call, but its GPU has not finished the work before it";
      case JOINING -> " is waiting for the other ranks of its host to join";
      case SILENT -> " has stopped answering";
      case CLOSED -> " closed its communicator without the call that is awaited";
      case WAITING, ELSEWHERE -> " is itself waiting, in " + last.call();
    };
  }

  private static String remedy(Status last) {
    return switch (last.state()) {
      case ON_DEVICE ->
          "Look for earlier work that holds up its stream, or raise the time-out (MUSTER_TIMEOUT).";
      case CLOSED -> "Close only after the last call, and the last replay of a graph.";
      default -> LOOK;
    };
  }

  /** The time-out that this causes. */
  public Failure timeout(String step, Duration waited) {
    return new Failure(
        Result.TIMEOUT,
        OptionalInt.of(culprit),
        step,
        detail + " (waited " + Phrases.of(waited) + ")",
        Optional.empty(),
        remedy,
        "",
        history);
  }

  /** The time-out that a rank's silence causes. */
  public static Failure ofSilence(int rank, String step, Duration waited) {
    return new Diagnosis(rank, "rank " + rank + " has stopped answering", LOOK, List.of())
        .timeout(step, waited);
  }
}

package dev.muster.cli.doctor.survey;

import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Picks the GPUs to blame for bad paths between them. */
public final class Suspects {
  private Suspects() {}

  /** The GPUs that are on every path or, if there are none, those that are on any. */
  public static List<Integer> among(Collection<List<Integer>> paths) {
    Set<Integer> any = new TreeSet<>();
    paths.forEach(any::addAll);
    Set<Integer> every = new TreeSet<>(any);
    paths.forEach(every::retainAll);
    return List.copyOf(every.isEmpty() ? any : every);
  }
}

package dev.muster.sim.race;

import java.util.function.Supplier;

/**
 * Who makes an access, for the report of a race.
 *
 * @param process the name of its process
 * @param name describes it, such as {@code kernel scale on the default stream of device 0}
 * @param site the stack of the call that made the access, or enqueued it
 * @param context stands for its CUDA context; for a thread, for its process
 * @param isCollective whether it is Muster's own kernel
 * @param nanos when the program asked for the access
 */
public record Accessor(
    String process,
    Supplier<String> name,
    Throwable site,
    Object context,
    boolean isCollective,
    long nanos) {
  /** The same, under another name. */
  public Accessor named(Supplier<String> other) {
    return new Accessor(process, other, site, context, isCollective, nanos);
  }

  /** The same, as of a later time. */
  Accessor at(long later) {
    return new Accessor(process, name, site, context, isCollective, later);
  }
}

package dev.muster.core.bootstrap;

import dev.muster.core.context.JoinContext;
import dev.muster.core.support.Deadline;
import dev.muster.core.support.Phrases;
import java.time.Duration;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A join's deadline; or, from the moment that it has failed, the end of lingering. */
public final class JoinDeadline {
  /** How long a failed rank stays to tell those who have not come yet. */
  static final Duration LINGER = Duration.ofSeconds(1);

  private final JoinContext context;
  private final Deadline whole;
  private final Deadline warning;
  private final Duration linger;
  private @Nullable Deadline lingering;
  private boolean warned;

  private JoinDeadline(JoinContext context, Deadline whole, Duration linger) {
    this.context = context;
    this.whole = whole;
    this.warning = context.after(JoinContext.WARNING_TIME);
    this.linger = linger;
  }

  /** The deadline of a join that starts now. */
  public static JoinDeadline of(JoinContext context) {
    return new JoinDeadline(context, context.after(context.settings().timeout()), LINGER);
  }

  /** That of a rank which comes only to say that it has failed. */
  public static JoinDeadline ofAbort(JoinContext context) {
    return new JoinDeadline(
        context, context.after(context.settings().timeout()), JoinContext.WARNING_TIME);
  }

  /** The same for a node whose ranks are all in the tree, which tells them of any failure. */
  JoinDeadline withinTree() {
    return new JoinDeadline(context, whole, JoinContext.TICK);
  }

  public Deadline whole() {
    return whole;
  }

  Deadline current() {
    if (lingering == null && context.failure().hasFailed()) {
      Duration time =
          context.failure().isCancelled()
              ? Collections.min(List.of(linger, JoinContext.ANSWER_TIME))
              : linger;
      lingering = context.after(time).orSooner(whole);
    }
    return lingering != null ? lingering : whole;
  }

  /** Says once, after a long wait, who is missing. */
  void warnIfLate(Supplier<BitSet> missing) {
    if (!warned && !context.failure().hasFailed() && warning.hasPassed() && !whole.hasPassed()) {
      warned = true;
      context
          .log()
          .always(
              "still waiting after "
                  + Phrases.of(JoinContext.WARNING_TIME)
                  + " for "
                  + Phrases.ranks(missing.get())
                  + " to join. The time-out is "
                  + Phrases.of(context.settings().timeout())
                  + ".");
    }
  }
}

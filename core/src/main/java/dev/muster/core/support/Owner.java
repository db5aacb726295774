package dev.muster.core.support;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A stack of releases. Each acquisition pushes its own, and failure and close unwind the same
 * stack. One thread uses it at a time.
 */
public final class Owner {
  private final Deque<Runnable> releases = new ArrayDeque<>();
  private final List<RuntimeException> refusals = new ArrayList<>();

  /** The owner that this is a part of, which keeps its refusals. */
  private @Nullable Owner whole;

  public void push(Runnable release) {
    releases.push(release);
  }

  /** A stack within this one, which may be unwound early. */
  public Part part() {
    Part part = new Part(this);
    return part;
  }

  /** Releases everything, newest first. What is refused is kept for {@link #takeRefusals}. */
  public void unwind() {
    while (!releases.isEmpty()) {
      release(releases.pop());
    }
  }

  /** Runs one release now, and keeps its refusal as {@link #unwind} does. */
  public void release(Runnable release) {
    try {
      release.run();
    } catch (RuntimeException refused) {
      Owner keeper = this;
      while (keeper.whole != null) {
        keeper = keeper.whole;
      }
      keeper.refusals.add(refused);
    }
  }

  /** Unwinds an owner that lives for one call, and warns of what was refused. */
  public void unwind(Consumer<String> warn) {
    unwind();
    takeRefusals().forEach(e -> warn.accept("a release was refused: " + e.getMessage()));
  }

  /** The releases that failed, here or in a part, since this was last called. */
  public List<RuntimeException> takeRefusals() {
    List<RuntimeException> taken = List.copyOf(refusals);
    refusals.clear();
    return taken;
  }

  /** Some of an owner's resources. */
  public static final class Part implements AutoCloseable {
    private final Owner owner = new Owner();
    private final Runnable unwind = owner::unwind;

    private Part(Owner whole) {
      join(whole);
    }

    public Owner owner() {
      return owner;
    }

    /** Makes these another owner's, whose thread may then be another. */
    public void handTo(Owner other) {
      leave();
      join(other);
    }

    @Override
    public void close() {
      leave();
      owner.unwind();
    }

    private void join(Owner whole) {
      owner.whole = whole;
      whole.push(unwind);
    }

    private void leave() {
      Objects.requireNonNull(owner.whole).releases.remove(unwind);
    }
  }
}

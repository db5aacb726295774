package dev.muster.core.support;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * A stack of releases. Each acquisition pushes its own, and failure and close unwind the same
 * stack. One thread uses it at a time.
 */
public final class Owner {
  private final Deque<Runnable> releases = new ArrayDeque<>();
  private final List<RuntimeException> refusals;

  public Owner() {
    this(new ArrayList<>());
  }

  private Owner(List<RuntimeException> refusals) {
    this.refusals = refusals;
  }

  public void push(Runnable release) {
    releases.push(release);
  }

  /** A stack within this one, which may be unwound early. */
  public Part part() {
    Part part = new Part(this, new Owner(refusals));
    push(part.unwind);
    return part;
  }

  /** Releases everything, newest first. What is refused is kept for {@link #takeRefusals}. */
  public void unwind() {
    while (!releases.isEmpty()) {
      try {
        releases.pop().run();
      } catch (RuntimeException refused) {
        refusals.add(refused);
      }
    }
  }

  /** The releases that failed, here or in a part, since this was last called. */
  public List<RuntimeException> takeRefusals() {
    List<RuntimeException> taken = List.copyOf(refusals);
    refusals.clear();
    return taken;
  }

  /** Some of an owner's resources. */
  public static final class Part implements AutoCloseable {
    private final Owner whole;
    private final Owner owner;
    private final Runnable unwind;

    private Part(Owner whole, Owner owner) {
      this.whole = whole;
      this.owner = owner;
      this.unwind = owner::unwind;
    }

    public Owner owner() {
      return owner;
    }

    /** Makes these another owner's, whose thread may then be another. */
    public void handTo(Owner other) {
      whole.releases.remove(unwind);
      other.push(unwind);
    }

    @Override
    public void close() {
      whole.releases.remove(unwind);
      owner.unwind();
    }
  }
}

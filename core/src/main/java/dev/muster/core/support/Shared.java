package dev.muster.core.support;

import dev.muster.platform.Tasks;
import java.util.OptionalInt;

/** Resources that several owners hold together. The last to let go releases them. */
public final class Shared {
  private final Guard guard;
  private final Owner resources = new Owner();
  private int holders;

  public Shared(Tasks tasks) {
    this.guard = new Guard(tasks);
  }

  /** The stack to push onto, by one holder at a time. */
  public Owner resources() {
    return resources;
  }

  public void holdFor(Owner holder) {
    guard.change(() -> holders++);
    holder.push(this::letGo);
  }

  private void letGo() {
    if (guard.get(() -> --holders == 0)) {
      resources.unwind();
      Failures.report(resources.takeRefusals(), OptionalInt.empty());
    }
  }
}

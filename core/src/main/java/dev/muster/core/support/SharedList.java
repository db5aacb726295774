package dev.muster.core.support;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A list that any thread may change, and that is cheap to read. The JDK's hold a real lock while
 * they run the caller's code, which the simulator cannot schedule.
 */
public final class SharedList<T> {
  private final AtomicReference<List<T>> elements = new AtomicReference<>(List.of());

  /** The elements as they are now. Later changes do not show in it. */
  public List<T> get() {
    return Objects.requireNonNull(elements.get());
  }

  public void add(T element) {
    change(copy -> copy.add(element));
  }

  public void remove(T element) {
    change(copy -> copy.remove(element));
  }

  /** Takes the first element, if there is one. Only one thread at a time may take. */
  public @Nullable T poll() {
    List<T> now = get();
    if (now.isEmpty()) {
      return null;
    }
    change(List::removeFirst);
    return now.getFirst();
  }

  private void change(Consumer<List<T>> change) {
    elements.updateAndGet(
        old -> {
          List<T> copy = new ArrayList<>(old);
          change.accept(copy);
          return List.copyOf(copy);
        });
  }
}

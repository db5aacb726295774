package dev.muster.core.support;

import dev.muster.platform.Tasks;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A value that one thread makes while the others wait. If that throws, the next one tries. */
public final class Once<T> {
  private final Turn turn;
  private volatile @Nullable T value;

  public Once(Tasks tasks) {
    this.turn = new Turn(tasks);
  }

  public T get(Patience patience, Supplier<T> make) {
    T known = value;
    return known != null ? known : turn.take(patience, () -> makeIfAbsent(make));
  }

  public Optional<T> peek() {
    return Optional.ofNullable(value);
  }

  private T makeIfAbsent(Supplier<T> make) {
    T known = value;
    if (known == null) {
      known = make.get();
      value = known;
    }
    return known;
  }
}

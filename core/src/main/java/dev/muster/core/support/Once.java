package dev.muster.core.support;

import dev.muster.platform.Tasks;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A value that one thread makes while the others wait. If that throws, the next one tries. */
public final class Once<T> {
  private final SlowLock lock;
  private volatile @Nullable T value;

  public Once(Tasks tasks) {
    this.lock = new SlowLock(tasks);
  }

  public T get(WaitStrategy wait, Supplier<T> make) {
    T known = value;
    return known != null ? known : lock.take(wait, () -> makeIfAbsent(make));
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

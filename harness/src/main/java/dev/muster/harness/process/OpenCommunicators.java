package dev.muster.harness.process;

import dev.muster.Backend;
import dev.muster.Communicator;
import dev.muster.LocalRanks;
import dev.muster.PendingJoin;
import dev.muster.harness.support.Frames;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The communicators that one process's code has made and not closed. The ledger cannot tell of
 * them, since the backend closes them before the audit. Thread-safe, and makes no platform call.
 */
final class OpenCommunicators {
  private record Origin(String call, int rank, Throwable stack) {}

  private final IntSupplier callersRank;
  private final List<Watcher<?>> open = new ArrayList<>();

  OpenCommunicators(IntSupplier callersRank) {
    this.callersRank = callersRank;
  }

  /** The backend to hand to the code under test. */
  Backend watch(Backend backend) {
    return new Watcher<>(Backend.class, backend) {
      @Override
      void onClose() {
        synchronized (open) {
          open.clear();
        }
      }

      @Override
      @Nullable Object call(Method method, Object[] arguments) throws Throwable {
        if (method.getName().equals("group") && arguments[0] instanceof List<?> members) {
          arguments[0] = members.stream().map(OpenCommunicators::unwatched).toList();
        }
        return super.call(method, arguments);
      }
    }.proxy;
  }

  /** Each that is still open, with the stack that made it, oldest first. */
  List<String> describe() {
    synchronized (open) {
      return open.stream().map(Object::toString).toList();
    }
  }

  /** A backend takes only the communicators that it made. */
  private static @Nullable Object unwatched(@Nullable Object given) {
    return given instanceof Proxy && Proxy.getInvocationHandler(given) instanceof Watcher<?> watcher
        ? watcher.target
        : given;
  }

  /** Passes calls on, and watches what they make. */
  private abstract class Watcher<T> implements InvocationHandler {
    final T target;
    final T proxy;

    Watcher(Class<T> type, T target) {
      this.target = target;
      this.proxy =
          type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, this));
    }

    abstract void onClose();

    @Nullable Object call(Method method, Object[] arguments) throws Throwable {
      Object result = pass(method, arguments);
      return switch (result) {
        case Communicator comm -> new Single(comm, origin(method)).enter();
        case PendingJoin join -> new Pending(join, origin(method)).enter();
        case LocalRanks ranks -> new Local(ranks, origin(method)).proxy;
        case null, default -> result;
      };
    }

    final @Nullable Object pass(Method method, Object[] arguments) throws Throwable {
      try {
        return method.invoke(target, arguments);
      } catch (InvocationTargetException e) {
        throw Objects.requireNonNullElse(e.getCause(), e);
      }
    }

    private Origin origin(Method method) {
      return new Origin(method.getName(), callersRank.getAsInt(), new Throwable());
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // A proxy is equal to itself alone.
    public final @Nullable Object invoke(Object self, Method method, Object @Nullable [] given)
        throws Throwable {
      Object[] arguments = given == null ? new Object[0] : given;
      if (method.getName().equals("equals")) {
        return self == arguments[0];
      } else if (method.getName().equals("close")) {
        // A close that throws has still done all that can be done.
        onClose();
      }
      return call(method, arguments);
    }
  }

  /** What is a leak until it is closed. */
  private abstract class Owned<T> extends Watcher<T> {
    final Origin origin;
    private final String noun;

    Owned(Class<T> type, T target, String noun, Origin origin) {
      super(type, target);
      this.noun = noun;
      this.origin = origin;
    }

    final T enter() {
      synchronized (open) {
        open.add(this);
      }
      return proxy;
    }

    @Override
    final void onClose() {
      synchronized (open) {
        open.remove(this);
      }
    }

    @Override
    public final String toString() {
      return "%s from %s of rank %d was never closed".formatted(noun, origin.call(), origin.rank())
          + Frames.of(origin.stack()).stream()
              .map(frame -> "\n    at " + frame)
              .collect(Collectors.joining());
    }
  }

  private final class Single extends Owned<Communicator> {
    Single(Communicator comm, Origin origin) {
      super(Communicator.class, comm, "a communicator", origin);
    }
  }

  private final class Pending extends Owned<PendingJoin> {
    private @Nullable Communicator taken;

    Pending(PendingJoin join, Origin origin) {
      super(PendingJoin.class, join, "a pending join", origin);
    }

    @Override
    @Nullable Object call(Method method, Object[] arguments) throws Throwable {
      if (method.getReturnType() != Communicator.class) {
        return super.call(method, arguments);
      }
      // However the wait ends, the join then holds nothing.
      onClose();
      return take((Communicator) Objects.requireNonNull(pass(method, arguments)));
    }

    private synchronized Communicator take(Communicator comm) {
      if (taken == null) {
        taken = new Single(comm, origin).enter();
      }
      return taken;
    }
  }

  private final class Local extends Watcher<LocalRanks> {
    private final List<Single> members;

    Local(LocalRanks ranks, Origin origin) {
      super(LocalRanks.class, ranks);
      members = ranks.communicators().stream().map(comm -> new Single(comm, origin)).toList();
      members.forEach(Single::enter);
    }

    @Override
    void onClose() {
      members.forEach(Single::onClose);
    }

    @Override
    @SuppressWarnings("unchecked") // These are the types that LocalRanks declares.
    @Nullable Object call(Method method, Object[] arguments) throws Throwable {
      Function<Communicator, Communicator> watched = comm -> members.get(comm.rank()).proxy;
      if (method.getName().equals("communicators")) {
        return target.communicators().stream().map(watched).toList();
      } else if (method.getName().equals("each") && arguments[0] != null) {
        return target.each(watched.andThen((Function<Communicator, ?>) arguments[0]));
      } else if (method.getName().equals("group") && arguments[0] != null) {
        target.group(comm -> ((Consumer<Communicator>) arguments[0]).accept(watched.apply(comm)));
        return null;
      }
      return super.call(method, arguments);
    }
  }
}

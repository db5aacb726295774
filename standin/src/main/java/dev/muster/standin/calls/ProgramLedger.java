package dev.muster.standin.calls;

import dev.muster.platform.Call;
import dev.muster.platform.Platform;
import dev.muster.platform.Releases;
import dev.muster.platform.Resource;
import dev.muster.sim.AttachedProcess.Acquisition;
import dev.muster.sim.Held;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What one process holds, and where it got it: the simulator's account, as the program sees it. */
public final class ProgramLedger {
  /** Something that the program has to release. */
  public record Item(Resource resource, long handle, long bytes, ProgramSite site) {}

  /** What is below this is a number, such as a device's, and no address or handle. */
  private static final long LEAST_HANDLE = 1 << 20;

  private final Supplier<List<Acquisition>> account;

  /** The simulator cannot tell the program's references to a context from the runtime's. */
  private final List<Acquisition> own = new ArrayList<>();

  private final Set<Throwable> excused = Collections.newSetFromMap(new IdentityHashMap<>());

  ProgramLedger(Supplier<List<Acquisition>> account) {
    this.account = account;
  }

  synchronized void add(Resource resource, long handle, Throwable site) {
    own.add(new Acquisition(new Held(resource, "", "", "", handle, 0, ""), site));
  }

  /** Takes off the latest such item that {@link #add} put on, and says whether there was one. */
  synchronized boolean remove(Resource resource, long handle) {
    for (Acquisition each : own.reversed()) {
      if (each.held().resource() == resource && each.held().handle() == handle) {
        return own.remove(each);
      }
    }
    return false;
  }

  synchronized long count(Resource resource, long handle) {
    return own.stream()
        .filter(each -> each.held().resource() == resource && each.held().handle() == handle)
        .count();
  }

  /** Says that what a release would have freed is no leak, since the release was made to fail. */
  public synchronized void excuse(Entry release, long firstArgument) {
    List<Acquisition> held = current();
    List<Acquisition> named =
        held.stream().filter(each -> each.held().handle() == firstArgument).toList();
    Optional<Resource> kind = releasedBy(release.like());
    if (release.call().endsWith("Reset") || release.call().equals("cuCtxDestroy")) {
      held.forEach(each -> excused.add(each.site()));
    } else if (kind.isPresent() && firstArgument >= LEAST_HANDLE && !named.isEmpty()) {
      named.forEach(each -> excused.add(each.site()));
    } else if (kind.isPresent() && !Resource.DEVICE_MEMORY.equals(kind.get())) {
      // The argument is not the simulator's handle, so any such item may be the one.
      held.stream()
          .filter(each -> each.held().resource() == kind.get())
          .forEach(each -> excused.add(each.site()));
    }
  }

  /** Says that the program has released something that the stand-in keeps for it. */
  synchronized void excuse(Resource resource, long handle) {
    current().stream()
        .filter(each -> each.held().resource() == resource && each.held().handle() == handle)
        .forEach(each -> excused.add(each.site()));
  }

  /** What is held now. */
  public synchronized List<Item> items() {
    return current().stream()
        .map(
            each ->
                new Item(
                    each.held().resource(),
                    each.held().handle(),
                    each.held().bytes(),
                    ((ProgramSite.Trace) each.site()).site))
        .toList();
  }

  private List<Acquisition> current() {
    return Stream.concat(
            account.get().stream().filter(each -> each.held().resource() != Resource.CONTEXT),
            own.stream())
        .filter(
            each -> !((ProgramSite.Trace) each.site()).internal && !excused.contains(each.site()))
        .toList();
  }

  private static Optional<Resource> releasedBy(String call) {
    return Stream.of(Platform.class.getMethods())
        .flatMap(part -> Stream.of(part.getReturnType().getMethods()))
        .filter(
            method ->
                method.isAnnotationPresent(Releases.class)
                    && method.isAnnotationPresent(Call.class))
        .filter(method -> method.getAnnotation(Call.class).value().equals(call))
        .map(method -> method.getAnnotation(Releases.class).value())
        .findFirst();
  }
}

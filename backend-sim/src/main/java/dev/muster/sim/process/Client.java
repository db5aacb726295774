package dev.muster.sim.process;

import dev.muster.platform.NativeError;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Resource;
import dev.muster.sim.Held;
import dev.muster.sim.ProcessKilled;
import dev.muster.sim.Violation;
import dev.muster.sim.memory.BadAccess;
import dev.muster.sim.memory.Place;
import dev.muster.sim.race.AccessHistory;
import dev.muster.sim.race.Accessor;
import dev.muster.sim.race.RaceDetector;
import dev.muster.sim.race.Timeline;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.sched.SimThread;
import dev.muster.sim.sched.SimThreadGroup;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A process as the simulated system and driver know it. */
public final class Client {
  private final String name;
  private final Scheduler scheduler;
  private final ReportLog journal;
  private final SimThreadGroup threadGroup;
  private final RaceDetector races;
  private final Runnable crash;
  private final Account account = new Account();

  /** {@code crash} ends the process. */
  public Client(
      String name,
      Scheduler scheduler,
      ReportLog journal,
      SimThreadGroup threadGroup,
      RaceDetector races,
      Runnable crash) {
    this.races = races;
    this.name = name;
    this.scheduler = scheduler;
    this.journal = journal;
    this.threadGroup = threadGroup;
    this.crash = crash;
  }

  public String name() {
    return name;
  }

  public Scheduler scheduler() {
    return scheduler;
  }

  public ReportLog journal() {
    return journal;
  }

  public SimThreadGroup threadGroup() {
    return threadGroup;
  }

  /** The race detector of its host. */
  public RaceDetector races() {
    return races;
  }

  /** Records where the call in progress was made. */
  public Throwable callSite(String label) {
    return CallSite.here(label, journal.keepsStacks());
  }

  /** As {@link #callSite(String)}, for a stack that is labelled when it is reported. */
  public Throwable callSite() {
    return callSite("");
  }

  /** The call in progress, as one side of a race. */
  public Accessor accessor() {
    String where = where();
    return new Accessor(name, () -> where, callSite(), this, false, scheduler().now());
  }

  /** Notes that the call in progress touches host memory, if a device can reach that too. */
  public void touch(Place place, long bytes, AccessHistory.Kind kind) {
    AccessHistory history = place.pages().history();
    if (history != null) {
      Timeline call = races.host().fork().actAs(accessor());
      history.add(call, kind, place.offset(), bytes);
      races.host().join(call);
    }
  }

  public Account account() {
    return account;
  }

  /** Begins a call that may change something. */
  public SimThread act(String call) {
    return ask(call, Scheduler.ACTS);
  }

  /** Begins a call that only looks at {@code subject}. */
  public SimThread ask(String call, long subject) {
    SimThread thread = scheduler.enter(threadGroup, call, subject);
    if (!thread.belongsTo(threadGroup)) {
      throw new IllegalStateException(
          call + " on the platform of " + name + " came from another process's thread");
    }
    return thread;
  }

  /** The thread that is in a call. */
  public SimThread thread() {
    return scheduler.self(threadGroup);
  }

  /** The failure of the call in progress. */
  public PlatformException fail(NativeError error) {
    return journal.keepsStacks()
        ? new PlatformException(thread().call(), error)
        : PlatformException.withoutStack(thread().call(), error);
  }

  /** Fails the call in progress unless a condition holds. */
  public void require(boolean condition, NativeError otherwise) {
    if (!condition) {
      throw fail(otherwise);
    }
  }

  /** Fails the call in progress unless a look-up found something. */
  public <T> T found(@Nullable T value, NativeError otherwise) {
    if (value == null) {
      throw fail(otherwise);
    }
    return value;
  }

  /** Describes something that the call in progress has made. */
  public Held made(Resource kind, long handle, long bytes, String detail) {
    SimThread thread = thread();
    return new Held(kind, name, thread.name(), thread.call(), handle, bytes, detail);
  }

  /** Puts on the account something that the call in progress has made. */
  public Account.Entry acquire(Resource kind, long handle, long bytes, String detail) {
    return account.add(made(kind, handle, bytes, detail));
  }

  /** Reports what the call in progress did. */
  public void report(Violation.Kind kind, String message) {
    report(kind, message, List.of(Violation.Stack.of("called", callSite())));
  }

  public void report(Violation.Kind kind, String message, List<Violation.Stack> stacks) {
    journal.add(new Violation(kind, name, message, scheduler.now(), stacks));
  }

  /** Reports a bad access, which {@code who} made from {@code site}. */
  public void report(BadAccess access, String who, Throwable site) {
    report(access.kind(), who + " touched " + access.getMessage(), access.stacks(site));
  }

  /** Reports that the call in progress is an undefined use. */
  public void undefined(String problem) {
    report(Violation.Kind.UNDEFINED_USE, where() + " " + problem);
  }

  /** The call in progress and its thread, in words. */
  public String where() {
    return thread().call() + " on " + thread().name();
  }

  /** Ends the process, and returns the error that unwinds the calling thread. */
  public ProcessKilled crash() {
    crash.run();
    return new ProcessKilled(name);
  }
}

package dev.muster.core.context;

import dev.muster.Failure;
import dev.muster.Phase;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;

/**
 * Writes Java Flight Recorder's events. Until a recorder exists, no class of an event is loaded,
 * which would take longer than a bring-up.
 */
public final class Recorder {
  @Name("dev.muster.BringUp")
  @Label("Bring-up")
  @Category("Muster")
  static final class BringUpEvent extends Event {
    String communicator = "";
    int rank;
    int ranks;
    String phase = "";
    @Timespan long time;
  }

  @Name("dev.muster.Operation")
  @Label("Operation")
  @Category("Muster")
  @StackTrace(false)
  static final class OperationEvent extends Event {
    String communicator = "";
    int rank;
    long number;
    String kind = "";
    @DataAmount long bytes;
  }

  @Name("dev.muster.Failure")
  @Label("Failure")
  @Category("Muster")
  static final class FailureEvent extends Event {
    String communicator = "";
    int rank;
    String code = "";
    int culprit;
    String message = "";
  }

  private Recorder() {}

  public static boolean isOn() {
    return FlightRecorder.isInitialized();
  }

  public static void bringUp(JoinContext context, Phase phase) {
    if (isOn()) {
      BringUpEvent event = new BringUpEvent();
      event.communicator = context.identity().name();
      event.rank = context.rank();
      event.ranks = context.size();
      event.phase = phase.name();
      event.time = phase.time().toNanos();
      event.commit();
    }
  }

  /** Records that a call has begun. Ask {@link #isOn} first. */
  public static void operation(JoinContext context, long number, String kind, long bytes) {
    OperationEvent event = new OperationEvent();
    event.communicator = context.identity().name();
    event.rank = context.rank();
    event.number = number;
    event.kind = kind;
    event.bytes = bytes;
    event.commit();
  }

  static void failure(String communicator, int rank, Failure failure) {
    if (isOn()) {
      FailureEvent event = new FailureEvent();
      event.communicator = communicator;
      event.rank = rank;
      event.code = failure.code().name();
      event.culprit = failure.culprit().orElse(-1);
      event.message = failure.message();
      event.commit();
    }
  }
}

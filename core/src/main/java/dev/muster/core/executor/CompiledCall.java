package dev.muster.core.executor;

import dev.muster.core.schedule.StreamCall;
import dev.muster.platform.StepList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A call, with the step lists that run it on this rank. They are made when first needed. */
public final class CompiledCall {
  private final StreamCall call;
  private final Compiler compiler;
  private @Nullable List<StepList> inPlace;
  private @Nullable List<StepList> staged;
  private @Nullable List<TimeSlices> slices;

  CompiledCall(StreamCall call, Compiler compiler) {
    this.call = call;
    this.compiler = compiler;
  }

  public StreamCall call() {
    return call;
  }

  /** With {@code offers}, peers may use this rank's memory in place where they reach it. */
  List<StepList> lists(boolean offers) {
    if (offers) {
      inPlace = inPlace != null ? inPlace : compiler.compile(call, true);
      return inPlace;
    }
    staged = staged != null ? staged : compiler.compile(call, false);
    return staged;
  }

  TimeSlices slices(int list) {
    slices = slices != null ? slices : lists(true).stream().map(TimeSlices::of).toList();
    return slices.get(list);
  }
}

package dev.muster.core.window;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.context.Context;
import dev.muster.core.context.FailureState;
import dev.muster.core.link.RankResources;
import dev.muster.core.support.WireReader;
import dev.muster.core.support.WireWriter;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;

/** Why the machine cannot give some memory, and what to do about it. */
public record Shortage(String detail, String remedy) {
  /** Has the node's lowest rank look for one, and gives every rank of the node its answer. */
  public static Optional<Shortage> agree(
      RankResources resources, Supplier<Optional<Shortage>> look) {
    Optional<Shortage> found = resources.context().localRank() == 0 ? look.get() : Optional.empty();
    WireWriter out = new WireWriter().putFlag(found.isPresent());
    found.ifPresent(shortage -> out.putText(shortage.detail).putText(shortage.remedy));
    WireReader in = resources.exchange().gather("looking for room", out).getFirst();
    return in.getFlag() ? Optional.of(new Shortage(in.getText(), in.getText())) : Optional.empty();
  }

  /** Ends the job. It is no rank's fault. */
  public MusterException fail(Context context) {
    FailureState failure = context.failure();
    failure.fail(
        new Failure(
            Result.SYSTEM_ERROR,
            OptionalInt.empty(),
            failure.step(),
            detail,
            Optional.empty(),
            remedy));
    return failure.exception();
  }
}

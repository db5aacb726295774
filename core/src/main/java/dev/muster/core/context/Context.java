package dev.muster.core.context;

import dev.muster.core.plan.RankTable;
import dev.muster.core.settings.Log;
import dev.muster.core.settings.Settings;
import dev.muster.core.support.Deadline;
import dev.muster.platform.Platform;
import java.time.Duration;

/** What a rank knows once it has met the others. All but the failure state is fixed. */
public record Context(JoinContext join, RankTable table, NodeRanks node, ControlBlock block) {
  /** This rank, in the communicator. */
  public int rank() {
    return join.rank();
  }

  /** This rank's index among those of its node. */
  public int localRank() {
    return node.localRank();
  }

  public int size() {
    return join.size();
  }

  public int localSize() {
    return node.size();
  }

  public Platform platform() {
    return join.platform();
  }

  public Settings settings() {
    return join.settings();
  }

  public Log log() {
    return join.log();
  }

  public FailureState failure() {
    return join.failure();
  }

  public Deadline after(Duration time) {
    return join.after(time);
  }
}

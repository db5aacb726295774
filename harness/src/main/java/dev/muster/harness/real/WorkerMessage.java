package dev.muster.harness.real;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.harness.process.ProcessReport;
import java.io.Serializable;

/** What a {@link RankProcess} tells its parent. A report is a {@link ProcessReport} as JSON. */
sealed interface WorkerMessage extends Serializable {
  /** What a thread of the process may wait for the parent to do. */
  enum Request {
    /** To stop the process, until all others have finished. */
    STALL,
    /** To cut the process's host off. */
    PARTITION,
    /** To take a census, once every rank has asked for it. */
    CENSUS
  }

  /** The result of a query. */
  record Reply(Object result) implements WorkerMessage {}

  /** The {@link MusterException} that a command threw. */
  record Refusal(Result code, String step, String detail, String remedy) implements WorkerMessage {}

  /** See {@link RankProcess#answer}. */
  record Answer(int rank, Object value) implements WorkerMessage {}

  /** A thread waits for {@link RankProcess#resume}. */
  record Waiting(Request request) implements WorkerMessage {}

  /** A fault calls for {@code SIGKILL}, which a JVM cannot send itself. */
  record Dying(String report) implements WorkerMessage {}

  /** Its ranks have ended, or it was asked how they stand. */
  record Report(String report) implements WorkerMessage {}
}

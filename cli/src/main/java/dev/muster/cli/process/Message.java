package dev.muster.cli.process;

import dev.muster.cli.job.Job;
import dev.muster.cli.job.Script;
import dev.muster.conformance.worker.Census;
import dev.muster.harness.probe.Detail;
import java.util.List;

/**
 * What the command and a worker say to each other.
 *
 * @param body a record in {@link Wire}'s form, a process's report, or nothing
 */
record Message(Kind kind, String body) {
  enum Kind {
    /** To the worker, once: its {@link Setup}. It answers in kind when it is ready. */
    SETUP,
    /** To the worker: an {@link Order}. It ends with {@link #REPORT} or {@link #DYING}. */
    RUN,
    /** To the worker: it answers in kind, with its {@link Census}. */
    CENSUS,
    /** To the worker: ranks that have paused may go on. */
    RESUME,
    /** From the worker: a rank waits between two rounds. */
    PAUSED,
    /** From the worker: it stops itself, until {@code SIGCONT}. */
    STALLING,
    /** From the worker: its report, just before {@code SIGKILL}. */
    DYING,
    /** From the worker: its report, when its ranks have ended and whenever it is sent this. */
    REPORT
  }

  /**
   * Which of a job's processes a worker is.
   *
   * @param reused whether it is to keep its contexts, and warm up, for many runs
   */
  record Setup(Job job, int process, Script script, boolean reused) {}

  /** One run. The id travels here so that no command line shows it. */
  record Order(String id, int generation, long seed, List<String> faults, Detail detail) {}

  static Message parse(String text) {
    int gap = text.indexOf(' ');
    return new Message(Kind.valueOf(text.substring(0, gap)), text.substring(gap + 1));
  }

  static String text(Kind kind, String body) {
    return kind + " " + body;
  }
}

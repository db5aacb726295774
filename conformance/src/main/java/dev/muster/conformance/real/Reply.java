package dev.muster.conformance.real;

import dev.muster.Result;
import java.io.Serializable;

/** What a worker says. */
sealed interface Reply extends Serializable {
  record Done(Object result) implements Reply {}

  record Refused(Result code, String step, String detail, String remedy) implements Reply {}

  /**
   * A fault calls for {@code SIGKILL}, which the first process of a container cannot send itself.
   */
  record KillMe(String report) implements Reply {}

  /** A fault has struck its host's link. It waits for a word that the link is cut. */
  record CutMeOff() implements Reply {}
}

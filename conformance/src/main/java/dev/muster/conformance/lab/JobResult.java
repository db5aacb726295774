package dev.muster.conformance.lab;

import dev.muster.harness.Run;
import java.util.List;

/**
 * A job that has run.
 *
 * @param answers those of the ranks that gave one, in the order of ranks
 */
public record JobResult<T>(Run run, List<T> answers) {}

package dev.muster.conformance.lab;

import java.io.Serializable;

/**
 * One rank's place in a job.
 *
 * @param process ranks with the same number are threads of one process
 * @param device its CUDA ordinal, or {@link #CPU}
 * @param arrivalMillis how long it waits before it starts
 */
public record RankSpec(int process, int device, int arrivalMillis) implements Serializable {
  /** In place of an ordinal. */
  public static final int CPU = -1;

  @Override
  public String toString() {
    return "process "
        + process
        + (device == CPU ? " on the CPU" : " on GPU " + device)
        + (arrivalMillis == 0 ? "" : " after " + arrivalMillis + " ms");
  }
}

package dev.muster.sim.machine;

import dev.muster.Internal;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * The CUDA driver that is installed.
 *
 * @param state whether it loads and starts
 * @param version 1000 times the major CUDA version plus 10 times the minor
 * @param release the kernel module's version, as NVML gives it
 * @param missingSymbols functions that it lacks although its version should have them
 */
public record CudaDriver(State state, int version, String release, Set<String> missingSymbols) {
  /** Whether the driver loads and starts. */
  public enum State {
    /** It does. */
    WORKING,
    /** There is no libcuda. */
    ABSENT,
    /** libcuda loads, but is not the kernel module's version, so {@code cuInit} fails. */
    MISMATCHED,
    /** The NVSwitches' fabric manager is not running, so {@code cuInit} fails with error 802. */
    FABRIC_MANAGER_STOPPED
  }

  /** Checks and copies. */
  @Internal
  public CudaDriver {
    Require.within("the driver's version", version, 1000, 99_990);
    for (String symbol : missingSymbols) {
      Require.that(
          symbol.matches("cu[A-Z][A-Za-z0-9]*"),
          "'" + symbol + "' is not a driver function's name without a suffix, like cuMemCreate");
    }
    missingSymbols = Collections.unmodifiableSet(new TreeSet<>(missingSymbols));
  }

  /** A working driver for this CUDA version, such as {@code 12040} for 12.4. */
  public static CudaDriver of(int version) {
    return new CudaDriver(State.WORKING, version, DriverHistory.release(version), Set.of());
  }

  /** The working driver whose kernel module has this version, such as {@code 550.54.14}. */
  @Internal
  public static CudaDriver ofRelease(String release) {
    return of(DriverHistory.version(release)).withRelease(release);
  }

  /** Whether it has a function, named without a version suffix. */
  public boolean has(String symbol) {
    return version >= DriverHistory.symbolSince(symbol) && !missingSymbols.contains(symbol);
  }

  /** The CUDA version as people write it, such as {@code 12.4}. */
  public String versionText() {
    return version / 1000 + "." + version % 1000 / 10;
  }

  /** A copy in this state. */
  public CudaDriver withState(State state) {
    return new CudaDriver(state, version, release, missingSymbols);
  }

  /** A copy with this kernel module. */
  public CudaDriver withRelease(String release) {
    return new CudaDriver(state, version, release, missingSymbols);
  }

  /** A copy that also lacks these functions. */
  public CudaDriver without(String... symbols) {
    Set<String> missing = new TreeSet<>(missingSymbols);
    missing.addAll(List.of(symbols));
    return new CudaDriver(state, version, release, missing);
  }
}

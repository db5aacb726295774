package dev.muster.harness.probe;

import dev.muster.harness.fault.Fault;

/**
 * The first time that a fault struck.
 *
 * @param fault the fault
 * @param nanos when, by the platform's clock
 * @param known whether the rank had answered anyone on a socket yet. Until then its peers cannot
 *     tell its death from its being late
 * @param locking whether its process held a file lock, which other processes may need
 */
public record InjectedFault(Fault fault, long nanos, boolean known, boolean locking) {}

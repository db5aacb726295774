package dev.muster.harness.probe;

import dev.muster.harness.fault.Fault;

/**
 * The first time that a fault struck.
 *
 * @param fault the fault
 * @param nanos when, by the platform's clock
 */
public record Strike(Fault fault, long nanos) {}

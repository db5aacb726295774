/**
 * Runs a job's ranks in real processes, for users' sweeps, the command and the conformance suite.
 */
@NullMarked
package dev.muster.harness.real;

import org.jspecify.annotations.NullMarked;

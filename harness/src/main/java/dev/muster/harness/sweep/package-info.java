/**
 * Repeats a job with a fault at every call, and shrinks what fails. Start at {@link
 * dev.muster.harness.sweep.Sweep}.
 */
@NullMarked
package dev.muster.harness.sweep;

import org.jspecify.annotations.NullMarked;

/**
 * Immutable descriptions of the machines that the simulator runs. Start at {@link
 * dev.muster.sim.machine.Machine}. A value out of range, or parts that disagree, give an {@link
 * IllegalArgumentException}.
 */
@NullMarked
package dev.muster.sim.machine;

import org.jspecify.annotations.NullMarked;

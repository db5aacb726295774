/**
 * Immutable descriptions of the machines that the simulator runs. Start at {@link
 * dev.muster.sim.machine.Machine}.
 */
@NullMarked
package dev.muster.sim.machine;

import org.jspecify.annotations.NullMarked;

/** A simulated {@link dev.muster.platform.Platform}. Start at {@link dev.muster.sim.Simulation}. */
@NullMarked
package dev.muster.sim;

import org.jspecify.annotations.NullMarked;

/** Bytes, and the addresses at which processes see them. */
@NullMarked
package dev.muster.sim.memory;

import org.jspecify.annotations.NullMarked;

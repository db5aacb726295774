/** Finds accesses to the same bytes that nothing orders, by vector clocks. */
@NullMarked
package dev.muster.sim.race;

import org.jspecify.annotations.NullMarked;

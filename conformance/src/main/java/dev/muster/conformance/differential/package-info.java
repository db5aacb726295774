/** Plays the same calls on the simulator and on a real machine, and compares the answers. */
@NullMarked
package dev.muster.conformance.differential;

import org.jspecify.annotations.NullMarked;

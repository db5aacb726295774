/**
 * Runs and fault-sweeps unmodified programs on the simulator. Start at {@link
 * dev.muster.standin.Program}.
 */
@NullMarked
package dev.muster.standin;

import org.jspecify.annotations.NullMarked;

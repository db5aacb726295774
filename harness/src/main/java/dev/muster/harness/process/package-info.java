/** One process's part in a run, simulated or real: its ranks, and what it reports. */
@NullMarked
package dev.muster.harness.process;

import org.jspecify.annotations.NullMarked;

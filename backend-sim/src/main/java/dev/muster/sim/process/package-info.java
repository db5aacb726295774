/** What every part of one process's platform shares: its name, its account and its errors. */
@NullMarked
package dev.muster.sim.process;

import org.jspecify.annotations.NullMarked;

/** Threads, time and the choice of what runs next. */
@NullMarked
package dev.muster.sim.sched;

import org.jspecify.annotations.NullMarked;

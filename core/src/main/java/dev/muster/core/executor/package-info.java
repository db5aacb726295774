/** Runs schedules: as kernels on a GPU's streams, or on the calling thread of a CPU rank. */
@NullMarked
package dev.muster.core.executor;

import org.jspecify.annotations.NullMarked;

/** Benchmarks of the simulator. */
@NullMarked
package dev.muster.bench;

import org.jspecify.annotations.NullMarked;

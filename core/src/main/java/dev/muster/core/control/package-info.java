/**
 * The control plane: one loop for each rank, which carries small values and failures, and ends
 * waits.
 */
@NullMarked
package dev.muster.core.control;

import org.jspecify.annotations.NullMarked;

/** Collectives as lists of steps, and the engines that run them on a GPU or the CPU. */
@NullMarked
package dev.muster.core.collective;

import org.jspecify.annotations.NullMarked;

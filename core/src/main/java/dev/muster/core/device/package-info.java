/** The driver's start-up, and what a rank computes on: a GPU or the CPU. */
@NullMarked
package dev.muster.core.device;

import org.jspecify.annotations.NullMarked;

/** The part of the platform that libnvidia-ml provides. */
@NullMarked
package dev.muster.cuda.nvml;

import org.jspecify.annotations.NullMarked;

/** The CUDA driver, NVML and the devices behind them. */
@NullMarked
package dev.muster.sim.gpu;

import org.jspecify.annotations.NullMarked;

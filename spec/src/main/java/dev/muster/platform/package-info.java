/**
 * The driver, NVML and the operating system, in calls as small as the real ones. The protocol
 * reaches the world only through {@link dev.muster.platform.Platform}; code that does the same runs
 * on the simulator, under faults and under the leak check. Call these interfaces and never
 * implement them: they grow. The one exception is {@link dev.muster.platform.Network}.
 */
@NullMarked
package dev.muster.platform;

import org.jspecify.annotations.NullMarked;

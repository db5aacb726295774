package dev.muster.sim.machine;

import dev.muster.Internal;

/**
 * The far end of one NVLink, as NVML reports it.
 *
 * @param busId its PCI address
 * @param toSwitch whether it is an NVSwitch and not a GPU
 */
@Internal
public record NvLink(String busId, boolean toSwitch) {}

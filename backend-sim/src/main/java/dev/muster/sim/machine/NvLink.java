package dev.muster.sim.machine;

/**
 * The far end of one NVLink, as NVML reports it.
 *
 * @param busId its PCI address
 * @param toSwitch whether it is an NVSwitch and not a GPU
 */
public record NvLink(String busId, boolean toSwitch) {}

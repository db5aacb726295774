package dev.muster.sim.machine;

/** Something that is wrong with a GPU that still answers. NVML reports all but one of these. */
public enum GpuFault {
  /** ECC has corrected errors in its memory. */
  CORRECTED_ECC_ERRORS,
  /** ECC has found errors that it could not correct. */
  UNCORRECTED_ECC_ERRORS,
  /** A bad row or page of memory stays in use until the GPU is reset. */
  REMAP_PENDING,
  /** A bad row of memory could not be replaced by a spare. */
  REMAP_FAILED,
  /** One bit is flipped in each MiB that is written to its memory, and NVML does not notice. */
  FLIPS_BITS,
  /** It is too hot, and its memory runs at half speed. */
  THERMAL_SLOWDOWN,
  /** The power supply has pulled the brake, and its memory runs at half speed. */
  POWER_BRAKE,
  /** It is well at first, and has a {@link #THERMAL_SLOWDOWN} from 30 simulated seconds on. */
  OVERHEATS,
  /** Its first NVLink has gone down and come back several times. */
  FLAPPING_NVLINK,
  /** Its first NVLink has received damaged packets, which were sent again. */
  NVLINK_CRC_ERRORS,
  /** The fabric manager could not give it all of its routes through the NVSwitches. */
  DEGRADED_FABRIC,
  /** The driver asks for it to be reset. */
  NEEDS_RESET
}

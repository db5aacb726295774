package dev.muster.cuda.nvml;

import dev.muster.cuda.ffi.InC;

/** NVML's constants and struct layouts. */
final class NvmlAbi {

  static final int NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE = 32;
  static final int NVML_FEATURE_ENABLED = 1;
  static final int NVML_NVLINK_DEVICE_TYPE_SWITCH = 2;

  @InC("sizeof(nvmlPciInfo_t)")
  static final int PCI_INFO_BYTES = 68;

  @InC("offsetof(nvmlPciInfo_t, busId)")
  static final int PCI_INFO_BUS_ID = 36;

  private NvmlAbi() {}
}

package dev.muster.cuda.nvml;

import dev.muster.cuda.ffi.InC;

/** NVML's constants and struct layouts. */
final class NvmlAbi {

  static final int NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE = 32;
  static final int NVML_FEATURE_ENABLED = 1;
  static final int NVML_NVLINK_DEVICE_TYPE_SWITCH = 2;
  static final int NVML_VALUE_TYPE_UNSIGNED_INT = 1;
  static final int NVML_VALUE_TYPE_SIGNED_INT = 5;
  static final int NVML_GPU_FABRIC_STATE_NOT_STARTED = 1;
  static final int NVML_GPU_FABRIC_STATE_IN_PROGRESS = 2;
  static final int NVML_GPU_FABRIC_STATE_COMPLETED = 3;
  static final int NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW = 0;
  static final int NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY = 4;

  @InC(
      "NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_DEGRADED_BW & NVML_GPU_FABRIC_HEALTH_MASK_WIDTH_ROUTE_UNHEALTHY")
  static final int FABRIC_FLAG_MASK = 3;

  @InC(
      "NVML_GPU_FABRIC_HEALTH_MASK_DEGRADED_BW_TRUE & NVML_GPU_FABRIC_HEALTH_MASK_ROUTE_UNHEALTHY_TRUE")
  static final int FABRIC_FLAG_TRUE = 1;

  @InC("sizeof(nvmlPciInfo_t)")
  static final int PCI_INFO_BYTES = 68;

  @InC("offsetof(nvmlPciInfo_t, busId)")
  static final int PCI_INFO_BUS_ID = 36;

  @InC("sizeof(nvmlFieldValue_t)")
  static final int FIELD_BYTES = 40;

  @InC("offsetof(nvmlFieldValue_t, fieldId)")
  static final int FIELD_ID = 0;

  @InC("offsetof(nvmlFieldValue_t, scopeId)")
  static final int FIELD_SCOPE = 4;

  @InC("offsetof(nvmlFieldValue_t, valueType)")
  static final int FIELD_TYPE = 24;

  @InC("offsetof(nvmlFieldValue_t, nvmlReturn)")
  static final int FIELD_ERROR = 28;

  @InC("offsetof(nvmlFieldValue_t, value)")
  static final int FIELD_VALUE = 32;

  @InC("sizeof(nvmlGpuFabricInfo_v2_t)")
  static final int FABRIC_BYTES = 36;

  @InC("nvmlGpuFabricInfo_v2")
  static final int FABRIC_VERSION = FABRIC_BYTES | (2 << 24);

  @InC("offsetof(nvmlGpuFabricInfo_v2_t, status)")
  static final int FABRIC_STATUS = 20;

  @InC("offsetof(nvmlGpuFabricInfo_v2_t, state)")
  static final int FABRIC_STATE = 28;

  @InC("offsetof(nvmlGpuFabricInfo_v2_t, healthMask)")
  static final int FABRIC_HEALTH = 32;

  private NvmlAbi() {}
}

package dev.muster.platform.internal;

/** The table of NVML's functions, in the form of {@link Cu}. */
public enum NvmlFunction implements NativeFunction {
  nvmlInit("_v2", ""),
  nvmlShutdown(""),
  nvmlSystemGetDriverVersion("out char *version[size], unsigned size"),
  nvmlDeviceGetHandleByPciBusId("_v2", "in const char *busId[], out nvmlDevice_t *device"),
  nvmlDeviceGetIndex("nvmlDevice_t device, out unsigned *index"),
  nvmlDeviceGetCpuAffinity("nvmlDevice_t device, unsigned words, out unsigned long *cpus[words]"),
  nvmlDeviceGetTopologyCommonAncestor(
      "nvmlDevice_t device, nvmlDevice_t other, out nvmlGpuTopologyLevel_t *level"),
  nvmlDeviceGetNvLinkState("nvmlDevice_t device, unsigned link, out nvmlEnableState_t *state"),
  nvmlDeviceGetNvLinkRemotePciInfo(
      "_v2", "nvmlDevice_t device, unsigned link, out nvmlPciInfo_t *info"),
  nvmlDeviceGetNvLinkRemoteDeviceType(
      "nvmlDevice_t device, unsigned link, out nvmlIntNvLinkDeviceType_t *type"),
  nvmlDeviceGetCount("_v2", "out unsigned *count"),
  nvmlDeviceGetHandleByIndex("_v2", "unsigned index, out nvmlDevice_t *device"),
  nvmlDeviceGetPciInfo("_v3", "nvmlDevice_t device, out nvmlPciInfo_t *info"),
  nvmlDeviceGetFieldValues("nvmlDevice_t device, int count, inout nvmlFieldValue_t *values[count]"),
  nvmlDeviceGetCurrentClocksEventReasons("nvmlDevice_t device, out unsigned long long *reasons"),
  nvmlDeviceGetCurrPcieLinkGeneration("nvmlDevice_t device, out unsigned *generation"),
  nvmlDeviceGetCurrPcieLinkWidth("nvmlDevice_t device, out unsigned *width"),
  nvmlDeviceGetMaxPcieLinkGeneration("nvmlDevice_t device, out unsigned *generation"),
  nvmlDeviceGetMaxPcieLinkWidth("nvmlDevice_t device, out unsigned *width"),
  nvmlDeviceGetGpuFabricInfoV("nvmlDevice_t device, inout nvmlGpuFabricInfoV_t *info");

  @SuppressWarnings("ImmutableEnumChecker") // It only caches what it has parsed.
  private final Prototype prototype;

  NvmlFunction(String parameters) {
    this("", parameters);
  }

  NvmlFunction(String versions, String parameters) {
    prototype = new Prototype(name(), versions, parameters);
  }

  @Override
  public Prototype prototype() {
    return prototype;
  }
}

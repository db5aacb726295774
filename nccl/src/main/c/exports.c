/* Every function of libnccl.so.2. Those that programs call before they fork start no JVM. */
#include "abi.h"
#include "jvm.h"

/* Profilers call each function by a second name. */
#define ALIAS(name) extern __typeof__(name) p##name __attribute__((alias(#name)));

#define CALL(name, at_exit, types, parameters, ...)              \
  ncclResult_t name parameters {                                 \
    static struct method method = {#name, "(" types ")I", NULL}; \
    if (jvm_exiting) return at_exit;                             \
    return jvm_call(&method, ##__VA_ARGS__);                     \
  }                                                              \
  ALIAS(name)
#include "calls.h"

ncclResult_t ncclGetVersion(int *version) {
  if (!version) return ncclInvalidArgument;
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}
ALIAS(ncclGetVersion)

const char *ncclGetErrorString(ncclResult_t result) {
  static const char *const texts[] = {
      "no error",
      "unhandled cuda error (ncclGetLastError has the details)",
      "unhandled system error (ncclGetLastError has the details)",
      "internal error (please report it to Muster, which stands in for NCCL)",
      "invalid argument (ncclGetLastError has the details)",
      "invalid usage (ncclGetLastError has the details)",
      "remote process exited or there was a network error",
      "NCCL operation in progress"};
  return (unsigned)result <= ncclInProgress ? texts[result] : "unknown result code";
}
ALIAS(ncclGetErrorString)

const char *ncclGetLastError(ncclComm_t comm) { return jvm_last_error(comm); }
ALIAS(ncclGetLastError)

/* NCCL has deprecated these, and keeps them out of its API. Muster's log needs no reset. */
void ncclResetDebugInit(void) {}
ALIAS(ncclResetDebugInit)
void ncclResetDebugInitInternal(void) {}

/* The device-side API. Libraries that merely mention it must still load. Arguments go unread. */
static ncclResult_t no_device_api(const char *name) {
  static struct method method = {"deviceApi", "(J)I", NULL};
  return jvm_exiting ? ncclInvalidUsage : jvm_call(&method, name);
}

typedef struct { int ranks, rank, stride; } ncclTeam_t;

#define DEVICE_API(type, name, result)            \
  type name(void) {                               \
    ncclResult_t code = no_device_api(#name);     \
    (void)code;                                   \
    return result;                                \
  }                                               \
  ALIAS(name)
DEVICE_API(ncclResult_t, ncclDevCommCreate, code)
DEVICE_API(ncclResult_t, ncclDevCommDestroy, code)
DEVICE_API(ncclResult_t, ncclGinBarrierCreateRequirement, code)
DEVICE_API(ncclResult_t, ncclLLA2ACreateRequirement, code)
DEVICE_API(ncclResult_t, ncclLsaBarrierCreateRequirement, code)
DEVICE_API(int, ncclLLA2ACalcSlots, 0)
DEVICE_API(int, ncclTeamRankToLsa, -1)
DEVICE_API(int, ncclTeamRankToWorld, -1)
DEVICE_API(ncclTeam_t, ncclTeamLsa, (ncclTeam_t){0})
DEVICE_API(ncclTeam_t, ncclTeamRail, (ncclTeam_t){0})
DEVICE_API(ncclTeam_t, ncclTeamWorld, (ncclTeam_t){0})

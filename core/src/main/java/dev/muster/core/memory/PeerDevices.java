package dev.muster.core.memory;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.device.GpuProcessor;
import dev.muster.core.device.Gpus;
import dev.muster.core.plan.RankFacts;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Remedies;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.CudaError;
import dev.muster.platform.PlatformException;

/** A rank's GPU, and its way to those of its peers. */
public record PeerDevices(GpuProcessor gpu, Gpus gpus, RankFacts self, WaitStrategy waits) {
  /** Whether this process sees a peer's GPU. If not, only an attempt can tell if it is in reach. */
  public boolean sees(RankFacts peer) {
    return gpus.ordinalOf(peer.gpu().orElseThrow().uuid()).isPresent();
  }

  /** The ordinal of another GPU whose memory the driver says that this one can reach. */
  int peerOrdinal(RankFacts peer) {
    int ordinal =
        gpus.ordinalOf(peer.gpu().orElseThrow().uuid())
            .orElseThrow(
                () ->
                    new Unreachable(
                        "rank "
                            + self.rank()
                            + " cannot see the GPU of rank "
                            + peer.rank()
                            + " (CUDA_VISIBLE_DEVICES, or a container)"));
    if (!gpu.platform().driver().canAccessPeer(gpu.identity().ordinal(), ordinal)) {
      throw new Unreachable("the driver reports no peer access between the GPUs");
    }
    return ordinal;
  }

  static MusterException outOfMemory(GpuProcessor gpu, PlatformException e, long bytes) {
    String remedy =
        e.is(CudaError.OUT_OF_MEMORY) || !e.call().equals("cuMemCreate")
            ? Remedies.of(e)
            : "Set NCCL_CUMEM_ENABLE=0 to allocate without cuMem.";
    return Failures.explained(
        e,
        Result.CUDA_MALLOC_FAILED,
        bytes + " bytes are needed on device " + gpu.identity().ordinal() + free(gpu),
        remedy);
  }

  private static String free(GpuProcessor gpu) {
    try {
      return " and " + gpu.call(gpu.platform().deviceMemory()::freeBytes) + " are free";
    } catch (PlatformException unknown) {
      return "";
    }
  }
}

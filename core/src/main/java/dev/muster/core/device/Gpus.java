package dev.muster.core.device;

import dev.muster.MusterException;
import dev.muster.Result;
import dev.muster.core.settings.Log;
import dev.muster.core.support.Failures;
import dev.muster.core.support.Guard;
import dev.muster.core.support.Owner;
import dev.muster.core.support.Remedies;
import dev.muster.core.support.Shared;
import dev.muster.core.support.SlowLock;
import dev.muster.core.support.WaitStrategy;
import dev.muster.platform.BusIds;
import dev.muster.platform.CudaError;
import dev.muster.platform.DeviceAttribute;
import dev.muster.platform.Driver;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Tasks;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The GPUs that a backend has opened. They stay open, since each takes far longer than a bring-up.
 */
public final class Gpus {
  private static final int PROHIBITED = 2;
  private static final int EXCLUSIVE = 3;

  /** All that is kept for one device. Its owner is used only under its lock. */
  private static final class Slot {
    final Owner owner = new Owner();
    final SlowLock lock;
    final BitSet peers = new BitSet();
    @Nullable GpuProcessor gpu;
    boolean hasAllContexts;

    Slot(Tasks tasks) {
      lock = new SlowLock(tasks);
    }
  }

  private final Platform platform;
  private final Guard guard;
  private final Map<Integer, Slot> slots = new TreeMap<>();
  private final Map<Integer, UUID> uuids = new ConcurrentHashMap<>();
  private final Map<UUID, Long> peerContexts = new ConcurrentHashMap<>();
  private final Shared shared;
  private volatile int devices;

  public Gpus(Platform platform) {
    this.platform = platform;
    this.guard = new Guard(platform.tasks());
    this.shared = new Shared(platform.tasks());
    shared.resources().push(this::release);
  }

  /** Keeps the GPUs open until {@code holder} unwinds. */
  public void holdFor(Owner holder) {
    shared.holdFor(holder);
  }

  /** The device of the calling thread's context, or 0 if it has none. */
  public static int currentOrdinal(Driver driver) {
    return driver.currentContext() == 0 ? 0 : driver.currentDevice();
  }

  /** Opens a device of the started driver, and no other. */
  public GpuProcessor open(int ordinal, Log log, WaitStrategy wait) {
    Slot slot = slot(ordinal);
    return slot.lock.take(
        wait,
        () -> {
          if (slot.gpu == null) {
            slot.gpu = open(ordinal, log, slot.owner.part());
          }
          return slot.gpu;
        });
  }

  /** The ordinal that this process has for a GPU, if it sees it. */
  public OptionalInt ordinalOf(UUID uuid) {
    if (devices == 0) {
      devices = platform.driver().deviceCount();
    }
    return IntStream.range(0, devices)
        .filter(
            ordinal -> {
              try {
                return uuidOf(ordinal).equals(uuid);
              } catch (PlatformException brokenDevice) {
                return false;
              }
            })
        .findFirst();
  }

  /** Lets a GPU reach another's memory until the backend closes. */
  public void enablePeerAccess(GpuProcessor gpu, int peer, WaitStrategy wait) {
    Slot slot = slot(gpu.identity().ordinal());
    var _ =
        slot.lock.take(
            wait,
            () -> {
              if (!slot.peers.get(peer)) {
                undoneOnFailure(
                    slot.owner.part(),
                    owner -> {
                      long context = retain(peer, owner);
                      PeerAccessCounts.enable(gpu, context, wait, owner);
                      peerContexts.put(uuidOf(peer), context);
                    });
                slot.peers.set(peer);
              }
              return true;
            });
  }

  /** Whether the driver confirms that a peer's kernels reach some memory of this GPU's. */
  public boolean reaches(GpuProcessor gpu, UUID peer, long address) {
    Long context = peerContexts.get(peer);
    return context != null && gpu.isReachedFrom(context, address);
  }

  /** Creates a context on every device that allows one, until the backend closes. */
  public void createAllContexts(GpuProcessor gpu, Log log, WaitStrategy wait) {
    Slot slot = slot(gpu.identity().ordinal());
    var _ =
        slot.lock.take(
            wait,
            () -> {
              for (int ordinal = 0;
                  !slot.hasAllContexts && ordinal < platform.driver().deviceCount();
                  ordinal++) {
                try {
                  var _ = retain(ordinal, slot.owner);
                } catch (PlatformException e) {
                  log.info("no context on device " + ordinal + ": " + e.getMessage());
                }
              }
              slot.hasAllContexts = true;
              return true;
            });
  }

  private UUID uuidOf(int ordinal) {
    UUID known = uuids.get(ordinal);
    if (known == null) {
      known = platform.driver().uuid(ordinal);
      uuids.put(ordinal, known);
    }
    return known;
  }

  private Slot slot(int ordinal) {
    return guard.get(() -> slots.computeIfAbsent(ordinal, _ -> new Slot(platform.tasks())));
  }

  private GpuProcessor open(int ordinal, Log log, Owner.Part part) {
    try {
      Driver driver = platform.driver();
      int count = driver.deviceCount();
      if (ordinal < 0 || ordinal >= count) {
        throw new MusterException(
            Result.INVALID_DEVICE_INDEX,
            "opening the device",
            "there is no device " + ordinal + ": this process sees " + count,
            "Give an ordinal below " + count + ", or check CUDA_VISIBLE_DEVICES.");
      }
      long context = select(ordinal, part.owner());
      String busId = BusIds.canonical(driver.busId(ordinal));
      GpuProcessor.Identity identity =
          new GpuProcessor.Identity(
              ordinal,
              driver.uuid(ordinal),
              busId,
              driver.attribute(DeviceAttribute.MULTIPROCESSOR_COUNT, ordinal),
              driver.has("cuStreamBatchMemOp")
                  && attributeOrZero(DeviceAttribute.CAN_USE_64_BIT_STREAM_MEM_OPS, ordinal) != 0,
              GpuLocation.of(platform.nvml(), busId, log, part.owner()));
      GpuProcessor gpu = new GpuProcessor(platform, identity, context);
      gpu.loadKernel(part.owner());
      return gpu;
    } catch (RuntimeException e) {
      part.close();
      throw e;
    }
  }

  private long select(int ordinal, Owner owner) {
    try {
      return retain(ordinal, owner);
    } catch (PlatformException e) {
      if (e.is(CudaError.OUT_OF_MEMORY)) {
        throw Failures.explained(
            e,
            Result.CUDA_MALLOC_FAILED,
            "device " + ordinal + " has no room for a context",
            Remedies.of(e));
      }
      int mode = attributeOrZero(DeviceAttribute.COMPUTE_MODE, ordinal);
      throw mode == EXCLUSIVE || mode == PROHIBITED
          ? Failures.explained(
              e,
              Result.INVALID_DEVICE_INDEX,
              "device "
                  + ordinal
                  + " is in compute mode "
                  + (mode == EXCLUSIVE ? "EXCLUSIVE_PROCESS" : "PROHIBITED"),
              "Give each process a free GPU of its own, or have the mode set to DEFAULT.")
          : Failures.explained(
              e,
              Result.INVALID_DEVICE_INDEX,
              "device " + ordinal + " cannot be used",
              Remedies.of(e));
    }
  }

  private long retain(int ordinal, Owner owner) {
    Driver driver = platform.driver();
    int device = driver.device(ordinal);
    long context = driver.retainPrimaryContext(device);
    owner.push(() -> driver.releasePrimaryContext(device));
    return context;
  }

  private int attributeOrZero(int attribute, int ordinal) {
    try {
      return platform.driver().attribute(attribute, ordinal);
    } catch (PlatformException unknownToThisDriver) {
      return 0;
    }
  }

  private static void undoneOnFailure(Owner.Part part, Consumer<Owner> acquire) {
    try {
      acquire.accept(part.owner());
    } catch (RuntimeException e) {
      part.close();
      throw e;
    }
  }

  private void release() {
    List<RuntimeException> refusals = new ArrayList<>();
    for (Slot slot : slots.values()) {
      slot.owner.unwind();
      refusals.addAll(slot.owner.takeRefusals());
    }
    Failures.report(refusals, OptionalInt.empty());
  }
}

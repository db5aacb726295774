package dev.muster.conformance.differential.play;

import dev.muster.platform.Sockets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** What one process has acquired in one sequence, going by the answers of its own platform. */
final class Holdings {
  enum FileKind {
    FILE,
    DIRECTORY,
    SOCKET,
    TCP,
    BELL,
    CUMEM,
    NOTHING
  }

  /** A descriptor. One that stands for cuMem memory has that memory's content and size. */
  record Descriptor(int number, FileKind kind, String content, long bytes) {}

  /** A mapping, whose first bytes may be touched if it is {@code backed}. */
  record Mapping(long address, long bytes, boolean backed) {}

  enum PlaceKind {
    ALLOCATED,
    OPENED,
    PAGEABLE,
    PINNED,
    RESERVED,
    MAPPED,
    POOLED,
    HOST_ALLOCATED,
    NOWHERE
  }

  /**
   * A range of addresses to give the driver.
   *
   * @param content names the memory behind it, in both processes
   * @param device the one whose context owns it, or -1
   */
  record Place(PlaceKind kind, long address, long bytes, String content, int device) {
    static final Place NOWHERE = new Place(PlaceKind.NOWHERE, 0, 8, "", -1);

    boolean isWithin(long start, long length) {
      return address >= start && address + bytes <= start + length;
    }
  }

  record CuMemHandle(long handle, String content, long bytes) {}

  record Stream(long handle, boolean blocking, int device) {}

  record Module(long handle, int device) {}

  record Event(long handle, int device) {}

  final List<Descriptor> descriptors = new ArrayList<>();
  final List<Mapping> mappings = new ArrayList<>();
  final Set<Long> robustMutexes = new TreeSet<>();
  final List<Place> places = new ArrayList<>();
  final List<CuMemHandle> handles = new ArrayList<>();
  final List<Stream> streams = new ArrayList<>();
  final List<Module> modules = new ArrayList<>();
  final List<Event> events = new ArrayList<>();
  final List<Long> pools = new ArrayList<>();

  /** The releases that a capture refused, to be made again at the end. */
  final List<Runnable> refused = new ArrayList<>();

  final List<Long> nvmlDevices = new ArrayList<>();

  /** For each cuMem mapping's address, the devices that may reach it. */
  final Map<Long, Set<Integer>> access = new HashMap<>();

  /** Each device's primary context, alive or not. */
  final Map<Integer, Long> contexts = new TreeMap<>();

  /** A device for each reference to its context. */
  final List<Integer> references = new ArrayList<>();

  int currentDevice = -1;
  int nvmlSessions;
  boolean driverStarted;

  /** Whether the process keeps its contexts from one sequence to the next. */
  boolean keepsContexts;

  int wire = Sockets.NONE;
  long sharedPage;
  private int contents;

  String newContent(int process) {
    return process + "." + contents++;
  }

  int add(int descriptor, FileKind kind) {
    descriptors.add(new Descriptor(descriptor, kind, "", 0));
    return descriptor;
  }
}

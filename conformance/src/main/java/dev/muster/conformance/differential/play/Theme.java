package dev.muster.conformance.differential.play;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a sequence is about. A few kinds of move on a few objects meet far more often than all kinds
 * would. The weights keep rare what is slow on real hardware: contexts, NVML and new processes.
 */
public enum Theme {
  FILES(250),
  SOCKETS(350),
  TCP(50),
  SHARED_MEMORY(150),
  PROCESS(50),
  ALL_OF_LINUX(130),
  KILLED(16),
  ABORTED(4),

  DEVICES(900),
  DEVICE_MEMORY(2800),
  IPC(1500),
  CUMEM(2000),
  STREAMS(1500),
  ALL_OF_THE_DRIVER(1040),
  NVML(200),
  CONTEXTS(25),
  COLD_START(15),
  KILLED_WITH_A_GPU(20),
  COPIES(1500, 3),
  EVENTS(600, 3),
  CAPTURES(2400, 3),
  FAILED_CONTEXT(30, 3),

  VERBS(1),
  DMA_BUF(1);

  /** The themes that need only Linux. */
  public static final List<Theme> LINUX = List.copyOf(EnumSet.range(FILES, ABORTED));

  /** The themes that need a GPU. */
  public static final List<Theme> GPU = List.copyOf(EnumSet.range(DEVICES, FAILED_CONTEXT));

  private static final Map<String, Action> BY_NAME =
      Stream.concat(Stream.of(values()).flatMap(t -> t.actions().stream()), SetUpMoves.ALL.stream())
          .distinct()
          .collect(Collectors.toMap(Action::name, action -> action));

  private final int weight;
  private final int since;

  Theme(int weight) {
    this(weight, 1);
  }

  Theme(int weight, int since) {
    this.weight = weight;
    this.since = since;
  }

  /** The first {@link Sequence#EDITION} that draws it. */
  int since() {
    return since;
  }

  static Action action(String name) {
    return Objects.requireNonNull(BY_NAME.get(name), name);
  }

  int weight() {
    return weight;
  }

  List<Action> actions() {
    return switch (this) {
      case FILES -> join(FileMoves.ALL, DescriptorMoves.ALL);
      case SOCKETS -> join(SocketMoves.ALL, DescriptorMoves.ALL);
      case SHARED_MEMORY -> join(MemoryMoves.ALL, DescriptorMoves.ALL);
      case TCP -> join(TcpMoves.ALL, PluginMoves.ALL);
      case PROCESS -> join(ProcessMoves.ALL, SharingMoves.ALL);
      case ALL_OF_LINUX, KILLED, ABORTED ->
          join(FileMoves.ALL, SocketMoves.ALL, MemoryMoves.ALL, DescriptorMoves.ALL);
      case DEVICES -> join(DeviceMoves.QUERIES, DeviceMoves.CONTEXTS);
      case DEVICE_MEMORY -> join(DeviceMemoryMoves.OWNING, DeviceMemoryMoves.USING);
      case IPC -> join(IpcMoves.ALL, DeviceMemoryMoves.USING, CopyMoves.QUERIES);
      case CUMEM ->
          join(CuMemMoves.ALL, DeviceMemoryMoves.USING, CopyMoves.QUERIES, CopyMoves.COPIES);
      case STREAMS -> join(StreamMoves.ALL, StepMoves.ALL, GraphMoves.ALL, ImageMoves.ALL);
      case ALL_OF_THE_DRIVER -> join(IPC.actions(), COLD_START.actions(), StepMoves.ALL);
      case NVML -> NvmlMoves.ALL;
      case VERBS -> VerbsMoves.ALL;
      case DMA_BUF -> VerbsMoves.WITH_A_GPU;
      case CONTEXTS -> join(COLD_START.actions(), DeviceMoves.CONTEXTS, DeviceMoves.CONTEXTS);
      case COLD_START ->
          join(
              DEVICES.actions(),
              DEVICE_MEMORY.actions(),
              CuMemMoves.ALL,
              StreamMoves.ALL,
              EventMoves.ALL,
              CopyMoves.QUERIES,
              CopyMoves.PINNING);
      case KILLED_WITH_A_GPU -> join(IPC.actions(), IpcMoves.ALL, CuMemMoves.ALL);
      case COPIES ->
          join(
              DEVICE_MEMORY.actions(),
              CopyMoves.QUERIES,
              CopyMoves.COPIES,
              CopyMoves.PINNING,
              PoolMoves.ALL);
      case EVENTS -> join(EventMoves.ALL, EventMoves.HELD, StreamMoves.ALL);
      case CAPTURES -> CaptureMoves.ALL;
      case FAILED_CONTEXT ->
          join(COPIES.actions(), EventMoves.ALL, StreamMoves.ALL, ImageMoves.FAILING);
    };
  }

  /** How many processes take part. */
  public int processes() {
    return switch (this) {
      case TCP,
          PROCESS,
          DEVICES,
          DEVICE_MEMORY,
          STREAMS,
          NVML,
          CONTEXTS,
          COLD_START,
          COPIES,
          EVENTS,
          CAPTURES,
          FAILED_CONTEXT,
          VERBS,
          DMA_BUF ->
          1;
      default -> 2;
    };
  }

  /** Whether process 0 must be one that has never started the driver. */
  public boolean needsNewProcess() {
    return this == COLD_START;
  }

  /** Whether process 0 is of no use afterwards. */
  public boolean endsProcess() {
    return this == FAILED_CONTEXT;
  }

  /** Whether a context may go while it still owns things. */
  public boolean destroysContexts() {
    return this == CONTEXTS || this == COLD_START || this == FAILED_CONTEXT;
  }

  /** What both processes do first, so that later moves find something of the other's. */
  List<String> primers() {
    return switch (this) {
      case IPC -> List.of("export ipc");
      case CUMEM -> List.of("export");
      case KILLED_WITH_A_GPU -> List.of("export ipc", "export", "open ipc", "import", "map");
      default -> List.of();
    };
  }

  Optional<String> death() {
    return switch (this) {
      case KILLED, KILLED_WITH_A_GPU -> Optional.of(Turn.KILL);
      case ABORTED -> Optional.of(Turn.ABORT);
      default -> Optional.empty();
    };
  }

  List<Turn> opening() {
    List<Turn> moves = new ArrayList<>();
    if (processes() == 2) {
      moves.addAll(List.of(new Turn(0, "offer wire", 0), new Turn(1, "join wire", 0)));
      moves.add(new Turn(0, "accept wire", 0));
    }
    if (this == CONTEXTS || this == FAILED_CONTEXT) {
      moves.addAll(forEachProcess("own the context"));
    } else if ((GPU.contains(this) || this == DMA_BUF) && this != NVML && this != COLD_START) {
      moves.addAll(forEachProcess("use the kept context"));
    }
    return moves;
  }

  List<Turn> ending() {
    return Stream.of(
            forEachProcess("close imports"), forEachProcess(SetUpMoves.RELEASE_ALL).reversed())
        .flatMap(List::stream)
        .toList();
  }

  private List<Turn> forEachProcess(String action) {
    return IntStream.range(0, processes()).mapToObj(p -> new Turn(p, action, 0)).toList();
  }

  @SafeVarargs
  private static List<Action> join(List<Action>... groups) {
    List<Action> all = new ArrayList<>();
    for (List<Action> group : groups) {
      all.addAll(group);
    }
    return all;
  }
}

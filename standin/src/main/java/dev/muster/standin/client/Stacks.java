package dev.muster.standin.client;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Turns one process's return addresses into places in its files. */
public final class Stacks {
  /** An executable that is loaded below this is not position-independent. */
  private static final long FIXED_BELOW = 1L << 32;

  private static final int MAPS_FIELDS = 6;

  /** Code from the entry's key to {@code end}. Generated code has no file. */
  private record Code(long end, String file, long base) {}

  private final int pid;
  private final String ownFolder;
  private final TreeMap<Long, Code> code = new TreeMap<>();

  /** Frames in {@code ownFolder}, which has the stand-in libraries, are left out. */
  Stacks(int pid, Path ownFolder) {
    this.pid = pid;
    this.ownFolder = ownFolder + "/";
  }

  public synchronized NativeStack resolve(long[] addresses) {
    List<NativeStack.Frame> frames = new ArrayList<>();
    boolean fresh = false;
    for (long address : addresses) {
      if (!fresh && find(address) == null) {
        readMaps();
        fresh = true;
      }
      Code found = find(address);
      if (found != null && found.file.startsWith("/") && !found.file.startsWith(ownFolder)) {
        frames.add(new NativeStack.Frame(found.file, address - found.base));
      }
    }
    return new NativeStack(frames);
  }

  /** As {@link #resolve}, for a signal handler's stack, which begins with its return to libc. */
  public NativeStack resolveInterrupted(long[] addresses) {
    List<NativeStack.Frame> frames = new ArrayList<>(resolve(addresses).frames());
    if (!frames.isEmpty() && frames.getFirst().fileName().startsWith("libc")) {
      frames.removeFirst();
    }
    if (!frames.isEmpty()) {
      // This one is no return address, but is read as one.
      frames.set(
          0, new NativeStack.Frame(frames.getFirst().file(), frames.getFirst().offset() + 1));
    }
    return new NativeStack(frames);
  }

  private @Nullable Code find(long address) {
    var below = code.floorEntry(address);
    return below == null || address >= below.getValue().end ? null : below.getValue();
  }

  private void readMaps() {
    byte[] maps;
    try {
      maps = Files.readAllBytes(Path.of("/proc/" + pid + "/maps"));
    } catch (IOException _) {
      return; // The process has just been killed.
    }
    code.clear();
    Map<String, Long> bases = new HashMap<>();
    for (String line : new String(maps, StandardCharsets.UTF_8).lines().toList()) {
      String[] fields = line.split(" ", MAPS_FIELDS);
      int dash = fields[0].indexOf('-');
      long start = Long.parseUnsignedLong(fields[0], 0, dash, 16);
      String file = fields.length < MAPS_FIELDS ? "" : fields[MAPS_FIELDS - 1].strip();
      if (Long.parseUnsignedLong(fields[2], 16) == 0) {
        bases.put(file, start < FIXED_BELOW ? 0 : start);
      }
      if (fields[1].contains("x")) {
        long end = Long.parseUnsignedLong(fields[0].substring(dash + 1), 16);
        code.put(start, new Code(end, file, bases.getOrDefault(file, start)));
      }
    }
  }
}

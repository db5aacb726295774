package dev.muster.standin.client;

import dev.muster.standin.client.NativeStack.Frame;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Gives frames their functions and lines, with binutils' addr2line. */
public final class Symbols {
  private static final int FRAMES_PER_CALL = 1000;

  /** Each frame's lines: more than one where functions were inlined. */
  private final Map<Frame, List<String>> known = new HashMap<>();

  /** Looks many stacks up at once, which is much quicker than one by one. */
  public synchronized void learn(Collection<NativeStack> stacks) {
    stacks.stream()
        .flatMap(stack -> stack.frames().stream())
        .distinct()
        .filter(frame -> !known.containsKey(frame))
        .collect(Collectors.groupingBy(Frame::file))
        .forEach(
            (file, frames) -> {
              for (int at = 0; at < frames.size(); at += FRAMES_PER_CALL) {
                lookUp(file, frames.subList(at, Math.min(frames.size(), at + FRAMES_PER_CALL)));
              }
            });
  }

  /** A line for each frame, such as {@code start (server.c:41)}, down to {@code main}. */
  public synchronized List<String> describe(NativeStack stack) {
    learn(List.of(stack));
    List<String> lines = new ArrayList<>();
    for (Frame frame : stack.frames()) {
      lines.addAll(known.getOrDefault(frame, List.of(frame.toString())));
      if (lines.getLast().startsWith("main (")) {
        break;
      }
    }
    return lines;
  }

  private void lookUp(String file, List<Frame> frames) {
    List<String> command = new ArrayList<>(List.of("addr2line", "-afiCs", "-e", file));
    frames.forEach(frame -> command.add(Long.toHexString(frame.offset() - 1)));
    List<String> output;
    try {
      Process process =
          new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.DISCARD).start();
      try (var reader = process.inputReader()) {
        output = reader.lines().toList();
      }
    } catch (IOException _) {
      output = List.of(); // Without binutils, a frame is its file and offset.
    }
    int index = -1;
    for (Iterator<String> lines = output.iterator(); lines.hasNext(); ) {
      String line = lines.next();
      if (line.startsWith("0x")) {
        index++;
      } else if (lines.hasNext()) {
        Frame frame = frames.get(index);
        known.computeIfAbsent(frame, _ -> new ArrayList<>()).add(text(frame, line, lines.next()));
      }
    }
    frames.forEach(frame -> known.putIfAbsent(frame, List.of(frame.toString())));
  }

  private static String text(Frame frame, String function, String place) {
    String line = place.replaceFirst(" \\(discriminator.*", "");
    return function.equals("??")
        ? frame.toString()
        : function + " (" + (line.matches(".*:[1-9]\\d*") ? line : frame) + ")";
  }
}

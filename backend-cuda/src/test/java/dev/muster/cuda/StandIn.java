package dev.muster.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.cuda.ffi.Frame;
import dev.muster.cuda.ffi.Library;
import dev.muster.cuda.ffi.Loader;
import dev.muster.platform.Platform;
import dev.muster.platform.internal.Cu;
import dev.muster.platform.internal.NativeFunction;
import dev.muster.platform.internal.Prototype;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;

/** The library that {@code standin.c} builds, and a platform that takes it for NVIDIA's two. */
record StandIn(Path file, Platform platform) {
  static StandIn build(Path file, String define) throws Exception {
    String source;
    try (InputStream in = StandIn.class.getResourceAsStream("standin.c")) {
      source = new String(in.readAllBytes(), StandardCharsets.UTF_8);
    }
    CToolchain.Outcome outcome =
        CToolchain.compile(
            "gcc",
            source + generated(source),
            "-shared",
            "-fPIC",
            "-D" + define,
            CToolchain.include("cuda.h"),
            CToolchain.include("nvml.h"),
            "-o" + file);
    assertThat(outcome.status()).as(outcome.output()).isZero();
    Library.Origin origin = new Library.File(file.toString());
    return new StandIn(file, new RealPlatform(origin, origin));
  }

  /** A function's parameter list in C. */
  static String parameters(NativeFunction function) {
    String list =
        function.prototype().parameters().stream()
            .map(each -> each.type() + " " + each.name())
            .collect(Collectors.joining(", "));
    return list.isEmpty() ? "void" : list;
  }

  /**
   * The driver's functions that the source lacks, made from the table. Each writes down its values
   * and the first word of what it reads, and gives 1 through each pointer to a single result.
   */
  private static String generated(String source) {
    StringBuilder text = new StringBuilder();
    for (Cu function : Cu.values()) {
      if (!source.contains(" " + function.name() + "(")) {
        List<String> seen = new ArrayList<>();
        StringBuilder results = new StringBuilder();
        for (Prototype.Parameter each : function.prototype().parameters()) {
          switch (each.direction()) {
            case VALUE -> seen.add(", L(" + each.name() + ")");
            case IN, INOUT -> seen.add(", L(*(int *)" + each.name() + ")");
            case OUT ->
                results.append(
                    each.length().equals("1")
                        ? "if (%1$s) *(char *)%1$s = 1;".formatted(each.name())
                        : "");
          }
        }
        text.append(
            "CUresult %s(%s) { SEEN(\"%s\"%s); %s return 0; }\n"
                .formatted(
                    function.prototype().exports().getFirst(),
                    parameters(function),
                    String.join(", ", Collections.nCopies(seen.size(), "%lx")),
                    String.join("", seen),
                    results));
      }
    }
    return text.toString();
  }

  /** The calls since the last look, with their arguments, one to a line. */
  String journal() {
    try (Frame frame = Frame.open()) {
      return Loader.copyString(frame, frame.call(function("standin_take_journal"))).strip();
    }
  }

  /** Makes the functions whose names start with this return a code. */
  void fail(String prefix, int code) {
    try (Frame frame = Frame.open()) {
      frame.with(frame.string(prefix)).with(code).call(function("standin_fail"));
    }
  }

  private MemorySegment function(String name) {
    return Loader.find(Loader.open(file.toString()), name);
  }
}

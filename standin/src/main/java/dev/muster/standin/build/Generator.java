package dev.muster.standin.build;

import dev.muster.platform.IpcHandle;
import dev.muster.platform.Kernels;
import dev.muster.standin.calls.Entry;
import dev.muster.standin.calls.StandInLibrary;
import dev.muster.standin.wire.Notice;
import dev.muster.standin.wire.ProgramChannel;
import dev.muster.standin.wire.ProgramListener;
import dev.muster.standin.wire.ProgramMessage;
import dev.muster.standin.wire.ProgramOrder;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;

/** Writes the C that follows from the table of calls and from the wire's Java side. */
public final class Generator {
  private Generator() {}

  /** A function for each export, which hands its arguments on as words. */
  public static String library(StandInLibrary library) {
    var c = new StringBuilder("#include \"standin.h\"\n");
    List<Entry> entries = Entry.allOf(library);
    for (int index = 0; index < entries.size(); index++) {
      Entry entry = entries.get(index);
      Method handler = entry.handler();
      Class<?>[] types = handler == null ? new Class<?>[0] : handler.getParameterTypes();
      var parameters = new StringJoiner(", ").setEmptyValue("void");
      var words = new StringJoiner(", ", "(long[]){", "}").setEmptyValue("\"\"");
      for (int i = 0; i < types.length; i++) {
        String type =
            types[i] == Kernels.Dim3.class
                ? "dim3"
                : types[i] == IpcHandle.class ? "ipc_handle" : "long";
        parameters.add(type + " a" + i);
        words.add((type.equals("long") ? "a" : "(long) &a") + i);
      }
      boolean givesText = handler != null && handler.getReturnType() == long.class;
      c.append(
          "long %s(%s) { return muster_call(%d, %s, %d, %s); }\n"
              .formatted(
                  entry.name(),
                  parameters,
                  Entry.number(library, index),
                  words,
                  types.length,
                  givesText ? "(long) \"no simulated machine\"" : library.unreachable()));
    }
    return c.toString();
  }

  /** The header wire-numbers.h. */
  static String wireNumbers() {
    Map<String, Object> numbers = new LinkedHashMap<>();
    numbers.put("SERVER_VARIABLE", '"' + ProgramListener.VARIABLE + '"');
    numbers.put("MESSAGE_WORDS", ProgramMessage.WORDS);
    numbers.put("MESSAGE_FRAMES", ProgramMessage.FRAMES);
    numbers.put("ORDER_WORDS", ProgramChannel.ORDER_WORDS);
    Stream.of(Notice.values()).forEach(notice -> numbers.put("NOTICE_" + notice, notice.number()));
    Stream.of(ProgramOrder.values())
        .forEach(order -> numbers.put("ORDER_" + order, order.number()));
    var header = new StringBuilder();
    numbers.forEach((name, value) -> header.append("#define " + name + " (" + value + ")\n"));
    return header.toString();
  }
}

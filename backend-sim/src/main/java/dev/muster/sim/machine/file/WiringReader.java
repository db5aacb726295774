package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.PeerAccess;
import dev.muster.sim.machine.Wiring;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Reads the links, peer access and network cards of a machine file. */
final class WiringReader {
  private WiringReader() {}

  /** One word for all pairs, or a row of words for each GPU. */
  static Machine links(Machine machine, Value value) {
    List<Gpu> gpus = machine.gpus();
    Matrix<Connection> links;
    if (value.isScalar()) {
      links =
          Matrix.of(
              gpus.size(),
              (a, b) ->
                  a.equals(b)
                      ? Connection.SELF
                      : connection(value.text(), gpus.get(a), gpus.get(b), value));
    } else {
      List<Value> rows = value.items();
      if (rows.size() != gpus.size()) {
        throw value.error(
            "there are " + rows.size() + " rows for " + gpus.size() + " GPUs. Give one for each.");
      }
      List<List<String>> words = rows.stream().map(row -> words(row, gpus.size())).toList();
      links =
          Matrix.of(
              gpus.size(),
              (a, b) -> connection(words.get(a).get(b), gpus.get(a), gpus.get(b), rows.get(a)));
    }
    return machine.withWiring(
        old -> new Wiring(links, old.nvSwitch(), old.peerAccess(), old.nics()));
  }

  /** A word such as {@code PIX}, {@code NV12}, or {@code NV12/PXB} with the path over PCIe. */
  private static Connection connection(String word, Gpu a, Gpu b, Value value) {
    int slash = word.indexOf('/');
    Optional<Connection> connection =
        slash < 0
            ? LinkWords.connection(word, LinkWords.likelyPath(a, b))
            : LinkWords.path(word.substring(slash + 1))
                .flatMap(path -> LinkWords.connection(word.substring(0, slash), path))
                .filter(link -> link.nvLinks() > 0);
    return connection.orElseThrow(
        () -> value.error(Source.quote(word) + " is not " + LinkWords.KNOWN + "."));
  }

  private static List<String> words(Value row, int gpus) {
    List<String> words =
        row.text().isBlank() ? List.of() : List.of(row.text().strip().split("\\s+"));
    if (words.size() != gpus) {
      throw row.error(
          "there are " + words.size() + " words for " + gpus + " GPUs. Give one for each.");
    }
    return words;
  }

  /**
   * One word for all pairs, or words for groups such as {@code 0-3} and for {@code 0>1} one way.
   */
  static Machine peerAccess(Machine machine, Value value) {
    if (value.isScalar()) {
      return machine.withWiring(wiring -> wiring.withPeerAccess(value.word(PeerAccess.class)));
    }
    int gpus = machine.gpus().size();
    List<List<PeerAccess>> rows = new ArrayList<>();
    machine.wiring().peerAccess().rows().forEach(row -> rows.add(new ArrayList<>(row)));
    List<String> keys = new ArrayList<>(value.members().keySet());
    keys.sort(Comparator.comparingInt(key -> key.equals("all") ? 0 : key.contains(">") ? 2 : 1));
    for (String key : keys) {
      Value word = value.require(key);
      PeerAccess access = word.word(PeerAccess.class);
      int arrow = key.indexOf('>');
      List<Integer> from =
          GpuReader.places(arrow < 0 ? key : key.substring(0, arrow).strip(), gpus, word);
      List<Integer> to = GpuReader.places(key.substring(arrow + 1).strip(), gpus, word);
      if (!key.equals("all") && from.size() == 1 && from.equals(to)) {
        throw word.error(
            "this key names no pair. Write \"0,1\" for both ways, or \"0>1\" for one.");
      }
      for (int a : from) {
        to.stream().filter(b -> b != a).forEach(b -> rows.get(a).set(b, access));
      }
    }
    return machine.withWiring(wiring -> wiring.withPeerAccess(new Matrix<>(rows)));
  }

  static Machine nics(Machine machine, Value value) {
    int gpus = machine.gpus().size();
    List<Nic> nics = new ArrayList<>();
    for (Value nic : value.items()) {
      nic.only(List.of("name", "paths"));
      List<PciePath> paths =
          nic.get("paths")
              .map(row -> paths(row, gpus))
              .orElseGet(() -> Collections.nCopies(gpus, PciePath.SYS));
      nics.add(nic.blamed(() -> new Nic(nic.require("name").text(), paths)));
    }
    return machine.withWiring(wiring -> wiring.withNics(nics));
  }

  private static List<PciePath> paths(Value row, int gpus) {
    return words(row, gpus).stream()
        .map(
            word ->
                LinkWords.path(word)
                    .orElseThrow(
                        () ->
                            row.error(Source.quote(word) + " is not PIX, PXB, PHB, NODE or SYS.")))
        .toList();
  }
}

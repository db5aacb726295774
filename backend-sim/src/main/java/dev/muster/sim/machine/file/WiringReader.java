package dev.muster.sim.machine.file;

import dev.muster.sim.machine.Connection;
import dev.muster.sim.machine.Gpu;
import dev.muster.sim.machine.Machine;
import dev.muster.sim.machine.Matrix;
import dev.muster.sim.machine.Nic;
import dev.muster.sim.machine.PciePath;
import dev.muster.sim.machine.PeerAccess;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;

/** Reads the links, peer access and network cards of a machine file. */
final class WiringReader {
  private WiringReader() {}

  /** One word for all pairs, a row of words for each GPU, or words for some pairs. */
  static Machine links(Machine machine, Value value) {
    if (!value.isScalar() && !value.isList()) {
      return changeConnections(
          machine, value, (old, word) -> connection(word.text(), old.pcie(), word));
    }
    List<Gpu> gpus = machine.gpus();
    Matrix<Connection> links;
    if (value.isScalar()) {
      links =
          Matrix.of(
              gpus.size(),
              (a, b) ->
                  a.equals(b)
                      ? Connection.SELF
                      : connection(
                          value.text(), LinkWords.likelyPath(gpus.get(a), gpus.get(b)), value));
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
              (a, b) ->
                  connection(
                      words.get(a).get(b),
                      LinkWords.likelyPath(gpus.get(a), gpus.get(b)),
                      rows.get(a)));
    }
    return machine.withWiring(old -> old.withConnections(links));
  }

  static Machine speeds(Machine machine, Value value) {
    return changeConnections(machine, value, (old, speed) -> old.withSpeed(speed.decimal()));
  }

  static Machine latencies(Machine machine, Value value) {
    return changeConnections(machine, value, (old, micros) -> old.withLatency(micros.decimal()));
  }

  private static Machine changeConnections(
      Machine machine, Value value, BiFunction<Connection, Value, Connection> change) {
    Matrix<Connection> links = changePairs(machine.wiring().connections(), value, true, change);
    return machine.withWiring(wiring -> wiring.withConnections(links));
  }

  /** A word such as {@code PIX}, {@code NV12}, or {@code NV12/PXB} with the path over PCIe. */
  private static Connection connection(String word, PciePath behindNvLink, Value value) {
    int slash = word.indexOf('/');
    Optional<Connection> connection =
        slash < 0
            ? LinkWords.connection(word, behindNvLink)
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

  static Machine peerAccess(Machine machine, Value value) {
    if (value.isScalar()) {
      return machine.withWiring(wiring -> wiring.withPeerAccess(value.word(PeerAccess.class)));
    }
    Matrix<PeerAccess> access =
        changePairs(
            machine.wiring().peerAccess(), value, false, (_, word) -> word.word(PeerAccess.class));
    return machine.withWiring(wiring -> wiring.withPeerAccess(access));
  }

  /** Reads the keys {@code all}, {@code 0-3} (among these) and {@code 0>1-3}, in that order. */
  private static <T> Matrix<T> changePairs(
      Matrix<T> before, Value value, boolean symmetric, BiFunction<T, Value, T> change) {
    int gpus = before.size();
    List<List<T>> rows = new ArrayList<>();
    before.rows().forEach(row -> rows.add(new ArrayList<>(row)));
    List<String> keys = new ArrayList<>(value.members().keySet());
    keys.sort(Comparator.comparingInt(key -> key.equals("all") ? 0 : key.contains(">") ? 2 : 1));
    for (String key : keys) {
      Value entry = value.require(key);
      int arrow = key.indexOf('>');
      List<Integer> from =
          GpuReader.places(arrow < 0 ? key : key.substring(0, arrow).strip(), gpus, entry);
      List<Integer> to = GpuReader.places(key.substring(arrow + 1).strip(), gpus, entry);
      if (!key.equals("all") && from.size() == 1 && from.equals(to)) {
        throw entry.error(
            "this key names no pair. Write \"0,1\" for two GPUs, or \"0>all\" for one to the rest.");
      }
      for (int a : from) {
        for (int b : to) {
          if (a != b) {
            T changed = entry.blamed(() -> change.apply(rows.get(a).get(b), entry));
            rows.get(a).set(b, changed);
            if (symmetric) {
              rows.get(b).set(a, changed);
            }
          }
        }
      }
    }
    return new Matrix<>(rows);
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

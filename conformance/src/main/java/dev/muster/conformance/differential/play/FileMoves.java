package dev.muster.conformance.differential.play;

import dev.muster.conformance.differential.play.Holdings.FileKind;
import dev.muster.platform.Storage;
import java.util.List;

/** Files, names and locks. */
final class FileMoves {
  static final List<Action> ALL =
      List.of(
          new Action("memfd", 2, FileMoves::createAnonymous),
          new Action("open", 10, FileMoves::open),
          new Action("unlink", 3, env -> storage(env).unlink(path(env))),
          new Action("resize", 3, FileMoves::resize),
          new Action("reserve", 3, FileMoves::reserve),
          new Action("size", 4, env -> env.say(storage(env).size(file(env, FileKind.SOCKET)))),
          new Action("lock", 6, FileMoves::lock),
          new Action("space", 1, FileMoves::space),
          new Action("list", 2, FileMoves::list),
          new Action("read text", 3, FileMoves::readText),
          new Action("read link", 1, FileMoves::readLink));

  /** No file shrinks below this once it has grown, so mappings can touch this much of it. */
  static final int SMALLEST_SIZE = 100;

  private FileMoves() {}

  static String path(MoveEnvironment env) {
    if (env.oneIn(6)) {
      String tail = env.pick(List.of("", "/a/b", "/none/a", "/" + "n".repeat(300), "/a\0b"));
      return env.oneIn(10) ? "" : env.mailbox.directory() + tail;
    }
    return env.mailbox.directory() + "/" + Mailbox.FILE_NAMES.get(env.oneOf(0, 0, 1));
  }

  static int file(MoveEnvironment env, FileKind... wrong) {
    return DescriptorMoves.choose(env, FileKind.FILE, FileMoves::createAnonymous, wrong).number();
  }

  private static Storage storage(MoveEnvironment env) {
    return env.platform.storage();
  }

  private static void createAnonymous(MoveEnvironment env) {
    String label = "d".repeat(env.oneIn(10) ? env.oneOf(0, 249, 250) : 4);
    int file = env.held.add(storage(env).createAnonymous(label), FileKind.FILE);
    if (env.oneIn(2)) {
      storage(env).reserve(file, SMALLEST_SIZE);
    }
  }

  private static void open(MoveEnvironment env) {
    Storage.Open how =
        env.pick(
            env.oneIn(3)
                ? List.of(Storage.Open.UNNAMED, Storage.Open.DIRECTORY)
                : List.of(Storage.Open.EXISTING, Storage.Open.CREATE_NEW));
    boolean ofDirectory = how == Storage.Open.DIRECTORY || how == Storage.Open.UNNAMED;
    String path = ofDirectory && !env.oneIn(4) ? env.mailbox.directory() : path(env);
    FileKind kind = how == Storage.Open.DIRECTORY ? FileKind.DIRECTORY : FileKind.FILE;
    env.held.add(storage(env).open(path, how), kind);
  }

  private static void resize(MoveEnvironment env) {
    int file = file(env, FileKind.SOCKET, FileKind.DIRECTORY);
    storage(env).resize(file, env.oneOf(-1, SMALLEST_SIZE, SMALLEST_SIZE, 4096, 5000));
  }

  private static void reserve(MoveEnvironment env) {
    int file = file(env, FileKind.SOCKET, FileKind.DIRECTORY);
    storage(env).reserve(file, env.oneOf(-1, 0, SMALLEST_SIZE, SMALLEST_SIZE, 4096, 9000));
  }

  /** Never a bell: all of a machine's bells share one lock. */
  private static void lock(MoveEnvironment env) {
    List<Holdings.Descriptor> lockable =
        env.held.descriptors.stream().filter(d -> d.kind() != FileKind.BELL).toList();
    env.say(storage(env).tryLock(env.oneIn(4) ? file(env) : env.pick(lockable).number()));
  }

  private static void space(MoveEnvironment env) {
    Storage.Space space = storage(env).space(path(env));
    env.say(0 < space.free() && space.free() <= space.total());
  }

  private static void list(MoveEnvironment env) {
    env.say(storage(env).list(env.oneIn(3) ? path(env) : env.mailbox.directory()));
  }

  private static void readText(MoveEnvironment env) {
    env.say(storage(env).readText(path(env)).map(text -> text.length() + ":" + text.hashCode()));
  }

  private static void readLink(MoveEnvironment env) {
    String path = env.oneIn(4) ? "/proc/self/ns/net" : path(env);
    env.say(storage(env).readLink(path).map(target -> target.replaceAll("\\d", "")));
  }
}

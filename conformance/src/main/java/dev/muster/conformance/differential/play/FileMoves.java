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
          new Action("unlink", 3, hand -> storage(hand).unlink(path(hand))),
          new Action("resize", 3, FileMoves::resize),
          new Action("reserve", 3, FileMoves::reserve),
          new Action("size", 4, hand -> hand.say(storage(hand).size(file(hand, FileKind.SOCKET)))),
          new Action("lock", 6, FileMoves::lock),
          new Action("space", 1, FileMoves::space),
          new Action("list", 2, FileMoves::list),
          new Action("read text", 3, FileMoves::readText),
          new Action("read link", 1, FileMoves::readLink));

  /** No file shrinks below this once it has grown, so mappings can touch this much of it. */
  static final int SMALLEST_SIZE = 100;

  private FileMoves() {}

  static String path(Hand hand) {
    if (hand.oneIn(6)) {
      String tail = hand.pick(List.of("", "/a/b", "/none/a", "/" + "n".repeat(300), "/a\0b"));
      return hand.oneIn(10) ? "" : hand.board.directory() + tail;
    }
    return hand.board.directory() + "/" + Board.FILE_NAMES.get(hand.oneOf(0, 0, 1));
  }

  static int file(Hand hand, FileKind... wrong) {
    return DescriptorMoves.choose(hand, FileKind.FILE, FileMoves::createAnonymous, wrong).number();
  }

  private static Storage storage(Hand hand) {
    return hand.platform.storage();
  }

  private static void createAnonymous(Hand hand) {
    String label = "d".repeat(hand.oneIn(10) ? hand.oneOf(0, 249, 250) : 4);
    int file = hand.held.add(storage(hand).createAnonymous(label), FileKind.FILE);
    if (hand.oneIn(2)) {
      storage(hand).reserve(file, SMALLEST_SIZE);
    }
  }

  private static void open(Hand hand) {
    Storage.Open how =
        hand.pick(
            hand.oneIn(3)
                ? List.of(Storage.Open.UNNAMED, Storage.Open.DIRECTORY)
                : List.of(Storage.Open.EXISTING, Storage.Open.CREATE_NEW));
    boolean ofDirectory = how == Storage.Open.DIRECTORY || how == Storage.Open.UNNAMED;
    String path = ofDirectory && !hand.oneIn(4) ? hand.board.directory() : path(hand);
    FileKind kind = how == Storage.Open.DIRECTORY ? FileKind.DIRECTORY : FileKind.FILE;
    hand.held.add(storage(hand).open(path, how), kind);
  }

  private static void resize(Hand hand) {
    int file = file(hand, FileKind.SOCKET, FileKind.DIRECTORY);
    storage(hand).resize(file, hand.oneOf(-1, SMALLEST_SIZE, SMALLEST_SIZE, 4096, 5000));
  }

  private static void reserve(Hand hand) {
    int file = file(hand, FileKind.SOCKET, FileKind.DIRECTORY);
    storage(hand).reserve(file, hand.oneOf(-1, 0, SMALLEST_SIZE, SMALLEST_SIZE, 4096, 9000));
  }

  /** Never a bell: all of a machine's bells share one lock. */
  private static void lock(Hand hand) {
    List<Holdings.Descriptor> lockable =
        hand.held.descriptors.stream().filter(d -> d.kind() != FileKind.BELL).toList();
    hand.say(storage(hand).tryLock(hand.oneIn(4) ? file(hand) : hand.pick(lockable).number()));
  }

  private static void space(Hand hand) {
    Storage.Space space = storage(hand).space(path(hand));
    hand.say(0 < space.free() && space.free() <= space.total());
  }

  private static void list(Hand hand) {
    hand.say(storage(hand).list(hand.oneIn(3) ? path(hand) : hand.board.directory()));
  }

  private static void readText(Hand hand) {
    hand.say(storage(hand).readText(path(hand)).map(text -> text.length() + ":" + text.hashCode()));
  }

  private static void readLink(Hand hand) {
    String path = hand.oneIn(4) ? "/proc/self/ns/net" : path(hand);
    hand.say(storage(hand).readLink(path).map(target -> target.replaceAll("\\d", "")));
  }
}

package dev.muster.cuda;

import static dev.muster.platform.Descriptors.READABLE;
import static dev.muster.platform.Descriptors.WRITABLE;
import static dev.muster.platform.Sockets.NONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.Endpoint;
import dev.muster.platform.Errno;
import dev.muster.platform.Memory;
import dev.muster.platform.NativeError;
import dev.muster.platform.Platform;
import dev.muster.platform.PlatformException;
import dev.muster.platform.Sockets;
import dev.muster.platform.Storage;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Memory, files and sockets against the real kernel, with the JDK as the second witness. */
@EnabledOnOs(OS.LINUX)
@Timeout(60)
class LinuxTest {
  private final Platform platform = HostBackend.platform();
  private final Memory memory = platform.memory();
  private final Storage storage = platform.storage();
  private final Sockets sockets = platform.sockets();
  private final List<Integer> open = new ArrayList<>();

  @TempDir Path folder;

  @AfterEach
  void f24EveryDescriptorClosesOnExec() {
    assertThat(open).allMatch(LinuxTest::closesOnExec);
    open.forEach(platform.descriptors()::close);
  }

  @Test
  void twoMappingsOfAFileShareTheirBytes() {
    int file = keep(storage.createAnonymous("muster-test"));
    storage.reserve(file, 8192);
    long one = memory.mapShared(file, 8192);
    long other = memory.mapShared(file, 8192);
    platform.words().storeInt(one + 8188, 5);
    assertThat(platform.words().load(other + 8184)).isEqualTo(5L << 32);
    assertThat(memory.view(other + 8188, 4).toArray(ValueLayout.JAVA_INT)).containsExactly(5);
    assertThat(storage.readLink("/proc/self/fd/" + file)).get().asString().contains("muster-test");
    memory.unmap(one, 8192);
    memory.unmap(other, 8192);
  }

  @Test
  void aRangeIsMappedOnlyIfAllOfItIs() {
    long address = memory.mapAnonymous(100);
    assertThat(memory.isMapped(address + 3, 50)).isTrue();
    assertThat(memory.isMapped(address + 3, 1L << 46)).isFalse();
    assertThat(memory.isMapped(8, 8)).isFalse();
    memory.unmap(address, 100);
    failsWith(Errno.EINVAL, () -> memory.mapAnonymous(0));
    failsWith(Errno.ENOMEM, () -> memory.mapAnonymous(1L << 60));
    failsWith(Errno.EBADF, () -> memory.mapShared(-1, 100));
  }

  /** Each size is checked in another way. */
  @ParameterizedTest
  @ValueSource(ints = {2, 4096, 20_000, 1 << 20})
  void aRangeIsAccessibleOnlyIfAllOfItIs(int bytes) throws Throwable {
    long half = 2 << 20;
    long start = memory.mapAnonymous(2 * half);
    long middle = start + half;
    memory.view(start, 2 * half).fill((byte) 0x55);
    assertThat(memory.isAccessible(middle - 1, bytes, true)).isTrue();
    assertThat(memory.view(middle - 8, 16).toArray(ValueLayout.JAVA_BYTE)).containsOnly(0x55);

    protect(middle, memory.pageSize(), 1);
    assertThat(memory.isAccessible(middle - bytes / 2, bytes, false)).isTrue();
    assertThat(memory.isAccessible(middle - bytes, bytes, true)).isTrue();
    assertThat(memory.isAccessible(middle - bytes + 1, bytes, true)).isFalse();
    assertThat(memory.isAccessible(middle - bytes / 2, bytes, true)).isFalse();

    protect(middle, memory.pageSize(), 0);
    assertThat(memory.isAccessible(middle - bytes, bytes, false)).isTrue();
    assertThat(memory.isAccessible(middle - bytes + 1, bytes, false)).isFalse();
    assertThat(memory.isAccessible(middle - bytes / 2, bytes, false)).isFalse();
    assertThat(memory.isAccessible(4, bytes, false)).isFalse();
    memory.unmap(start, 2 * half);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 20_000, 1 << 20})
  void aMappingIsNotAccessibleBeyondTheEndOfItsFile(int bytes) throws Exception {
    Path path = Files.write(folder.resolve("short"), new byte[(int) memory.pageSize()]);
    long start =
        memory.mapShared(keep(storage.open(path.toString(), Storage.Open.EXISTING)), 2 << 20);
    assertThat(memory.isAccessible(start + memory.pageSize() - 1, 1, true)).isTrue();
    assertThat(memory.isAccessible(start + memory.pageSize() - 1, bytes, false)).isFalse();
    memory.unmap(start, 2 << 20);
  }

  @SuppressWarnings("restricted")
  private static void protect(long address, long bytes, int rights) throws Throwable {
    Linker linker = Linker.nativeLinker();
    var shape =
        FunctionDescriptor.of(
            ValueLayout.JAVA_INT,
            ValueLayout.JAVA_LONG,
            ValueLayout.JAVA_LONG,
            ValueLayout.JAVA_INT);
    var mprotect = linker.downcallHandle(linker.defaultLookup().findOrThrow("mprotect"), shape);
    assertThat((int) mprotect.invokeExact(address, bytes, rights)).isZero();
  }

  @Test
  void filesAreCreatedForTheirOwnerAlone() throws Exception {
    Path path = folder.resolve("file");
    int file = keep(storage.open(path.toString(), Storage.Open.CREATE_NEW));
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
        .isEqualTo("rw-------");
    storage.resize(file, 5L << 30);
    assertThat(storage.size(keep(storage.open(path.toString(), Storage.Open.EXISTING))))
        .isEqualTo(5L << 30);
    failsWith(Errno.EEXIST, () -> storage.open(path.toString(), Storage.Open.CREATE_NEW));
    failsWith(Errno.ENOTDIR, () -> storage.open(path.toString(), Storage.Open.DIRECTORY));
    failsWith(Errno.EINVAL, () -> storage.unlink(path + "\0more"));
    storage.unlink(path.toString());
    failsWith(Errno.ENOENT, () -> storage.unlink(path.toString()));
    failsWith(Errno.ENAMETOOLONG, () -> storage.unlink("x".repeat(100_000)));
  }

  @Test
  void anUnnamedFileHasNoName() {
    int file = keep(storage.open("/dev/shm", Storage.Open.UNNAMED));
    assertThat(storage.readLink("/proc/self/fd/" + file)).get().asString().endsWith("(deleted)");
  }

  @Test
  void aLockGoesWithItsDescriptor() {
    int first = storage.open(folder.toString(), Storage.Open.DIRECTORY);
    int second = keep(storage.open(folder.toString(), Storage.Open.DIRECTORY));
    assertThat(storage.tryLock(first)).isTrue();
    assertThat(storage.tryLock(second)).isFalse();
    platform.descriptors().close(first);
    assertThat(storage.tryLock(second)).isTrue();
  }

  @Test
  void listsReadsAndMeasures() throws Exception {
    List<String> names = IntStream.range(1000, 1400).mapToObj(i -> "a-longer-name-" + i).toList();
    for (String name : names) {
      Files.writeString(folder.resolve(name), "größe " + name);
    }
    assertThat(storage.list(folder.toString())).isEqualTo(names);
    String first = folder.resolve(names.getFirst()).toString();
    assertThat(storage.readText(first)).hasValue("größe a-longer-name-1000");
    assertThat(storage.readText("/dev/zero").orElseThrow().length()).isEqualTo(1 << 20);
    assertThat(storage.readText(first + "x")).isEmpty();
    assertThat(storage.readLink(first)).isEmpty();
    failsWith(Errno.EISDIR, () -> storage.readText(folder.toString()));
    failsWith(Errno.ENOTDIR, () -> storage.list(first));
    Storage.Space space = storage.space(first);
    assertThat(space.total()).isEqualTo(Files.getFileStore(folder).getTotalSpace());
    assertThat(space.free()).isBetween(1L, space.total());
  }

  @Test
  void anEventFdIsReadableUntilDrained() {
    int eventfd = keep(platform.descriptors().createEventFd());
    platform.descriptors().drain(eventfd);
    long start = System.nanoTime();
    assertThat(poll(eventfd, READABLE, 5_000_000)).isZero();
    assertThat(System.nanoTime() - start).isGreaterThanOrEqualTo(5_000_000);
    platform.descriptors().signal(eventfd);
    platform.descriptors().signal(eventfd);
    assertThat(poll(eventfd, READABLE, -1)).isEqualTo(READABLE);
    platform.descriptors().drain(eventfd);
    assertThat(poll(eventfd, READABLE, 0)).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void socketsMeetAtAnEndpoint(boolean inFile) {
    String longest = (UUID.randomUUID() + "x".repeat(100)).substring(0, Endpoint.MAX_BYTES);
    Endpoint at = inFile ? new Endpoint.File(folder + "/s") : new Endpoint.Abstract(longest);
    int server = keep(sockets.create());
    int client = keep(sockets.create());
    failsWith(inFile ? Errno.ENOENT : Errno.ECONNREFUSED, () -> sockets.connect(client, at));
    failsWith(Errno.ENAMETOOLONG, () -> sockets.bind(server, new Endpoint.Abstract(longest + "x")));
    sockets.bind(server, at);
    failsWith(Errno.EADDRINUSE, () -> sockets.bind(client, at));
    sockets.listen(server, 1);
    assertThat(sockets.accept(server)).isEqualTo(NONE);
    sockets.connect(client, at);
    int accepted = keep(sockets.accept(server));
    assertThat(sockets.receive(accepted, ByteBuffer.allocate(1)))
        .isEqualTo(new Sockets.Received(0, NONE));
  }

  @Test
  void aDescriptorTravelsWithItsBytes() {
    Sockets.Pair pair = sockets.createPair();
    int receiver = keep(pair.second());
    int file = keep(storage.createAnonymous("muster-test"));
    storage.resize(file, 1234);
    ByteBuffer out = ByteBuffer.wrap(new byte[] {0, 1, 2, 3}).position(1);
    assertThat(sockets.send(keep(pair.first()), out, file)).isEqualTo(3);
    assertThat(out.hasRemaining()).isFalse();
    assertThat(sockets.receive(receiver, ByteBuffer.allocate(0)).descriptor()).isEqualTo(NONE);
    ByteBuffer in = ByteBuffer.allocateDirect(8).position(2);
    assertThat(storage.size(keep(sockets.receive(receiver, in).descriptor()))).isEqualTo(1234);
    assertThat(in.flip().position(2)).isEqualTo(ByteBuffer.wrap(new byte[] {1, 2, 3}));
  }

  @Test
  void aFullSocketTakesNothingAndLosesNothing() {
    Sockets.Pair pair = sockets.createPair();
    byte[] bytes = new byte[16 << 20];
    new Random(1).nextBytes(bytes);
    ByteBuffer out = ByteBuffer.wrap(bytes);
    ByteBuffer in = ByteBuffer.allocate(bytes.length);
    while (sockets.send(pair.first(), out, NONE) > 0) {
      assertThat(out.hasRemaining()).isTrue();
    }
    assertThat(poll(keep(pair.first()), WRITABLE, 0)).isZero();
    keep(pair.second());
    while (in.hasRemaining()) {
      sockets.send(pair.first(), out, NONE);
      sockets.receive(pair.second(), in);
    }
    assertThat(Arrays.mismatch(in.array(), bytes)).isEqualTo(-1);
  }

  @Test
  void closingWithBytesUnreadResetsTheOtherEndOnce() {
    Sockets.Pair pair = sockets.createPair();
    int left = keep(pair.first());
    sockets.send(left, ByteBuffer.allocate(1), NONE);
    platform.descriptors().close(pair.second());
    assertThat(poll(left, 0, 0)).isEqualTo(READABLE);
    failsWith(Errno.ECONNRESET, () -> sockets.receive(left, ByteBuffer.allocate(1)));
    assertThat(sockets.receive(left, ByteBuffer.allocate(1)).bytes()).isEqualTo(-1);
    failsWith(Errno.EPIPE, () -> sockets.send(left, ByteBuffer.allocate(1), NONE));
  }

  static void failsWith(NativeError error, ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            PlatformException.class, e -> assertThat(e.is(error)).as(e.getMessage()).isTrue());
  }

  static boolean closesOnExec(int descriptor) {
    String facts =
        HostBackend.platform().storage().readText("/proc/self/fdinfo/" + descriptor).orElseThrow();
    String flags = facts.replaceAll("(?s).*?flags:\\s*(\\d+).*", "$1");
    return (Long.parseLong(flags, 8) & 0x80000) != 0;
  }

  private int poll(int descriptor, int wanted, long nanos) {
    return platform.descriptors().poll(new int[] {descriptor}, new int[] {wanted}, nanos)[0];
  }

  private int keep(int descriptor) {
    open.add(descriptor);
    return descriptor;
  }
}

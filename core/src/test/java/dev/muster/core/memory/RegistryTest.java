package dev.muster.core.memory;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.Tasks;
import org.junit.jupiter.api.Test;

class RegistryTest {
  private static final class User implements Tickets {
    long ended;
    boolean failed;

    @Override
    public long ended() {
      return ended;
    }

    @Override
    public void requireSuccess(long ticket) {
      if (failed && ticket > ended) {
        throw new IllegalStateException("failed");
      }
    }
  }

  private final Registry registry = new Registry(withoutLocks());
  private final Region region = registry.add(1000, 100);
  private final User user = new User();

  @Test
  void aRangeFindsTheRegionThatItTouches() {
    assertThat(registry.find(1099, 50)).contains(region);
    assertThat(registry.find(990, 11)).contains(region);
    assertThat(registry.find(990, 10)).isEmpty();
    assertThat(registry.find(1100, 1)).isEmpty();
    assertThat(region.holds(1050, 50)).isTrue();
    assertThat(region.holds(1050, 51)).isFalse();
    assertThat(region.holds(990, 20)).isFalse();
  }

  @Test
  void aClosedRegionIsKnownUntilItIsRemovedAndGivesWayToAnOpenOne() {
    long version = registry.version();
    region.close();
    assertThat(registry.find(1000, 1)).contains(region);

    Region next = registry.add(1000, 10);
    assertThat(registry.find(1000, 1)).contains(next);
    registry.remove(region);
    registry.remove(next);

    assertThat(registry.find(1000, 1)).isEmpty();
    assertThat(registry.version()).isGreaterThan(version);
  }

  @Test
  void memoryOutlivesItsCloseUntilEveryUserHasEnded() {
    User other = new User();
    write(user, 1000, 10, 3);
    assertThat(region.useBy(other).hold()).isTrue();
    region.close();

    user.ended = 3;
    assertThat(region.isUnused()).isFalse();
    region.useBy(other).release(1, 1);
    assertThat(region.isUnused()).isFalse();
    other.ended = 1;
    assertThat(region.isUnused()).isTrue();
    assertThat(region.useBy(user).hold()).isFalse();
  }

  @Test
  void aGraphKeepsItUntilItsCommunicatorCloses() {
    write(user, 1000, 10, Region.FOR_EVER);
    write(user, 1000, 10, 1);
    region.close();

    user.ended = 1;
    assertThat(region.isUnused()).isFalse();
    user.ended = Long.MAX_VALUE;
    assertThat(region.isUnused()).isTrue();
  }

  @Test
  void onlyWhatAFailedOperationWasToWriteCannotBeReadUntilItIsWritten() {
    write(user, 1000, 10, 1);
    user.ended = 1;
    write(user, 1050, 10, 2);
    user.failed = true;

    region.requireIntact(1000, 50);
    assertThatThrownBy(() -> region.requireIntact(1059, 1)).hasMessage("failed");
    region.overwrite(1050, 5);
    region.requireIntact(1000, 55);
    assertThatThrownBy(() -> region.requireIntact(1055, 1)).hasMessage("failed");
    write(new User(), 1055, 5, 1);
    region.requireIntact(1000, 100);
  }

  private void write(User by, long address, long bytes, long ticket) {
    Region.Use use = region.useBy(by);
    assertThat(use.hold()).isTrue();
    use.write(address, bytes, by.ended);
    use.release(ticket, ticket);
  }

  private static Tasks withoutLocks() {
    return (Tasks)
        java.lang.reflect.Proxy.newProxyInstance(
            Tasks.class.getClassLoader(),
            new Class<?>[] {Tasks.class, Tasks.Monitor.class},
            (self, _, _) -> self);
  }
}

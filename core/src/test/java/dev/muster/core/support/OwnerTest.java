package dev.muster.core.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.CudaError;
import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

class OwnerTest {
  private final Owner owner = new Owner();
  private final List<String> released = new ArrayList<>();

  @Test
  void releasesNewestFirstAndOnceWhateverIsRefused() {
    RuntimeException refusal = new PlatformException("close", Errno.EIO);
    owner.push(() -> released.add("first"));
    owner
        .part()
        .owner()
        .push(
            () -> {
              throw refusal;
            });
    owner.push(() -> released.add("last"));

    owner.unwind();
    owner.unwind();

    assertThat(released).containsExactly("last", "first");
    assertThat(owner.takeRefusals()).containsExactly(refusal);
    assertThat(owner.takeRefusals()).isEmpty();
  }

  @Test
  void aPartGoesEarlyAndAlone() {
    Owner.Part part = owner.part();
    part.owner().push(() -> released.add("part"));
    owner.push(() -> released.add("whole"));

    part.close();
    assertThat(released).containsExactly("part");
    owner.unwind();
    assertThat(released).containsExactly("part", "whole");
  }

  @Test
  void aPartThatIsHandedOnReportsToItsNewOwner() {
    RuntimeException refusal = new PlatformException("close", Errno.EIO);
    Owner heir = new Owner();
    Owner.Part part = owner.part();
    part.owner()
        .part()
        .owner()
        .push(
            () -> {
              throw refusal;
            });
    part.handTo(heir);
    heir.unwind();
    assertThat(heir.takeRefusals()).containsExactly(refusal);
    assertThat(owner.takeRefusals()).isEmpty();
  }

  @Test
  void laterRefusalsAreSuppressedByTheFirst() {
    RuntimeException first = new PlatformException("cuMemFree", CudaError.UNKNOWN);
    RuntimeException second = new PlatformException("close", Errno.EIO);

    assertThatThrownBy(() -> Failures.report(List.of(first, second), OptionalInt.of(3)))
        .hasCause(first)
        .hasSuppressedException(second)
        .hasMessageContaining("UNHANDLED_CUDA_ERROR while closing");
  }
}

package dev.muster.core.support;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.Errno;
import dev.muster.platform.PlatformException;
import org.junit.jupiter.api.Test;

class RetryTest {
  private int calls;

  @Test
  void anInterruptedCallIsRepeated() {
    assertThat(Retry.get(() -> failUntil(3, Errno.EINTR))).isEqualTo(3);
  }

  @Test
  void butNotForEver() {
    assertThatThrownBy(() -> Retry.run(() -> failUntil(Integer.MAX_VALUE, Errno.ECONNABORTED)))
        .isInstanceOf(PlatformException.class);
    assertThat(calls).isEqualTo(100);
  }

  @Test
  void anotherErrorIsNot() {
    assertThatThrownBy(() -> Retry.get(() -> failUntil(2, Errno.EIO)))
        .isInstanceOf(PlatformException.class);
  }

  private int failUntil(int call, Errno error) {
    if (++calls < call) {
      throw new PlatformException("accept4", error);
    }
    return calls;
  }
}

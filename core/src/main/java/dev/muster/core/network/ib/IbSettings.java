package dev.muster.core.network.ib;

import dev.muster.core.settings.Setting;
import dev.muster.core.settings.Variables;
import dev.muster.platform.internal.Syntax;
import java.time.Duration;

/**
 * The settings of a connection.
 *
 * @param timeout as {@link dev.muster.platform.Verbs#toReadyToSend} takes it
 */
record IbSettings(int timeout, int retries, int serviceLevel, int trafficClass) {
  private static final int LONGEST_TIMEOUT = 31;
  private static final long TIMEOUT_UNIT_NANOS = 4_096;

  static IbSettings read(Variables variables) {
    int timeout = variables.get(Setting.IB_TIMEOUT, Syntax.COUNT).orElse(20);
    return new IbSettings(
        timeout > LONGEST_TIMEOUT ? 0 : timeout,
        variables.get(Setting.IB_RETRY_CNT, upTo(7)).orElse(7),
        variables.get(Setting.IB_SL, upTo(15)).orElse(0),
        variables.get(Setting.IB_TC, upTo(255)).orElse(0));
  }

  /** How long a card goes on sending to a peer that does not answer. */
  Duration retryTime() {
    return Duration.ofNanos((TIMEOUT_UNIT_NANOS << timeout) * (retries + 1));
  }

  private static Syntax<Integer> upTo(int most) {
    return Syntax.INTEGER
        .where(number -> number >= 0 && number <= most, "from 0 to " + most)
        .map(Long::intValue);
  }
}

package dev.muster.cli.doctor.survey;

import dev.muster.Failure;
import dev.muster.MusterException;
import dev.muster.Options;
import dev.muster.core.NetworkReport;
import dev.muster.platform.Platform;
import java.util.Optional;

/** The network that ranks here would use between hosts, or else why there is none. */
public record NetworkSurvey(Optional<NetworkReport> chosen, Optional<Failure> failure) {
  static NetworkSurvey of(Platform platform, Options options) {
    try {
      return new NetworkSurvey(Optional.of(NetworkReport.of(platform, options)), Optional.empty());
    } catch (MusterException e) {
      return new NetworkSurvey(Optional.empty(), Optional.of(e.failure()));
    }
  }
}

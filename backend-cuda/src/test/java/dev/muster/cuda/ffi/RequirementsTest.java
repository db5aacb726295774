package dev.muster.cuda.ffi;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RequirementsTest {
  @ParameterizedTest
  @CsvSource({"Mac OS X, aarch64", "Windows 11, amd64", "Linux, ppc64le", "Linux, x86"})
  void otherSystemsAreNamed(String name, String arch) {
    assertThat(Requirements.checkSystem(name, arch).orElseThrow())
        .contains(name + " on " + arch, "simulator");
  }

  @ParameterizedTest
  @ValueSource(strings = {"amd64", "aarch64"})
  void bothProcessorsPass(String arch) {
    assertThat(Requirements.checkSystem("Linux", arch)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "2.17, false",
    "2.9, false",
    "'', false",
    "2.28, true",
    "2.40.9000, true",
    "3.0, true"
  })
  void glibcMustBeRecent(String version, boolean passes) {
    assertThat(Requirements.checkGlibc(version).isEmpty()).isEqualTo(passes);
  }
}

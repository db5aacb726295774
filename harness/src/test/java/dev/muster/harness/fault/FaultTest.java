package dev.muster.harness.fault;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.platform.CudaError;
import dev.muster.platform.NativeError;
import java.time.Duration;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FaultTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "2:cuMemAlloc:3=OUT_OF_MEMORY",
        "0:socket:1+=EMFILE",
        "1:nvmlInit:1=DRIVER_NOT_LOADED",
        "1:sendmsg:2=short",
        "1:recvmsg:1+=short:7",
        "1:ppoll:4=delay:1500ms",
        "1:any:57=stall",
        "1:@joined:1=kill",
        "3:mmap:1=terminate:30us",
        "3:bind:1=interrupt",
        "0:cuLaunchKernel:2=lose-gpu",
        "0:listen:1=intrude:junk",
        "3=absent",
        "3=late:2m",
        "3=late:0s"
      })
  void textRoundTrips(String text) {
    assertThat(Fault.parse(text)).hasToString(text);
  }

  @Test
  void everyErrorOfEveryCallRoundTrips() {
    assertThat(NativeCalls.names()).contains("cuMemAlloc", "fallocate", "nvmlInit", "close");
    for (String call : NativeCalls.names()) {
      for (NativeError error : NativeCalls.errors(call)) {
        Fault fault = Fault.error(1, call, 2, error).fromThenOn();
        assertThat(Fault.parse(fault.toString())).isEqualTo(fault);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "0:cuMemAlloc=2",
        "0:cuMemAlloc:1=out_of_memory",
        "0:cuMemAlloc=CUDA_ERROR_OUT_OF_MEMORY",
        "\ufeff '0:cuMemAlloc=OUT_OF_MEMORY'\r\n"
      })
  void readsWhatPeopleWriteAndPaste(String text) {
    assertThat(Fault.parse(text))
        .isEqualTo(Fault.error(0, "cuMemAlloc", 1, CudaError.OUT_OF_MEMORY));
  }

  @Test
  void readsLists() {
    assertThat(Fault.parseAll(" 1=absent, 2=late:0.5s\n"))
        .containsExactly(Fault.absent(1), Fault.late(2, Duration.ofMillis(500)));
    assertThat(Fault.parseAll("")).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "kill                         | RANK[:POINT[:N[+]]]=EFFECT",
        "-1=absent                    | RANK[:POINT[:N[+]]]=EFFECT",
        "999999999=absent             | ranks are from 0 to",
        "0:cuMemAloc=kill             | the nearest is cuMemAlloc",
        "0:joined=kill                | starts with @",
        "0:@a/b=kill                  | letters, digits",
        "0:cuMemAlloc:0=kill          | counted from 1",
        "0:cuMemAlloc=ENOMEM          | such as OUT_OF_MEMORY",
        "0:close=EIO                  | it has no errors",
        "0:mmap=short                 | only sendmsg and recvmsg",
        "0:sendmsg=short:0            | at least 1 byte",
        "0:mmap:1+=kill               | leave the + out",
        "0:mmap=kill:9                | takes nothing",
        "0:mmap=delay                 | such as :500ms",
        "0:mmap=delay:5x              | such as :500ms",
        "0:mmap=delay:9999h           | to a year",
        "0:mmap=absent                | RANK=absent",
        "0:start:2=kill               | starts only once",
        "0:bind=intrude               | :junk"
      })
  void badTextGetsItsCauseAndRemedy(String text, String remedy) {
    assertThatThrownBy(() -> Fault.parse(text))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll(text, remedy);
  }

  @Test
  void aCallFailsOnlyWithItsOwnLibrarysErrors() {
    assertThatThrownBy(() -> Fault.error(0, "mmap", 1, CudaError.OUT_OF_MEMORY))
        .hasMessageContaining("such as ENOMEM");
  }

  @Test
  void anEffectAndItsKindGoByOneWord() {
    assertThat(
            Fault.parseAll(
                "0=terminate 0=lose-gpu 0=lose-host 0=intrude:junk 0=kill 0=stall 0=interrupt"))
        .map(fault -> fault.toString().split("[=:]", -1)[1])
        .map(word -> FaultKind.valueOf(word.toUpperCase(Locale.ROOT).replace('-', '_')))
        .containsExactly(
            FaultKind.TERMINATE,
            FaultKind.LOSE_GPU,
            FaultKind.LOSE_HOST,
            FaultKind.INTRUDE,
            FaultKind.KILL,
            FaultKind.STALL,
            FaultKind.INTERRUPT);
  }
}

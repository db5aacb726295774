package dev.muster.core.support;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class MemoTest {
  @Test
  void manyKeysAreKeptButNotWithoutBound() {
    Memo<Integer> memo = new Memo<>();
    for (int i = 0; i < 20_000; i++) {
      memo.key().and(i).and(-i).put(i);
      if (i == 10_000) {
        assertThat(memo.key().and(0).and(0).get()).isZero();
      }
    }
    assertThat(memo.key().and(0).and(0).get()).isNull();
    assertThat(memo.key().and(19_000).and(-19_000).get()).isEqualTo(19_000);
  }
}

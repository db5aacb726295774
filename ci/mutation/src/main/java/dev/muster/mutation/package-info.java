/** PIT, fitted to tests that each run most of the protocol. {@code ci/mutate} runs it. */
@NullMarked
package dev.muster.mutation;

import org.jspecify.annotations.NullMarked;

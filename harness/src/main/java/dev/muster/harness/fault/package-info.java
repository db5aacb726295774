/** What can go wrong, as values: in Java and in the syntax of {@code --fault}. */
@NullMarked
package dev.muster.harness.fault;

import org.jspecify.annotations.NullMarked;
